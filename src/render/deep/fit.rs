//! Stands a few deep samples in for a pixel's many slices.
//!
//! A sample is even smoke: a share x of it has an alpha of 1 − (1 − α)ˣ. The one that strays most from
//! the slices is cut in two there, until all are close (Douglas and Peucker 1973).

use glam::{Vec3, Vec4};

use crate::format::DeepSample;

/// In metres. The sky has no alpha, and lies behind all else.
pub(super) const SKY_DEPTH: f32 = 1e9;
/// Of an opaque pixel's colour or alpha. It goes as the root of what has built up, so that a cut near
/// the front is close too, and a faint pixel takes few samples.
const TOLERANCE: f32 = 0.02;
/// Less of a pixel than this counts as this much.
const FAINT: f32 = 0.05;
const MOST_SAMPLES: usize = 12;
/// What lies behind less transmittance than this joins the sample in front, since a half's alpha
/// could not tell it from none.
const HIDDEN: f32 = 2e-3;

/// What some depths add to a pixel, once all that is in front has dimmed it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slice {
    pub depths: [f32; 2],
    pub value: Vec4,
}

/// A depth, and the sum of all up to it.
type Knot = (f32, Vec4);

/// The slices are in order of their fronts. `precision` gives the metres by which a depth may move.
pub(super) fn samples(slices: &[Slice], precision: impl Fn(f32) -> f32) -> Vec<DeepSample> {
    let (near, sky) = slices.split_at(slices.partition_point(|slice| slice.depths[0] < SKY_DEPTH));
    let knots = knots(near);
    let kept = kept(&knots);
    let spans = kept.windows(2).map(|ends| {
        let (front, back) = (knots[ends[0]], knots[ends[1]]);
        let rounded = |depth: f32| {
            let unit = precision(depth).max(1e-9).log2().floor().exp2();
            (depth / unit).round() * unit
        };
        Slice { depths: [front.0, back.0].map(rounded), value: (back.1 - front.1).max(Vec4::ZERO) }
    });

    let (mut samples, mut through, mut before) = (Vec::<DeepSample>::new(), 1.0, 1.0);
    for Slice { depths, value } in
        spans.chain(sky.iter().copied()).filter(|it| it.value != Vec4::ZERO)
    {
        let within = |color: Vec4| color.min(Vec4::MAX.with_w(1.0)).into();
        match samples.last_mut() {
            Some(last) if through < HIDDEN => {
                last.color = within(Vec4::from(last.color) + value / before)
            }
            last => {
                let reached = last.map_or(0.0, |last| last.depths[1]);
                let depths = depths.map(|depth| depth.max(reached).max(depths[0]));
                samples.push(DeepSample { color: within(value / through), depths });
                (before, through) = (through, through - value.w);
            }
        }
    }
    samples
}

fn knots(slices: &[Slice]) -> Vec<Knot> {
    let mut knots = Vec::with_capacity(slices.len() + 2);
    for &Slice { depths: [front, back], value } in slices {
        let (reached, sum) = knots.last().copied().unwrap_or((f32::NEG_INFINITY, Vec4::ZERO));
        if front > reached {
            knots.push((front, sum));
        }
        knots.push((back.max(reached), sum + value));
    }
    knots
}

/// The numbers of the knots between which the samples lie.
fn kept(knots: &[Knot]) -> Vec<usize> {
    let Some(&(_, total)) = knots.last() else { return Vec::new() };
    let [brightest, alpha] = [total.truncate().max_element(), total.w].map(|it| it.max(1e-20));
    let strength = total.max_element().clamp(1e-20, 1.0).sqrt();
    let weights = Vec3::splat(brightest).extend(alpha).recip() * strength;
    let worst = |from: usize, to: usize| {
        let ((front, start), (back, end)) = (knots[from], knots[to]);
        let alpha = ((end.w - start.w) / (1.0 - start.w).max(HIDDEN)).clamp(1e-6, 1.0 - 1e-6);
        let thickness = (-alpha).ln_1p() / (back - front);
        let error = |at: usize| {
            let (depth, sum) = knots[at];
            let share = -(thickness * (depth - front)).exp_m1() / alpha;
            let built_up = ((sum * weights).max_element() / strength).max(FAINT);
            ((start.lerp(end, share) - sum).abs() * weights).max_element() / built_up.sqrt()
        };
        let errors = (from + 1..to).filter(|_| back > front).map(|at| (error(at), at));
        errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, from))
    };
    let (mut kept, mut errors) = (vec![0, knots.len() - 1], vec![worst(0, knots.len() - 1)]);
    while errors.len() < MOST_SAMPLES
        && let Some((span, (error, at))) =
            errors.iter().copied().enumerate().max_by(|a, b| a.1.0.total_cmp(&b.1.0))
        && error > TOLERANCE
    {
        errors.splice(span..=span, [worst(kept[span], at), worst(at, kept[span + 1])]);
        kept.insert(span + 1, at);
    }
    kept
}
