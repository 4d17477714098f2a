//! The sums and the correction of `solver::conservation`, as plain loops.

use glam::{IVec3, Vec3};

use super::{Grid, trace};
use crate::grid::dense::{Site, indices};
use crate::solver::conservation::{Budget, Nodes, SPACING, room};
use crate::solver::mask::CellMask;

/// The eight nodes around a point, given in cells, each with its weight φ.
fn tents(nodes: &Nodes, point: Vec3) -> impl Iterator<Item = (usize, f32)> {
    let point = point / SPACING as f32;
    indices(point.as_ivec3(), point.as_ivec3() + 2).map(move |node| {
        (nodes.index(node).unwrap(), (1.0 - (point - node.as_vec3()).abs()).element_product())
    })
}

fn room_at(grid: &Grid, solid: &CellMask, cell: IVec3) -> [f32; 2] {
    let beside = IVec3::AXES.into_iter().flat_map(|step| [cell - step, cell + step]);
    let air = beside.map(|other| other.clamp(IVec3::ZERO, grid.extent - 1));
    let range = (air.filter(|&other| !solid.contains(other)).map(|other| grid.at(other)))
        .fold([grid.at(cell); 2], |[low, high], other| [low.min(other), high.max(other)]);
    if solid.contains(cell) { [0.0; 2] } else { room(grid.at(cell), range) }
}

/// Each node's budget for a scalar that the flow took from `before` to `after`. The sides beyond
/// which `before` is zero are the open ones.
pub(in crate::solver) fn budgets(
    [before, after]: [&Grid; 2],
    velocity: &[Grid; 3],
    solid: &CellMask,
    cells_per_speed: f32,
) -> Vec<Budget> {
    let (nodes, last) = (Nodes::over(before.extent), (before.extent - 1).as_vec3());
    let mut budgets = vec![Budget::default(); nodes.len()];
    for cell in indices(IVec3::ZERO, before.extent) {
        let way = trace(velocity, Site::Center, cell, cells_per_speed);
        let (mut outflow, mut staying) = (0.0, 1.0);
        for (axis, step) in IVec3::AXES.into_iter().enumerate() {
            outflow += velocity[axis].at(cell + step) - velocity[axis].at(cell);
            let end = cell[axis] as f32 + way[axis];
            for (is_open, past) in
                before.beyond.zero[axis].into_iter().zip([-end, end - last[axis]])
            {
                staying *= if is_open { 1.0 - past.clamp(0.0, 1.0) } else { 1.0 };
            }
        }
        let sent = before.at(cell) * (1.0 + outflow * cells_per_speed) * staying;
        let farthest = Vec3::splat(SPACING as f32);
        let end = (cell.as_vec3() + way.clamp(-farthest, farthest)).clamp(Vec3::ZERO, last);
        tents(&nodes, end).for_each(|(node, tent)| budgets[node].sent += sent * tent);
        for (node, tent) in tents(&nodes, cell.as_vec3()) {
            budgets[node].held += after.at(cell) * tent;
            for (sum, room) in budgets[node].room.iter_mut().zip(room_at(after, solid, cell)) {
                *sum += room * tent;
            }
        }
    }
    budgets
}

pub(in crate::solver) fn restore(grid: &Grid, solid: &CellMask, shares: &[f32]) -> Grid {
    let nodes = Nodes::over(grid.extent);
    grid.map(|cell| {
        let around = tents(&nodes, cell.as_vec3());
        let room = room_at(grid, solid, cell);
        let gain = |node: usize| shares[node] * room[usize::from(shares[node] > 0.0)];
        grid.at(cell) + around.map(|(node, tent)| gain(node) * tent).sum::<f32>()
    })
}
