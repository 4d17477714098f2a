//! The glow as points that give light, for paths and for photons.

use std::f32::consts::PI;

use glam::{Vec3A, Vec4, Vec4Swizzles};

use super::{COLOR_STEPS, Glow};
use crate::render::camera::Ray;
use crate::render::light::brightness;
use crate::render::phase::Lobe;

/// The light of one point of the glow, were nothing in the way.
pub(in crate::render) struct GlowSample {
    /// From what is lit toward the point.
    pub ray: Ray,
    pub distance: f32,
    /// What is passed on at albedo 1.
    pub radiance: Vec3A,
}

impl Glow {
    /// Up to two samples, whose sum is on average the glow's light at a point.
    ///
    /// One is drawn from the glow, which finds a small flame far away, but has no bound close to
    /// it. The other lies a random way along a direction from the lobe. They are weighed by the
    /// balance heuristic (Veach and Guibas 1995).
    #[inline]
    pub fn samples(&self, origin: Vec3A, lobe: Lobe, u: Vec4) -> impl Iterator<Item = GlowSample> {
        let (values, size) = (&self.brightness.values, self.blocks.size);
        let drawn = (self.blocks.point(values, u) - origin).normalize_and_length();
        let nearby = (lobe.sample(u.yz()), u.x * size);
        [drawn, nearby].into_iter().filter_map(move |(direction, distance)| {
            let ray = Ray { origin, direction };
            let (emission, passed) = (self.at(ray.at(distance)), lobe.pdf(direction));
            // Both per steradian and metre.
            let odds_nearby = if distance <= size { passed / size } else { 0.0 };
            let odds =
                odds_nearby + self.blocks.odds(values, ray.at(distance)) * distance * distance;
            let radiance = emission * passed / odds;
            let counts = radiance.element_sum() > 0.0 && distance > 0.0 && odds > 0.0;
            counts.then_some(GlowSample { ray, distance, radiance })
        })
    }

    /// Where a photon starts, and its watts were it the only one.
    pub fn photon(&self, u: Vec4) -> (Vec3A, Vec3A) {
        let point = self.blocks.point(&self.brightness.values, u);
        let odds = self.blocks.odds(&self.brightness.values, point);
        (point, if odds > 0.0 { self.at(point) * (4.0 * PI / odds) } else { Vec3A::ZERO })
    }

    /// About how much light reaches a point from all sides, were nothing in the way.
    pub fn fluence(&self, point: Vec3A) -> f32 {
        let distance = point.distance(self.brightness.values.ball().0);
        let full = [0, COLOR_STEPS / 2, COLOR_STEPS].map(|step| brightness(self.colors[step]));
        let intensity = full.iter().sum::<f32>() / 3.0;
        intensity * self.blocks.total / (distance * distance + 0.25 * self.blocks.size.powi(2))
    }
}
