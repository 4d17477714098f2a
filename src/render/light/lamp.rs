//! Point and spot lights. One with a radius is a ball that is filled evenly with such points.

use std::f32::consts::PI;

use glam::{Vec2, Vec3, Vec3A};

use super::Incident;
use crate::render::phase::{on_sphere, turn};
use crate::scene::look;

/// Nearer than this many metres to a point, its light would overflow.
pub(super) const NEAREST: f32 = 1e-9;

#[derive(Clone, Copy, Debug)]
pub(super) struct Lamp {
    pub center: Vec3A,
    pub radius: f32,
    pub cone: Option<Cone>,
}

/// Its angles are in radians from the axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cone {
    axis: Vec3A,
    inner: f32,
    outer: f32,
    /// From the axis to directions at those angles. A chord keeps its digits where a cosine is 1.
    chords: [f32; 2],
}

impl Lamp {
    pub fn new(lamp: &look::Lamp) -> Self {
        let cone = |spot: look::Spot| {
            let [inner, outer] = spot.degrees.map(|whole| 0.5 * whole.to_radians());
            let axis = (spot.look_at - lamp.position).as_dvec3().normalize().as_vec3a();
            Cone { axis, inner, outer, chords: [inner, outer].map(|it| 2.0 * (0.5 * it).sin()) }
        };
        Self { center: lamp.position.into(), radius: lamp.radius, cone: lamp.spot.map(cone) }
    }

    /// A ball is sampled evenly over the cone that it fills, and then along the chord. The r² of
    /// that measure cancels the light's 1/r², so no weight is large, even inside the ball.
    #[inline]
    pub fn sample(&self, point: Vec3A, u: Vec2) -> Option<Incident> {
        let (axis, distance) = (self.center - point).normalize_and_length();
        let Incident { direction, distance, weight, .. } = if self.radius <= 1e-4 * distance {
            Incident::plain(axis, distance, distance.max(NEAREST).powi(-2))
        } else {
            let (is_inside, sine) = (distance < self.radius, self.radius / distance);
            // 1 − cos, for the cone and for the sample.
            let widest =
                if is_inside { 2.0 } else { sine * sine / (1.0 + (1.0 - sine * sine).sqrt()) };
            let drop = u.x * widest;
            let across = (drop * (2.0 - drop)).max(0.0).sqrt();
            let half = (self.radius.powi(2) - (distance * across).powi(2)).max(0.0).sqrt();
            let middle = distance * (1.0 - drop);
            let chord = half + half.min(middle);
            // The low bits of a stratified number serve as a third one.
            let along = (u.y * 4096.0).fract();
            let weight = 1.5 * widest * (chord / self.radius) / self.radius.powi(2);
            Incident::plain(turn(axis, 1.0 - drop, u.y), middle + half - along * chord, weight)
        };
        let weight = weight * self.share_along(-direction);
        (weight > 0.0 && distance > 0.0).then(|| Incident::plain(direction, distance, weight))
    }

    /// A point of the lamp, and the share of its intensity that goes toward another.
    #[inline]
    pub fn emit(&self, toward: Vec3A, u: Vec3) -> (Vec3A, f32) {
        let origin = self.center + on_sphere(u.truncate()) * (self.radius * u.z.cbrt());
        (origin, self.share_along((toward - origin).normalize_or_zero()))
    }

    /// The share of its intensity that travels in a direction.
    #[inline]
    pub fn share_along(&self, direction: Vec3A) -> f32 {
        let Some(Cone { axis, inner, outer, chords }) = self.cone else { return 1.0 };
        match direction.distance(axis) {
            chord if chord <= chords[0] => 1.0,
            chord if chord >= chords[1] => 0.0,
            chord => (outer - 2.0 * (0.5 * chord).asin()) / (outer - inner),
        }
    }

    pub fn angular_size(&self, from: Vec3A) -> f32 {
        (2.0 * self.radius / self.center.distance(from).max(NEAREST)).min(2.0 * PI)
    }

    pub fn distance(&self, point: Vec3A) -> f32 {
        (self.center.distance(point) - self.radius).max(0.0)
    }
}
