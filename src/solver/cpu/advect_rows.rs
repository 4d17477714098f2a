//! The passes of advection over one row. Each is its own loop, so that the processor can overlap
//! one packet's loads with the next one's.

use fearless_simd::{f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::IVec3;

use super::lanes::{Packet, load, packets, splat};
use super::sample::{Home, range};
use crate::grid::Interpolation;
use crate::grid::dense::{Layout, Site};
use crate::solver::backend::FAINTEST;

/// A displacement in cells for each lane, by axis.
pub(super) type Traces = [Packet; 3];

/// In place of an offset: this sample keeps its semi-Lagrangian value.
pub(super) const UNCORRECTED: i32 = i32::MIN;

/// Packets side by side, from the sample `first` on.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub layout: Layout,
    pub first: IVec3,
}

/// Follows the flow from each sample with the midpoint rule. `cells_per_speed` is dt over the
/// cell's size, negative to go back in time.
#[simd]
pub(super) fn trace<S: Simd>(
    simd: S,
    stretch: Stretch,
    velocity: [&[f32]; 3],
    site: Site,
    cells_per_speed: f32,
    traces: &mut [Traces],
) {
    let Stretch { layout, first } = stretch;
    let start = layout.index(first);
    for (axis, component) in velocity.iter().enumerate() {
        // At the sample itself, a component is the mean of its one, two or four nearest faces.
        let (above, below) = match site {
            Site::Face(own) if own == axis => (0, 0),
            Site::Face(own) => (layout.stride(axis), layout.stride(own)),
            Site::Center => (layout.stride(axis), 0),
        };
        let count = traces.len();
        let (a, b) = (packets(component, start, count), packets(component, start + above, count));
        let c = packets(component, start - below, count);
        let d = packets(component, start + above - below, count);
        for (index, trace) in traces.iter_mut().enumerate() {
            let sum = (load(simd, &a[index]) + load(simd, &b[index]))
                + (load(simd, &c[index]) + load(simd, &d[index]));
            (sum * (0.125 * cells_per_speed)).store_array(&mut trace[axis]);
        }
    }

    let shifts = [0, 1, 2].map(|axis| site.offset() - Site::Face(axis).offset());
    let mut home = Home::new(simd, layout, first);
    for trace in traces {
        let halfway = load_traces(simd, trace);
        for axis in 0..3 {
            let shift = shifts[axis];
            let points =
                home.locate([halfway[0] + shift.x, halfway[1] + shift.y, halfway[2] + shift.z]);
            (home.linear(velocity[axis], &points) * cells_per_speed).store_array(&mut trace[axis]);
        }
        home.advance();
    }
}

#[inline(always)]
fn load_traces<S: Simd>(simd: S, traces: &Traces) -> [f32x8<S>; 3] {
    [load(simd, &traces[0]), load(simd, &traces[1]), load(simd, &traces[2])]
}

/// Reads `source` where the traces end. `offsets` get the bits of where that is.
#[simd]
pub(super) fn resample<S: Simd>(
    simd: S,
    stretch: Stretch,
    source: &[f32],
    interpolation: Interpolation,
    traces: &[Traces],
    values: &mut [Packet],
    offsets: &mut [Packet],
) {
    let mut home = Home::new(simd, stretch.layout, stretch.first);
    let lanes = traces.iter().zip(values).zip(offsets);
    match interpolation {
        Interpolation::Linear => {
            for ((trace, value), offset) in lanes {
                let points = home.locate(load_traces(simd, trace));
                home.linear(source, &points).store_array(value);
                points.offset.bitcast::<f32x8<S>>().store_array(offset);
                home.advance();
            }
        }
        Interpolation::Cubic => {
            for ((trace, value), offset) in lanes {
                let points = home.locate(load_traces(simd, trace));
                home.cubic(source, &points).store_array(value);
                points.offset.bitcast::<f32x8<S>>().store_array(offset);
                home.advance();
            }
        }
    }
}

/// Holds values within the eight samples that they came from. Only rounding takes a cubic out.
#[simd]
pub(super) fn confine<S: Simd>(
    simd: S,
    stretch: Stretch,
    source: &[f32],
    offsets: &[Packet],
    values: &mut [Packet],
) {
    let mut home = Home::new(simd, stretch.layout, stretch.first);
    for (offset, value) in offsets.iter().zip(values) {
        let (low, high) = range(home.corners(source, load(simd, offset).bitcast()));
        load(simd, value).max(low).min(high).store_array(value);
        home.advance();
    }
}

/// MacCormack's correction: half of what a trip there and back changed is the error of one way.
/// It can overshoot, so where it leaves the range of the eight source samples the
/// semi-Lagrangian value stays (Selle et al. 2008). `results` come in holding the offsets.
#[simd]
pub(super) fn correct<S: Simd>(
    simd: S,
    stretch: Stretch,
    source: &[f32],
    carried: &[f32],
    returned: &[Packet],
    results: &mut [Packet],
) {
    let mut home = Home::new(simd, stretch.layout, stretch.first);
    let originals = packets(source, home.index, results.len());
    let carried = packets(carried, home.index, results.len());
    for (((result, original), carried), returned) in
        results.iter_mut().zip(originals).zip(carried).zip(returned)
    {
        let offset: i32x8<S> = load(simd, result).bitcast();
        let is_uncorrected = offset.simd_eq(UNCORRECTED);
        let offset = is_uncorrected.select(i32x8::splat(simd, 0), offset);
        let (low, high) = range(home.corners(source, offset));
        let carried = load(simd, carried);
        let corrected = (load(simd, original) - load(simd, returned)).mul_add(0.5, carried);
        let is_kept = corrected.simd_ge(low) & corrected.simd_le(high) & !is_uncorrected;
        is_kept.select(corrected, carried).store_array(result);
        home.advance();
    }
}

/// Keeps a share of each value, and drops what is too faint to matter.
#[simd]
pub(super) fn fade<S: Simd>(simd: S, kept: f32, values: &mut [Packet]) {
    for value in values {
        let faded = load(simd, value) * kept;
        faded.abs().simd_lt(FAINTEST).select(splat(simd, 0.0), faded).store_array(value);
    }
}
