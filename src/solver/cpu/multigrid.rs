//! One symmetric V-cycle, as the preconditioner (McAdams, Sifakis and Teran 2010).
//!
//! The smoother is Jacobi's with Chebyshev weights. A coarse cell gets the sum of its eight
//! children's residuals, and gives each of them its correction. A level's sweeps follow one
//! another a plane apart, so that each way of the cycle reads the level from memory once.

use std::io;
use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x4, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::adoption::{Adoption, move_residuals, swap_corrections};
use super::lanes::{load, splat};
use super::laplacian::Laplacian;
use super::slabs::{Ring, Slab, Workspace};
use crate::grid::dense::{DenseGrid, Layout};
use crate::solver::mask::CellMask;
use crate::solver::smoother::sweep_weights;

pub(super) struct Multigrid {
    level: Level,
    /// Finest first, down to one cell.
    rungs: Vec<Rung>,
    /// For every rung but the finest, whose grids the caller lends.
    grids: Vec<Grids>,
}

struct Rung {
    laplacian: Laplacian,
    /// Of its cells, by the next rung.
    adoptions: Vec<Adoption>,
    weights: Vec<f32>,
    workspace: Workspace,
}

struct Grids {
    right_side: DenseGrid,
    smoothed: DenseGrid,
    solution: DenseGrid,
}

impl Multigrid {
    pub(super) fn new(level: Level, solid: &CellMask, open: [[bool; 2]; 3]) -> io::Result<Self> {
        let mut multigrid = Self { level, rungs: Vec::new(), grids: Vec::new() };
        for (depth, (laplacian, adoptions)) in laplacians(solid, open).into_iter().enumerate() {
            let (layout, weights) = (laplacian.layout, sweep_weights(depth));
            let workspace = Workspace::new(layout, layout.cells.z, weights.len(), weights.len())?;
            multigrid.rungs.push(Rung { laplacian, adoptions, weights, workspace });
            if depth > 0 {
                let grid = || DenseGrid::new(layout);
                multigrid.grids.push(Grids {
                    right_side: grid()?,
                    smoothed: grid()?,
                    solution: grid()?,
                });
            }
        }
        Ok(multigrid)
    }

    pub(super) fn set_solids(&mut self, solid: &CellMask, open: [[bool; 2]; 3]) {
        for (rung, equation) in self.rungs.iter_mut().zip(laplacians(solid, open)) {
            (rung.laplacian, rung.adoptions) = equation;
        }
    }

    #[cfg(test)]
    pub(super) fn adoptions(&self) -> Vec<std::collections::HashMap<glam::IVec3, glam::IVec3>> {
        let parents =
            |rung: &Rung| rung.adoptions.iter().map(|one| (one.child, one.parent)).collect();
        self.rungs.iter().map(parents).collect()
    }

    pub(super) fn laplacian(&self) -> &Laplacian {
        &self.rungs[0].laplacian
    }

    /// Sets `solution` to about A⁻¹ `right_side`, and returns the dot product of the two.
    pub(super) fn cycle(
        &mut self,
        right_side: &DenseGrid,
        spare: &mut DenseGrid,
        solution: &mut DenseGrid,
    ) -> f64 {
        cycle(self.level, &mut self.rungs, &mut self.grids, right_side, spare, solution)
    }
}

fn laplacians(solid: &CellMask, open: [[bool; 2]; 3]) -> Vec<(Laplacian, Vec<Adoption>)> {
    let layout = |cells: glam::IVec3| Layout::new(cells.to_array().map(|count| count as usize));
    let mut fine = Laplacian::new(layout(solid.cells()), solid, open);
    let mut rungs = Vec::new();
    while fine.layout.cells.max_element() > 1 {
        let (coarse, adoptions) =
            fine.coarser(layout((fine.layout.cells + 1) / 2), solid.cells(), 1 << rungs.len());
        rungs.push((std::mem::replace(&mut fine, coarse), adoptions));
    }
    rungs.push((fine, Vec::new()));
    rungs
}

fn cycle(
    level: Level,
    rungs: &mut [Rung],
    grids: &mut [Grids],
    right_side: &DenseGrid,
    smoothed: &mut DenseGrid,
    solution: &mut DenseGrid,
) -> f64 {
    let (rung, coarser_rungs) = rungs.split_first_mut().expect("there is a rung for each grid");
    let Some((coarse, coarser_grids)) = grids.split_first_mut() else {
        // One cell is left, and one division solves it.
        let (right_side, solution) = (right_side.plane(0), solution.planes_mut(0..1));
        dispatch!(level, simd => first_sweep(simd, &rung.laplacian, 0, right_side, 1.0, solution));
        let cell = rung.laplacian.layout.row_start(0);
        return f64::from(right_side[cell] * solution[cell]);
    };
    rung.descend(level, right_side, smoothed, &mut coarse.right_side);
    move_residuals(&rung.adoptions, &rung.laplacian, right_side, smoothed, &mut coarse.right_side);
    let Grids { right_side: residual, smoothed: spare, solution: correction } = coarse;
    cycle(level, coarser_rungs, coarser_grids, residual, spare, correction);
    swap_corrections(&rung.adoptions, correction, smoothed);
    rung.ascend(level, right_side, smoothed, correction, solution)
}

impl Rung {
    /// Smooths from zero, and hands what is left of the equation to the coarser grid.
    fn descend(
        &mut self,
        level: Level,
        right_side: &DenseGrid,
        smoothed: &mut DenseGrid,
        coarse: &mut DenseGrid,
    ) {
        let Self { laplacian, weights, workspace, .. } = self;
        let (layout, coarse_layout) = (laplacian.layout, coarse.layout());
        let slabs = Slab::cut([smoothed], layout, layout.cells.z, workspace.thickness);
        let coarse_slabs =
            Slab::cut([coarse], coarse_layout, coarse_layout.cells.z, workspace.thickness / 2);
        let sweeps = Sweeps { level, laplacian, right_side, weights: &weights[1..] };
        (slabs.into_par_iter().zip(coarse_slabs).zip(workspace.rings())).for_each(|((mut slab, mut coarse), mut rings)| {
            sweeps.run(
                slab.planes.clone(),
                &mut rings,
                &mut |z, start| {
                    dispatch!(level, simd => first_sweep(simd, laplacian, z, right_side.plane(z), weights[0], start));
                },
                &mut |z, planes| {
                    let (smoothed, coarse) = (slab.plane(0, z), coarse.plane(0, z / 2));
                    if z % 2 == 0 {
                        coarse.fill(0.0);
                    }
                    let right_side = right_side.plane(z);
                    dispatch!(level, simd => restrict(simd, laplacian, z, planes, right_side, smoothed, (coarse_layout, coarse)));
                },
            );
        });
    }

    /// Adds the coarser grid's correction, and smooths with the weights in reverse.
    fn ascend(
        &mut self,
        level: Level,
        right_side: &DenseGrid,
        smoothed: &DenseGrid,
        correction: &DenseGrid,
        solution: &mut DenseGrid,
    ) -> f64 {
        let Self { laplacian, weights, workspace, .. } = self;
        let layout = laplacian.layout;
        let slabs = Slab::cut([solution], layout, layout.cells.z, workspace.thickness);
        let reversed: Vec<_> = weights[1..].iter().rev().copied().collect();
        let sweeps = Sweeps { level, laplacian, right_side, weights: &reversed };
        let slab_products = |(mut slab, mut rings): (Slab, Vec<Ring>)| {
            let mut products = Vec::new();
            sweeps.run(
                slab.planes.clone(),
                &mut rings,
                &mut |z, start| {
                    dispatch!(level, simd => prolong(simd, laplacian, z, smoothed.plane(z), correction, start));
                },
                &mut |z, planes| products.push(sweeps.sweep(z, planes, weights[0], slab.plane(0, z))),
            );
            products
        };
        let products: Vec<_> =
            slabs.into_par_iter().zip(workspace.rings()).map(slab_products).collect();
        products.into_iter().flatten().sum()
    }
}

/// Sweeps of the smoother, between a pass that starts them and one that uses the result.
struct Sweeps<'a> {
    level: Level,
    laplacian: &'a Laplacian,
    right_side: &'a DenseGrid,
    weights: &'a [f32],
}

impl Sweeps<'_> {
    fn run(
        &self,
        planes: Range<i32>,
        rings: &mut [Ring],
        start: &mut dyn FnMut(i32, &mut [f32]),
        finish: &mut dyn FnMut(i32, [&[f32]; 3]),
    ) {
        let lag = rings.len() as i32;
        for front in planes.start - lag..planes.end + lag {
            for pass in 0..rings.len() {
                // Each later pass needs one plane less beyond the slab.
                let z = front - pass as i32;
                if z < planes.start - lag + pass as i32 {
                    break;
                }
                let (earlier, rest) = rings.split_at_mut(pass);
                let plane = rest[0].plane_mut(z);
                match earlier.last() {
                    _ if !(0..self.laplacian.layout.cells.z).contains(&z) => plane.fill(0.0),
                    None => start(z, plane),
                    Some(before) => {
                        _ = self.sweep(z, before.around(z), self.weights[pass - 1], plane)
                    }
                }
            }
            if front - lag >= planes.start {
                finish(front - lag, rings[rings.len() - 1].around(front - lag));
            }
        }
    }

    fn sweep(&self, z: i32, planes: [&[f32]; 3], weight: f32, result: &mut [f32]) -> f64 {
        let right_side = self.right_side.plane(z);
        dispatch!(self.level, simd => sweep(simd, self.laplacian, z, planes, right_side, weight, result))
    }
}

/// x = weight · D⁻¹ b: a sweep from zero.
#[simd]
fn first_sweep<S: Simd>(
    simd: S,
    laplacian: &Laplacian,
    z: i32,
    right_side: &[f32],
    weight: f32,
    result: &mut [f32],
) {
    for y in 0..laplacian.layout.cells.y {
        let row = laplacian.row(y, z);
        let (right_side, result) = (row.of(right_side), row.of_mut(result));
        for packet in 0..row.len() {
            let step = load(simd, &row.stencil(packet).inverse_diagonal) * weight;
            (step * load(simd, &right_side[packet])).store_array(&mut result[packet]);
        }
    }
}

/// x + weight · D⁻¹ (b − A x). Returns the dot product of that with b.
#[simd]
fn sweep<S: Simd>(
    simd: S,
    laplacian: &Laplacian,
    z: i32,
    planes: [&[f32]; 3],
    right_side: &[f32],
    weight: f32,
    result: &mut [f32],
) -> f64 {
    let mut product = 0.0;
    for y in 0..laplacian.layout.cells.y {
        let row = laplacian.row(y, z);
        let (around, right_side, result) =
            (row.neighbourhood(planes), row.of(right_side), row.of_mut(result));
        let mut row_product = splat(simd, 0.0);
        for packet in 0..row.len() {
            let stencil = row.stencil(packet);
            let (own, applied) = around.apply(simd, stencil, packet);
            let wanted = load(simd, &right_side[packet]);
            let next =
                (wanted - applied).mul_add(load(simd, &stencil.inverse_diagonal) * weight, own);
            next.store_array(&mut result[packet]);
            row_product = next.mul_add(wanted, row_product);
        }
        product += f64::from(row_product.reduce_sum());
    }
    product
}

/// Keeps x, and adds b − A x to the parents.
#[simd]
fn restrict<S: Simd>(
    simd: S,
    laplacian: &Laplacian,
    z: i32,
    planes: [&[f32]; 3],
    right_side: &[f32],
    kept: &mut [f32],
    coarse: (Layout, &mut [f32]),
) {
    for y in 0..laplacian.layout.cells.y {
        let row = laplacian.row(y, z);
        let (around, right_side, kept) =
            (row.neighbourhood(planes), row.of(right_side), row.of_mut(kept));
        let parents = &mut coarse.1[coarse.0.row_start(y / 2)..].as_chunks_mut().0[..row.len()];
        for packet in 0..row.len() {
            let (own, applied) = around.apply(simd, row.stencil(packet), packet);
            own.store_array(&mut kept[packet]);
            let (low, high) = (load(simd, &right_side[packet]) - applied).split();
            let pairs = low.unzip_low(high) + low.unzip_high(high);
            (f32x4::load_array(simd, parents[packet]) + pairs).store_array(&mut parents[packet]);
        }
    }
}

/// x plus its parent's correction.
#[simd]
fn prolong<S: Simd>(
    simd: S,
    laplacian: &Laplacian,
    z: i32,
    smoothed: &[f32],
    correction: &DenseGrid,
    result: &mut [f32],
) {
    let (coarse_layout, correction) = (correction.layout(), correction.plane(z / 2));
    for y in 0..laplacian.layout.cells.y {
        let row = laplacian.row(y, z);
        let (smoothed, result) = (row.of(smoothed), row.of_mut(result));
        let parents = &correction[coarse_layout.row_start(y / 2)..].as_chunks().0[..row.len()];
        for packet in 0..row.len() {
            let four = f32x4::load_array(simd, parents[packet]);
            let sum =
                load(simd, &smoothed[packet]) + four.zip_low(four).combine(four.zip_high(four));
            row.stencil(packet).in_air(sum).store_array(&mut result[packet]);
        }
    }
}
