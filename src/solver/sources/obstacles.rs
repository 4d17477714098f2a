//! Colliders as solid cells.

use glam::{Affine3A, IVec3, Mat3A, Vec3};
use rayon::prelude::*;

use super::regions::Regions;
use super::sweep::Sweep;
use super::{Span, cells_near, world};
use crate::grid::dense::DenseGrid;
use crate::scene::physics::Domain;
use crate::shape::PlacedShape;
use crate::solver::mask::{CellMask, Run, runs_where};

/// A cell is solid if its centre is inside a collider or within this many cells of it. A surface
/// that passes between two neighbouring centres is within half a cell of one of them, so even a
/// sheet makes a wall without holes. The rest is for rounding.
const SOLID_WITHIN: f32 = 0.505;

#[derive(Clone)]
pub(in crate::solver) struct Obstacles {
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
    pub runs: Vec<Run>,
    /// From a point, in cells with centres at whole numbers, to the velocity there in m/s.
    pub motion: Affine3A,
}

impl Obstacles {
    /// The colliders at `after`, moving as they did in the `dt` seconds since `before`.
    pub(in crate::solver) fn new(
        domain: &Domain,
        before: &[PlacedShape],
        after: &[PlacedShape],
        dt: f32,
    ) -> Self {
        let (solid, mut bodies) = Self::rasterize(domain, after);
        for (body, (before, after)) in bodies.iter_mut().zip(before.iter().zip(after)) {
            body.motion = motion(domain, before, after, dt);
        }
        Self { regions: Regions::new(&solid, domain.open), solid, bodies, sweep: None }
    }

    /// The solid cells, and the bodies at rest.
    pub(super) fn rasterize(domain: &Domain, shapes: &[PlacedShape]) -> (CellMask, Vec<Body>) {
        let (mut solid, mut bodies) = (CellMask::empty(domain.extent()), Vec::new());
        for shape in shapes {
            let runs = solid_runs(domain, shape, &solid);
            runs.iter().flat_map(|run| run.cells()).for_each(|cell| solid.insert(cell));
            bodies.push(Body { runs, motion: Affine3A::ZERO });
        }
        (solid, bodies)
    }

    /// Those that follow these, which are at `before`, after a step.
    pub(in crate::solver) fn moved(
        &self,
        domain: &Domain,
        [before, after]: [&[PlacedShape]; 2],
        dt: f32,
    ) -> Self {
        let next = Self::new(domain, before, after, dt);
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

    /// Subtracts from a grid its mean over each sealed region.
    pub(in crate::solver) fn remove_sealed_means(&self, grid: &mut DenseGrid) {
        let layout = grid.layout();
        let samples =
            |run: Run| layout.index(run.first)..layout.index(run.first) + run.length as usize;
        let mut totals = vec![0.0; self.regions.sealed_count()];
        for (run, region, _) in self.regions.sealed_runs() {
            totals[region] += grid[samples(run)].iter().copied().map(f64::from).sum::<f64>();
        }
        for Span { run, value: mean } in self.regions.spread(&totals) {
            grid[samples(run)].iter_mut().for_each(|value| *value -= mean);
        }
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

fn solid_runs(domain: &Domain, shape: &PlacedShape, taken: &CellMask) -> Vec<Run> {
    shape.prepare(domain.cell_size);
    let (low, high) = cells_near(domain, shape.bounds(), SOLID_WITHIN);
    let is_solid = |cell: IVec3| {
        shape.signed_distance(world(domain, cell.as_vec3())) <= SOLID_WITHIN * domain.cell_size
            && !taken.contains(cell)
    };
    let plane = |z: i32| {
        let mut runs = Vec::new();
        for y in low.y..high.y {
            runs_where(IVec3::new(0, y, z), low.x..high.x, is_solid, &mut runs);
        }
        runs
    };
    (low.z..high.z).into_par_iter().flat_map_iter(plane).collect()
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
