//! Colliders as solid cells.

use std::sync::Arc;

use glam::{Affine3A, IVec3, Mat3A, Vec3};

use super::regions::Regions;
use super::sweep::Sweep;
use super::{Span, cells_near, world};
use crate::grid::block::{Place, in_place};
use crate::grid::tiling::Tiling;
use crate::scene::physics::Domain;
use crate::shape::PlacedShape;
use crate::solver::mask::{CellMask, ROWS, Run, row_of, runs_of};
use crate::tasks;

/// A cell is solid if its centre is inside a collider or within this many cells of it. A surface
/// that passes between two neighbouring centres is within half a cell of one of them, so even a
/// sheet makes a wall without holes. The rest is for rounding.
const SOLID_WITHIN: f32 = 0.505;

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
}

/// The solid cells of one collider.
#[derive(Clone)]
pub(in crate::solver) struct Body {
    /// In the order of their patches.
    pub runs: Vec<Run>,
    /// From a point, in cells with centres at whole numbers, to the velocity there in m/s.
    pub motion: Affine3A,
}

impl Body {
    pub(in crate::solver) fn runs_in(&self, place: Place) -> &[Run] {
        &self.runs[in_place(&self.runs, place, |run| run.first)]
    }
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
        Self::at_rest(domain, domain.tiling(), after).moving(domain, before, dt)
    }

    pub(in crate::solver) fn at_rest(
        domain: &Domain,
        tiling: Arc<Tiling>,
        shapes: &[PlacedShape],
    ) -> Self {
        let (solid, bodies) = Self::rasterize(domain, &tiling, shapes);
        let regions = Regions::new(&tiling, &solid);
        Self { tiling, shapes: shapes.to_vec(), regions, solid, bodies, sweep: None }
    }

    fn moving(mut self, domain: &Domain, before: &[PlacedShape], dt: f32) -> Self {
        for (body, (before, after)) in self.bodies.iter_mut().zip(before.iter().zip(&self.shapes)) {
            body.motion = motion(domain, before, after, dt);
        }
        self
    }

    /// The solid cells, and the bodies at rest.
    pub(super) fn rasterize(
        domain: &Domain,
        tiling: &Tiling,
        shapes: &[PlacedShape],
    ) -> (CellMask, Vec<Body>) {
        shapes.iter().for_each(|shape| shape.prepare(domain.cell_size));
        let near =
            Vec::from_iter(shapes.iter().map(|it| cells_near(domain, it.bounds(), SOLID_WITHIN)));
        let is_near = |place: &&Place| near.iter().any(|it| !it.within(place.block()).is_empty());
        let of_patch = |&&place: &&Place| {
            let (mut solid, mut runs) = (Box::new([0; ROWS]), Vec::new());
            for (shape, near) in shapes.iter().zip(&near) {
                let mut own = [0; ROWS];
                for cell in near.within(place.block()).indices() {
                    let distance = shape.signed_distance(world(domain, cell.as_vec3()));
                    let is_solid = distance <= SOLID_WITHIN * domain.cell_size;
                    own[row_of(cell)] |= u16::from(is_solid) << (cell.x - place.block().low.x);
                }
                for (own, solid) in own.iter_mut().zip(solid.iter_mut()) {
                    (*own, *solid) = (*own & !*solid, *own | *solid);
                }
                runs.push(runs_of(place, &own));
            }
            (place, solid, runs)
        };
        let patches = tasks::map(&Vec::from_iter(tiling.places.iter().filter(is_near)), of_patch);
        let body = |index: usize| Body {
            runs: Vec::from_iter(patches.iter().map(|it| &it.2[index][..])).concat(),
            motion: Affine3A::ZERO,
        };
        let bodies = (0..shapes.len()).map(body).collect();
        let patches = patches.into_iter().map(|(place, solid, _)| (place, solid));
        (CellMask::of_patches(tiling.bounds, patches), bodies)
    }

    /// The same colliders, in other air.
    pub(super) fn retiled(&self, domain: &Domain, tiling: Arc<Tiling>) -> Self {
        let own = Self::at_rest(domain, tiling, &self.shapes).moving_as(self);
        Self { sweep: self.sweep.clone(), ..own }
    }

    /// Those that follow these, which are at `before`, after a step.
    pub(in crate::solver) fn moved(
        &self,
        domain: &Domain,
        [before, after]: [&[PlacedShape]; 2],
        dt: f32,
    ) -> Self {
        let next =
            Self::at_rest(domain, Arc::clone(&self.tiling), after).moving(domain, before, dt);
        let sweep =
            (before != after).then(|| Sweep::new(domain, [self, &next], [before, after], dt));
        Self { sweep, ..next }
    }

    /// The solid cells when the step began.
    pub(in crate::solver) fn solid_before(&self) -> &CellMask {
        self.sweep.as_ref().map_or(&self.solid, |sweep| &sweep.before)
    }

    /// The most by which any solid cell's velocity differs in `next`, in m/s.
    pub(super) fn largest_change_of_speed(&self, next: &Self) -> f32 {
        let of_body = |(own, next): (&Body, &Body)| {
            let ends =
                own.runs.iter().flat_map(|run| [run.first, run.first + IVec3::X * run.length]);
            let change = |at: Vec3| {
                next.motion.transform_point3(at).distance(own.motion.transform_point3(at))
            };
            ends.map(|cell| change(cell.as_vec3())).fold(0.0, f32::max)
        };
        let changed =
            self.bodies.iter().zip(&next.bodies).filter(|(own, next)| own.motion != next.motion);
        changed.map(of_body).fold(0.0, f32::max)
    }

    /// These, where they are, but moving as `next` do.
    pub(super) fn moving_as(&self, next: &Self) -> Self {
        let mut own = Self { sweep: None, ..self.clone() };
        own.bodies.iter_mut().zip(&next.bodies).for_each(|(own, next)| own.motion = next.motion);
        own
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
            for body in walls.iter().filter(|body| body.motion != Affine3A::ZERO) {
                for cell in body.runs.iter().flat_map(|run| run.cells()) {
                    for outward in IVec3::AXES.into_iter().flat_map(|step| [step, -step]) {
                        let face = cell.as_vec3() + 0.5 * outward.as_vec3();
                        let push = body.motion.transform_point3(face).dot(outward.as_vec3());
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

fn motion(domain: &Domain, before: &PlacedShape, after: &PlacedShape, dt: f32) -> Affine3A {
    if before == after {
        return Affine3A::ZERO;
    }
    // The map from where a point is now to where it was; a shape's own centre may move too.
    let [from_before, from_after] = [before, after].map(|shape| shape.to_world().matrix3);
    let back = from_before * from_after.inverse();
    // The chords of a turn point outward, which would make a turning body seem to swell. So the
    // trace is set by the true change of size.
    let shrink = back.determinant().abs().cbrt();
    let mean = (back.x_axis.x + back.y_axis.y + back.z_axis.z) / 3.0;
    let per_metre = (Mat3A::IDENTITY * (1.0 + mean - shrink) - back) / dt;
    let center_velocity = (after.center() - before.center()) / dt;
    let first_cell = world(domain, Vec3::ZERO) - after.center();
    let motion = Affine3A {
        matrix3: per_metre * domain.cell_size,
        translation: (center_velocity + per_metre * first_cell).into(),
    };
    // A shape scaled to nothing has no map back.
    if motion.is_finite() { motion } else { Affine3A::ZERO }
}
