//! The cells that moving colliders pass through in a step, and where their air comes from.
//!
//! Advection cannot fill them: it would read a solid, or the far side of a wall that has jumped
//! over them. So the colliders are moved a cell at a time, which is too little to jump a cell, and
//! each cell that comes free is given to the air beside it. That air is then on its own side of
//! every wall.

use std::collections::HashMap;

use glam::IVec3;

use super::obstacles::Obstacles;
use super::travel;
use crate::scene::physics::Domain;
use crate::shape::PlacedShape;
use crate::solver::mask::CellMask;

/// A collider that crosses more cells than this in a step is taken to have been put there.
const MOST_PLACEMENTS: f32 = 64.0;

#[derive(Clone)]
pub(in crate::solver) struct Sweep {
    /// The solid cells when the step began.
    pub before: CellMask,
    /// A cell of air, and the cell whose values it takes from before the step.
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
        let mut donors: HashMap<IVec3, Freed> = HashMap::new();
        let (mut waiting, mut earlier) = (Vec::new(), None);
        for done in 1..=count {
            let share = done as f32 / count as f32;
            let pose: Vec<_> =
                from.iter().zip(to).map(|(from, to)| from.between(to, share)).collect();
            let placed = (done < count).then(|| Obstacles::rasterize(domain, &pose));
            let solid = placed.as_ref().map_or(&last.solid, |(solid, _)| solid);
            let bodies = earlier.as_ref().map_or(&first.bodies, |(_, bodies)| bodies);
            let left = bodies.iter().enumerate().flat_map(|(index, body)| {
                body.runs.iter().flat_map(|run| run.cells()).map(move |cell| (cell, index))
            });
            waiting = waiting
                .into_iter()
                .chain(left)
                .filter(|&(cell, _)| !solid.contains(cell))
                .collect();
            give_to_neighbours(&mut waiting, solid, &mut donors);
            earlier = placed;
        }

        // The air moves with the collider, as far as the walls let it.
        let refill = |(&cell, &(donor, body)): (&IVec3, &Freed)| {
            let velocity = last.bodies[body].motion.transform_point3(cell.as_vec3());
            let origin = cell.as_vec3() - velocity * dt / domain.cell_size;
            let origin = origin.clamp(glam::Vec3::ZERO, (domain.extent() - 1).as_vec3());
            [cell, first.solid.walk(donor, origin - donor.as_vec3(), 0.0..1.0).last_clear]
        };
        let mut refills: Vec<_> =
            donors.iter().filter(|(cell, _)| !last.solid.contains(**cell)).map(refill).collect();
        refills.sort_unstable_by_key(|[cell, _]| (cell.z, cell.y, cell.x));
        Self { before: first.solid.clone(), refills }
    }

    /// The most cells by which a refill moves anything, along each axis.
    pub(in crate::solver) fn farthest(&self) -> IVec3 {
        self.refills
            .iter()
            .fold(IVec3::ZERO, |most, [cell, source]| most.max((cell - source).abs()))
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
