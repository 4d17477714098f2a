//! Each collider as solid cells, with their velocities.

use std::ops::Range;

use glam::{Affine3A, IVec3, Vec3};

use super::passage::Velocity;
use crate::grid::block::{Block, Place, in_place};
use crate::grid::tiling::Tiling;
use crate::scene::physics::Domain;
use crate::shape::{Deformation, Finding, PlacedShape, SOLID_WITHIN, Scan};
use crate::solver::geometry::{cells_near, world};
use crate::solver::mask::{Bits, CellMask, ROWS, Run, row_of, runs_of};
use crate::tasks;

/// The solid cells of one collider.
#[derive(Clone)]
pub(in crate::solver) struct Body {
    /// In the order of their patches.
    pub runs: Vec<Run>,
    /// From a point, in cells with centres at whole numbers, to the velocity there in m/s.
    pub motion: Affine3A,
    /// What deforming adds to that, for each run. It is empty for a rigid collider.
    pub deforming: Vec<Vec3>,
}

impl Body {
    /// Each run, with what deforming adds to its velocity.
    pub(in crate::solver) fn moving_runs(&self) -> impl Iterator<Item = (Run, Vec3)> {
        self.some_runs(0..self.runs.len())
    }

    pub(in crate::solver) fn runs_in(&self, place: Place) -> impl Iterator<Item = (Run, Vec3)> {
        self.some_runs(in_place(&self.runs, place, |run| run.first))
    }

    pub(super) fn some_runs(&self, numbers: Range<usize>) -> impl Iterator<Item = (Run, Vec3)> {
        numbers.map(|nth| (self.runs[nth], self.deforming.get(nth).copied().unwrap_or_default()))
    }

    pub(super) fn moves(&self) -> bool {
        self.motion != Affine3A::ZERO || self.deforming.iter().any(|it| *it != Vec3::ZERO)
    }
}

/// The solid cells of some colliders, and their bodies.
pub(super) fn rasterize(
    domain: &Domain,
    tiling: &Tiling,
    shapes: &[PlacedShape],
    velocities: &[Velocity],
    finding: Finding,
) -> (CellMask, Vec<Body>) {
    let collider = |(shape, velocity)| Collider::new(domain, tiling, shape, velocity, finding);
    let colliders = Vec::from_iter(shapes.iter().zip(velocities).map(collider));
    let is_near =
        |place: &&Place| colliders.iter().any(|it| !it.near.within(place.block()).is_empty());
    let of_patch = |&&place: &&Place| {
        let mut solid = Box::new([0; ROWS]);
        let runs = Vec::from_iter(colliders.iter().map(|it| it.claim(domain, place, &mut solid)));
        (place, solid, runs)
    };
    let patches = tasks::map(&Vec::from_iter(tiling.places.iter().filter(is_near)), of_patch);
    let body = |(index, velocity): (usize, &Velocity)| Body {
        runs: Vec::from_iter(patches.iter().map(|it| &it.2[index].0[..])).concat(),
        deforming: Vec::from_iter(patches.iter().map(|it| &it.2[index].1[..])).concat(),
        motion: velocity.rigid,
    };
    let bodies = velocities.iter().enumerate().map(body).collect();
    let patches = patches.into_iter().map(|(place, solid, _)| (place, solid));
    (CellMask::of_patches(tiling.bounds, patches), bodies)
}

/// One collider, ready to be cut into cells.
struct Collider<'a> {
    shape: &'a PlacedShape,
    near: Block,
    scan: Option<Scan>,
    deformation: Option<&'a Deformation>,
}

impl<'a> Collider<'a> {
    fn new(
        domain: &Domain,
        tiling: &Tiling,
        shape: &'a PlacedShape,
        velocity: &'a Velocity,
        finding: Finding,
    ) -> Self {
        shape.prepare(domain.cell_size);
        let near = cells_near(domain, shape.bounds(), SOLID_WITHIN);
        let is_in_air = tiling.places.iter().any(|place| !near.within(place.block()).is_empty());
        let scan = || shape.scan(world(domain, Vec3::ZERO), domain.cell_size, finding);
        Self {
            shape,
            near,
            scan: is_in_air.then(scan).flatten(),
            deformation: velocity.deforming.as_deref(),
        }
    }

    /// Adds its cells to a patch's solid ones. Returns those that were not yet solid as a [`Body`] has them.
    fn claim(&self, domain: &Domain, place: Place, solid: &mut Bits) -> (Vec<Run>, Vec<Vec3>) {
        let (mut own, center) = ([0; ROWS], |cell: IVec3| domain.cell_center(cell));
        let near = self.near.within(place.block());
        for first in near.row_starts() {
            let is_solid = |step: &i32| {
                self.shape.signed_distance(center(first + IVec3::X * *step))
                    <= SOLID_WITHIN * domain.cell_size
            };
            let row = match &self.scan {
                Some(scan) => scan.covered_row(center(first), near.size().x),
                None => (0..near.size().x).filter(is_solid).map(|step| 1 << step).sum(),
            };
            own[row_of(first)] = (row << (first.x - place.block().low.x)) as u16;
        }
        for (own, solid) in own.iter_mut().zip(solid.iter_mut()) {
            (*own, *solid) = (*own & !*solid, *own | *solid);
        }
        let Some(scan) = &self.scan else { return (runs_of(place, &own), Vec::new()) };
        // Each cell at the surface is a run of its own, with the velocity of the surface there.
        let (mut runs, mut velocities) = (Vec::<Run>::new(), Vec::new());
        for run in runs_of(place, &own) {
            let mut was_inside = false;
            for first in run.cells() {
                let point = scan.surface_point(center(first));
                match runs.last_mut().filter(|_| was_inside && point.is_none()) {
                    Some(last) => last.length += 1,
                    None => {
                        runs.push(Run { first, length: 1 });
                        velocities.push(self.deformation.map_or(Vec3::ZERO, |it| it.at(point)));
                    }
                }
                was_inside = point.is_none();
            }
        }
        (runs, velocities)
    }
}
