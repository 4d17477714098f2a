//! The share of each pixel that a particle covers. The shares sum to its area, at any size or speed.

use std::f32::consts::{PI, SQRT_2};
use std::ops::Range;

use glam::{Vec2, Vec4};

use crate::format::Sprite;

/// The kernel (1 − d²/R²)² has the area of a disc of radius R/√3.
const REACH_PER_RADIUS: f32 = 1.732_050_8;
/// Up to this reach and length, in pixels, a kernel is scaled by its sum over pixels. A larger
/// one's sum is as good as its integral.
const LARGEST_SUMMED: [f32; 2] = [8.0, 4096.0];
/// A moving sprite is drawn once for each pixel that it travels, up to this.
const MOST_COPIES: f32 = 64.0;

/// Everything is in pixels.
pub(super) struct Footprint<'a> {
    /// Where the shutter opens, and the way to where it closes.
    start: Vec2,
    travel: Vec2,
    /// How far it extends from that line.
    reach: f32,
    gain: f32,
    /// Half the side of the square over which a sprite is averaged.
    window: f32,
    sprite: Option<&'a Sprite>,
    pub rows: Range<i32>,
}

impl<'a> Footprint<'a> {
    /// `None` if it lies outside a picture of this size. A circle of confusion of radius `defocus`
    /// adds defocus²/4 to the variance along each axis, and the kernel or the window grows by that.
    pub fn new(
        [start, end]: [Vec2; 2],
        [radius, defocus]: [f32; 2],
        sprite: Option<&'a Sprite>,
        size: [u32; 2],
    ) -> Option<Self> {
        let window = (0.25 + 0.75 * defocus * defocus).sqrt();
        let kernel = (REACH_PER_RADIUS * radius).hypot(SQRT_2 * defocus).max(1.0);
        let reach = if sprite.is_some() { radius + window } else { kernel };
        let (low, high) = (start.min(end) - reach, start.max(end) + reach);
        let size = Vec2::from(size.map(|side| side as f32));
        if !((low + high).is_finite() && high.cmpgt(Vec2::ZERO).all() && low.cmplt(size).all()) {
            return None;
        }
        let (travel, rows) = (end - start, centers_between(low.y, high.y));
        let mut footprint = Self { start, travel, reach, gain: 1.0, window, sprite, rows };
        if sprite.is_some() {
            footprint.gain = 2.0 * radius;
            return Some(footprint);
        }
        let (length, mut sum) = (travel.length(), 0.0);
        if reach <= LARGEST_SUMMED[0] && length <= LARGEST_SUMMED[1] {
            footprint.visit(i32::MIN..i32::MAX, i32::MIN..i32::MAX, |_, _, share| sum += share.w);
        } else {
            sum = reach * (PI / 3.0 * reach + 16.0 / 15.0 * length);
        }
        footprint.gain = PI * radius * radius / sum;
        Some(footprint)
    }

    /// Gives the column, the row and the share of each covered pixel, for each channel.
    #[inline]
    pub fn visit(
        &self,
        columns: Range<i32>,
        rows: Range<i32>,
        mut cover: impl FnMut(i32, i32, Vec4),
    ) {
        let Self { start, travel, reach, .. } = *self;
        let per_length = travel / travel.length_squared().max(1e-12);
        let per_reach = (reach * reach).recip();
        for y in self.rows.start.max(rows.start)..self.rows.end.min(rows.end) {
            let down = y as f32 + 0.5 - start.y;
            // Only the part of the line that comes within reach of this row counts.
            let [from, to] = if travel.y.abs() > 1.0 {
                [down - reach, down + reach]
                    .map(|down| travel.x * (down / travel.y).clamp(0.0, 1.0))
            } else {
                [0.0, travel.x]
            };
            let near =
                centers_between(start.x + from.min(to) - reach, start.x + from.max(to) + reach);
            for x in near.start.max(columns.start)..near.end.min(columns.end) {
                let offset = Vec2::new(x as f32 + 0.5 - start.x, down);
                if let Some(sprite) = self.sprite {
                    cover(x, y, self.of_sprite(sprite, offset));
                } else {
                    let foot = travel * offset.dot(per_length).clamp(0.0, 1.0);
                    let left = (1.0 - offset.distance_squared(foot) * per_reach).max(0.0);
                    cover(x, y, Vec4::splat(self.gain * left * left));
                }
            }
        }
    }

    /// The sprite's mean over a pixel and over the shutter. `gain` is its longer side.
    fn of_sprite(&self, sprite: &Sprite, offset: Vec2) -> Vec4 {
        let size = sprite.proportions() * self.gain;
        let copies = self.travel.length().ceil().clamp(1.0, MOST_COPIES);
        let copy = |number: u32| {
            let middle = offset - self.travel * ((number as f32 + 0.5) / copies);
            sprite
                .integral((middle - self.window) / size + 0.5, (middle + self.window) / size + 0.5)
        };
        (0..copies as u32).map(copy).sum::<Vec4>()
            * (size.element_product() / (copies * 4.0 * self.window * self.window))
    }
}

/// The pixels whose centres lie between two places.
#[inline]
fn centers_between(low: f32, high: f32) -> Range<i32> {
    // A cast is far quicker than `floor`, which is a library call on the baseline x86-64.
    let floor = |place: f32| (place as i32).saturating_sub((place < 0.0).into());
    floor(low + 0.5)..floor(high + 0.5)
}
