//! Moves thin walls onto the faces of multigrid's coarse cells.
//!
//! The pressure jumps across a wall. A coarse cell with children on both sides cannot show that,
//! and the solve then takes up to twice the iterations. So the children on the smaller side go to
//! a neighbouring coarse cell on their own side.

use std::collections::HashMap;

use glam::IVec3;

use super::laplacian::{Laplacian, SIDES, outward};
use crate::grid::dense::DenseGrid;
use crate::solver::mask::{corner, flood_corners};

/// A fine cell that belongs to a coarse cell other than `child / 2`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Adoption {
    pub child: IVec3,
    pub parent: IVec3,
}

/// Finds the adoptions, and moves their faces' weights in `coarse` to match. `shrink` gives the
/// distance across a fine face over that across a coarse one, each as an axis and an index.
pub(super) fn adopt(
    fine: &Laplacian,
    coarse: &mut Laplacian,
    shrink: impl Fn((usize, i32), (usize, i32)) -> f32,
) -> Vec<Adoption> {
    let is_inside =
        |cell: IVec3| cell.cmpge(IVec3::ZERO).all() && cell.cmplt(fine.layout.cells).all();
    let split = coarse.cells_where(|parent| strays(fine, parent) != 0);
    let members = |&parent: &IVec3| {
        let strays = strays(fine, parent);
        (0..8)
            .filter(move |index| strays >> index & 1 != 0)
            .map(move |index| 2 * parent + corner(index))
    };
    let strays: Vec<_> = split.iter().flat_map(members).collect();
    let mut parents: HashMap<_, _> = strays.iter().map(|&child| (child, child / 2)).collect();
    let adoption = |&child: &IVec3| {
        let links = SIDES
            .iter()
            .map(|&(axis, side)| (child + outward(axis, side), fine.weight(child, axis, side)));
        let (neighbour, _) = links
            .filter(|&(other, weight)| {
                weight > 0.0 && is_inside(other) && !parents.contains_key(&other)
            })
            .max_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(Adoption { child, parent: neighbour / 2 })
    };
    let adoptions: Vec<_> = strays.iter().filter_map(adoption).collect();
    parents = adoptions.iter().map(|adoption| (adoption.child, adoption.parent)).collect();

    let mut changes: HashMap<_, f32> = HashMap::new();
    for &Adoption { child, parent } in &adoptions {
        for (axis, side) in SIDES {
            let (other, weight) = (child + outward(axis, side), fine.weight(child, axis, side));
            if weight == 0.0 || (side == 1 && parents.contains_key(&other)) {
                continue;
            }
            let beyond = |mut inner: IVec3| {
                inner[axis] = if side == 0 { -1 } else { coarse.layout.cells[axis] };
                inner
            };
            let [was, is] = if is_inside(other) {
                [other / 2, parents.get(&other).copied().unwrap_or(other / 2)]
            } else {
                [beyond(child / 2), beyond(parent)]
            };
            for (one, other, sign) in [(child / 2, was, -1.0), (parent, is, 1.0)] {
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

/// The children of air that no open face joins to their parent's largest group, as corner bits.
fn strays(fine: &Laplacian, parent: IVec3) -> u8 {
    let (mut air, mut joined) = (0u8, [0u8; 3]);
    for index in 0..8 {
        let child = 2 * parent + corner(index);
        if child.cmplt(fine.layout.cells).all() && fine.is_air(child) {
            air |= 1 << index;
            for (axis, joined) in joined.iter_mut().enumerate() {
                let has_sibling = child[axis] + 1 < fine.layout.cells[axis];
                *joined |= u8::from(has_sibling && fine.weight(child, axis, 1) > 0.0) << index;
            }
        }
    }
    let groups = (0..8).map(|index| flood_corners(air & 1 << index, joined));
    air & !groups.max_by_key(|group| group.count_ones()).unwrap_or(0)
}

/// Moves each adopted child's residual, b − A x, from its usual parent to its own.
pub(super) fn move_residuals(
    adoptions: &[Adoption],
    fine: &Laplacian,
    right_side: &DenseGrid,
    smoothed: &DenseGrid,
    coarse: &mut DenseGrid,
) {
    for &Adoption { child, parent } in adoptions {
        let flow = |(axis, side): (usize, usize)| {
            let other = child + outward(axis, side);
            let is_inside = (0..fine.layout.cells[axis]).contains(&other[axis]);
            fine.weight(child, axis, side)
                * (smoothed.at(child) - if is_inside { smoothed.at(other) } else { 0.0 })
        };
        let residual = right_side.at(child) - SIDES.into_iter().map(flow).sum::<f32>();
        *coarse.at_mut(child / 2) -= residual;
        *coarse.at_mut(parent) += residual;
    }
}

/// Makes up for the usual parent's correction, which each child is about to get.
pub(super) fn swap_corrections(
    adoptions: &[Adoption],
    correction: &DenseGrid,
    smoothed: &mut DenseGrid,
) {
    for &Adoption { child, parent } in adoptions {
        *smoothed.at_mut(child) += correction.at(parent) - correction.at(child / 2);
    }
}
