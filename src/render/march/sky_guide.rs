//! Directions from the smoke to an uneven sky, spread as its radiance times the phase function.

use std::f32::consts::{PI, TAU};

use glam::{Vec2, Vec3A, Vec4};

use crate::render::light::{Light, brightness};
use crate::render::phase::HenyeyGreenstein;
use crate::render::world::World;

/// The sphere is cut into this many bands of equal area, and as many columns. So is the unit square.
const SIDE: usize = 64;
/// A lobe narrower than this sees so little of the sky that it is its own best guide.
const NARROW: f32 = 0.75;
/// The lobe is widened by this, since the way to the eye differs over the smoke.
const WIDENING: f32 = 0.85;
/// No direction is taken to have less than this share of the mean, since a surface may lie there.
const LEAST_SHARE: f32 = 0.4;

pub(super) struct SkyGuide {
    /// For each cell of the unit square: a direction, and the steradians that it stands for.
    samples: Vec<Vec4>,
}

impl SkyGuide {
    pub fn new(world: &World) -> Option<Self> {
        let g = world.medium.phase.g;
        if g.abs() > NARROW || world.domes().all(Light::has_even_backdrop) {
            return None;
        }
        let onward = -world.camera.toward_eye(world.medium.density.ball().0).0;
        let mean: f32 = world.domes().map(Light::mean_beyond).sum();
        let importance = |cell: usize| {
            let to = direction(Vec2::new((cell / SIDE) as f32, (cell % SIDE) as f32) + 0.5);
            let is_hidden = to.y < 0.0 && world.surfaces.ground.is_some();
            let sky = world.domes().filter(|_| !is_hidden).map(|dome| dome.beyond_coarsely(to));
            let share = (brightness(sky.sum()) / mean).max(LEAST_SHARE);
            share * HenyeyGreenstein { g: g * WIDENING }.pdf(onward.dot(to))
        };
        let cells: Vec<_> = (0..SIDE * SIDE).map(importance).collect();
        let bands: Vec<f32> = cells.chunks(SIDE).map(|band| band.iter().sum()).collect();
        let per_importance = 4.0 * PI * bands.iter().sum::<f32>() / cells.len() as f32;
        let band_samples = |down: f32| {
            let band = &cells[down as usize * SIDE..][..SIDE];
            quantiles(band).map(move |around| {
                direction(Vec2::new(down, around)).extend(per_importance / band[around as usize])
            })
        };
        Some(Self { samples: quantiles(&bands).flat_map(band_samples).collect() })
    }

    #[inline]
    pub fn sample(&self, u: Vec2) -> (Vec3A, f32) {
        let sample =
            self.samples[(u.x * SIDE as f32) as usize * SIDE + (u.y * SIDE as f32) as usize];
        (Vec3A::from_vec4(sample), sample.w)
    }
}

/// From bands and columns.
fn direction(place: Vec2) -> Vec3A {
    let y = 1.0 - 2.0 * place.x / SIDE as f32;
    let level = Vec2::from_angle(TAU * place.y / SIDE as f32) * (1.0 - y * y).sqrt();
    Vec3A::new(level.x, y, level.y)
}

/// The middles of [`SIDE`] equal shares of some weights, as places among them.
fn quantiles(weights: &[f32]) -> impl Iterator<Item = f32> {
    let share = weights.iter().sum::<f32>() / SIDE as f32;
    let (mut cell, mut before) = (0, 0.0);
    (0..SIDE).map(move |number| {
        let wanted = (number as f32 + 0.5) * share;
        while cell + 1 < SIDE && before + weights[cell] < wanted {
            (cell, before) = (cell + 1, before + weights[cell]);
        }
        cell as f32 + ((wanted - before) / weights[cell]).min(0.999)
    })
}
