//! Viscosity: a backward Euler step along each axis in turn, which is stable at any value.
//!
//! Along a line, x − spread·(x₋ − 2x + x₊) = u. A held face keeps its value, and nothing flows
//! past a line's ends, which makes the domain's walls free-slip. The elimination is written as
//! weighted means, so that it stays exact however large `spread` is.

use super::stamps::hold_faces;
use crate::grid::arena::PatchBox;
use crate::grid::block::{PATCH_SIDE, Place};
use crate::grid::dense::Site;
use crate::grid::patches::{Patch, Patches};
use crate::solver::sources::Obstacles;
use crate::tasks;

const SIDE: usize = PATCH_SIDE as usize;
/// A column of patches has this many lines, which are solved side by side.
const LINES: usize = SIDE * SIDE;

/// One sample of each line.
#[derive(Clone)]
struct Layer {
    values: [f32; LINES],
    /// 1 where the face may change, 0 where it is held, and -1 where there is none.
    freedom: [f32; LINES],
    /// How far each follows the next one.
    follows: [f32; LINES],
}

/// Of the velocity's component across `component`.
pub(super) fn diffuse(grid: &mut Patches, component: usize, obstacles: &Obstacles, spread: f32) {
    for axis in 0..3 {
        let mut patches =
            Vec::from_iter(grid.0.iter_mut().map(|(&place, patch)| (place, &mut **patch)));
        patches.sort_by_key(|(place, _)| [1, 2, 0].map(|more| place.index()[(axis + more) % 3]));
        let mut columns =
            Vec::from_iter(patches.chunk_by_mut(|one, next| one.0.beside(axis, 1) == next.0));
        tasks::heavy(&mut columns, &|_, column| {
            diffuse_column(column, (component, axis), obstacles, spread)
        });
    }
}

fn diffuse_column(
    column: &mut [(Place, &mut Patch)],
    (component, axis): (usize, usize),
    obstacles: &Obstacles,
    spread: f32,
) {
    let [along, fast, slow] = [[1, SIDE, LINES], [SIDE, 1, LINES], [LINES, 1, SIDE]][axis];
    let offset =
        |layer: usize, line: usize| layer * along + line % SIDE * fast + line / SIDE * slow;
    let (mut layers, mut freedom) = (Vec::with_capacity(column.len() * SIDE), PatchBox::clear());
    for (place, patch) in column.iter() {
        // It is 2 where the face is free. A held face becomes 1, and one that is absent 0.
        freedom.fill(2.0);
        hold_faces((*place, &mut freedom), component, obstacles, |_| 0.0);
        freedom.iter_mut().for_each(|it| *it = it.max(1.0));
        freedom.clip(*place, obstacles.tiling.samples(*place, Site::Face(component)));
        layers.extend((0..SIDE).map(|layer| Layer {
            values: std::array::from_fn(|line| patch[offset(layer, line)]),
            freedom: std::array::from_fn(|line| freedom[offset(layer, line)] - 1.0),
            follows: [0.0; LINES],
        }));
    }
    solve_lines(&mut layers, spread);
    for ((_, patch), layers) in column.iter_mut().zip(layers.chunks(SIDE)) {
        for (layer, Layer { values, .. }) in layers.iter().enumerate() {
            values.iter().enumerate().for_each(|(line, &value)| patch[offset(layer, line)] = value);
        }
    }
}

fn solve_lines(layers: &mut [Layer], spread: f32) {
    // All that lies before a sample acts on it as one value, `mean`, tied with strength `tie`.
    let (mut means, mut ties) = ([0.0; LINES], [0.0; LINES]);
    for Layer { values, freedom, follows } in layers.iter_mut() {
        for line in 0..LINES {
            let (mass, is_free) = (1.0 + ties[line], freedom[line].max(0.0));
            values[line] += is_free * ties[line] / mass * (means[line] - values[line]);
            follows[line] = is_free * spread / (spread + mass);
            let tie = if is_free > 0.0 { mass * follows[line] } else { spread };
            (means[line], ties[line]) = (values[line], if freedom[line] < 0.0 { 0.0 } else { tie });
        }
    }
    let mut has_next = [0.0; LINES];
    for Layer { values, freedom, follows } in layers.iter_mut().rev() {
        for line in 0..LINES {
            values[line] += has_next[line] * follows[line] * (means[line] - values[line]);
            (means[line], has_next[line]) = (values[line], f32::from(freedom[line] >= 0.0));
        }
    }
}
