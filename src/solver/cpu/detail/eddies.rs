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
use super::ways::NODE_SPACING;
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::grid::dense::{Beyond, DenseGrid, LANES, Layout, Site};
use crate::scene::physics::DetailSettings;
use crate::solver::cpu::advect_rows::{Stretch, Traces, resample};
use crate::solver::cpu::forces::{change, faces_along};
use crate::solver::cpu::lanes::{Packet, load, packet_count, packets, packets_mut, splat};
use crate::solver::cpu::slabs::map_planes;
use crate::solver::fields::Fields;
use crate::solver::mask::CellMask;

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
    pub offsets: [[DenseGrid; 3]; 2],
    /// r, in 1/s.
    rates: DenseGrid,
    /// How far they stir the smoke in this step, in cells, as a root mean square.
    pub stirs: DenseGrid,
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
    pub const GRIDS: usize = 8;

    pub fn new(layout: Layout, settings: DetailSettings) -> io::Result<Self> {
        let grid = || DenseGrid::new(layout);
        let longest = LONGEST_WAVE * settings.scale as f32 / NODE_SPACING as f32;
        Ok(Self {
            offsets: [[grid()?, grid()?, grid()?], [grid()?, grid()?, grid()?]],
            rates: grid()?,
            stirs: grid()?,
            lives: 0.0,
            potential: Potential::new([SHORTEST_WAVE, longest], settings.seed),
            settings,
        })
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
        ways: &[DenseGrid; 3],
        [cell_size, dt]: [f32; 2],
    ) {
        for (offsets, way) in self.offsets.iter_mut().flatten().zip(ways.iter().cycle()) {
            carry(level, ways, offsets, Some(way), &mut self.stirs);
        }
        carry(level, ways, &mut self.rates, None, &mut self.stirs);
        let strain = self.feed(level, fields, solid, [cell_size, dt]);

        let before = [0, 1].map(|set| self.lives_of(set).floor());
        self.lives += (strain * dt / STRAIN_IN_A_LIFE).min(FEWEST_STEPS_IN_A_LIFE.recip());
        for (set, before) in before.into_iter().enumerate() {
            if self.lives_of(set).floor() > before {
                self.offsets[set].iter_mut().for_each(|offsets| offsets.fill(0.0));
            }
        }
        self.lives %= LIVES;
    }

    /// Takes a step of the equation for r, and gives the smoke's mean rate of strain.
    fn feed(
        &mut self,
        level: Level,
        fields: &Fields,
        solid: &CellMask,
        [cell_size, dt]: [f32; 2],
    ) -> f32 {
        let (layout, strength) = (fields.layout, STIRRING * self.settings.turbulence);
        let width = layout.cells.x as usize;
        let grids = [&mut self.rates, &mut self.stirs];
        let planes = map_planes(grids, layout, layout.cells.z, |z, planes| {
            let [rates, stirs] = planes else { unreachable!("there are two grids") };
            let mut strains = vec![Packet::default(); packet_count(layout.cells.x)];
            let mut sums = [0.0; 2];
            for y in 0..layout.cells.y {
                let first = IVec3::new(0, y, z);
                dispatch!(level, simd => strain_row(simd, fields, first, cell_size, &mut strains));
                let strains = &strains.as_flattened()[..width];
                let [rates, stirs] = [&mut **rates, &mut **stirs]
                    .map(|plane| &mut plane[layout.row_start(y)..][..width]);
                for ((rate, stir), strain) in rates.iter_mut().zip(&mut *stirs).zip(strains) {
                    let strain = strain.min(MOST_STRAIN / dt);
                    let fed = *rate + 0.5 * PRODUCTION * (strain * dt) * strain;
                    *rate = fed / (1.0 + 0.5 * DISSIPATION * fed * dt);
                    // Eddies are never faster than the strain, so they stop when the air does.
                    let way = strength * rate.min(strain) * dt;
                    *stir = way / (1.0 + (way / LONGEST_STIR).powi(2)).sqrt();
                }
                if solid.may_touch(first, first.with_x(layout.cells.x - 1)) {
                    for x in (0..width).filter(|&x| solid.contains(first.with_x(x as i32))) {
                        (rates[x], stirs[x]) = (0.0, 0.0);
                    }
                }
                let [density, heat] =
                    [Channel::Density, Channel::Temperature].map(|it| fields[it].row(y, z));
                for ((strain, density), heat) in strains.iter().zip(density).zip(heat) {
                    let smoke = density.max(heat.abs());
                    sums = [sums[0] + smoke * strain, sums[1] + smoke];
                }
            }
            sums
        });
        let [strained, smoke] = [0, 1].map(|part| planes.iter().map(|it| it[part]).sum::<f32>());
        // Until there is smoke the lives are as short as they can be, so that it finds them fresh.
        if smoke > 0.0 { strained / smoke } else { f32::INFINITY }
    }

    pub fn to_packed(&self) -> Vec<f32> {
        let grids = self.offsets.iter().flatten().chain([&self.rates]);
        grids.flat_map(|grid| grid.to_packed(Site::Center)).chain([self.lives]).collect()
    }

    /// The reverse of [`Self::to_packed`].
    pub fn set_packed(&mut self, packed: &[f32]) -> Option<()> {
        let cells = self.rates.layout().cells.element_product() as usize;
        let (&lives, values) = packed.split_last().filter(|it| it.1.len() == 7 * cells)?;
        let grids = self.offsets.iter_mut().flatten().chain([&mut self.rates]);
        grids
            .zip(values.chunks(cells))
            .for_each(|(grid, part)| grid.set_packed(Site::Center, part));
        self.lives = lives;
        Some(())
    }
}

/// Each cell takes what is where its air came from, and adds `gain`.
fn carry(
    level: Level,
    ways: &[DenseGrid; 3],
    grid: &mut DenseGrid,
    gain: Option<&DenseGrid>,
    spare: &mut DenseGrid,
) {
    grid.fill_ghosts(Site::Center, Beyond::NEAREST);
    let (layout, source) = (grid.layout(), &grid[..]);
    let (start, across) = (layout.row_start(0), layout.row / LANES);
    let count = across * layout.cells.y as usize;
    map_planes([&mut *spare], layout, layout.cells.z, |z, planes| {
        let mut traces = Traces::default();
        let ways = ways.each_ref().map(|way| packets(way.plane(z), start, count));
        let rows = (0..layout.cells.y).map(|y| Stretch { layout, first: IVec3::new(0, y, z) });
        let values = packets_mut(planes[0], start, count);
        dispatch!(level, simd => {
            traces.follow(simd, rows, across, ways, Vec3::ZERO);
            resample(simd, layout, source, Interpolation::Linear, &traces, values);
        });
        if let Some(gain) = gain {
            let gains = &gain.plane(z)[start..];
            values.as_flattened_mut().iter_mut().zip(gains).for_each(|(it, gain)| *it += gain);
        }
    });
    std::mem::swap(grid, spare);
}

/// S = √(2 SᵢⱼSᵢⱼ) in 1/s, without the part that is only expansion.
#[simd]
pub(super) fn strain_row<S: Simd>(
    simd: S,
    fields: &Fields,
    first: IVec3,
    cell_size: f32,
    strains: &mut [Packet],
) {
    let (layout, count) = (fields.layout, strains.len());
    let first = layout.index(first);
    let sides = [0, 1, 2].map(|axis| {
        [0, layout.stride(axis)].map(|apart| packets(&fields.velocity[axis], first + apart, count))
    });
    let shears = [(0, 1), (1, 2), (2, 0)].map(|(one, other)| {
        [(one, other), (other, one)].map(|axes| faces_along(fields, axes, first, count))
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
