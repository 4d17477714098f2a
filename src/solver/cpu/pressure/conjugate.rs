//! Preconditioned conjugate gradients (Hestenes and Stiefel 1952) for A x = b.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::laplacian::Vector;
use super::multigrid::Multigrid;
use super::stencil::{Around, Equation, Upcoming};
use crate::grid::arena::PatchBox;
use crate::grid::patches::Patch;
use crate::scene::physics::Preconditioner;
use crate::solver::backend::Projection;
use crate::solver::cpu::lanes::{Largest, larger, load, splat};
use crate::solver::cpu::prefetch::Address;
use crate::tasks;

pub(super) struct Conjugate<'a> {
    pub level: Level,
    pub multigrid: &'a Multigrid,
    pub projection: &'a Projection<'a>,
}

impl Conjugate<'_> {
    /// Iterates from zero, once at least, until no residual is above `aim`. `residual` comes in as
    /// b. Returns x, and the iterations.
    pub(super) fn solve(
        &self,
        mut residual: Vector,
        aim: f32,
        iteration_limit: u32,
    ) -> (Vector, u32) {
        let Self { level, multigrid, projection } = *self;
        let laplacian = multigrid.laplacian();
        let [mut solution, mut direction, mut preconditioned, mut spare] =
            [(); 4].map(|()| PatchBox::many(laplacian.len()));
        let (mut last_alignment, mut first, mut least) = (None, None, f32::INFINITY);
        for iteration in 1.. {
            let alignment = match projection.preconditioner {
                Preconditioner::Multigrid => {
                    multigrid.cycle(&residual, [&mut preconditioned, &mut spare])
                }
                Preconditioner::None => {
                    total(tasks::light(&mut preconditioned, &|number, copy| {
                        **copy = *residual[number];
                        let packets = laplacian.equation(number).planes().flatten();
                        packets
                            .map(|it| {
                                copy.packets()[it].iter().map(|value| value * value).sum::<f32>()
                            })
                            .sum()
                    }))
                }
            };
            // The first direction keeps nothing of an earlier one.
            let (earlier, kept) = last_alignment.map_or((&preconditioned, 0.0), |last: f64| {
                (&direction, (alignment / last) as f32)
            });
            let (results, last) = (Address::of_each(&spare), laplacian.len().saturating_sub(1));
            let curvature = total(tasks::light(&mut spare, &|number, turned| {
                let [toward, before] =
                    [&preconditioned, earlier].map(|it| Address::ahead(it, number + 2));
                let whole = [toward, before, results[last.min(number + 1)]];
                let upcoming = laplacian.upcoming(number + 1, whole, [&preconditioned, earlier]);
                let equation = (laplacian.equation(number), &upcoming);
                let around = [&preconditioned, earlier].map(|it| laplacian.around(number, it));
                dispatch!(level, simd => turn(simd, equation, &around, kept, turned))
            }));
            std::mem::swap(&mut direction, &mut spare);

            let length = if curvature == 0.0 { 0.0 } else { (alignment / curvature) as f32 };
            let step = Step { length, is_first: iteration == 1 };
            let results = [&solution, &residual].map(|it| Address::of_each(it));
            let mut pairs = Vec::from_iter(solution.iter_mut().zip(&mut residual));
            let largest = tasks::light(&mut pairs, &|number, (solution, residual)| {
                let [one, other] = results.each_ref().map(|it| it[last.min(number + 1)]);
                let whole = [one, other, Address::ahead(&direction, number + 2)];
                let upcoming = laplacian.upcoming(number + 1, whole, [&direction[..]; 2]);
                let equation = (laplacian.equation(number), &upcoming);
                let direction = laplacian.around(number, &direction);
                dispatch!(level, simd => advance(simd, equation, &direction, step, solution, residual))
            });
            let largest = largest.into_iter().fold(0.0, larger);
            least = least.min(largest);
            let has_rebounded =
                projection.has_rebounded([*first.get_or_insert(largest), least, largest]);
            let is_stuck = has_rebounded || !largest.is_finite() || length == 0.0;
            if largest <= aim || is_stuck || iteration >= iteration_limit {
                return (solution, iteration);
            }
            last_alignment = Some(alignment);
        }
        unreachable!("the iteration limit ends the loop")
    }
}

fn total(patches: Vec<f32>) -> f64 {
    patches.into_iter().map(f64::from).sum()
}

/// Sets the direction to `toward + kept × earlier`, and returns direction · A direction.
#[simd]
fn turn<S: Simd>(
    simd: S,
    (equation, upcoming): (&Equation, &Upcoming),
    around: &[Around<&Patch>; 2],
    kept: f32,
    direction: &mut Patch,
) -> f32 {
    let ([toward, earlier], direction, mut sum) =
        (around, direction.packets_mut(), splat(simd, 0.0));
    equation.apply(
        simd,
        upcoming,
        #[inline(always)]
        |of, packet| {
            load(simd, &earlier[of].packets()[packet])
                .mul_add(kept, load(simd, &toward[of].packets()[packet]))
        },
        #[inline(always)]
        |packet, _, own, applied| {
            own.store_array(&mut direction[packet]);
            sum = own.mul_add(applied, sum);
        },
    );
    sum.reduce_sum()
}

#[derive(Clone, Copy)]
struct Step {
    length: f32,
    /// The solution is zero before it, whatever its patches hold.
    is_first: bool,
}

/// Moves along the direction, and returns the largest residual that is left.
#[simd]
fn advance<S: Simd>(
    simd: S,
    (equation, upcoming): (&Equation, &Upcoming),
    direction: &Around<&Patch>,
    step: Step,
    solution: &mut Patch,
    residual: &mut Patch,
) -> f32 {
    let (solution, residual, mut largest) =
        (solution.packets_mut(), residual.packets_mut(), Largest::new(simd));
    equation.apply(
        simd,
        upcoming,
        #[inline(always)]
        |of, packet| load(simd, &direction[of].packets()[packet]),
        #[inline(always)]
        |packet, _, own, applied| {
            let so_far =
                if step.is_first { splat(simd, 0.0) } else { load(simd, &solution[packet]) };
            own.mul_add(step.length, so_far).store_array(&mut solution[packet]);
            let left = applied.mul_add(-step.length, load(simd, &residual[packet]));
            left.store_array(&mut residual[packet]);
            largest.include(left);
        },
    );
    largest.value()
}
