//! The passes of advection over a list of packets: a plane of a patch, or all of it. Each is its own
//! loop, so that the processor can overlap one packet's loads with the next one's.

use fearless_simd::{f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::Vec3;

use super::lanes::{ACROSS, PLANE, Packet, load, load_at, splat};
use super::near::Near;
use super::prefetch::Address;
use super::sample::{Corners, Cube, Points, Stretch, cubic, locate};
use crate::grid::Interpolation;
use crate::grid::dense::{DenseGrid, LANES, Layout, Site};
use crate::solver::advection::FAINTEST;

/// Where the flow takes each sample of a stretch.
#[derive(Default)]
pub(super) struct Traces {
    ends: Vec<Points>,
    /// Present in place of the ends, if it can be.
    near: Option<Near>,
    /// By axis, at the samples themselves and halfway along their traces.
    velocities: [[Vec<Packet>; 3]; 2],
    /// dt over the cell's size, negative to go back in time.
    cells_per_speed: f32,
}

impl Traces {
    /// For one plane.
    pub(super) fn reset(&mut self, packets: usize, cells_per_speed: f32) {
        self.ends.resize(packets, Points::default());
        self.velocities.iter_mut().flatten().for_each(|row| row.resize(PLANE, Packet::default()));
        self.cells_per_speed = cells_per_speed;
    }

    /// Takes ways that are already known, in cells, for some stretches one after another. Their
    /// ends are moved by `shift`.
    #[inline(always)]
    pub(super) fn follow<S: Simd>(
        &mut self,
        simd: S,
        stretches: impl Iterator<Item = Stretch>,
        ways: [&[Packet]; 3],
        shift: Vec3,
    ) {
        self.ends.resize(ways[0].len(), Points::default());
        (self.near, self.cells_per_speed) = (None, 1.0);
        for (kept, ways) in self.velocities[1].iter_mut().zip(ways) {
            ways.clone_into(kept);
        }
        let mut done = 0;
        for stretch in stretches {
            let ways = [&ways[0][done..], &ways[1][done..], &ways[2][done..]];
            locate(simd, &stretch, ways, (1.0, shift), &mut self.ends[done..]);
            done += stretch.len();
        }
    }

    /// In cells, by axis.
    #[inline(always)]
    pub(super) fn displacements(&self, packet: usize) -> [Packet; 3] {
        [0, 1, 2]
            .map(|axis| self.velocities[1][axis][packet].map(|speed| speed * self.cells_per_speed))
    }
}

/// Stores a stretch's velocities along one axis, and finds the least and the greatest.
struct Extremes<'a, S: Simd> {
    values: &'a mut [Packet; PLANE],
    range: [f32x8<S>; 2],
}

impl<'a, S: Simd> Extremes<'a, S> {
    #[inline(always)]
    fn new(simd: S, values: &'a mut [Packet]) -> Self {
        let values = values.first_chunk_mut().expect("traces have room for a plane");
        Self { values, range: [splat(simd, f32::INFINITY), splat(simd, f32::NEG_INFINITY)] }
    }

    #[inline(always)]
    fn store(&mut self, packet: usize, velocity: f32x8<S>) {
        velocity.store_array(&mut self.values[packet % PLANE]);
        self.range = [self.range[0].min(velocity), self.range[1].max(velocity)];
    }

    /// Of the first `width` lanes in each row. Those past them may hold anything.
    #[inline(always)]
    fn range(self, width: usize, rows: usize) -> [f32; 2] {
        if width.is_multiple_of(LANES) {
            return [self.range[0].reduce_min(), self.range[1].reduce_max()];
        }
        let rows = self.values.as_flattened().chunks(width.next_multiple_of(LANES)).take(rows);
        rows.flat_map(|row| &row[..width])
            .fold([f32::MAX, f32::MIN], |[least, most], &it| [least.min(it), most.max(it)])
    }
}

/// What is traced.
pub(super) struct Samples<'a> {
    pub stretch: Stretch,
    pub site: Site,
    /// How many of each row's lanes are wanted.
    pub width: i32,
    /// How the ends will be read, if they will.
    pub interpolation: Option<Interpolation>,
    /// Patches of which to fetch a plane meanwhile, and that plane's first row.
    pub upcoming: (&'a [Address], usize),
}

/// Follows the flow from each sample with the midpoint rule.
#[simd]
pub(super) fn trace<S: Simd>(
    simd: S,
    samples: &Samples,
    velocity: &[&[f32]; 3],
    traces: &mut Traces,
) {
    let Samples { ref stretch, site, width, .. } = *samples;
    let Traces { ends, near, velocities: [here, halfway], cells_per_speed } = traces;
    let (layout, (start, length)) = (stretch.layout, stretch.extent());
    let [mut at_start, mut at_middle] = [[Vec3::ZERO; 2]; 2];
    for (axis, (component, here)) in velocity.iter().zip(here.iter_mut()).enumerate() {
        // At the sample itself, a component is the mean of its one, two or four nearest faces.
        let (above, below) = match site {
            Site::Face(own) if own == axis => (0, 0),
            Site::Face(own) => (layout.stride(axis), layout.stride(own)),
            Site::Center => (layout.stride(axis), 0),
        };
        let (a, b) = (&component[start..][..length], &component[start + above..][..length]);
        let c = &component[start - below..][..length];
        let d = &component[start + above - below..][..length];
        let mut here = Extremes::new(simd, here);
        for column in 0..stretch.across {
            if above == 0 {
                stretch.each_in_column(
                    column,
                    #[inline(always)]
                    |packet, at| here.store(packet, load_at(simd, a, at)),
                );
                continue;
            }
            stretch.each_in_column(
                column,
                #[inline(always)]
                |packet, at| {
                    let pairs = [
                        load_at(simd, a, at) + load_at(simd, b, at),
                        load_at(simd, c, at) + load_at(simd, d, at),
                    ];
                    here.store(packet, (pairs[0] + pairs[1]) * 0.25);
                },
            );
        }
        [at_start[0][axis], at_start[1][axis]] = here.range(width as usize, stretch.rows);
    }
    for (axis, (component, halfway)) in velocity.iter().zip(halfway.iter_mut()).enumerate() {
        for patch in samples.upcoming.0.iter().skip(axis).step_by(3) {
            for row in 0..PLANE / ACROSS {
                patch.fetch(simd, samples.upcoming.1 + row);
            }
        }
        let way = (0.5 * *cells_per_speed, site.offset() - Site::Face(axis).offset());
        let near = Near::new(stretch, width, at_start, way);
        if near.is_none() {
            locate(simd, stretch, [&here[0], &here[1], &here[2]], way, ends);
        }
        let mut halfway = Extremes::new(simd, halfway);
        each_point(
            simd,
            (component, layout),
            (near.as_ref(), here, ends),
            #[inline(always)]
            |packet, cube, shares| {
                halfway.store(packet, cube.linear(shares));
            },
        );
        [at_middle[0][axis], at_middle[1][axis]] = halfway.range(width as usize, stretch.rows);
    }
    let Some(interpolation) = samples.interpolation else { return };
    let way = (*cells_per_speed, Vec3::ZERO);
    *near = Near::new(stretch, width, at_middle, way)
        .filter(|_| interpolation == Interpolation::Linear);
    if near.is_none() {
        locate(simd, stretch, [&halfway[0], &halfway[1], &halfway[2]], way, ends);
    }
}

/// Visits the eight samples of a grid around each packet's points, with its shares of the way between
/// them. The points are near, with these velocities, or else have been located.
#[inline(always)]
fn each_point<S: Simd>(
    simd: S,
    (grid, layout): (&[f32], Layout),
    (near, velocities, located): (Option<&Near>, &[Vec<Packet>; 3], &[Points]),
    mut visit: impl FnMut(usize, Cube<S>, [f32x8<S>; 3]),
) {
    if let Some(near) = near {
        return near.each(simd, grid, velocities, visit);
    }
    let corners = Corners::new(grid, layout);
    for (packet, points) in located.iter().enumerate() {
        let (cube, shares) = corners.at(simd, points);
        visit(packet, cube, shares);
    }
}

impl Traces {
    #[inline(always)]
    fn each_end<S: Simd>(
        &self,
        simd: S,
        source: &DenseGrid,
        visit: impl FnMut(usize, Cube<S>, [f32x8<S>; 3]),
    ) {
        each_point(
            simd,
            (source, source.layout()),
            (self.near.as_ref(), &self.velocities[1], &self.ends),
            visit,
        );
    }
}

/// Reads `source` where the traces end.
#[simd]
pub(super) fn resample<S: Simd>(
    simd: S,
    source: &DenseGrid,
    interpolation: Interpolation,
    traces: &Traces,
    values: &mut [Packet],
) {
    match interpolation {
        Interpolation::Linear => traces.each_end(
            simd,
            source,
            #[inline(always)]
            |packet, cube, shares| {
                cube.linear(shares).store_array(&mut values[packet]);
            },
        ),
        Interpolation::Cubic => {
            let (layout, source) = (source.layout(), &source[..]);
            for (points, value) in traces.ends.iter().zip(values) {
                cubic(simd, source, layout, points).store_array(value);
            }
        }
    }
}

/// The same, and gives each value's `range`: the least and greatest of the eight samples around its end.
///
/// The cubic is held within that, from which only rounding would take it. Where those samples are
/// all the same, as in clean air, that spares the cubic.
#[simd]
pub(super) fn resample_in_range<S: Simd>(
    simd: S,
    source: &DenseGrid,
    interpolation: Interpolation,
    traces: &Traces,
    values: &mut [Packet],
    ranges: &mut [[Packet; 2]],
) {
    traces.each_end(
        simd,
        source,
        #[inline(always)]
        |packet, cube, shares| {
            let [low, high] = cube.range();
            ranges[packet] = [low.to_array(), high.to_array()];
            if interpolation == Interpolation::Linear {
                cube.linear(shares).store_array(&mut values[packet]);
            }
        },
    );
    let (layout, source) = (source.layout(), &source[..]);
    let ends = if interpolation == Interpolation::Cubic { &traces.ends[..] } else { &[] };
    for ((points, value), [low, high]) in ends.iter().zip(values).zip(ranges) {
        let (low, high) = (load(simd, low), load(simd, high));
        if low.simd_eq(high).all_true() {
            low.store_array(value);
        } else {
            cubic(simd, source, layout, points).max(low).min(high).store_array(value);
        }
    }
}

/// MacCormack's correction and its limiter, for every `step`th packet of some patches. The results
/// take the place of the `lows`.
#[simd]
pub(super) fn correct<S: Simd>(
    simd: S,
    [originals, carried, highs]: [&[Packet]; 3],
    returned: &[Packet],
    step: usize,
    lows: &mut [Packet],
) {
    for (packet, returned) in (0..).step_by(step).zip(returned) {
        let carried = load(simd, &carried[packet]);
        let corrected =
            (load(simd, &originals[packet]) - load(simd, returned)).mul_add(0.5, carried);
        let is_kept = corrected.simd_ge(load(simd, &lows[packet]))
            & corrected.simd_le(load(simd, &highs[packet]));
        is_kept.select(corrected, carried).store_array(&mut lows[packet]);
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
