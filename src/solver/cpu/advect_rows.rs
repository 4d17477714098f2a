//! The passes of advection over a list of packets: a row of a box, or a whole patch. Each is its own
//! loop, so that the processor can overlap one packet's loads with the next one's.

use fearless_simd::{i32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3};

use super::lanes::{Packet, load, packets, splat};
use super::sample::{Corners, Points, cubic, lane_numbers, locate};
use crate::grid::Interpolation;
use crate::grid::dense::{Layout, Site};
use crate::solver::advection::FAINTEST;

/// In place of an origin: this sample keeps its semi-Lagrangian value.
pub(super) const UNCORRECTED: i32 = -1;

/// Where the flow takes each sample of a stretch.
#[derive(Default)]
pub(super) struct Traces {
    ends: Vec<Points>,
    /// By axis, at the samples themselves and halfway along their traces.
    velocities: [[Vec<Packet>; 3]; 2],
    /// dt over the cell's size, negative to go back in time.
    cells_per_speed: f32,
}

impl Traces {
    pub(super) fn reset(&mut self, packets: usize, cells_per_speed: f32) {
        self.ends.resize(packets, Points::default());
        self.velocities.iter_mut().flatten().for_each(|row| row.resize(packets, Packet::default()));
        self.cells_per_speed = cells_per_speed;
    }

    /// Takes ways that are already known, in cells, for some rows of `across` packets each. Their
    /// ends are moved by `shift`.
    #[inline(always)]
    pub(super) fn follow<S: Simd>(
        &mut self,
        simd: S,
        rows: impl Iterator<Item = Stretch>,
        across: usize,
        ways: [&[Packet]; 3],
        shift: Vec3,
    ) {
        self.ends.resize(ways[0].len(), Points::default());
        self.cells_per_speed = 1.0;
        for (kept, ways) in self.velocities[1].iter_mut().zip(ways) {
            ways.clone_into(kept);
        }
        for (row, (stretch, ends)) in rows.zip(self.ends.chunks_mut(across)).enumerate() {
            let ways = [0, 1, 2].map(|axis| &ways[axis][row * across..]);
            locate(simd, stretch.layout, stretch.first, ways, (1.0, shift), ends);
        }
    }

    /// In cells, by axis.
    pub(super) fn displacements(&self, packet: usize) -> [Packet; 3] {
        self.velocities[1]
            .each_ref()
            .map(|row| row[packet].map(|speed| speed * self.cells_per_speed))
    }

    /// Stores the bits of each trace's origin, for [`correct`].
    pub(super) fn keep_origins(&self, origins: &mut [Packet]) {
        origins
            .iter_mut()
            .zip(&self.ends)
            .for_each(|(kept, end)| *kept = bytemuck::cast(end.origins));
    }
}

/// Packets side by side, from the sample `first` on.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub layout: Layout,
    pub first: IVec3,
}

/// Follows the flow from each sample with the midpoint rule.
#[simd]
pub(super) fn trace<S: Simd>(
    simd: S,
    stretch: &Stretch,
    velocity: &[&[f32]; 3],
    site: Site,
    traces: &mut Traces,
) {
    let Stretch { layout, first } = *stretch;
    let Traces { ends, velocities: [here, halfway], cells_per_speed } = traces;
    let (start, count) = (layout.index(first), ends.len());
    for (axis, (component, here)) in velocity.iter().zip(here.iter_mut()).enumerate() {
        // At the sample itself, a component is the mean of its one, two or four nearest faces.
        let (above, below) = match site {
            Site::Face(own) if own == axis => (0, 0),
            Site::Face(own) => (layout.stride(axis), layout.stride(own)),
            Site::Center => (layout.stride(axis), 0),
        };
        let (a, b) = (packets(component, start, count), packets(component, start + above, count));
        let c = packets(component, start - below, count);
        let d = packets(component, start + above - below, count);
        for ((here, (a, b)), (c, d)) in here.iter_mut().zip(a.iter().zip(b)).zip(c.iter().zip(d)) {
            (((load(simd, a) + load(simd, b)) + (load(simd, c) + load(simd, d))) * 0.25)
                .store_array(here);
        }
    }
    for (axis, (component, halfway)) in velocity.iter().zip(halfway.iter_mut()).enumerate() {
        let shift = site.offset() - Site::Face(axis).offset();
        locate(
            simd,
            layout,
            first,
            [&here[0], &here[1], &here[2]],
            (0.5 * *cells_per_speed, shift),
            ends,
        );
        let component = Corners::new(component, layout);
        for (points, halfway) in ends.iter().zip(halfway) {
            component.linear(simd, points).store_array(halfway);
        }
    }
    let halfway = halfway.each_ref().map(Vec::as_slice);
    locate(simd, layout, first, halfway, (*cells_per_speed, Vec3::ZERO), ends);
}

/// Reads `source` where the traces end.
#[simd]
pub(super) fn resample<S: Simd>(
    simd: S,
    layout: Layout,
    source: &[f32],
    interpolation: Interpolation,
    traces: &Traces,
    values: &mut [Packet],
) {
    match interpolation {
        Interpolation::Linear => {
            let source = Corners::new(source, layout);
            for (points, value) in traces.ends.iter().zip(values) {
                source.linear(simd, points).store_array(value);
            }
        }
        Interpolation::Cubic => {
            for (points, value) in traces.ends.iter().zip(values) {
                cubic(simd, source, layout, points).store_array(value);
            }
        }
    }
}

/// Reads `source` with the cubic, held within the eight samples around each end. Only rounding would
/// take it out. Where those are all the same, as in clean air, that spares the cubic.
#[simd]
pub(super) fn resample_bounded<S: Simd>(
    simd: S,
    layout: Layout,
    source: &[f32],
    traces: &Traces,
    values: &mut [Packet],
) {
    let corners = Corners::new(source, layout);
    for (points, value) in traces.ends.iter().zip(values) {
        let (low, high) = corners.range(simd, &points.origins);
        if low.simd_eq(high).all_true() {
            low.store_array(value);
        } else {
            cubic(simd, source, layout, points).max(low).min(high).store_array(value);
        }
    }
}

/// MacCormack's correction and its limiter. `results` come in holding the origins.
#[simd]
pub(super) fn correct<S: Simd>(
    simd: S,
    stretch: &Stretch,
    source: &[f32],
    carried: &[f32],
    returned: &[Packet],
    results: &mut [Packet],
) {
    let (start, count) = (stretch.layout.index(stretch.first), results.len());
    let (originals, carried) = (packets(source, start, count), packets(carried, start, count));
    let source = Corners::new(source, stretch.layout);
    for (((result, original), carried), returned) in
        results.iter_mut().zip(originals).zip(carried).zip(returned)
    {
        let origins: i32x8<S> = load(simd, result).bitcast();
        let is_uncorrected = origins.simd_eq(UNCORRECTED);
        let (low, high) =
            source.range(simd, &is_uncorrected.select(lane_numbers(simd), origins).to_array());
        let carried = load(simd, carried);
        let corrected = (load(simd, original) - load(simd, returned)).mul_add(0.5, carried);
        let is_kept = corrected.simd_ge(low) & corrected.simd_le(high) & !is_uncorrected;
        is_kept.select(corrected, carried).store_array(result);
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
