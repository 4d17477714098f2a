//! All the colliders at one moment, and the divergence that the air between them can reach.

use std::iter::repeat;
use std::sync::Arc;

use glam::{IVec3, Vec3};

use super::body::{Body, rasterize};
use super::passage::{Passage, Velocity};
use super::regions::Regions;
use super::span::Span;
use super::sweep::Sweep;
use crate::grid::tiling::Tiling;
use crate::scene::physics::Domain;
use crate::shape::{Finding, PlacedShape};
use crate::solver::mask::{CellMask, Run};

#[derive(Clone)]
pub(in crate::solver) struct Obstacles {
    /// Only these patches have solid cells.
    pub tiling: Arc<Tiling>,
    pub shapes: Vec<PlacedShape>,
    pub solid: CellMask,
    /// No two share a cell.
    pub bodies: Vec<Body>,
    pub regions: Regions,
    /// If they moved here in this step.
    pub sweep: Option<Sweep>,
    velocities: Vec<Velocity>,
}

impl Obstacles {
    /// The colliders at `after`, moving as they did in the `dt` seconds since `before`, in a box.
    #[cfg(feature = "gpu")]
    pub(in crate::solver) fn new(
        domain: &Domain,
        before: &[PlacedShape],
        after: &[PlacedShape],
        dt: f32,
    ) -> Self {
        let velocity = |(before, after): (_, &PlacedShape)| match after.deforms() {
            true => Velocity::between(domain, [after, before], -dt),
            false => Velocity::between(domain, [before, after], dt),
        };
        Self::placed(
            domain,
            domain.tiling(),
            after,
            before.iter().zip(after).map(velocity).collect(),
        )
    }

    pub(in crate::solver) fn at_rest(
        domain: &Domain,
        tiling: Arc<Tiling>,
        shapes: &[PlacedShape],
    ) -> Self {
        Self::placed(domain, tiling, shapes, vec![Velocity::NONE; shapes.len()])
    }

    fn placed(
        domain: &Domain,
        tiling: Arc<Tiling>,
        shapes: &[PlacedShape],
        velocities: Vec<Velocity>,
    ) -> Self {
        let (solid, bodies) =
            rasterize(domain, &tiling, shapes, &velocities, Finding::NearestPoints);
        let regions = Regions::new(&tiling, &solid);
        Self { tiling, shapes: shapes.to_vec(), regions, solid, bodies, sweep: None, velocities }
    }

    /// The same colliders, in other air.
    pub(super) fn retiled(&self, domain: &Domain, tiling: Arc<Tiling>) -> Self {
        let own = Self::placed(domain, tiling, &self.shapes, self.velocities.clone());
        Self { sweep: self.sweep.clone(), ..own }
    }

    /// These, where they are, but moving as they do at the start of a passage.
    pub(super) fn setting_off(&self, domain: &Domain, passage: &Passage) -> Self {
        let velocities = &passage.velocities[0];
        let mut own = Self { sweep: None, velocities: velocities.clone(), ..self.clone() };
        if self.velocities.iter().zip(velocities).any(|(old, new)| old.deforming != new.deforming) {
            own.bodies =
                rasterize(domain, &self.tiling, &self.shapes, velocities, Finding::NearestPoints).1;
        }
        own.bodies
            .iter_mut()
            .zip(velocities)
            .for_each(|(body, velocity)| body.motion = velocity.rigid);
        own
    }

    /// Those that follow these at the end of a passage.
    pub(super) fn moved(&self, domain: &Domain, passage: &Passage) -> Self {
        let (tiling, velocities) = (Arc::clone(&self.tiling), passage.velocities[1].clone());
        let next = Self::placed(domain, tiling, &passage.poses[1], velocities);
        let ends = [self, &next].map(|it| (&it.solid, &it.bodies[..]));
        let sweep = (!passage.is_still()).then(|| Sweep::new(domain, &next.tiling, ends, passage));
        Self { sweep, ..next }
    }

    /// The solid cells when the step began.
    pub(in crate::solver) fn solid_before(&self) -> &CellMask {
        self.sweep.as_ref().map_or(&self.solid, |sweep| &sweep.before)
    }

    /// The most by which any solid cell's velocity differs in `other`, which has the same, in m/s.
    pub(super) fn largest_change_of_speed(&self, other: &Self) -> f32 {
        let of_body = |(own, other): (&Body, &Body)| {
            let of_run = |((run, added), (_, other_added)): ((Run, Vec3), (Run, Vec3))| {
                [run.first, run.first + IVec3::X * run.length].map(|end| {
                    let at = |body: &Body| body.motion.transform_point3(end.as_vec3());
                    (at(other) + other_added).distance(at(own) + added)
                })
            };
            own.moving_runs().zip(other.moving_runs()).flat_map(of_run).fold(0.0, f32::max)
        };
        let changed = self.bodies.iter().zip(&other.bodies);
        let changed = changed.filter(|(own, other)| {
            (own.motion, &own.deforming) != (other.motion, &other.deforming)
        });
        changed.map(of_body).fold(0.0, f32::max)
    }

    /// The divergence to aim for, given layers of expansion.
    ///
    /// Air that is sealed in can only gain the volume that its walls give way by. So the target
    /// in each sealed region is shifted until its sum is that volume; otherwise no pressure
    /// could meet it.
    pub(in crate::solver) fn reachable_target(
        &self,
        expansions: impl Iterator<Item = Vec<Span>>,
        cell_size: f32,
    ) -> Vec<Vec<Span>> {
        self.balanced(expansions.collect(), &self.bodies, cell_size)
    }

    /// The same for more layers, beside a target that has counted the walls already.
    pub(in crate::solver) fn further_target(&self, layers: &[Vec<Span>]) -> Vec<Vec<Span>> {
        self.balanced(layers.to_vec(), &[], 1.0)
    }

    fn balanced(
        &self,
        mut layers: Vec<Vec<Span>>,
        walls: &[Body],
        cell_size: f32,
    ) -> Vec<Vec<Span>> {
        let mut shortfalls = vec![0.0; self.regions.sealed_count()];
        if !shortfalls.is_empty() {
            let mut add = |cell: IVec3, rate: f32| {
                if let Some(region) = self.regions.sealed_region_at(cell) {
                    shortfalls[region] += f64::from(rate);
                }
            };
            for span in layers.iter().flatten() {
                span.run.cells().for_each(|cell| add(cell, -span.value));
            }
            for body in walls.iter().filter(|body| body.moves()) {
                for (cell, added) in
                    body.moving_runs().flat_map(|(run, added)| run.cells().zip(repeat(added)))
                {
                    for outward in IVec3::AXES.into_iter().flat_map(|step| [step, -step]) {
                        let face = cell.as_vec3() + 0.5 * outward.as_vec3();
                        let push =
                            (body.motion.transform_point3(face) + added).dot(outward.as_vec3());
                        add(cell + outward, -push / cell_size);
                    }
                }
            }
            layers.push(self.regions.spread(&shortfalls));
        }
        layers.retain(|layer| !layer.is_empty());
        layers
    }
}
