//! Smoke that is finer than the solver's cells. The solved flow carries it, and is never changed by it.
//!
//! Each scalar is kept in patches that exist only where it is not zero. A step is:
//! `ways` (where each voxel's air came from, with `eddies`), `carry`, emission, `burn` and `totals`.

mod carry;
mod eddies;
mod potential;
mod totals;
mod ways;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use fearless_simd::Level;
use glam::IVec3;

use carry::{CarriedPatch, Carry};
use eddies::Eddies;
use totals::Totals;
use ways::{CoarseFlow, LONGEST_SUBSTEP};

use super::stamps::emit_scalars;
use super::voxels::Voxels;
use super::{Speeds, burn};
use crate::channel::Channel;
use crate::expr::NonFinite;
use crate::grid::block::Place;
use crate::grid::patches::{PATCH_SAMPLES, Patch, Patches};
use crate::grid::tiling::Tiling;
use crate::scene::physics::{DetailSettings, Domain, Initial};
use crate::solver::SolverError;
use crate::solver::clock::Part;
use crate::solver::combustion::Reaction;
use crate::solver::fields::{Fields, Scalars, evaluated};
use crate::solver::mask::CellMask;
use crate::solver::measures::DetailMeasures;
use crate::solver::sources::{Emission, Emitted, Sources, Stamp};
use crate::solver::state::{find_named, unpack_sparse};
use crate::tasks;

/// One of the solver's advections is cut into at most this many.
const MOST_SUBSTEPS: f32 = 64.0;
/// In cells: a bound on what eddies and interpolation add to the solved flow's top speed in a step.
const STRAY: f32 = 2.0;
const REFILLS_IN_A_TASK: usize = 256;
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
    scalars: Scalars,
    flow: CoarseFlow,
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
    ) -> Self {
        let voxels = Voxels { coarse, scale: settings.scale as i32 };
        Self {
            level,
            voxels,
            scalars: scalars.iter().map(|&channel| (channel, Patches::default())).collect(),
            flow: CoarseFlow::new(voxels, settings),
            stamps: Vec::new(),
            moved: BTreeMap::new(),
            work: DetailWork::default(),
        }
    }

    /// What it keeps on each patch of the solver's cells: the ways, and the eddies.
    pub(in crate::solver) fn bytes_per_patch(settings: DetailSettings) -> f64 {
        let grids = 3 + if settings.turbulence > 0.0 { Eddies::GRIDS } else { 0 };
        (grids * size_of::<Patch>()) as f64
    }

    /// Its scalars, and how many of their voxels lie along a cell.
    pub(in crate::solver) fn smoke(&self) -> (&Scalars, i32) {
        (&self.scalars, self.voxels.scale)
    }

    /// The voxels in the patches of the scalar that has the most.
    pub(in crate::solver) fn voxels_held(&self) -> f64 {
        let most = self.scalars.values().map(|patches| patches.0.len()).max().unwrap_or(0);
        (most * PATCH_SAMPLES) as f64
    }

    pub(in crate::solver) fn set_initial(
        &mut self,
        initial: &Initial,
        fog: Option<&Emission>,
        solid: &CellMask,
    ) -> Result<(), SolverError> {
        for (&channel, patches) in &mut self.scalars {
            if let Some(field) = initial.of(channel) {
                *patches = evaluated(&self.voxels.domain(), field)?;
            }
        }
        if let Some(fog) = fog {
            emit_scalars(
                &mut self.scalars,
                &Stamp::new(&self.voxels.domain(), &fog.of_scalars())?,
                0.0,
            );
        }
        self.clear_solids(solid);
        Ok(())
    }

    /// Carries it by the velocity, lets the emitters add to it, and burns it.
    pub(in crate::solver) fn step(
        &mut self,
        (fields, speeds): (&Fields, &Speeds),
        sources: &Sources,
        dt: f32,
    ) -> Result<(), SolverError> {
        let started = Instant::now();
        let obstacles = &sources.constraints.obstacles;
        if sources.part != Part::SecondHalf && !self.voxels.coarse.is_box() {
            self.clear_outside(&fields.tiling);
        }
        if let Some(fuel) = self.scalars.get_mut(&Channel::Fuel) {
            burn::dilute(self.voxels, (&fields.tiling, &fields.velocity), dt, fuel)?;
        }
        let refills = obstacles.sweep.as_ref().map(|sweep| self.read_refills(&sweep.refills));
        let cells = speeds.top.max_element() * dt / self.voxels.coarse.cell_size;
        let count = (cells / LONGEST_SUBSTEP).ceil().clamp(1.0, MOST_SUBSTEPS);
        for _ in 0..count as u32 {
            self.flow.trace(self.level, (fields, speeds), obstacles.solid_before(), dt / count)?;
            self.carry(sources, (cells / count).min(LONGEST_SUBSTEP), dt / count)?;
        }
        for ((&channel, grid), mut refills) in
            self.scalars.iter_mut().zip(refills.into_iter().flatten())
        {
            refills.iter_mut().for_each(|(_, value)| *value *= sources.rates.kept(channel, dt));
            grid.set(refills);
        }
        self.emit(&sources.emitted)?;
        if let Some(fire) = &sources.fire {
            let (reaction, voxel) = (Reaction::new(fire, dt), self.voxels.domain().cell_size);
            self.clear_solids(&obstacles.solid);
            burn::spread(self.voxels.block(), reaction.front(voxel), &mut self.scalars)?;
            burn::burn(self.level, &reaction, &mut self.scalars, false);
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
        self.work.voxel_steps += (carried.len() * PATCH_SAMPLES) as u64;
        self.moved = carried.iter().map(|patch| (patch.place, patch.moved)).collect();
        self.scalars.values_mut().for_each(|patches| patches.0.clear());
        for CarriedPatch { place, scalars, .. } in carried {
            for (patches, patch) in self.scalars.values_mut().zip(scalars) {
                patches.0.extend(patch.map(|patch| (place, patch)));
            }
        }
        Ok(())
    }

    /// For each scalar, the voxels that moving colliders have swept and what they take. Clean air
    /// that takes clean air is left out.
    fn read_refills(&self, refills: &[[IVec3; 2]]) -> Vec<Vec<(IVec3, f32)>> {
        let of_scalar = |patches: &Patches| {
            let has_smoke = |cell: &IVec3| {
                let near =
                    self.voxels.of_cell(*cell).grown(self.voxels.scale * LONGEST_SUBSTEP as i32);
                near.places().any(|place| patches.0.contains_key(&place))
            };
            let of_cells = |refills: &&[[IVec3; 2]]| {
                let (before, mut voxels) = (patches.cursor(), Vec::new());
                for &[cell, source] in refills.iter().filter(|cells| cells.iter().any(has_smoke)) {
                    let apart = (source - cell) * self.voxels.scale;
                    voxels.extend(
                        self.voxels.of_cell(cell).indices().map(|at| (at, before(at + apart))),
                    );
                }
                voxels
            };
            tasks::map(&Vec::from_iter(refills.chunks(REFILLS_IN_A_TASK)), of_cells).concat()
        };
        self.scalars.values().map(of_scalar).collect()
    }

    fn emit(&mut self, emitted: &[Emitted]) -> Result<(), NonFinite> {
        let is_current =
            |[coarse, _]: &[Arc<Stamp>; 2]| emitted.iter().any(|it| Arc::ptr_eq(&it.stamp, coarse));
        self.stamps.retain(is_current);
        for Emitted { stamp, seconds, from } in emitted {
            let found = self.stamps.iter().position(|[coarse, _]| Arc::ptr_eq(coarse, stamp));
            if found.is_none() {
                let fine = Stamp::new(&self.voxels.domain(), &from.of_scalars())?;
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
            patches.change(|place, patch| voxels.clear_solids(solid, place, patch));
        }
    }

    /// Smoke that is too faint to keep air alive goes with the air.
    fn clear_outside(&mut self, tiling: &Tiling) {
        let voxels = self.voxels;
        for patches in self.scalars.values_mut() {
            patches.change(|place, patch| {
                for freed in
                    voxels.cells_under(place.block()).places().filter(|&it| !tiling.contains(it))
                {
                    patch.clear(voxels.of_cells(freed.block()).within(place.block()));
                }
            });
        }
    }

    pub(in crate::solver) fn measures(&self) -> Result<DetailMeasures, SolverError> {
        Ok(DetailMeasures::of(&self.scalars[&Channel::Density], &self.voxels.domain())?)
    }

    pub(in crate::solver) fn to_named(&self, tiling: &Tiling) -> Vec<(String, Vec<f32>)> {
        let scalars = self.scalars.iter().map(|(&it, patches)| (name_of(it), patches.to_packed()));
        let eddies = self.flow.eddies.iter().map(|it| (EDDIES_NAME.into(), it.to_packed(tiling)));
        scalars.chain(eddies).collect()
    }

    pub(in crate::solver) fn set_named(
        &mut self,
        tiling: &Tiling,
        named: &[(String, Vec<f32>)],
    ) -> Result<(), SolverError> {
        let all = self.voxels.block();
        for (&channel, patches) in &mut self.scalars {
            let found = find_named(named, &name_of(channel)).and_then(|it| unpack_sparse(it, all));
            *patches = found.ok_or(SolverError::WrongState("detail"))?;
        }
        if let Some(eddies) = &mut self.flow.eddies {
            let outcome =
                find_named(named, EDDIES_NAME).and_then(|packed| eddies.set_packed(tiling, packed));
            outcome.ok_or(SolverError::WrongState(EDDIES_NAME))?;
        }
        Ok(())
    }
}

fn name_of(channel: Channel) -> String {
    format!("detail.{}", channel.name())
}
