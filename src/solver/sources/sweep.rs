//! The cells that moving colliders pass through in a step, and where their air comes from.
//!
//! Advection cannot fill them: it would read a solid, or the far side of a wall that has jumped
//! over them. So the colliders are moved a cell at a time, which is too little to jump a cell, and
//! each cell that comes free is given to the air beside it. That air is then on its own side of
//! every wall.

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap as HashMap;

use super::body::{Body, rasterize};
use super::passage::Passage;
use crate::grid::block::Place;
use crate::grid::patches::patch_offset;
use crate::grid::tiling::Tiling;
use crate::scene::physics::Domain;
use crate::shape::{Finding, PlacedShape};
use crate::solver::mask::CellMask;
use crate::tasks;

/// A collider that crosses more cells than this in a step is taken to have been put there.
const MOST_PLACEMENTS: f32 = 64.0;
/// A piece that comes or goes never matches.
const MOST_MATCHINGS: u32 = 3;
const RUNS_IN_A_TASK: usize = 256;

#[derive(Clone)]
pub(in crate::solver) struct Sweep {
    /// The solid cells when the step began.
    pub before: CellMask,
    /// A cell of air, and the cell whose values it takes from before the step. They are in the
    /// order of their patches.
    pub refills: Vec<[IVec3; 2]>,
}

/// A cell that has come free, the collider that left it, and what deforming added to its velocity.
type Freed = (IVec3, (usize, Vec3));

impl Sweep {
    /// Given the solid cells and the bodies at the two ends of a passage.
    pub(super) fn new(
        domain: &Domain,
        tiling: &Tiling,
        [(first_solid, first_bodies), (last_solid, last_bodies)]: [(&CellMask, &[Body]); 2],
        passage: &Passage,
    ) -> Self {
        let ([from, to], dt) = (&passage.poses, passage.dt);
        let (waiting, donors) = Default::default();
        let mut air =
            Displaced { domain, tiling, passage, bodies: first_bodies.to_vec(), waiting, donors };
        air.cross(from, to, (last_solid, last_bodies), MOST_MATCHINGS);
        air.make_way(last_solid, Vec::new());
        let donors = air.donors;

        // The air moves with the collider, as far as the walls let it.
        let refill = |(&cell, &(donor, (body, added))): (&IVec3, &Freed)| {
            let velocity = last_bodies[body].motion.transform_point3(cell.as_vec3()) + added;
            let origin = cell.as_vec3() - velocity * dt / domain.cell_size;
            let origin =
                origin.clamp(domain.bounds.low.as_vec3(), (domain.bounds.high - 1).as_vec3());
            [cell, first_solid.walk(donor, origin - donor.as_vec3(), 0.0..1.0).last_clear]
        };
        let mut freed =
            Vec::from_iter(donors.iter().filter(|(cell, _)| !last_solid.contains(**cell)));
        freed.sort_unstable_by_key(|(cell, _)| (Place::of_sample(**cell), patch_offset(**cell)));
        let refills = tasks::light(&mut freed, &|_, freed| refill(*freed));
        Self { before: first_solid.clone(), refills }
    }
}

/// The colliders a cell apart on their way, less its two ends.
fn poses_between(
    domain: &Domain,
    from: &[PlacedShape],
    to: &[PlacedShape],
) -> impl Iterator<Item = Vec<PlacedShape>> {
    let farthest = from.iter().zip(to).map(|(from, to)| from.travel(to)).fold(0.0, f32::max);
    let count = (farthest / domain.cell_size).ceil();
    let count = if count <= MOST_PLACEMENTS { count as u32 } else { 1 };
    (1..count).map(move |done| {
        from.iter().zip(to).map(|(from, to)| from.between(to, done as f32 / count as f32)).collect()
    })
}

/// Whether each cell of some bodies is one of `solid`, or shares a face with one.
fn are_beside(bodies: &[Body], solid: &CellMask) -> bool {
    let steps =
        [IVec3::ZERO, IVec3::X, IVec3::NEG_X, IVec3::Y, IVec3::NEG_Y, IVec3::Z, IVec3::NEG_Z];
    let mut cells = bodies.iter().flat_map(|body| &body.runs).flat_map(|run| run.cells());
    cells.all(|cell| steps.iter().any(|step| solid.contains(cell + step)))
}

/// The air that the colliders have passed through so far.
struct Displaced<'a> {
    domain: &'a Domain,
    tiling: &'a Tiling,
    passage: &'a Passage,
    /// Where they are now.
    bodies: Vec<Body>,
    /// Cells that no air has reached yet.
    waiting: Vec<Freed>,
    /// For each cell that was given to other air: where that air was at first, and the collider.
    donors: HashMap<IVec3, Freed>,
}

impl Displaced<'_> {
    /// Moves the colliders to within a cell of `to`, whose cells are `goal`.
    ///
    /// A mesh whose faces change is laid on its next surface, but may miss some of that. The next
    /// surface is then laid on it in turn, and grows out from there.
    fn cross(
        &mut self,
        from: &[PlacedShape],
        to: &[PlacedShape],
        goal: (&CellMask, &[Body]),
        matchings: u32,
    ) {
        let Self { domain, tiling, passage, .. } = *self;
        let place = |poses: &[PlacedShape], end: usize| {
            rasterize(domain, tiling, poses, &passage.velocities[end], Finding::Cells)
        };
        let laid_on = |own: &[PlacedShape], others: &[PlacedShape]| {
            Vec::from_iter(own.iter().zip(others).map(|(own, other)| own.laid_on(other)))
        };
        for (solid, bodies) in poses_between(domain, from, to).map(|poses| place(&poses, 0)) {
            self.make_way(&solid, bodies);
        }
        let laid = laid_on(from, to);
        if laid == to {
            return;
        }
        let (solid, bodies) = place(&laid, 0);
        let has_arrived = are_beside(&bodies, goal.0) && are_beside(goal.1, &solid);
        self.make_way(&solid, bodies);
        if !has_arrived && matchings > 0 {
            let back = laid_on(to, &laid);
            let placed = place(&back, 1);
            self.cross(&laid, &back, (&placed.0, &placed.1), matchings - 1);
            let onward = poses_between(domain, &back, to).map(|poses| place(&poses, 1));
            for (solid, bodies) in [placed].into_iter().chain(onward) {
                self.make_way(&solid, bodies);
            }
        }
    }

    /// Moves the colliders on to their next solid cells.
    fn make_way(&mut self, solid: &CellMask, bodies: Vec<Body>) {
        self.waiting.retain(|&(cell, _)| !solid.contains(cell));
        for (index, body) in std::mem::replace(&mut self.bodies, bodies).iter().enumerate() {
            let left = |&start: &usize| -> Vec<Freed> {
                let runs = body.some_runs(start..body.runs.len().min(start + RUNS_IN_A_TASK));
                let cells =
                    runs.flat_map(|(run, added)| run.cells().map(move |it| (it, (index, added))));
                cells.filter(|&(cell, _)| !solid.contains(cell)).collect()
            };
            let parts = Vec::from_iter((0..body.runs.len()).step_by(RUNS_IN_A_TASK));
            self.waiting.extend(tasks::map(&parts, left).concat());
        }
        give_to_neighbours(&mut self.waiting, solid, &mut self.donors);
    }
}

/// Floods the waiting cells from the air around them, a layer at a time. Those that no air reaches
/// go on waiting.
fn give_to_neighbours(
    waiting: &mut Vec<Freed>,
    solid: &CellMask,
    donors: &mut HashMap<IVec3, Freed>,
) {
    let mut is_empty = CellMask::empty(solid.cells());
    for &(cell, _) in waiting.iter() {
        is_empty.insert(cell);
        donors.remove(&cell);
    }
    loop {
        let mut given = Vec::new();
        waiting.retain(|&(cell, body)| {
            // Past the domain's side, a mask answers for the cell itself, which is empty.
            let mut beside = IVec3::AXES.into_iter().flat_map(|step| [cell - step, cell + step]);
            let air = beside.find(|&other| !solid.contains(other) && !is_empty.contains(other));
            given.extend(
                air.map(|air| (cell, (donors.get(&air).map_or(air, |donor| donor.0), body))),
            );
            air.is_none()
        });
        if given.is_empty() {
            return;
        }
        given.iter().for_each(|&(cell, _)| is_empty.remove(cell));
        donors.extend(given);
    }
}
