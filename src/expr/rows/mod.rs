//! Runs a program on many points at once. Each instruction sweeps a block of points in SIMD
//! lanes, so the cost of interpreting it is shared among them all.

mod block;
mod lattice;
mod math;
mod noise;
mod schedule;

use std::cell::RefCell;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use fearless_simd_macros::simd;

use super::input::Row;
use super::op::{Binary, Op, Unary};
use block::{BLOCK_POINTS, Block, Operands};
use noise::{Curl, Gradient};
pub(super) use schedule::Kernel;
use schedule::{Slot, Sweep};

thread_local! {
    static REGISTERS: RefCell<Vec<Block>> = const { RefCell::new(Vec::new()) };
}

impl Kernel {
    /// Fills a slice for each component, and says whether every result is finite.
    pub(super) fn run(&self, level: Level, row: &Row, results: &mut [&mut [f32]]) -> bool {
        REGISTERS.with_borrow_mut(|registers| {
            let count = registers.len().max(self.register_count as usize);
            registers.resize_with(count, || Block([0.0; BLOCK_POINTS]));
            dispatch!(level, simd => run_blocks(simd, self, row, results, registers))
        })
    }
}

#[simd]
fn run_blocks<S: Simd>(
    simd: S,
    kernel: &Kernel,
    row: &Row,
    results: &mut [&mut [f32]],
    registers: &mut [Block],
) -> bool {
    let points = results.first().map_or(0, |result| result.len());
    let mut finite = S::mask32s::splat(simd, true);
    for start in (0..points).step_by(BLOCK_POINTS) {
        let count = BLOCK_POINTS.min(points - start);
        let padded = count.next_multiple_of(S::f32s::LEN);
        for step in &kernel.steps {
            let width = if matches!(step.sweep, Sweep::Curl) { 3 } else { 1 };
            let (below, rest) = registers.split_at_mut(step.result as usize);
            let (written, above) = rest.split_at_mut(width);
            let read = |index: usize| {
                let block = match step.operands[index] {
                    Slot::Constant(constant) => &kernel.constants[constant as usize],
                    Slot::Register(register) => below
                        .get(register as usize)
                        .unwrap_or_else(|| &above[register as usize - below.len() - width]),
                };
                &block.0[..padded]
            };
            if let Sweep::Single(Op::Input(input, axis)) = step.sweep {
                let values = &row.read(input, axis.into())[start..start + count];
                load(simd, values, &mut written[0].0[..padded]);
            } else {
                execute(simd, step.sweep, read, written, padded);
            }
        }
        for (result, slot) in results.iter_mut().zip(kernel.results) {
            let values = match slot {
                Slot::Constant(constant) => &kernel.constants[constant as usize].0,
                Slot::Register(register) => &registers[register as usize].0,
            };
            for vector in values[..padded].chunks_exact(S::f32s::LEN) {
                finite &= S::f32s::from_slice(simd, vector).is_finite();
            }
            result[start..start + count].copy_from_slice(&values[..count]);
        }
    }
    finite.all_true()
}

/// Spare lanes repeat the last point, so they can neither fail alone nor break a row's line.
#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], register: &mut [f32]) {
    let last_vector = register.len() - S::f32s::LEN;
    S::f32s::splat(simd, values[values.len() - 1]).store_slice(&mut register[last_vector..]);
    register[..values.len()].copy_from_slice(values);
}

#[inline(always)]
fn execute<'a, S: Simd>(
    simd: S,
    sweep: Sweep,
    read: impl Fn(usize) -> &'a [f32] + Copy,
    written: &mut [Block],
    padded: usize,
) {
    let (result, more) = written.split_first_mut().expect("a sweep has a result");
    let result = &mut result.0[..padded];
    /// Applies a formula to each vector of the operands. A closure might be left out of line,
    /// where it would lose the processor's features.
    macro_rules! sweep {
        ($($name:ident = $index:literal),+ => $formula:expr) => {{
            $(let mut $name = read($index).chunks_exact(S::f32s::LEN);)+
            for vector in result.chunks_exact_mut(S::f32s::LEN) {
                $(let Some($name) = $name.next() else { break };
                  let $name = S::f32s::from_slice(simd, $name);)+
                let value: S::f32s = $formula;
                value.store_slice(vector);
            }
        }};
    }
    let op = match sweep {
        Sweep::Single(op) => op,
        Sweep::MultiplyAdd => return sweep!(a = 0, b = 1, c = 2 => a * b + c),
        Sweep::MultiplySubtract => return sweep!(a = 0, b = 1, c = 2 => a * b - c),
        Sweep::Curl => {
            let [y, z] = more else { unreachable!("a curl has three results") };
            let results = [result, &mut y.0[..padded], &mut z.0[..padded]];
            return lattice::fill::<S, Curl<S>, _, _>(simd, &operands(read), results);
        }
    };
    /// For the formulas of [`math`], which leave the lanes outside their domains as NaN.
    macro_rules! approximate {
        ($($name:ident = $index:literal),+ => $formula:expr) => {{
            let mut has_gaps = S::mask32s::splat(simd, false);
            sweep!($($name = $index),+ => {
                let value = $formula;
                has_gaps |= value.is_nan();
                value
            });
            if has_gaps.any_true() {
                fill_gaps(op, &operands(read), result);
            }
        }};
    }
    let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
    match op {
        Op::Binary(Binary::Add) => sweep!(a = 0, b = 1 => a + b),
        Op::Binary(Binary::Subtract) => sweep!(a = 0, b = 1 => a - b),
        Op::Binary(Binary::Multiply | Binary::Weigh) => sweep!(a = 0, b = 1 => a * b),
        Op::Binary(Binary::Divide) => sweep!(a = 0, b = 1 => a / b),
        Op::Binary(Binary::Min) => sweep!(a = 0, b = 1 => a.simd_lt(b).select(a, b)),
        Op::Binary(Binary::Max) => sweep!(a = 0, b = 1 => a.simd_gt(b).select(a, b)),
        Op::Binary(Binary::Less) => sweep!(a = 0, b = 1 => a.simd_lt(b).select(one, zero)),
        Op::Binary(Binary::LessOrEqual) => sweep!(a = 0, b = 1 => a.simd_le(b).select(one, zero)),
        Op::Binary(Binary::Equal) => sweep!(a = 0, b = 1 => a.simd_eq(b).select(one, zero)),
        Op::Binary(Binary::NotEqual) => sweep!(a = 0, b = 1 => a.simd_eq(b).select(zero, one)),
        Op::Binary(Binary::Hash) => sweep!(a = 0, b = 1 => noise::hash::<S>(a, b)),
        Op::Binary(Binary::Power) => approximate!(a = 0, b = 1 => math::power(simd, a, b)),
        Op::Binary(Binary::Atan2) => approximate!(y = 0, x = 1 => math::atan2(simd, y, x)),
        Op::Select => sweep!(test = 0, a = 1, b = 2 => test.simd_eq(zero).select(b, a)),
        Op::Unary(Unary::Negate) => sweep!(x = 0 => -x),
        Op::Unary(Unary::Abs) => sweep!(x = 0 => x.abs()),
        Op::Unary(Unary::Floor) => sweep!(x = 0 => x.floor()),
        Op::Unary(Unary::Ceil) => sweep!(x = 0 => x.ceil()),
        Op::Unary(Unary::Trunc) => sweep!(x = 0 => x.trunc()),
        Op::Unary(Unary::Round) => sweep!(x = 0 => x.round()),
        Op::Unary(Unary::Sqrt) => sweep!(x = 0 => x.sqrt()),
        Op::Unary(Unary::Exp) => approximate!(x = 0 => math::exp(simd, x)),
        Op::Unary(Unary::Log) => approximate!(x = 0 => math::log(simd, x)),
        Op::Unary(wave @ (Unary::Sin | Unary::Cos)) => {
            approximate!(x = 0 => math::sine(simd, x, i32::from(wave == Unary::Cos)));
        }
        Op::Noise(2) => lattice::fill::<S, Gradient<S, 2>, _, _>(simd, &operands(read), [result]),
        Op::Noise(3) => lattice::fill::<S, Gradient<S, 3>, _, _>(simd, &operands(read), [result]),
        Op::Noise(4) => lattice::fill::<S, Gradient<S, 4>, _, _>(simd, &operands(read), [result]),
        _ => {
            result.fill(f32::NAN);
            fill_gaps(op, &operands(read), result);
        }
    }
}

#[inline(always)]
fn operands<'a>(read: impl Fn(usize) -> &'a [f32]) -> Operands<'a> {
    [read(0), read(1), read(2), read(3), read(4)]
}

/// Computes each result that is NaN again, by the instruction's plain meaning.
#[inline(never)]
fn fill_gaps(op: Op, operands: &Operands, result: &mut [f32]) {
    for (index, value) in result.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
        *value = op.apply(operands.map(|operand| operand[index]));
    }
}
