//! One symmetric V-cycle, as the preconditioner (McAdams, Sifakis and Teran 2010).
//!
//! The smoother is Jacobi's with Chebyshev weights. A coarse cell gets the sum of its eight
//! children's residuals, and gives each of them its correction. Every level lies on patches, and a
//! patch's parent has it in one of its eighths.

use std::sync::Arc;

use fearless_simd::{Level, dispatch, f32x4, f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::IVec3;

use super::adoption::{Adoption, adopt, move_residuals, swap_corrections};
use super::laplacian::{Laplacian, Vector};
use super::stencil::{Around, Equation, OWN, Upcoming};
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, PATCH_SIDE, Place};
use crate::grid::dense::LANES;
use crate::grid::patches::{CLEAR, PATCH_SAMPLES, Patch, patch_offset};
use crate::grid::tiling::Tiling;
use crate::solver::cpu::lanes::{ACROSS, PLANE, Packet, load, splat};
use crate::solver::cpu::prefetch::Address;
use crate::solver::mask::CellMask;
use crate::solver::smoother::sweep_weights;
use crate::tasks;

pub(in crate::solver) struct Multigrid {
    level: Level,
    /// Finest first, down to one cell or none.
    depths: Vec<Depth>,
}

struct Depth {
    laplacian: Laplacian,
    weights: Vec<f32>,
    /// Of its cells, by the next level.
    adoptions: Vec<Adoption>,
    /// For each patch, its parent's number, and where its eighth of that begins.
    parents: Vec<(usize, usize)>,
    /// For each of the next level's patches, the numbers of its children.
    children: Vec<Vec<usize>>,
}

impl Multigrid {
    pub(in crate::solver) fn new(level: Level, tiling: &Arc<Tiling>, solid: &CellMask) -> Self {
        let (mut fine, mut depths) = (Laplacian::new(tiling, solid), Vec::new());
        while fine.len() > 0 && fine.tiling.bounds.count() > 1.0 {
            let (coarse, adoptions) = coarsen(&fine, tiling.bounds, 1 << depths.len());
            let parent = |place: &Place| {
                let first: IVec3 = place.index() * (PATCH_SIDE / 2);
                (
                    coarse.tiling.number(Place::of_sample(first)).unwrap_or(coarse.len()),
                    patch_offset(first),
                )
            };
            let (parents, mut children) = (
                Vec::from_iter(fine.tiling.places.iter().map(parent)),
                vec![Vec::new(); coarse.len()],
            );
            for (child, &(parent, _)) in parents.iter().enumerate() {
                children.get_mut(parent).into_iter().for_each(|children| children.push(child));
            }
            let (laplacian, weights) =
                (std::mem::replace(&mut fine, coarse), sweep_weights(depths.len()));
            depths.push(Depth { laplacian, weights, adoptions, parents, children });
        }
        let (weights, adoptions, parents, children) = Default::default();
        depths.push(Depth { laplacian: fine, weights, adoptions, parents, children });
        Self { level, depths }
    }

    #[cfg(test)]
    pub(in crate::solver) fn adoptions(&self) -> Vec<std::collections::HashMap<IVec3, IVec3>> {
        let parents = |it: &Depth| it.adoptions.iter().map(|one| (one.child, one.parent)).collect();
        self.depths.iter().map(parents).collect()
    }

    pub(super) fn laplacian(&self) -> &Laplacian {
        &self.depths[0].laplacian
    }

    /// Sets `solution` to about A⁻¹ `right_side`, and returns the dot product of the two.
    pub(in crate::solver) fn cycle(
        &self,
        right_side: &Vector,
        [solution, spare]: [&mut Vector; 2],
    ) -> f64 {
        cycle(self.level, &self.depths, right_side, [solution, spare])
    }
}

/// The level below one whose cells are `width` of the `finest`. The last along an axis may be narrower.
fn coarsen(fine: &Laplacian, finest: Block, width: i32) -> (Laplacian, Vec<Adoption>) {
    // Twice the distance between the centres on either side of a face.
    let gap = |(axis, face): (usize, i32), width: i32| {
        let edge = |index: i32| (index * width).clamp(finest.low[axis], finest.high[axis]);
        (edge(face + 1) - edge(face - 1)) as f32
    };
    let shrink = |fine, coarse| gap(fine, width) / gap(coarse, 2 * width);
    let (mut coarse, split) = fine.coarser(&shrink);
    let adoptions = adopt(fine, &mut coarse, &split, &shrink);
    (coarse, adoptions)
}

fn cycle(
    level: Level,
    depths: &[Depth],
    right_side: &Vector,
    [solution, spare]: [&mut Vector; 2],
) -> f64 {
    let (own, coarser) = depths.split_first().expect("there is a level");
    let Some(next) = coarser.first() else {
        // One cell is left at most, and one division solves it.
        let solve = |(solution, wanted): (&mut PatchBox, &PatchBox)| {
            solution.fill(0.0);
            solution[0] = wanted[0] * own.laplacian.equation(0).stencil(0).inverse_diagonal[0];
            f64::from(wanted[0] * solution[0])
        };
        return solution.iter_mut().zip(right_side).map(solve).sum();
    };
    let (pair, weights) = ([&own.laplacian, &next.laplacian], &own.weights);
    let mut sweep = |solution: &mut Vector, start: Start, weight: f32| {
        let results = Address::of_each(spare);
        let products = tasks::light(spare, &|number, result| {
            let read = if matches!(start, Start::Swept(_)) { right_side } else { &*solution };
            let next = (number + 1).min(results.len() - 1);
            let upcoming =
                [results[next], Address::ahead(right_side, next), Address::ahead(read, next + 1)];
            let upcoming = &own.laplacian.upcoming(next, upcoming, [&read[..]; 2]);
            let sweep = JacobiSweep { depth: own, number, right_side, solution, weight, upcoming };
            dispatch!(level, simd => sweep_patch(simd, &sweep, start, result))
        });
        std::mem::swap(solution, spare);
        products.into_iter().map(f64::from).sum()
    };

    sweep(solution, Start::Swept(weights[0]), weights[1]);
    weights[2..].iter().for_each(|&weight| _ = sweep(solution, Start::AsItIs, weight));
    let [mut residual, mut correction, mut more] =
        [(); 3].map(|()| PatchBox::many(next.laplacian.len()));
    tasks::heavy(&mut residual, &|parent, residual| {
        residual.fill(0.0);
        for (nth, &child) in own.children[parent].iter().enumerate() {
            let next =
                own.children[parent].get(nth + 1).map_or(own.children[parent][0] + 2, |&next| next);
            let whole = [(right_side, next), (&*solution, next), (&*solution, next + 1)];
            let whole = whole.map(|(vector, number)| Address::ahead(vector, number));
            let upcoming = &own.laplacian.upcoming(next, whole, [&**solution; 2]);
            let (around, eighth) = (own.laplacian.around(child, solution), own.parents[child].1);
            let equation = own.laplacian.equation(child);
            dispatch!(level, simd => {
                restrict(simd, (equation, upcoming), &around, &right_side[child], (eighth, residual));
            });
        }
    });
    move_residuals(&own.adoptions, pair, [right_side, solution], &mut residual);
    cycle(level, coarser, &residual, [&mut correction, &mut more]);
    swap_corrections(&own.adoptions, pair, &correction, solution);

    let mut product = 0.0;
    for (nth, &weight) in weights.iter().rev().enumerate() {
        product = sweep(
            solution,
            if nth == 0 { Start::Corrected(&correction) } else { Start::AsItIs },
            weight,
        );
    }
    product
}

/// The x that a sweep starts from. It is worked out as it is read.
#[derive(Clone, Copy)]
enum Start<'a> {
    /// weight · D⁻¹ b: a sweep from zero.
    Swept(f32),
    AsItIs,
    /// The solution so far, plus its parents' correction.
    Corrected(&'a Vector),
}

struct JacobiSweep<'a> {
    depth: &'a Depth,
    number: usize,
    right_side: &'a Vector,
    solution: &'a Vector,
    weight: f32,
    upcoming: &'a Upcoming,
}

/// Where the parents of a packet's cells lie in their patch, given where its eighth begins.
#[inline(always)]
fn parents_of(packet: usize, eighth: usize) -> usize {
    const SIDE: usize = PATCH_SIDE as usize;
    let (x, y, z) = (packet % ACROSS, packet % PLANE / ACROSS, packet / PLANE);
    (eighth + (z / 2 * SIDE + y / 2) * SIDE + x * LANES / 2) % PATCH_SAMPLES / 4
}

/// x + weight · D⁻¹ (b − A x). Returns the dot product of that with b.
#[simd]
fn sweep_patch<S: Simd>(simd: S, sweep: &JacobiSweep, start: Start, result: &mut Patch) -> f32 {
    let JacobiSweep {
        depth: Depth { laplacian, parents, .. }, number, right_side, solution, ..
    } = *sweep;
    let equations = laplacian.neighbours(number).map(|it| laplacian.equation(it));
    match start {
        Start::Swept(weight) => {
            let wanted = laplacian.around(number, right_side);
            smooth(
                simd,
                sweep,
                result,
                #[inline(always)]
                |of, packet| {
                    load(simd, &equations[of].stencil(packet).inverse_diagonal)
                        * weight
                        * load(simd, &wanted[of].packets()[packet])
                },
            )
        }
        Start::AsItIs => {
            let x = laplacian.around(number, solution);
            smooth(
                simd,
                sweep,
                result,
                #[inline(always)]
                |of, packet| load(simd, &x[of].packets()[packet]),
            )
        }
        Start::Corrected(correction) => {
            let x = laplacian.around(number, solution);
            let parents = laplacian.neighbours(number).map(|it| {
                let found = parents
                    .get(it)
                    .and_then(|&(parent, eighth)| Some((&**correction.get(parent)?, eighth)));
                found.unwrap_or((&CLEAR, 0))
            });
            // Past an odd width lie children of a real parent, which must stay at zero pressure.
            let inside: [Packet; ACROSS] = std::array::from_fn(|x| {
                std::array::from_fn(|lane| {
                    f32::from(((x * LANES + lane) as i32) < equations[OWN].size.x)
                })
            });
            smooth(
                simd,
                sweep,
                result,
                #[inline(always)]
                |of, packet| {
                    let (parent, eighth) = parents[of];
                    let four =
                        f32x4::load_array(simd, parent.as_chunks().0[parents_of(packet, eighth)]);
                    let sum = load(simd, &x[of].packets()[packet])
                        + four.zip_low(four).combine(four.zip_high(four));
                    // Only the first two neighbours, which lie along x, may have another width.
                    if of < 2 { sum } else { sum * load(simd, &inside[packet % ACROSS]) }
                },
            )
        }
    }
}

#[inline(always)]
fn smooth<S: Simd>(
    simd: S,
    sweep: &JacobiSweep,
    result: &mut Patch,
    x: impl Fn(usize, usize) -> f32x8<S>,
) -> f32 {
    let (wanted, result) = (sweep.right_side[sweep.number].packets(), result.packets_mut());
    let (weight, mut product) = (sweep.weight, splat(simd, 0.0));
    sweep.depth.laplacian.equation(sweep.number).apply(
        simd,
        sweep.upcoming,
        x,
        #[inline(always)]
        |packet, stencil, own, applied| {
            let wanted = load(simd, &wanted[packet]);
            let step = load(simd, &stencil.inverse_diagonal) * weight;
            let next = stencil.in_air((wanted - applied).mul_add(step, own));
            next.store_array(&mut result[packet]);
            product = next.mul_add(wanted, product);
        },
    );
    product.reduce_sum()
}

/// Adds b − A x to the parents.
#[simd]
fn restrict<S: Simd>(
    simd: S,
    (equation, upcoming): (&Equation, &Upcoming),
    x: &Around<&Patch>,
    right_side: &Patch,
    coarse: (usize, &mut Patch),
) {
    let (eighth, parents) = (coarse.0, coarse.1.as_chunks_mut().0);
    equation.apply(
        simd,
        upcoming,
        #[inline(always)]
        |of, packet| load(simd, &x[of].packets()[packet]),
        #[inline(always)]
        |packet, _, _, applied| {
            let (low, high) = (load(simd, &right_side.packets()[packet]) - applied).split();
            let (parents, pairs) = (
                &mut parents[parents_of(packet, eighth)],
                low.unzip_low(high) + low.unzip_high(high),
            );
            (f32x4::load_array(simd, *parents) + pairs).store_array(parents);
        },
    );
}
