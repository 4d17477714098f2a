//! The sums behind the measures, a patch at a time.

use std::io;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::{DVec3, IVec3};

use super::forces::curl;
use super::lanes::{LANE_NUMBERS, load_at, packet_starts, splat};
use crate::grid::block::{Block, Place};
use crate::grid::dense::Beyond;
use crate::grid::patches::Patches;
use crate::grid::window::{Ghosts, Window};
use crate::solver::fields::{Fields, FlowWindow};
use crate::tasks;

/// Sums over cells, with lengths in cells.
#[derive(Clone, Copy, Debug)]
pub(in crate::solver) struct Sums {
    pub density: f64,
    pub moment: DVec3,
    pub range: [f32; 2],
    pub speed_squared: f64,
    pub curl_squared: f64,
    pub density_squared: f64,
    pub slope_squared: f64,
    /// The cells that hold any smoke.
    pub smoky: u64,
    pub top_speed_squared: f32,
}

impl Sums {
    pub(in crate::solver) const NOTHING: Self = Self {
        density: 0.0,
        moment: DVec3::ZERO,
        range: [f32::INFINITY, f32::NEG_INFINITY],
        speed_squared: 0.0,
        curl_squared: 0.0,
        density_squared: 0.0,
        slope_squared: 0.0,
        smoky: 0,
        top_speed_squared: 0.0,
    };

    pub(in crate::solver) fn plus(self, other: Self) -> Self {
        Self {
            density: self.density + other.density,
            moment: self.moment + other.moment,
            range: [self.range[0].min(other.range[0]), self.range[1].max(other.range[1])],
            speed_squared: self.speed_squared + other.speed_squared,
            curl_squared: self.curl_squared + other.curl_squared,
            density_squared: self.density_squared + other.density_squared,
            slope_squared: self.slope_squared + other.slope_squared,
            smoky: self.smoky + other.smoky,
            top_speed_squared: self.top_speed_squared.max(other.top_speed_squared),
        }
    }
}

/// Those of the velocity.
pub(in crate::solver) fn flow_sums(level: Level, fields: &Fields) -> io::Result<Sums> {
    total(tasks::map(&fields.tiling.places, |&place| {
        let flow = fields.flow_in(place)?;
        let [.., spin] = curl(level, &flow)?;
        Ok(dispatch!(level, simd => of_flow(simd, &flow, &spin)))
    }))
}

/// Those of a density, in the patches that it has.
pub(in crate::solver) fn smoke_sums(
    level: Level,
    bounds: Block,
    density: &Patches,
) -> io::Result<Sums> {
    total(tasks::map(&Vec::from_iter(density.places()), |&place: &Place| {
        let window = Window::of(
            density,
            place.block().within(bounds),
            Ghosts::BESIDE,
            (bounds, Beyond::NEAREST),
        )?;
        // A patch counts the steps up to the next cell, and those down to a patch that is not there.
        let is_alone_below = [0, 1, 2].map(|axis| !density.0.contains_key(&place.beside(axis, 0)));
        Ok(dispatch!(level, simd => of_smoke(simd, &window, is_alone_below)))
    }))
}

fn total(patches: Vec<io::Result<Sums>>) -> io::Result<Sums> {
    patches.into_iter().try_fold(Sums::NOTHING, |all, sums| Ok(all.plus(sums?)))
}

#[simd]
fn of_flow<S: Simd>(simd: S, flow: &FlowWindow, spin: &Window) -> Sums {
    let (layout, cells, zero) = (spin.layout(), spin.cells, splat(simd, 0.0));
    let (mut speeds, mut spins, mut fastest) = (zero, zero, zero);
    for first in packet_starts(cells) {
        let is_inside =
            f32x8::load_array(simd, LANE_NUMBERS).simd_lt((cells.high.x - first.x) as f32);
        let (start, mut squared) = (spin.index(first), zero);
        for (axis, faces) in flow.0.iter().enumerate() {
            let velocity = (load_at(simd, faces, start)
                + load_at(simd, faces, start + layout.stride(axis)))
                * 0.5;
            squared += is_inside.select(velocity * velocity, zero);
        }
        let spin = is_inside.select(load_at(simd, spin, start), zero);
        (speeds, spins, fastest) = (speeds + squared, spins + spin * spin, fastest.max(squared));
    }
    Sums {
        speed_squared: speeds.reduce_sum().into(),
        curl_squared: spins.reduce_sum().into(),
        top_speed_squared: fastest.reduce_max(),
        ..Sums::NOTHING
    }
}

#[simd]
fn of_smoke<S: Simd>(simd: S, window: &Window, is_alone_below: [bool; 3]) -> Sums {
    let (layout, cells, values, zero) =
        (window.layout(), window.cells, &window[..], splat(simd, 0.0));
    let (mut least, mut most) = (splat(simd, f32::INFINITY), splat(simd, f32::NEG_INFINITY));
    let mut sums = [zero; 7];
    for first in packet_starts(cells) {
        let (start, IVec3 { x, y, z }) = (window.index(first), first - cells.low);
        let own = [
            f32x8::load_array(simd, LANE_NUMBERS) + x as f32,
            splat(simd, y as f32),
            splat(simd, z as f32),
        ];
        let (is_inside, density) =
            (own[0].simd_lt(layout.cells.x as f32), load_at(simd, values, start));
        let mut slopes = zero;
        for axis in 0..3 {
            let up = load_at(simd, values, start + layout.stride(axis)) - density;
            slopes += up * up;
            if is_alone_below[axis] {
                let down = load_at(simd, values, start - layout.stride(axis)) - density;
                slopes += own[axis].simd_eq(0.0).select(down * down, zero);
            }
        }
        let is_smoky = density.simd_gt(0.0).select(splat(simd, 1.0), zero);
        let terms = [
            density,
            density * own[0],
            density * own[1],
            density * own[2],
            density * density,
            slopes,
            is_smoky,
        ];
        for (sum, term) in sums.iter_mut().zip(terms) {
            *sum += is_inside.select(term, zero);
        }
        (least, most) = (
            least.min(is_inside.select(density, least)),
            most.max(is_inside.select(density, most)),
        );
    }
    let [density, x, y, z, density_squared, slope_squared, smoky] =
        sums.map(|sum| f64::from(sum.reduce_sum()));
    Sums {
        density,
        moment: cells.low.as_dvec3() * density + DVec3::new(x, y, z),
        range: [least.reduce_min(), most.reduce_max()],
        density_squared,
        slope_squared,
        smoky: smoky as u64,
        ..Sums::NOTHING
    }
}
