//! A shot's pictures as the tiles of a sheet, in the form that a game engine reads.

mod flow;
mod padding;

use glam::{Vec2, Vec3, Vec4};

use self::padding::padded;
use super::color_space::linear_to_srgb;
use super::view::dither;
use super::{Image, Picture, Viewing};

/// Less alpha than this rounds to nothing in eight bits.
const FAINTEST: f32 = 0.5 / 255.0;
/// Smoke with this code of alpha at a tile's border shows as a straight edge.
const VISIBLE_CODE: u8 = 4;
/// The colours that describe the glow, from dark to its brightest.
pub(crate) const GLOW_STEPS: usize = 8;
/// The code of no motion.
pub(crate) const STILL: u16 = 1 << 15;

/// What one channel of the two light maps holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum MapChannel {
    Right,
    Left,
    Top,
    Bottom,
    Back,
    Front,
    Alpha,
    Glow,
}

/// `output.atlas`, and the layers that go into it.
#[derive(Clone, Debug)]
pub(crate) struct Atlas {
    pub columns: Option<u32>,
    pub rows: Option<u32>,
    /// Those of the first light map and then of the second, if there are any. The rest are black.
    pub maps: Option<Vec<MapChannel>>,
    /// If there are vectors: what multiplies those to the right and those downward.
    pub motion: Option<Vec2>,
}

/// The values that the largest codes stand for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scales {
    pub light: f32,
    pub glow: f32,
}

/// One picture's part of each sheet.
pub(crate) struct Tile {
    pub color: Picture,
    /// Both are empty without light maps.
    pub maps: [Vec<[u8; 4]>; 2],
    /// Pixels to the right and down, by the next frame. It is empty without vectors.
    pub motion: Vec<Vec2>,
    /// At each step of its brightness: the sum of the glow's colours, and of their brightness.
    pub glow: [Vec4; GLOW_STEPS],
}

impl Scales {
    /// For a shot with nothing in it.
    pub const LEAST: Self = Self { light: 1e-6, glow: 1e-6 };

    pub fn of(image: &Image) -> Self {
        let lights = Image::SIX_WAY
            .iter()
            .filter_map(|name| image.channels.get(*name))
            .flat_map(|map| map.iter().zip(&image.pixels));
        let lights =
            lights.filter(|(_, pixel)| pixel[3] >= FAINTEST).map(|(it, pixel)| it / pixel[3]);
        let glows = image.layer(Image::SIX_WAY_GLOW).into_iter().flatten().map(brightness);
        Self { light: lights.fold(0.0, f32::max), glow: glows.fold(0.0, f32::max) }
    }

    pub fn max(self, other: Self) -> Self {
        Self { light: self.light.max(other.light), glow: self.glow.max(other.glow) }
    }
}

impl Atlas {
    /// Columns and rows. What is not given is the least that holds the frames.
    pub fn grid(&self, frames: usize) -> [usize; 2] {
        match [self.columns, self.rows].map(|count| count.map(|count| count as usize)) {
            [Some(columns), Some(rows)] => [columns, rows],
            [Some(columns), None] => [columns, frames.div_ceil(columns)],
            [None, Some(rows)] => [frames.div_ceil(rows), rows],
            [None, None] => [frames.saturating_sub(1).isqrt() + 1; 2],
        }
    }

    pub fn tile(&self, image: &Image, viewing: &Viewing, scales: Scales) -> Tile {
        let mut color = Viewing { transparent: true, ..*viewing }.show(image);
        let weights = Vec::from_iter(color.pixels.iter().map(|pixel| f32::from(pixel[3])));
        let pad = |value: &dyn Fn(usize) -> Vec3| {
            let sums =
                weights.iter().enumerate().map(|(at, weight)| value(at).extend(1.0) * *weight);
            padded(&Vec::from_iter(sums), image.width)
        };
        let colors = pad(&|at| Vec4::from(color.pixels[at].map(f32::from)).truncate());
        for (pixel, color) in color.pixels.iter_mut().zip(colors) {
            pixel[..3].copy_from_slice(&color.to_array().map(|code| code.round() as u8));
        }
        let motion = self.motion.map(|_| {
            let [right, up] = Image::FORWARD.map(|name| &image.channels[name]);
            pad(&|at| Vec3::new(right[at], -up[at], 0.0)).into_iter().map(Vec3::truncate).collect()
        });

        let glows = self.maps.as_ref().and_then(|_| image.layer(Image::SIX_WAY_GLOW));
        let mut glow = [Vec4::ZERO; GLOW_STEPS];
        for &color in glows.iter().flatten() {
            // The steps are even in the root, since most of a flame is far below its brightest.
            let step = (brightness(color) / scales.glow).sqrt() * (GLOW_STEPS - 1) as f32;
            glow[(step.round() as usize).min(GLOW_STEPS - 1)] += color.extend(brightness(color));
        }
        let maps =
            self.maps.as_ref().map(|order| light_maps(image, glows.as_deref(), order, scales));
        Tile { color, maps: maps.unwrap_or_default(), motion: motion.unwrap_or_default(), glow }
    }
}

impl Tile {
    /// Its vectors over some frames, corrected by the `next` tile if that is as many frames on.
    pub fn motion_over(&self, frames: u32, next: Option<&Self>) -> Vec<Vec2> {
        let ways = Vec::from_iter(self.motion.iter().map(|way| way * frames as f32));
        next.map(|next| flow::refined(&ways, &self.color, &next.color)).unwrap_or(ways)
    }

    /// The sides at which smoke is cut off.
    pub fn touched_sides(&self) -> impl Iterator<Item = &'static str> {
        let Picture { width, height, ref pixels } = self.color;
        let sides = [
            ("left", 0, width, height),
            ("right", width - 1, width, height),
            ("top", 0, 1, width),
            ("bottom", (height - 1) * width, 1, width),
        ];
        sides.into_iter().filter_map(|(name, first, stride, count)| {
            let mut border = pixels[first..].iter().step_by(stride).take(count);
            border.any(|pixel| pixel[3] >= VISIBLE_CODE).then_some(name)
        })
    }
}

/// The largest of some tiles' vectors along either axis, and their codes with that as 1.
pub(crate) fn motion_codes(tiles: &[Vec<Vec2>], signs: Vec2) -> (f32, Vec<Vec<[u16; 2]>>) {
    let scale = tiles.iter().flatten().map(|way| way.abs().max_element()).fold(1e-3, f32::max);
    let codes = |way: &Vec2| {
        (0.5 + 0.5 * signs * way / scale).to_array().map(|it| (it * 65_535.0).round() as u16)
    };
    (scale, tiles.iter().map(|ways| ways.iter().map(codes).collect()).collect())
}

/// Lays tiles from the top left, to the right and then down.
pub(crate) fn sheet<'a, T: Copy + 'a>(
    tiles: impl Iterator<Item = &'a [T]>,
    ([columns, rows], [width, height]): ([usize; 2], [usize; 2]),
    empty: T,
) -> Vec<T> {
    let mut sheet = vec![empty; columns * width * rows * height];
    for (place, tile) in tiles.enumerate() {
        for (y, row) in tile.chunks(width).enumerate() {
            let first = ((place / columns * height + y) * columns + place % columns) * width;
            sheet[first..][..width].copy_from_slice(row);
        }
    }
    sheet
}

fn brightness(color: Vec3) -> f32 {
    color.element_sum() / 3.0
}

/// Red, green and blue have the sRGB curve and alpha has none, whatever they hold. That is how an
/// engine reads a texture of colours.
fn light_maps(
    image: &Image,
    glows: Option<&[Vec3]>,
    order: &[MapChannel],
    scales: Scales,
) -> [Vec<[u8; 4]>; 2] {
    let sides = Image::SIX_WAY.map(|name| &image.channels[name]);
    let lights = [0, 3].map(|first| {
        let sums = image.pixels.iter().enumerate().map(|(at, &[.., alpha])| {
            let light = Vec3::from([0, 1, 2].map(|side| sides[first + side][at]));
            if alpha >= FAINTEST { (light / scales.light).extend(alpha) } else { Vec4::ZERO }
        });
        padded(&Vec::from_iter(sums), image.width)
    });
    let value = |channel: MapChannel, at: usize| match channel {
        MapChannel::Alpha => image.pixels[at][3],
        MapChannel::Glow => glows.map_or(0.0, |glows| brightness(glows[at]) / scales.glow),
        side => lights[side as usize / 3][at][side as usize % 3],
    };
    let code = |slot: usize, at: usize| {
        let value = order.get(slot).map_or(0.0, |&channel| value(channel, at));
        let curved = if slot % 4 == 3 { value } else { linear_to_srgb(value) };
        // Padding has no bands to hide, and packs better without dither. A faint glow would get specks.
        let is_dithered =
            image.pixels[at][3] >= FAINTEST && order.get(slot) != Some(&MapChannel::Glow);
        (255.0 * curved
            + if is_dithered { dither(at % image.width, at / image.width) } else { 0.5 })
            as u8
    };
    [0, 4].map(|first| {
        (0..image.pixels.len()).map(|at| [0, 1, 2, 3].map(|slot| code(first + slot, at))).collect()
    })
}
