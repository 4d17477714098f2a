//! The scalar functions that take any number of arguments.

use super::inline_scalar;
use crate::expr::builder::Builder;
use crate::expr::op::{Binary, Unary};
use crate::expr::program::Value;

pub(super) fn hash(builder: &mut Builder, arguments: &[Value]) -> Value {
    let start = builder.constant(0.0);
    arguments.iter().fold(start, |hash, &argument| builder.binary(Binary::Hash, hash, argument))
}

pub(super) fn choose(builder: &mut Builder, arguments: &[Value]) -> Value {
    let choices = &arguments[1..];
    let count = builder.constant(choices.len() as f32);
    let place = builder.binary(Binary::Multiply, arguments[0], count);
    element(builder, choices, place)
}

pub(super) fn weighted_choose(builder: &mut Builder, arguments: &[Value]) -> Value {
    let (pairs, _) = arguments[1..].as_chunks::<2>();
    let weights: Vec<_> = pairs.iter().map(|&[_, weight]| weight).collect();
    let (sums, total) = running_sums(builder, &weights);
    let share = inline_scalar(builder, "_unit", &arguments[..1]);
    let goal = builder.binary(Binary::Multiply, share, total);
    let first = arguments[1];
    let mut result = first;
    for (&[choice, weight], sum) in pairs.iter().zip(sums).rev() {
        let reaches = builder.binary(Binary::LessOrEqual, goal, sum);
        let if_weighted = builder.select(reaches, choice, result);
        result = builder.select(weight, if_weighted, result);
    }
    builder.select(total, result, first)
}

pub(super) fn pick(builder: &mut Builder, arguments: &[Value]) -> Value {
    let [zero, one] = [0.0, 1.0].map(|number| builder.constant(number));
    let [low, high] = [1, 2].map(|index| builder.unary(Unary::Trunc, arguments[index]));
    let last = builder.binary(Binary::Subtract, high, low);
    let mut weights = arguments[3..].to_vec();
    for (index, weight) in weights.iter_mut().enumerate() {
        let index = builder.constant(index as f32);
        let is_in_range = builder.binary(Binary::LessOrEqual, index, last);
        *weight = builder.select(is_in_range, *weight, zero);
    }
    let (sums, listed_total) = running_sums(builder, &weights);

    // The integers past the listed weights weigh 1 each.
    let listed = builder.constant(weights.len() as f32);
    let count = builder.binary(Binary::Add, last, one);
    let unlisted = builder.binary(Binary::Subtract, count, listed);
    let unlisted = builder.binary(Binary::Max, zero, unlisted);
    let total = builder.binary(Binary::Add, listed_total, unlisted);

    let share = hash(builder, &arguments[..1]);
    let goal = builder.binary(Binary::Multiply, share, total);
    let beyond = builder.binary(Binary::Subtract, goal, listed_total);
    let beyond = builder.unary(Unary::Floor, beyond);
    let mut drawn = builder.binary(Binary::Add, listed, beyond);
    for (index, &sum) in sums.iter().enumerate().rev() {
        let index = builder.constant(index as f32);
        let is_below = builder.binary(Binary::Less, goal, sum);
        drawn = builder.select(is_below, index, drawn);
    }
    let drawn = builder.binary(Binary::Min, last, drawn);
    let drawn = builder.select(total, drawn, zero);
    builder.binary(Binary::Add, low, drawn)
}

pub(super) fn spline(builder: &mut Builder, arguments: &[Value]) -> Value {
    let values = &arguments[1..];
    let segments = values.len() - 3;
    let [count, last] = [segments, segments - 1].map(|number| builder.constant(number as f32));
    let share = inline_scalar(builder, "_unit", &arguments[..1]);
    let place = builder.binary(Binary::Multiply, share, count);
    let segment = builder.unary(Unary::Floor, place);
    let segment = builder.binary(Binary::Min, last, segment);
    let t = builder.binary(Binary::Subtract, place, segment);
    let [before, a, b, after] =
        [0, 1, 2, 3].map(|offset| element(builder, &values[offset..][..segments], segment));
    inline_scalar(builder, "_catmull_rom", &[t, before, a, b, after])
}

/// `values[floor(place)]`, held at the ends.
fn element(builder: &mut Builder, values: &[Value], place: Value) -> Value {
    values.iter().enumerate().fold(values[0], |earlier, (index, &value)| {
        let index = builder.constant(index as f32);
        let is_reached = builder.binary(Binary::LessOrEqual, index, place);
        builder.select(is_reached, value, earlier)
    })
}

/// The sum up to each weight, and that of all.
fn running_sums(builder: &mut Builder, weights: &[Value]) -> (Vec<Value>, Value) {
    let mut total = builder.constant(0.0);
    let add = |&weight| {
        total = builder.binary(Binary::Add, total, weight);
        total
    };
    (weights.iter().map(add).collect(), total)
}
