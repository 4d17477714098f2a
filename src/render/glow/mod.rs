//! Light that hot air gives off. Its grids are interpolated first, and then mapped to light.

pub(super) mod blackbody;
mod blocks;
mod clusters;
mod ranged;
pub(super) mod seen;
mod sources;

use std::collections::HashSet;

use glam::{Vec3, Vec3A};

use self::blocks::Blocks;
pub(super) use self::clusters::Clusters;
pub(super) use self::ranged::Ranged;
pub(super) use self::sources::GlowSample;
use super::RenderError;
use super::stage::Stage;
use crate::compose::Shutter;
use crate::frame::Frame;
use crate::grid::Interpolation;
use crate::grid::sparse::{BRICK_SIDE, HugeTiles, SparseGrid, cleaned, cube};
use crate::scene::look::{self, GlowColors, Smoke};

/// Even steps along the colours, of which the nearest is taken.
pub(super) const COLOR_STEPS: usize = 1023;

type Colors = [Vec3A; COLOR_STEPS + 1];

/// Emission: the radiance that a ray gains in each metre, the same in every direction.
pub(super) struct Glow {
    pub brightness: Ranged,
    /// Picks the colour, in place of the brightness.
    pub tone: Option<Ranged>,
    /// The emission of full glow, at each step.
    pub colors: Box<Colors>,
    blocks: Blocks,
    pub clusters: Clusters,
}

impl Glow {
    /// `None` if nothing glows.
    pub fn new(
        frame: &Frame,
        (keys, smoke): (&look::Glow, &Smoke),
        stage: &Stage,
        shutter: Option<&Shutter>,
    ) -> Result<Option<Self>, RenderError> {
        let (range, color_range, intensity) = stage.glow(keys);
        let Some(grid) = frame.scalars.get(&keys.grid).filter(|_| intensity > 0.0) else {
            return Ok(None);
        };
        let grid = around_glow(grid, range[0])?;
        let tone = keys.color_grid.as_ref().and_then(|name| frame.scalars.get(name));
        let faded = Smoke { interpolation: Interpolation::Linear, ..smoke.clone() };
        let whole = Smoke { edge_fade: None, ..faded.clone() };
        let sharp = Ranged::new(&grid, range, &faded)?;
        let color = |step| Vec3A::from(color_at(&keys.colors, step as f32 / COLOR_STEPS as f32));
        let mut colors: Box<Colors> = Box::new(std::array::from_fn(color));
        let (brightness, tone, intensity) = match shutter {
            None => {
                let tone = tone.map(|tone| Ranged::new(tone, color_range, &whole));
                (sharp, tone.transpose()?, intensity)
            }
            Some(shutter) => {
                // It is the light that is spread. A thinned value might fall below the range.
                let share = |value: f32, [low, high]: [f32; 2]| {
                    ((cleaned(value) - low) / (high - low)).clamp(0.0, 1.0)
                };
                let (tone, tone_range) = tone.map_or((&grid, range), |tone| (tone, color_range));
                let places = space_evenly(&mut colors);
                let (light, tone) = shutter.smear_colored(
                    &grid.map(|value| share(value, range).powi(2)),
                    &tone.map(|value| Vec3::splat(places[nearest_step(share(value, tone_range))])),
                )?;
                let tone = Ranged::new(&tone.map(|tone| tone.x), [0.0, 1.0], &whole)?;
                let blurred = Ranged::new(&light.map(f32::sqrt), [0.0, 1.0], &faded)?;
                // Voxels that are mapped first hold a little more light than lies between them.
                let gain = sharp.light() / blurred.light().max(f64::MIN_POSITIVE);
                (blurred, Some(tone), intensity * gain as f32)
            }
        };
        let Some(blocks) = Blocks::new(&brightness) else { return Ok(None) };
        colors.iter_mut().for_each(|color| *color *= intensity);
        let clusters = Clusters::new(&blocks.bounds(&brightness.values));
        Ok(Some(Self { brightness, tone, colors, blocks, clusters }))
    }

    /// The side of the cube that it would fill at its typical strength, in metres.
    pub fn size(&self) -> f32 {
        self.blocks.size
    }

    /// The emission at a point.
    #[inline]
    pub fn at(&self, point: Vec3A) -> Vec3A {
        let share = self.brightness.share_at(point);
        if share == 0.0 {
            return Vec3A::ZERO;
        }
        let tone = self.tone.as_ref().map_or(share, |tone| tone.share_at(point));
        self.colors[nearest_step(tone)] * (share * share)
    }
}

/// The bricks in which a grid passes `low`, and those that they are interpolated with.
fn around_glow(grid: &SparseGrid<f32>, low: f32) -> Result<SparseGrid<f32>, HugeTiles> {
    let glowing = grid.all_bricks(&|value| cleaned(value) > low)?;
    let around = |origin| cube(3).map(move |step| origin + (step - 1) * BRICK_SIDE);
    let near: HashSet<_> = glowing.iter().flat_map(|brick| around(brick.origin)).collect();
    let bricks = grid.bricks().iter().filter(|brick| near.contains(&brick.origin));
    let tiles = grid.tiles().iter().filter(|tile| cleaned(tile.value) > low);
    Ok(SparseGrid::new(grid.index_to_world(), bricks.cloned().collect(), tiles.copied().collect()))
}

#[inline]
fn nearest_step(place: f32) -> usize {
    (place * COLOR_STEPS as f32 + 0.5) as usize
}

/// Spaces the colours by their distance along the curve that they make, and returns the new place of
/// each old step. Where that curve is straight, the mean of some places then has their mean colour.
fn space_evenly(colors: &mut Colors) -> Vec<f32> {
    let mut lengths = vec![0.0];
    for (step, pair) in colors.windows(2).enumerate() {
        lengths.push(lengths[step] + pair[0].distance(pair[1]));
    }
    let whole = lengths[COLOR_STEPS].max(f32::MIN_POSITIVE);
    let places: Vec<_> = lengths.iter().map(|length| length / whole).collect();
    *colors = std::array::from_fn(|step| {
        let old = places.partition_point(|&place| nearest_step(place) < step);
        colors[old.min(COLOR_STEPS)]
    });
    places
}

fn color_at(colors: &GlowColors, place: f32) -> Vec3 {
    match colors {
        GlowColors::BlackBody([first, last]) => blackbody::color(first + (last - first) * place),
        GlowColors::Ramp(stops) => {
            let next = stops.partition_point(|(at, _)| *at <= place);
            let (low, high) = (stops[next.saturating_sub(1)], stops[next.min(stops.len() - 1)]);
            let share = if high.0 > low.0 { (place - low.0) / (high.0 - low.0) } else { 0.0 };
            low.1.lerp(high.1, share)
        }
    }
}
