//! Walks a block of points through a noise's lattice.
//!
//! On a line along x, the corners in one lattice plane add up to a few coefficients, and the noise
//! is a blend of the two nearest planes. A grid's row is such a line, so it hashes each plane once
//! rather than twice for every point. Points that lie anywhere get the same bits by the long way.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Operands;

/// Below this, neighbouring planes are distinct numbers.
const LARGEST_PLANE: f32 = (1 << 23) as f32;
/// Points that are not one line are tried this many at a time, which is a row of the solver's patches.
const SHORT_LINE: usize = 16;

/// A noise on one line along x in each lane.
pub(super) trait Line<S: Simd, const COEFFICIENTS: usize, const RESULTS: usize> {
    /// Takes the seed, and the coordinates after x.
    fn through(simd: S, seed: S::f32s, across: [S::f32s; 3]) -> Self;

    fn plane(&self, simd: S, index: S::i32s) -> [S::f32s; COEFFICIENTS];

    /// The noise at the share `t` of the way from one plane to the next.
    fn blend(t: S::f32s, planes: &[[S::f32s; COEFFICIENTS]; 2]) -> [S::f32s; RESULTS];
}

/// The operands are the seed and the coordinates.
#[simd]
pub(super) fn fill<S: Simd, L, const COEFFICIENTS: usize, const RESULTS: usize>(
    simd: S,
    operands: &Operands,
    mut results: [&mut [f32]; RESULTS],
) where
    L: Line<S, COEFFICIENTS, RESULTS>,
{
    let count = operands[1].len();
    let run = if is_dense_line(simd, operands) { count } else { SHORT_LINE.max(S::f32s::LEN) };
    for start in (0..count).step_by(run) {
        let end = count.min(start + run);
        let results = results.each_mut().map(|result| &mut result[start..end]);
        fill_run::<S, L, COEFFICIENTS, RESULTS>(simd, &operands.map(|it| &it[start..end]), results);
    }
}

#[inline(always)]
fn fill_run<S: Simd, L, const COEFFICIENTS: usize, const RESULTS: usize>(
    simd: S,
    operands: &Operands,
    mut results: [&mut [f32]; RESULTS],
) where
    L: Line<S, COEFFICIENTS, RESULTS>,
{
    let (lanes, xs) = (S::f32s::LEN, operands[1]);
    let mut planes = [[S::f32s::splat(simd, 0.0); COEFFICIENTS]; 2];
    if !is_dense_line(simd, operands) {
        for start in (0..xs.len()).step_by(lanes) {
            let [seed, x, y, z, w] = vectors(simd, operands, start);
            let line = L::through(simd, seed, [y, z, w]);
            let index: S::i32s = x.floor().to_int_precise();
            for (side, plane) in (0..).zip(&mut planes) {
                *plane = line.plane(simd, index + side);
            }
            for (result, value) in results.iter_mut().zip(L::blend(x - x.floor(), &planes)) {
                value.store_slice(&mut result[start..start + lanes]);
            }
        }
        return;
    }

    let [seed, _, y, z, w] = vectors(simd, operands, 0);
    let line = L::through(simd, seed, [y, z, w]);
    let (mut start, mut left) = (0, xs[0].floor());
    loop {
        // Here the lanes hold successive planes of the one line.
        let batch = line.plane(simd, S::i32s::from_fn(simd, |lane| lane as i32) + left as i32);
        for cell in 0..lanes - 1 {
            for (side, plane) in planes.iter_mut().enumerate() {
                for (coefficient, of_batch) in plane.iter_mut().zip(&batch) {
                    *coefficient = S::f32s::splat(simd, of_batch[cell + side]);
                }
            }
            // A vector that reaches into the next cell is visited again from there.
            loop {
                let points = &xs[start..start + lanes];
                let x = S::f32s::from_slice(simd, points);
                for (result, value) in results.iter_mut().zip(L::blend(x - x.floor(), &planes)) {
                    let result = &mut result[start..start + lanes];
                    let earlier = S::f32s::from_slice(simd, result);
                    x.simd_ge(left).select(value, earlier).store_slice(result);
                }
                if points[lanes - 1] >= left + 1.0 {
                    break;
                }
                start += lanes;
                if start == xs.len() {
                    return;
                }
            }
            left += 1.0;
        }
    }
}

/// Whether only x changes among the points, it never falls, and they outnumber the cells.
#[inline(always)]
fn is_dense_line<S: Simd>(simd: S, operands: &Operands) -> bool {
    let (lanes, xs) = (S::f32s::LEN, operands[1]);
    let is_dense = xs[xs.len() - 1] - xs[0] < xs.len() as f32 && xs[0].abs() < LARGEST_PLANE;
    if !is_dense || xs.len() == lanes || operands[2][0] != operands[2][xs.len() - 1] {
        return false;
    }
    let mut is_line = S::mask32s::splat(simd, true);
    for start in (0..xs.len()).step_by(lanes) {
        // Each point against the next; the last vector is moved back by one to stay inside.
        let start = start.min(xs.len() - lanes - 1);
        let (here, next) = (vectors(simd, operands, start), vectors(simd, operands, start + 1));
        is_line &= here[1].simd_le(next[1]);
        for other in [0, 2, 3, 4] {
            is_line &= here[other].simd_eq(next[other]);
        }
    }
    is_line.all_true()
}

#[inline(always)]
fn vectors<S: Simd>(simd: S, operands: &Operands, start: usize) -> [S::f32s; 5] {
    let mut vectors = [S::f32s::splat(simd, 0.0); 5];
    for (vector, operand) in vectors.iter_mut().zip(operands) {
        *vector = S::f32s::from_slice(simd, &operand[start..start + S::f32s::LEN]);
    }
    vectors
}
