//! Viscosity: a backward Euler step along each axis in turn, which is stable at any value.
//!
//! Along a line, x − spread·(x₋ − 2x + x₊) = u. A held face keeps its value, and nothing flows
//! past a line's ends, which makes the domain's walls free-slip. The elimination is written as
//! weighted means, so that it stays exact however large `spread` is.

use rayon::prelude::*;

use crate::grid::dense::{DenseGrid, Site};

/// `is_free` is 1 at the faces that may change and 0 at those that are held.
pub(super) fn diffuse(grid: &mut DenseGrid, site: Site, is_free: &DenseGrid, spread: f32) {
    let layout = grid.layout();
    let [width, height, depth] = layout.extent(site).to_array().map(|count| count as usize);
    let first_row = layout.row_start(0);
    let planes = grid.planes_mut(0..depth as i32);

    planes.par_chunks_mut(layout.plane).enumerate().for_each(|(z, plane)| {
        // Lines along x are solved side by side too, after a transposition.
        let transposed = |plane: &[f32]| -> Vec<f32> {
            (0..width)
                .flat_map(|x| plane[first_row + x..].iter().step_by(layout.row).take(height))
                .copied()
                .collect()
        };
        let is_free = is_free.plane(z as i32);
        let mut columns = transposed(plane);
        solve_lines(
            columns.chunks_mut(height).collect(),
            transposed(is_free).chunks(height),
            spread,
        );
        let mut rows: Vec<_> = plane[first_row..]
            .chunks_mut(layout.row)
            .take(height)
            .map(|row| &mut row[..width])
            .collect();
        for (x, column) in columns.chunks(height).enumerate() {
            rows.iter_mut().zip(column).for_each(|(row, &value)| row[x] = value);
        }
        solve_lines(rows, is_free[first_row..].chunks(layout.row), spread);
    });

    let mut sheets: Vec<_> = (0..height).map(|_| Vec::with_capacity(depth)).collect();
    for plane in planes.chunks_mut(layout.plane) {
        let rows = plane[first_row..].chunks_mut(layout.row);
        sheets.iter_mut().zip(rows).for_each(|(sheet, row)| sheet.push(&mut row[..width]));
    }
    sheets.into_par_iter().enumerate().for_each(|(y, rows)| {
        solve_lines(rows, (0..depth).map(|z| is_free.row(y as i32, z as i32)), spread);
    });
}

/// Solves many lines at once: `steps[i][line]` is sample i of a line.
fn solve_lines<'a>(
    mut steps: Vec<&mut [f32]>,
    is_free: impl Iterator<Item = &'a [f32]>,
    spread: f32,
) {
    let lines = steps[0].len();
    // All that lies before a sample acts on it as one value, `mean`, tied with strength `tie`.
    let (mut means, mut ties) = (vec![0.0; lines], vec![0.0; lines]);
    // How far each sample then follows the next one.
    let mut follows = vec![0.0; lines * steps.len()];
    for ((values, is_free), follows) in steps.iter_mut().zip(is_free).zip(follows.chunks_mut(lines))
    {
        let before = means.iter_mut().zip(&mut ties);
        for (((value, &is_free), follow), (mean, tie)) in
            values.iter_mut().zip(is_free).zip(follows).zip(before)
        {
            let mass = 1.0 + *tie;
            *value += is_free * *tie / mass * (*mean - *value);
            *follow = is_free * spread / (spread + mass);
            (*mean, *tie) = (*value, if is_free > 0.0 { mass * *follow } else { spread });
        }
    }
    for (values, follows) in steps.iter_mut().zip(follows.chunks(lines)).rev() {
        for ((value, follow), next) in values.iter_mut().zip(follows).zip(&mut means) {
            *value += follow * (*next - *value);
            *next = *value;
        }
    }
}
