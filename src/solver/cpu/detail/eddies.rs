//! The eddies that the solver's cells are too coarse for: how strong they are, and where they have
//! been carried. Both are kept on those cells.
//!
//! Their energy k follows the one-equation model of large-eddy simulation (Yoshizawa and Horiuti
//! 1985). With h a cell's size, S the rate of strain and r = √k / h, the air carries r while
//!
//! ```text
//! dr/dt = ½ (PRODUCTION · S² − DISSIPATION · r²)
//! ```
//!
//! So air that has been sheared for a while has eddies, and air that is still, or moves as a solid
//! does, has none. No length or time appears, so the same holds at any size of scene.
//!
//! Their pattern is read at texture coordinates that the air carries too (Kim et al. 2008). The flow
//! distorts those, so two sets take turns, and each starts afresh while its weight is zero.

use std::f32::consts::PI;
use std::io;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3, Vec3A};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::potential::{PERIOD, Potential};
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::grid::arena::PatchBox;
use crate::grid::block::{PATCH_SIDE, Place};
use crate::grid::dense::Site;
use crate::grid::patches::{Patch, Patches};
use crate::grid::tiling::Tiling;
use crate::grid::window::Ghosts;
use crate::scene::physics::DetailSettings;
use crate::solver::cpu::Speeds;
use crate::solver::cpu::forces::{change, faces_along};
use crate::solver::cpu::lanes::{ACROSS, Packet, load, packets, splat};
use crate::solver::cpu::sample::Stretch;
use crate::solver::cpu::traces::{Traces, resample};
use crate::solver::fields::{Fields, FlowWindow};
use crate::solver::mask::{CellMask, runs_of};
use crate::solver::state::{pack, unpack};
use crate::tasks;

/// In voxels, between the nodes at which their potential is read.
pub(super) const NODE_SPACING: i32 = 2;
const PRODUCTION: f32 = 0.1;
const DISSIPATION: f32 = 1.0;
/// Their root-mean-square speed over √k: √2 by the definition of k, and more by eye, since
/// interpolation blurs away some of what they do.
const STIRRING: f32 = 2.0;
/// In cells. The solver's own flow has little energy in waves that are shorter than this.
const LONGEST_WAVE: f32 = 3.0;
/// In nodes. Central differences find no curl in a wave of 2.
const SHORTEST_WAVE: f32 = 2.3;
/// A set of coordinates lasts until the smoke's mean strain has added up to this.
const STRAIN_IN_A_LIFE: f32 = 2.0;
/// A life lasts some steps however long they are, so that it is a fade and never a cut.
const FEWEST_STEPS_IN_A_LIFE: f32 = 6.0;
/// The count of lives starts again here, so that an `f32` keeps its fraction.
const LIVES: f32 = 256.0;
/// In cells. A straight step that is longer than this would tear an eddy and not turn it.
const LONGEST_STIR: f32 = 0.75;
/// In one step. It keeps the square of any strain finite.
const MOST_STRAIN: f32 = 1e3;

pub(super) struct Eddies {
    /// For each set and axis, from a cell to its texture coordinate, in cells.
    pub offsets: [[Patches; 3]; 2],
    /// r, in 1/s.
    rates: Patches,
    /// How far they stir the smoke in this step, in cells, as a root mean square.
    pub stirs: Patches,
    /// The first set's count of lives. The second is half a life ahead.
    lives: f32,
    pub potential: Potential,
    settings: DetailSettings,
}

/// One set of coordinates, in one step.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    /// The squares of both sum to 1, which keeps the strength steady.
    pub weight: f32,
    /// Picks a new part of the potential for each life.
    pub shift: Vec3A,
}

impl Eddies {
    /// Those that it keeps, and their next values.
    pub const GRIDS: usize = 15;

    pub fn new(settings: DetailSettings) -> Self {
        let longest = LONGEST_WAVE * settings.scale as f32 / NODE_SPACING as f32;
        let (offsets, rates, stirs) = Default::default();
        Self {
            offsets,
            rates,
            stirs,
            lives: 0.0,
            potential: Potential::new([SHORTEST_WAVE, longest], settings.seed),
            settings,
        }
    }

    pub fn turns(&self) -> [Turn; 2] {
        [0, 1].map(|set| {
            let lives = self.lives_of(set);
            let stream = (lives % LIVES) as u64 * 2 + set as u64;
            let mut random = Pcg32::seed_from_u64(u64::from(self.settings.seed) << 32 | stream);
            let shift = [0; 3].map(|_| random.random_range(0.0..PERIOD as f32));
            Turn { weight: (PI * lives.fract()).sin(), shift: shift.into() }
        })
    }

    fn lives_of(&self, set: usize) -> f32 {
        self.lives + 0.5 * set as f32
    }

    /// `ways` lead from each cell back to where its air was `dt` seconds ago.
    pub fn advance(
        &mut self,
        level: Level,
        (fields, solid): (&Fields, &CellMask),
        ways: &[Patches; 3],
        [cell_size, dt]: [f32; 2],
    ) -> io::Result<()> {
        let (tiling, reaches) = (&fields.tiling, Speeds::of(level, ways));
        self.stirs = Patches::default();
        let found = tasks::map(&tiling.places, |&place| -> io::Result<_> {
            let mut patches = PatchBox::many(8);
            let [offsets @ .., rates, stirs] = &mut patches[..] else {
                unreachable!("there are eight")
            };
            let grids = self.offsets.iter().flatten().chain([&self.rates]);
            let ways = ways.each_ref().map(|ways| ways.patch(place));
            carry(
                level,
                (tiling, place),
                (ways, &reaches),
                grids.zip(offsets.iter_mut().chain([&mut *rates])),
            )?;
            for (offsets, ways) in offsets.iter_mut().zip(ways.iter().cycle()) {
                offsets.iter_mut().zip(ways.iter()).for_each(|(offset, way)| *offset += way);
            }
            let sums = self.feed(level, (fields, solid), place, [rates, stirs], [cell_size, dt])?;
            patches.iter_mut().for_each(|patch| patch.clip(place, tiling.bounds));
            Ok((sums, patches))
        });
        let [strained, smoke] =
            [0, 1].map(|part| found.iter().flatten().map(|it| it.0[part]).sum::<f32>());
        // Until there is smoke the lives are as short as they can be, so that it finds them fresh.
        let strain = if smoke > 0.0 { strained / smoke } else { f32::INFINITY };
        let next: [_; 8] = Patches::of_each(
            &tiling.places,
            found.into_iter().map(|it| it.map(|it| it.1)).collect(),
        )?;
        let grids = self.offsets.iter_mut().flatten().chain([&mut self.rates, &mut self.stirs]);
        grids.zip(next).for_each(|(grid, next)| *grid = next);

        let before = [0, 1].map(|set| self.lives_of(set).floor());
        self.lives += (strain * dt / STRAIN_IN_A_LIFE).min(FEWEST_STEPS_IN_A_LIFE.recip());
        for (set, before) in before.into_iter().enumerate() {
            if self.lives_of(set).floor() > before {
                self.offsets[set]
                    .iter_mut()
                    .for_each(|offsets| offsets.change(|_, patch| patch.fill(0.0)));
            }
        }
        self.lives %= LIVES;
        Ok(())
    }

    /// Takes a step of the equation for r in a patch. Gives its smoke times its rate of strain, and
    /// its smoke.
    fn feed(
        &self,
        level: Level,
        (fields, solid): (&Fields, &CellMask),
        place: Place,
        [rates, stirs]: [&mut Patch; 2],
        [cell_size, dt]: [f32; 2],
    ) -> io::Result<[f32; 2]> {
        let (cells, flow) = (fields.tiling.cells(place), fields.flow_in(place)?);
        let (width, strength) = (cells.size().x, STIRRING * self.settings.turbulence);
        let smoke = [Channel::Density, Channel::Temperature].map(|it| fields[it].patch(place));
        let (mut strains, mut sums) =
            ([Packet::default(); ACROSS], [[0.0; PATCH_SIDE as usize]; 2]);
        for first in cells.row_starts() {
            dispatch!(level, simd => strain_row(simd, &flow, first, cell_size, &mut strains));
            let strains = &strains.as_flattened()[..width as usize];
            for ((rate, stir), strain) in
                rates.row_mut(first, width).iter_mut().zip(stirs.row_mut(first, width)).zip(strains)
            {
                let strain = strain.min(MOST_STRAIN / dt);
                let fed = *rate + 0.5 * PRODUCTION * (strain * dt) * strain;
                *rate = fed / (1.0 + 0.5 * DISSIPATION * fed * dt);
                // Eddies are never faster than the strain, so they stop when the air does.
                let way = strength * rate.min(strain) * dt;
                *stir = way / (1.0 + (way / LONGEST_STIR).powi(2)).sqrt();
            }
            let ([density, heat], [strained, all]) =
                (smoke.map(|it| it.row(first, width)), &mut sums);
            for ((strain, (density, heat)), (strained, all)) in
                strains.iter().zip(density.iter().zip(heat)).zip(strained.iter_mut().zip(all))
            {
                let smoke = density.max(heat.abs());
                (*strained, *all) = (*strained + smoke * strain, *all + smoke);
            }
        }
        for run in solid.patch(place).map(|bits| runs_of(place, bits)).unwrap_or_default() {
            [&mut *rates, stirs]
                .into_iter()
                .for_each(|it| it.row_mut(run.first, run.length).fill(0.0));
        }
        Ok(sums.map(|columns| columns.iter().sum()))
    }

    pub fn to_packed(&self, tiling: &Tiling) -> Vec<f32> {
        let grids = self.offsets.iter().flatten().chain([&self.rates]);
        grids.flat_map(|grid| pack(tiling, grid, Site::Center)).chain([self.lives]).collect()
    }

    /// The reverse of [`Self::to_packed`].
    pub fn set_packed(&mut self, tiling: &Tiling, packed: &[f32]) -> Option<()> {
        let (&lives, values) = packed.split_last().filter(|it| it.1.len() % 7 == 0)?;
        let (grids, length) =
            (self.offsets.iter_mut().flatten().chain([&mut self.rates]), values.len() / 7);
        for (nth, grid) in grids.enumerate() {
            *grid = unpack(tiling, &values[nth * length..][..length], Site::Center)?;
        }
        self.lives = lives;
        Some(())
    }
}

/// Each cell of a patch takes what some grids have where its air came from.
fn carry<'a>(
    level: Level,
    (tiling, place): (&Tiling, Place),
    (ways, reaches): ([&Patch; 3], &Speeds),
    grids: impl Iterator<Item = (&'a Patches, &'a mut PatchBox)>,
) -> io::Result<()> {
    let cells = reaches.reach_in(place, 1.0).window(tiling.cells(place)).within(tiling.bounds);
    let (own, mut traces) = (place.block(), Traces::default());
    for (nth, (grid, next)) in grids.enumerate() {
        let window = tiling.window((grid, Site::Center), place, cells, Ghosts::LINEAR)?;
        if nth == 0 {
            let planes = (own.low.z..own.high.z).map(|z| Stretch::new(&window, own.layer(2, z)));
            let ways = ways.map(|it| &it.packets()[..]);
            dispatch!(level, simd => traces.follow(simd, planes, ways, Vec3::ZERO));
        }
        let next = next.packets_mut();
        dispatch!(level, simd => resample(simd, &window, Interpolation::Linear, &traces, next));
    }
    Ok(())
}

/// S = √(2 SᵢⱼSᵢⱼ) in 1/s, without the part that is only expansion.
#[simd]
pub(super) fn strain_row<S: Simd>(
    simd: S,
    flow: &FlowWindow,
    first: IVec3,
    cell_size: f32,
    strains: &mut [Packet],
) {
    let (layout, count) = (flow.0[0].layout(), strains.len());
    let first = flow.0[0].index(first);
    let sides = [0, 1, 2].map(|axis| {
        [0, layout.stride(axis)].map(|apart| packets(&flow.0[axis], first + apart, count))
    });
    let shears = [(0, 1), (1, 2), (2, 0)].map(|(one, other)| {
        [(one, other), (other, one)].map(|axes| faces_along(flow, axes, first, count))
    });
    for (index, strain) in strains.iter_mut().enumerate() {
        let mut stretches = [splat(simd, 0.0); 3];
        for (stretch, [low, high]) in stretches.iter_mut().zip(sides) {
            *stretch = load(simd, &high[index]) - load(simd, &low[index]);
        }
        let swelling = (stretches[0] + stretches[1] + stretches[2]) * (1.0 / 3.0);
        let mut squared = splat(simd, 0.0);
        for (stretch, [one, other]) in stretches.into_iter().zip(&shears) {
            let shear = (change(simd, one, index) + change(simd, other, index)) * 0.25;
            squared += shear.mul_add(shear, (stretch - swelling) * (stretch - swelling) * 2.0);
        }
        (squared.sqrt() * cell_size.recip()).store_array(strain);
    }
}
