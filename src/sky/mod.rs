//! A sky as a latitude–longitude picture, split by how each part of it is best sampled.
//!
//! The picture's centre column faces −Z, with +X to its right, and its top row is the zenith.
//! What is brighter than a few times the mean forms *highlights*, such as a photographed sun, at
//! which rays are aimed. The rest is the *dome*, which scattered rays find well enough.

mod daylight;
mod highlight;
#[cfg(test)]
mod tests;

use std::f32::consts::{PI, TAU};

use glam::{UVec2, Vec2, Vec3, Vec3A};

use crate::tasks;

pub(crate) use highlight::Highlight;

/// No part of the dome is brighter than this many times its mean, which bounds a ray's variance.
const DOME_CONTRAST: f32 = 4.0;
/// The coarse dome has this many bands of equal area, and twice as many columns.
const COARSE_ROWS: usize = 32;
/// Each of its cells is the mean of this many points along each side.
const COARSE_POINTS: usize = 6;

#[derive(PartialEq)]
pub(crate) struct SkyMap {
    size: UVec2,
    /// Finite and not negative. Rows run from the top.
    texels: Vec<Vec3>,
    /// The brightness above which a texel's light belongs to a highlight.
    ceiling: f32,
    /// The dome's mean brightness.
    pub dome_brightness: f32,
    coarse: Vec<Vec3A>,
    pub highlights: Vec<Highlight>,
}

/// The mean of the channels.
#[inline]
pub(crate) fn brightness(color: Vec3A) -> f32 {
    color.element_sum() / 3.0
}

impl SkyMap {
    /// For each texel: itself, and its place in a highlight were a quarter of them in one.
    const BYTES_PER_TEXEL: u64 = 16;

    pub fn new(size: UVec2, texels: Vec<Vec3>) -> Self {
        let mut map = Self {
            size,
            texels,
            ceiling: f32::INFINITY,
            dome_brightness: 0.0,
            coarse: Vec::new(),
            highlights: Vec::new(),
        };
        // The ceiling lowers the mean that sets it. A few rounds take even a bare sun out.
        for _ in 0..4 {
            map.ceiling = DOME_CONTRAST * map.mean_below_ceiling();
        }
        map.dome_brightness = map.mean_below_ceiling();
        map.highlights = highlight::find_all(&map);
        map.coarse =
            tasks::map(0..2 * COARSE_ROWS * COARSE_ROWS, |cell| map.mean_of_coarse_cell(cell));
        map
    }

    pub fn bytes(&self) -> u64 {
        self.texels.len() as u64 * Self::BYTES_PER_TEXEL
    }

    /// All of the radiance from a direction.
    pub fn radiance(&self, direction: Vec3A) -> Vec3A {
        self.bilinear(direction, |texel| texel)
    }

    /// The dome's part of it.
    pub fn dome(&self, direction: Vec3A) -> Vec3A {
        self.bilinear(direction, |texel| texel * self.dome_share(texel))
    }

    /// The dome, averaged over about five degrees. The horizon lies between two of its rows.
    #[inline]
    pub fn coarse_dome(&self, direction: Vec3A) -> Vec3A {
        let Vec3 { x, y, z } = direction.into();
        // The way round a diamond stands in for the angle, and needs no arctangent.
        let side = x / (x.abs() + z.abs()).max(f32::MIN_POSITIVE);
        let around = if z < 0.0 { 1.0 + side } else { 3.0 - side };
        let half = 0.5 * COARSE_ROWS as f32;
        let row = (((1.0 - y) * half) as usize).min(COARSE_ROWS - 1);
        self.coarse[row * 2 * COARSE_ROWS + ((around * half) as usize).min(2 * COARSE_ROWS - 1)]
    }

    fn mean_of_coarse_cell(&self, cell: usize) -> Vec3A {
        let corner =
            Vec2::new((cell % (2 * COARSE_ROWS)) as f32, (cell / (2 * COARSE_ROWS)) as f32);
        let at = |point: usize| {
            let within = Vec2::new((point % COARSE_POINTS) as f32, (point / COARSE_POINTS) as f32);
            let place = (corner + (within + 0.5) / COARSE_POINTS as f32) * 2.0 / COARSE_ROWS as f32;
            let (x, ahead) =
                if place.x < 2.0 { (place.x - 1.0, -1.0) } else { (3.0 - place.x, 1.0) };
            let y = 1.0 - place.y;
            let level = Vec2::new(x, ahead * (1.0 - x.abs())).normalize() * (1.0 - y * y).sqrt();
            self.dome(Vec3A::new(level.x, y, level.y))
        };
        (0..COARSE_POINTS.pow(2)).map(at).sum::<Vec3A>() / COARSE_POINTS.pow(2) as f32
    }

    #[inline]
    fn dome_share(&self, texel: Vec3A) -> f32 {
        if brightness(texel) > self.ceiling { self.ceiling / brightness(texel) } else { 1.0 }
    }

    fn mean_below_ceiling(&self) -> f32 {
        let row_sum = |(y, row): (usize, &[Vec3])| {
            let held = row.iter().map(|&it| f64::from(brightness(it.into()).min(self.ceiling)));
            held.sum::<f64>() * f64::from(self.solid_angle(y as u32))
        };
        let rows = tasks::map(self.texels.chunks(self.size.x as usize).enumerate(), row_sum);
        (rows.iter().sum::<f64>() / (4.0 * std::f64::consts::PI)) as f32
    }

    /// Of one texel of a row, in steradians.
    fn solid_angle(&self, row: u32) -> f32 {
        let step = PI / self.size.y as f32;
        2.0 * (0.5 * step).sin() * ((row as f32 + 0.5) * step).sin() * TAU / self.size.x as f32
    }

    #[inline]
    fn texel(&self, x: u32, y: u32) -> Vec3A {
        self.texels[y as usize * self.size.x as usize + x as usize].into()
    }

    #[inline]
    fn bilinear(&self, direction: Vec3A, part: impl Fn(Vec3A) -> Vec3A) -> Vec3A {
        let longitude = 0.5 + direction.x.atan2(-direction.z) / TAU;
        let place = Vec2::new(longitude, direction.y.clamp(-1.0, 1.0).acos() / PI);
        // Counted from the centre of the texel before the first, so that it is never negative.
        let place = place * self.size.as_vec2() + 0.5;
        let (next, last) = (place.as_uvec2(), self.size - 1);
        let fraction = place - next.as_vec2();
        let row = |y: u32| {
            let at = |x: u32| part(self.texel(x % self.size.x, y.min(last.y)));
            at(next.x + last.x).lerp(at(next.x), fraction.x)
        };
        row(next.y.saturating_sub(1)).lerp(row(next.y), fraction.y)
    }
}

/// The direction of a place in a picture of some size, in texels from its top left corner.
#[inline]
fn direction_of(place: Vec2, size: UVec2) -> Vec3A {
    let share = place / size.as_vec2();
    let (around, down) = (Vec2::from_angle(TAU * (share.x - 0.5)), Vec2::from_angle(PI * share.y));
    Vec3A::new(down.y * around.y, down.x, -down.y * around.x)
}

impl std::fmt::Debug for SkyMap {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("SkyMap").field("size", &self.size).finish_non_exhaustive()
    }
}
