//! `curve` and `ccurve`: ramps through constant control points.

use super::{inline_scalar, not_constant};
use crate::expr::builder::Builder;
use crate::expr::error::Mistake;
use crate::expr::op::Binary;
use crate::expr::program::{Typed, Value};

/// How a segment runs from its left point.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Hold,
    Linear,
    Smooth,
    Cubic,
    MonotoneCubic,
}

struct Knot {
    position: f32,
    value: f32,
    shape: Shape,
}

pub(super) fn scalar(builder: &mut Builder, arguments: &[Typed]) -> Result<Typed, Mistake> {
    component(builder, arguments, 0).map(Typed::scalar)
}

pub(super) fn vector(builder: &mut Builder, arguments: &[Typed]) -> Result<Typed, Mistake> {
    let [x, y, z] = [0, 1, 2].map(|axis| component(builder, arguments, axis));
    Ok(Typed::vector([x?, y?, z?]))
}

fn component(builder: &mut Builder, arguments: &[Typed], axis: usize) -> Result<Value, Mistake> {
    let x = arguments[0].first();
    let knots = knots(builder, &arguments[1..], axis)?;
    let slopes = slopes(&knots);
    let mut result = builder.constant(knots.first().map_or(0.0, |knot| knot.value));
    for (index, left) in knots.iter().enumerate() {
        let [start, a] = [left.position, left.value].map(|number| builder.constant(number));
        let segment = match knots.get(index + 1) {
            Some(right) if left.shape != Shape::Hold => {
                let width = right.position - left.position;
                let [slope_a, slope_b] = match left.shape {
                    Shape::Linear => [right.value - left.value; 2],
                    Shape::Smooth => [0.0; 2],
                    _ => [slopes[index] * width, slopes[index + 1] * width],
                };
                let [end, b, slope_a, slope_b] = [right.position, right.value, slope_a, slope_b]
                    .map(|number| builder.constant(number));
                let t = inline_scalar(builder, "expand", &[x, start, end]);
                inline_scalar(builder, "_hermite", &[t, a, b, slope_a, slope_b])
            }
            _ => a,
        };
        let is_reached = builder.binary(Binary::LessOrEqual, start, x);
        result = builder.select(is_reached, segment, result);
    }
    Ok(result)
}

/// Sorted by position.
fn knots(builder: &Builder, triples: &[Typed], axis: usize) -> Result<Vec<Knot>, Mistake> {
    let number =
        |value| builder.as_constant(value).ok_or_else(|| not_constant("each point of a curve"));
    let mut knots = Vec::new();
    for [position, value, code] in triples.as_chunks().0 {
        let shape = match number(code.first())?.trunc() {
            0.0 => Shape::Hold,
            1.0 => Shape::Linear,
            2.0 => Shape::Smooth,
            3.0 => Shape::Cubic,
            4.0 => Shape::MonotoneCubic,
            code => {
                return Err(Mistake::new(0..0, format!("a curve has no code {code}")).with_hint(
                    "0 holds, 1 is linear, 2 is smooth, 3 is cubic and 4 is monotone cubic",
                ));
            }
        };
        let (position, value) = (number(position.first())?, number(value.components[axis])?);
        knots.push(Knot { position, value, shape });
    }
    knots.sort_by(|a, b| a.position.total_cmp(&b.position));
    Ok(knots)
}

/// Central differences, limited on monotone segments as in Fritsch and Carlson (1980).
fn slopes(knots: &[Knot]) -> Vec<f32> {
    let chord = |a: &Knot, b: &Knot| match b.position - a.position {
        0.0 => 0.0,
        width => (b.value - a.value) / width,
    };
    let mut slopes = vec![0.0; knots.len()];
    for (index, three) in knots.windows(3).enumerate() {
        slopes[index + 1] = chord(&three[0], &three[2]);
    }
    for (index, pair) in knots.windows(2).enumerate() {
        if pair[0].shape == Shape::MonotoneCubic {
            let limit = 3.0 * chord(&pair[0], &pair[1]);
            for slope in &mut slopes[index..index + 2] {
                *slope = slope.max(limit.min(0.0)).min(limit.max(0.0));
            }
        }
    }
    slopes
}
