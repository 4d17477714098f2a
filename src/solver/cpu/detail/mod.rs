//! Smoke that is finer than the solver's cells. The solved flow carries it, and is never changed by it.
//!
//! Each scalar is kept in patches that exist only where it is not zero. A step is:
//! `ways` (where each voxel's air came from, with `eddies`), `carry`, emission, `burn` and `totals`.

mod burn;
mod carry;
mod eddies;
mod measures;
mod potential;
mod totals;
mod voxels;
mod ways;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use fearless_simd::Level;
use glam::IVec3;
use rayon::prelude::*;

use carry::{Carried, Carry};
use eddies::Eddies;
use totals::Totals;
use voxels::Voxels;
use ways::{Flow, LONGEST_WAY};

use super::stamps::{Scalars, emit_scalars};
use crate::channel::Channel;
use crate::expr::{Field, NonFinite, Row};
use crate::grid::dense::{Layout, rows};
use crate::grid::patches::{Patch, Patches, Place, empty_patch, occupied_block, patch_offset};
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, brick_offset, cube};
use crate::scene::physics::{DetailSettings, Domain, Emitter, Initial};
use crate::solver::SolverError;
use crate::solver::combustion::Reaction;
use crate::solver::export::Smoke;
use crate::solver::fields::Fields;
use crate::solver::mask::CellMask;
use crate::solver::measures::DetailMeasures;
use crate::solver::sources::{Emitted, Sources, Stamp, world};

/// One of the solver's advections is cut into at most this many.
const MOST_SUBSTEPS: f32 = 64.0;
/// In cells: a bound on what eddies and interpolation add to the solved flow's top speed in a step.
const STRAY: f32 = 2.0;
const EDDIES_NAME: &str = "detail.eddies";

/// What the detail has done since it was started or resumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub(crate) struct DetailWork {
    /// The voxels of the patches that were carried, summed over the steps.
    pub voxel_steps: u64,
    pub seconds: f64,
}

pub(in crate::solver) struct Detail {
    level: Level,
    voxels: Voxels,
    scalars: BTreeMap<Channel, Patches>,
    flow: Flow,
    /// The last step's stamps, each after the solver's own stamp of the same emitter.
    stamps: Vec<[Arc<Stamp>; 2]>,
    /// How many voxels each patch's air moved in the last advection.
    moved: BTreeMap<Place, f32>,
    pub work: DetailWork,
}

impl Detail {
    /// With clean air.
    pub(in crate::solver) fn new(
        coarse: Domain,
        settings: DetailSettings,
        scalars: &[Channel],
        level: Level,
    ) -> Result<Self, SolverError> {
        let voxels = Voxels { coarse, scale: settings.scale as i32 };
        Ok(Self {
            level,
            voxels,
            scalars: scalars.iter().map(|&channel| (channel, Patches::default())).collect(),
            flow: Flow::new(voxels, settings)?,
            stamps: Vec::new(),
            moved: BTreeMap::new(),
            work: DetailWork::default(),
        })
    }

    /// What it keeps on the solver's cells: the ways, and the eddies.
    pub(in crate::solver) fn bytes_needed(layout: Layout, settings: DetailSettings) -> u64 {
        let grids = 3 + if settings.turbulence > 0.0 { Eddies::GRIDS } else { 0 };
        (layout.len() as u64).saturating_mul((grids * size_of::<f32>()) as u64)
    }

    /// The voxels in the patches of the scalar that has the most.
    pub(in crate::solver) fn voxels_held(&self) -> f64 {
        let most = self.scalars.values().map(|patches| patches.0.len()).max().unwrap_or(0);
        (most * size_of::<Patch>() / size_of::<f32>()) as f64
    }

    pub(in crate::solver) fn set_initial(
        &mut self,
        initial: &Initial,
        solid: &CellMask,
    ) -> Result<(), SolverError> {
        for (&channel, patches) in &mut self.scalars {
            if let Some(field) = initial.of(channel) {
                *patches = evaluated(self.voxels, field)?;
            }
        }
        self.clear_solids(solid);
        Ok(())
    }

    /// Carries it by the velocity, whose ghosts are filled, lets the emitters add to it, and burns it.
    pub(in crate::solver) fn step(
        &mut self,
        (fields, top_speed): (&Fields, f32),
        sources: &Sources,
        dt: f32,
    ) -> Result<(), SolverError> {
        let started = Instant::now();
        let obstacles = &sources.constraints.obstacles;
        if let Some(fuel) = self.scalars.get_mut(&Channel::Fuel) {
            burn::dilute(self.voxels, fields, dt, fuel);
        }
        let refills = obstacles.sweep.as_ref().map(|sweep| self.read_refills(&sweep.refills));
        let cells = top_speed * dt / self.voxels.coarse.cell_size;
        let count = (cells / LONGEST_WAY).ceil().clamp(1.0, MOST_SUBSTEPS);
        for _ in 0..count as u32 {
            self.flow.trace(self.level, fields, obstacles.solid_before(), dt / count);
            self.carry(sources, (cells / count).min(LONGEST_WAY), dt / count)?;
        }
        for (channel, voxels, values) in refills.into_iter().flatten() {
            let kept = sources.rates.kept(channel, dt);
            self.scalars.update(channel, &voxels, |index, value| *value = values[index] * kept);
        }
        self.emit(&sources.emitted)?;
        if let Some(fire) = &sources.fire {
            let (reaction, voxel) = (Reaction::new(fire, dt), self.voxels.domain().cell_size);
            self.clear_solids(&obstacles.solid);
            burn::spread(self.voxels, reaction.front(voxel), &mut self.scalars)?;
            burn::burn(self.level, &reaction, &mut self.scalars);
        }
        self.work.seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// Ends a step, once the solver has taken it too and particles have left their trails.
    pub(in crate::solver) fn settle(
        &mut self,
        fields: &Fields,
        solid: &CellMask,
        trails: &[Stamp],
    ) -> Result<(), SolverError> {
        let started = Instant::now();
        trails.iter().for_each(|trail| emit_scalars(&mut self.scalars, trail, 0.0));
        self.clear_solids(solid);
        let totals = Totals { level: self.level, voxels: self.voxels, solid, moved: &self.moved };
        // Flame fades by the cell, so the blur of coarse cells shortens its life.
        for (&channel, fine) in self.scalars.iter_mut().filter(|it| *it.0 != Channel::Flame) {
            totals.restore(&fields[channel], fine)?;
        }
        self.work.seconds += started.elapsed().as_secs_f64();
        Ok(())
    }

    /// `cells` is how far the fastest air goes.
    fn carry(&mut self, sources: &Sources, cells: f32, dt: f32) -> Result<(), SolverError> {
        let smoke = self.scalars.iter().map(|(&it, patches)| (patches, sources.rates.kept(it, dt)));
        let carry = Carry {
            level: self.level,
            voxels: self.voxels,
            flow: &self.flow,
            solid: sources.constraints.obstacles.solid_before(),
            smoke: smoke.collect(),
            farthest: (cells + STRAY) * self.voxels.scale as f32,
        };
        let carried = carry.run()?;
        self.work.voxel_steps += (carried.len() * size_of::<Patch>() / size_of::<f32>()) as u64;
        self.moved = carried.iter().map(|patch| (patch.place, patch.moved)).collect();
        self.scalars.values_mut().for_each(|patches| patches.0.clear());
        for Carried { place, scalars, .. } in carried {
            for (patches, patch) in self.scalars.values_mut().zip(scalars) {
                patches.0.extend(patch.map(|patch| (place, patch)));
            }
        }
        Ok(())
    }

    /// For each scalar, the voxels that moving colliders have swept and what they take. Clean air
    /// that takes clean air is left out.
    fn read_refills(&self, refills: &[[IVec3; 2]]) -> Vec<(Channel, Vec<IVec3>, Vec<f32>)> {
        let of_scalar = |(&channel, patches): (&Channel, &Patches)| {
            let has_smoke = |cell: &IVec3| {
                let near = self.voxels.of_cell(*cell).grown(self.voxels.scale * LONGEST_WAY as i32);
                near.places().any(|place| patches.0.contains_key(&place))
            };
            let of_cell = |&[cell, source]: &[IVec3; 2]| {
                let apart = (source - cell) * self.voxels.scale;
                self.voxels.of_cell(cell).indices().map(move |at| (at, patches.at(at + apart)))
            };
            let smoky = refills.par_iter().filter(|cells| cells.iter().any(has_smoke));
            let (voxels, values) = smoky.flat_map_iter(of_cell).unzip();
            (channel, voxels, values)
        };
        self.scalars.iter().map(of_scalar).collect()
    }

    fn emit(&mut self, emitted: &[Emitted]) -> Result<(), NonFinite> {
        let is_current =
            |[coarse, _]: &[Arc<Stamp>; 2]| emitted.iter().any(|it| Arc::ptr_eq(&it.stamp, coarse));
        self.stamps.retain(is_current);
        for Emitted { stamp, seconds, from } in emitted {
            let found = self.stamps.iter().position(|[coarse, _]| Arc::ptr_eq(coarse, stamp));
            if found.is_none() {
                let (emitter, path, time) = &**from;
                let expansion = Field::scalar(0.0);
                let emitter = Emitter { velocity: None, expansion, ..emitter.clone() };
                let fine = Stamp::new(&self.voxels.domain(), &emitter, path, *time)?;
                self.stamps.push([Arc::clone(stamp), Arc::new(fine)]);
            }
            let [_, fine] = &self.stamps[found.unwrap_or(self.stamps.len() - 1)];
            emit_scalars(&mut self.scalars, fine, *seconds);
        }
        Ok(())
    }

    fn clear_solids(&mut self, solid: &CellMask) {
        let voxels = self.voxels;
        for patches in self.scalars.values_mut().filter(|_| solid.bounds().is_some()) {
            (patches.0.par_iter_mut())
                .for_each(|(&place, patch)| voxels.clear_solids(solid, place, patch));
        }
    }

    pub(in crate::solver) fn measures(&self) -> Result<DetailMeasures, SolverError> {
        Ok(measures::measure(self.voxels, &self.scalars[&Channel::Density])?)
    }

    pub(in crate::solver) fn to_named(&self) -> Vec<(String, Vec<f32>)> {
        let scalars = self.scalars.iter().map(|(&it, patches)| (name_of(it), patches.to_packed()));
        let eddies = self.flow.eddies.iter().map(|it| (EDDIES_NAME.into(), it.to_packed()));
        scalars.chain(eddies).collect()
    }

    pub(in crate::solver) fn set_named(
        &mut self,
        named: &[(String, Vec<f32>)],
    ) -> Result<(), SolverError> {
        let find = |name: &str| named.iter().find(|field| field.0 == name).map(|it| &it.1[..]);
        let all = self.voxels.block();
        let fits = |it: &Patches| it.0.keys().all(|place| !place.block().within(all).is_empty());
        for (&channel, patches) in &mut self.scalars {
            let found = find(&name_of(channel)).and_then(Patches::from_packed).filter(fits);
            *patches = found.ok_or(SolverError::WrongState("detail"))?;
        }
        if let Some(eddies) = &mut self.flow.eddies {
            let outcome = find(EDDIES_NAME).and_then(|packed| eddies.set_packed(packed));
            outcome.ok_or(SolverError::WrongState(EDDIES_NAME))?;
        }
        Ok(())
    }
}

fn name_of(channel: Channel) -> String {
    format!("detail.{}", channel.name())
}

/// A scalar field over world space, at every voxel.
fn evaluated(voxels: Voxels, field: &Field) -> Result<Patches, NonFinite> {
    let domain = voxels.domain();
    let patch = |place: Place| {
        // A voxel outside the domain is read at the nearest inside, where the field must be sound.
        let inside = place.block().indices().map(|at| at.min(voxels.block().high - 1));
        let points: Vec<_> = inside.map(|voxel| world(&domain, voxel.as_vec3())).collect();
        let position = [0, 1, 2].map(|axis| Vec::from_iter(points.iter().map(|at| at[axis])));
        let mut patch = empty_patch();
        let row = Row { position: position.each_ref().map(Vec::as_slice), ..Row::default() };
        field.evaluate_row(&row, [&mut patch[..]])?;
        voxels.clip(place, &mut patch);
        Ok(occupied_block(&patch).map(|_| (place, patch)))
    };
    let places: Vec<_> = voxels.block().places().collect();
    let patches: Vec<_> = places.into_par_iter().filter_map(|it| patch(it).transpose()).collect();
    patches.into_iter().collect::<Result<_, _>>().map(Patches)
}

impl Scalars for BTreeMap<Channel, Patches> {
    fn update(&mut self, channel: Channel, cells: &[IVec3], visit: impl FnMut(usize, &mut f32)) {
        self.get_mut(&channel).expect("the scene has this scalar").update(cells, visit);
    }
}

impl Smoke for Detail {
    fn scale(&self) -> i32 {
        self.voxels.scale
    }

    fn occupied_bricks(&self, channel: Channel) -> Vec<IVec3> {
        let bricks = self.scalars[&channel].0.par_iter().flat_map_iter(|(place, patch)| {
            let origins = cube(2).map(|step| place.block().low + step * BRICK_SIDE);
            origins.filter(|&origin| brick_of(patch, origin).iter().any(|&value| value != 0.0))
        });
        bricks.collect()
    }

    fn brick(&self, channel: Channel, origin: IVec3) -> [f32; BRICK_VOXELS] {
        let patch = self.scalars[&channel].0.get(&Place::of_sample(origin));
        patch.map_or([0.0; BRICK_VOXELS], |patch| brick_of(patch, origin))
    }
}

fn brick_of(patch: &Patch, origin: IVec3) -> [f32; BRICK_VOXELS] {
    let mut brick = [0.0; BRICK_VOXELS];
    for first in rows(IVec3::splat(BRICK_SIDE)).map(|(y, z)| origin + IVec3::new(0, y, z)) {
        brick[brick_offset(first)..][..BRICK_SIDE as usize]
            .copy_from_slice(&patch[patch_offset(first)..][..BRICK_SIDE as usize]);
    }
    brick
}
