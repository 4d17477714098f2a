//! The pressure equation and its multigrid cycle, as plain loops.

use std::collections::HashMap;

use glam::IVec3;

use super::Grid;
use crate::grid::dense::{Beyond, indices};
use crate::solver::smoother::sweep_weights;

/// The pressure equation on one grid: each face's weight, by axis.
pub(in crate::solver) struct Equation {
    pub weights: [Grid; 3],
    /// The width of each cell along each axis, in the finest cells.
    widths: [Vec<f32>; 3],
    /// For this grid and each coarser one: the cells whose parent is not `cell / 2`, and theirs.
    pub adoptions: Vec<HashMap<IVec3, IVec3>>,
}

impl Equation {
    pub(in crate::solver) fn new(
        cells: IVec3,
        open: [[bool; 2]; 3],
        is_solid: impl Fn(IVec3) -> bool,
    ) -> Self {
        let weight = |axis: usize, face: IVec3| match face[axis] {
            _ if is_solid(face) || is_solid(face - IVec3::AXES[axis]) => 0.0,
            0 => 2.0 * f32::from(open[axis][0]),
            last if last == cells[axis] => 2.0 * f32::from(open[axis][1]),
            _ => 1.0,
        };
        Self {
            weights: [0, 1, 2].map(|axis| {
                Grid::from_fn(cells + IVec3::AXES[axis], Beyond::ZERO, |face| weight(axis, face))
            }),
            widths: cells.to_array().map(|count| vec![1.0; count as usize]),
            adoptions: Vec::new(),
        }
    }

    /// From one cell's centre to the next, or to the domain's side.
    fn gap(&self, axis: usize, face: i32) -> f32 {
        [face - 1, face]
            .iter()
            .filter_map(|&cell| self.widths[axis].get(cell as usize))
            .sum::<f32>()
            / 2.0
    }

    fn parent(&self, cell: IVec3) -> IVec3 {
        self.adoptions.first().and_then(|parents| parents.get(&cell)).copied().unwrap_or(cell / 2)
    }

    /// A coarse face's open area is the sum of the fine faces' between its two cells' children.
    pub(in crate::solver) fn coarser(&self) -> Self {
        let fine = self.weights[0].extent - IVec3::X;
        let cells = (fine + 1) / 2;
        let mut coarse = Self {
            widths: self
                .widths
                .each_ref()
                .map(|fine| fine.chunks(2).map(|pair| pair.iter().sum()).collect()),
            adoptions: self.adoptions.iter().skip(1).cloned().collect(),
            ..Self::new(cells, [[false; 2]; 3], |_| true)
        };
        for (axis, step) in IVec3::AXES.into_iter().enumerate() {
            for face in indices(IVec3::ZERO, fine + step) {
                let [low, high] = [face - step, face].map(|cell| {
                    let parent = self.parent(cell.clamp(IVec3::ZERO, fine - 1));
                    IVec3::select(
                        cell.cmplt(IVec3::ZERO),
                        cell,
                        IVec3::select(cell.cmpge(fine), cells, parent),
                    )
                });
                if low.manhattan_distance(high) == 1 {
                    let (between, across) = (low.max(high), (high - low).abs().max_position());
                    let area = self.weights[axis].at(face) * self.gap(axis, face[axis]);
                    *coarse.weights[across].at_mut(between) +=
                        area / coarse.gap(across, between[across]);
                }
            }
        }
        coarse
    }

    /// Each neighbour of a cell, and the weight of the face between them.
    fn links(&self, cell: IVec3) -> impl Iterator<Item = (IVec3, f32)> {
        (self.weights.iter().zip(IVec3::AXES)).flat_map(move |(weights, step)| {
            [(cell - step, weights.at(cell)), (cell + step, weights.at(cell + step))]
        })
    }

    pub(in crate::solver) fn apply(&self, x: &Grid, cell: IVec3) -> f32 {
        self.links(cell).map(|(other, weight)| weight * (x.at(cell) - x.at(other))).sum()
    }

    /// The velocity after the pressure has pushed it. `scale` is dt over the cell's size.
    pub(in crate::solver) fn push(
        &self,
        velocity: &[Grid; 3],
        pressure: &Grid,
        scale: f32,
    ) -> [Grid; 3] {
        [0, 1, 2].map(|axis| {
            velocity[axis].map(|face| {
                let rise = pressure.at(face) - pressure.at(face - IVec3::AXES[axis]);
                velocity[axis].at(face) - scale * self.weights[axis].at(face) * rise
            })
        })
    }

    /// One V-cycle from zero, on the grid `depth` below the finest.
    pub(in crate::solver) fn v_cycle(&self, b: &Grid, depth: usize) -> Grid {
        let sweep = |x: Grid, weight: &f32| {
            x.map(|cell| match self.links(cell).map(|link| link.1).sum() {
                0.0 => 0.0,
                diagonal => x.at(cell) + weight * (b.at(cell) - self.apply(&x, cell)) / diagonal,
            })
        };
        if b.extent == IVec3::ONE {
            return sweep(b.map(|_| 0.0), &1.0);
        }
        let weights = sweep_weights(depth);
        let x = weights.iter().fold(b.map(|_| 0.0), sweep);
        let mut residual = Grid::from_fn((b.extent + 1) / 2, Beyond::ZERO, |_| 0.0);
        for cell in indices(IVec3::ZERO, b.extent) {
            *residual.at_mut(self.parent(cell)) += b.at(cell) - self.apply(&x, cell);
        }
        let correction = self.coarser().v_cycle(&residual, depth + 1);
        weights
            .iter()
            .rev()
            .fold(x.map(|cell| x.at(cell) + correction.at(self.parent(cell))), sweep)
    }
}
