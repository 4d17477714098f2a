//! Moves thin walls onto the faces of multigrid's coarse cells.
//!
//! The pressure jumps across a wall. A coarse cell with children on both sides cannot show that,
//! and the solve then takes up to twice the iterations. So the children on the smaller side go to
//! a neighbouring coarse cell on their own side.

use glam::IVec3;
use rustc_hash::FxHashMap as HashMap;

use super::laplacian::{Laplacian, Shrink, strays};
use crate::grid::arena::PatchBox;
use crate::grid::block::{Place, SIDES, outward};
use crate::grid::patches::patch_offset;
use crate::solver::mask::corner;

/// A fine cell that belongs to a coarse cell other than the one that it lies in.
#[derive(Clone, Copy, Debug)]
pub(super) struct Adoption {
    pub child: IVec3,
    pub parent: IVec3,
}

/// Finds the adoptions among the children of the `split` cells, and moves their faces' weights in
/// `coarse` to match.
pub(super) fn adopt(
    fine: &Laplacian,
    coarse: &mut Laplacian,
    split: &[IVec3],
    shrink: &Shrink,
) -> Vec<Adoption> {
    let members = |&parent: &IVec3| {
        let strays =
            strays(fine.equation_at(Place::of_sample(2 * parent)), fine.tiling.bounds, parent);
        (0..8)
            .filter(move |index| strays >> index & 1 != 0)
            .map(move |index| 2 * parent + corner(index))
    };
    let strays: Vec<_> = split.iter().flat_map(members).collect();
    let mut parents: HashMap<_, _> = strays.iter().map(|&child| (child, child >> 1)).collect();
    let adoption = |&child: &IVec3| {
        let links = SIDES
            .iter()
            .map(|&(axis, side)| (child + outward(axis, side), fine.weight(child, axis, side)));
        let (neighbour, _) = links
            .filter(|&(other, weight)| {
                weight > 0.0
                    && fine.has(other)
                    && coarse.has(other >> 1)
                    && !parents.contains_key(&other)
            })
            .max_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(Adoption { child, parent: neighbour >> 1 })
    };
    let adoptions: Vec<_> = strays.iter().filter_map(adoption).collect();
    parents = adoptions.iter().map(|adoption| (adoption.child, adoption.parent)).collect();

    let mut changes: HashMap<_, f32> = HashMap::default();
    for &Adoption { child, parent } in &adoptions {
        for (axis, side) in SIDES {
            let (other, weight) = (child + outward(axis, side), fine.weight(child, axis, side));
            if weight == 0.0 || (side == 1 && parents.contains_key(&other)) {
                continue;
            }
            let beyond = |mut inner: IVec3| {
                inner[axis] = (child[axis] >> 1) + outward(axis, side)[axis];
                inner
            };
            let [was, is] = if fine.has(other) {
                [other >> 1, parents.get(&other).copied().unwrap_or(other >> 1)]
            } else {
                [beyond(child >> 1), beyond(parent)]
            };
            for (one, other, sign) in [(child >> 1, was, -1.0), (parent, is, 1.0)] {
                // A face that now joins diagonal neighbours has no place in the stencil.
                if one.manhattan_distance(other) == 1 {
                    let (face, across) = (one.max(other), (one - other).abs().max_position());
                    let scale = shrink((axis, child[axis] + side as i32), (across, face[across]));
                    *changes.entry((face, across)).or_default() += sign * weight * scale;
                }
            }
        }
    }
    coarse.change_weights(changes);
    adoptions
}

/// Where a cell that a level has lies in its vectors.
fn locate(level: &Laplacian, cell: IVec3) -> (usize, usize) {
    (level.tiling.number(Place::of_sample(cell)).expect("the level has it"), patch_offset(cell))
}

fn at(level: &Laplacian, vector: &[PatchBox], cell: IVec3) -> f32 {
    let (number, offset) = locate(level, cell);
    vector[number][offset]
}

fn add(level: &Laplacian, vector: &mut [PatchBox], cell: IVec3, more: f32) {
    let (number, offset) = locate(level, cell);
    vector[number][offset] += more;
}

/// Moves each adopted child's residual, b − A x, from its usual parent to its own.
pub(super) fn move_residuals(
    adoptions: &[Adoption],
    [fine, coarse]: [&Laplacian; 2],
    [right_side, smoothed]: [&[PatchBox]; 2],
    residuals: &mut [PatchBox],
) {
    for &Adoption { child, parent } in adoptions {
        let (own, equation) =
            (at(fine, smoothed, child), fine.equation_at(Place::of_sample(child)));
        let flow = |(axis, side): (usize, usize)| {
            let other = child + outward(axis, side);
            equation.weight(child, axis, side)
                * (own - if fine.has(other) { at(fine, smoothed, other) } else { 0.0 })
        };
        let residual = at(fine, right_side, child) - SIDES.into_iter().map(flow).sum::<f32>();
        add(coarse, residuals, child >> 1, -residual);
        add(coarse, residuals, parent, residual);
    }
}

/// Makes up for the usual parent's correction, which each child is about to get.
pub(super) fn swap_corrections(
    adoptions: &[Adoption],
    [fine, coarse]: [&Laplacian; 2],
    correction: &[PatchBox],
    smoothed: &mut [PatchBox],
) {
    for &Adoption { child, parent } in adoptions {
        add(
            fine,
            smoothed,
            child,
            at(coarse, correction, parent) - at(coarse, correction, child >> 1),
        );
    }
}
