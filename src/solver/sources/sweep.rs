//! The cells that moving colliders pass through in a step, and where their air comes from.
//!
//! Advection cannot fill them: it would read a solid, or the far side of a wall that has jumped
//! over them. So the colliders are moved a cell at a time, which is too little to jump a cell, and
//! each cell that comes free is given to the air beside it. That air is then on its own side of
//! every wall.

use glam::IVec3;
use rustc_hash::FxHashMap as HashMap;

use super::obstacles::Obstacles;
use super::travel;
use crate::grid::block::Place;
use crate::grid::patches::patch_offset;
use crate::scene::physics::Domain;
use crate::shape::PlacedShape;
use crate::solver::mask::{CellMask, Run};
use crate::tasks;

/// A collider that crosses more cells than this in a step is taken to have been put there.
const MOST_PLACEMENTS: f32 = 64.0;
const RUNS_IN_A_TASK: usize = 256;

#[derive(Clone)]
pub(in crate::solver) struct Sweep {
    /// The solid cells when the step began.
    pub before: CellMask,
    /// A cell of air, and the cell whose values it takes from before the step. They are in the
    /// order of their patches.
    pub refills: Vec<[IVec3; 2]>,
}

/// A cell that has come free, and the collider that left it.
type Freed = (IVec3, usize);

impl Sweep {
    /// From the obstacles `first` to `last`, as the shapes go between two poses in `dt` seconds.
    pub(super) fn new(
        domain: &Domain,
        [first, last]: [&Obstacles; 2],
        [from, to]: [&[PlacedShape]; 2],
        dt: f32,
    ) -> Self {
        let farthest = from.iter().zip(to).map(|(from, to)| travel(from, to)).fold(0.0, f32::max);
        let count = (farthest / domain.cell_size).ceil();
        let count = if count <= MOST_PLACEMENTS { count.max(1.0) as u32 } else { 1 };

        // For each cell that was given to other air: where that air was at first, and the collider.
        let mut donors: HashMap<IVec3, Freed> = HashMap::default();
        let (mut waiting, mut earlier) = (Vec::new(), None);
        for done in 1..=count {
            let share = done as f32 / count as f32;
            let pose: Vec<_> =
                from.iter().zip(to).map(|(from, to)| from.between(to, share)).collect();
            let placed = (done < count).then(|| Obstacles::rasterize(domain, &last.tiling, &pose));
            let solid = placed.as_ref().map_or(&last.solid, |(solid, _)| solid);
            let bodies = earlier.as_ref().map_or(&first.bodies, |(_, bodies)| bodies);
            waiting.retain(|&(cell, _)| !solid.contains(cell));
            for (index, body) in bodies.iter().enumerate() {
                let left = |runs: &&[Run]| -> Vec<Freed> {
                    let cells = runs.iter().flat_map(|run| run.cells());
                    cells.filter(|&cell| !solid.contains(cell)).map(|cell| (cell, index)).collect()
                };
                let parts = Vec::from_iter(body.runs.chunks(RUNS_IN_A_TASK));
                waiting.extend(tasks::map(&parts, left).concat());
            }
            give_to_neighbours(&mut waiting, solid, &mut donors);
            earlier = placed;
        }

        // The air moves with the collider, as far as the walls let it.
        let refill = |(&cell, &(donor, body)): (&IVec3, &Freed)| {
            let velocity = last.bodies[body].motion.transform_point3(cell.as_vec3());
            let origin = cell.as_vec3() - velocity * dt / domain.cell_size;
            let origin =
                origin.clamp(domain.bounds.low.as_vec3(), (domain.bounds.high - 1).as_vec3());
            [cell, first.solid.walk(donor, origin - donor.as_vec3(), 0.0..1.0).last_clear]
        };
        let mut freed =
            Vec::from_iter(donors.iter().filter(|(cell, _)| !last.solid.contains(**cell)));
        freed.sort_unstable_by_key(|(cell, _)| (Place::of_sample(**cell), patch_offset(**cell)));
        let refills = tasks::light(&mut freed, &|_, freed| refill(*freed));
        Self { before: first.solid.clone(), refills }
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
