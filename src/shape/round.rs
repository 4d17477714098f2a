//! Solids of revolution about the Y axis, centred on the origin.

use std::f32::consts::PI;

use glam::{DVec3, Vec2, Vec3};

use super::{Hit, roots};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Round {
    Cylinder,
    /// Its tip points up.
    Cone,
    Capsule,
    Torus,
}

/// One of them at a size, in a space where it is truly round.
pub(super) struct Profile {
    form: Round,
    /// From metres along its axes to that space.
    stretch: Vec3,
    /// Its farthest from the axis, and half its height.
    radius: f32,
    top: f32,
}

impl Round {
    /// Half the size of its bounds. A torus's radius reaches the middle of its tube.
    pub(super) fn half(self, radius: f32, height: f32) -> Vec3 {
        let (radius, top) = match self {
            Self::Cylinder | Self::Cone => (radius, height / 2.0),
            Self::Capsule => (radius, radius.max(height / 2.0)),
            Self::Torus => (radius + height / 2.0, height / 2.0),
        };
        Vec3::new(radius, top, radius)
    }

    pub(super) fn profile(self, own_half: Vec3, scale: Vec3) -> Profile {
        let half = own_half * scale;
        // A cylinder or a cone that is scaled along its axis is still one, so its distances stay exact.
        let round = match self {
            Self::Cylinder | Self::Cone => half.with_z(half.x).abs(),
            Self::Capsule | Self::Torus => own_half,
        };
        Profile { form: self, stretch: round / half, radius: round.x, top: round.y }
    }
}

impl Profile {
    pub fn signed_distance(&self, point: Vec3) -> f32 {
        // Stretching space stretches the distance to a plane by the inverse of its normal's stretch.
        let (distance, normal) = self.nearest(point * self.stretch);
        distance / (normal * self.stretch).length()
    }

    /// The signed distance and the outward normal, in the round space.
    fn nearest(&self, point: Vec3) -> (f32, Vec3) {
        let Self { radius, top, .. } = *self;
        let across = point.with_y(0.0);
        let at = Vec2::new(across.length(), point.y);
        let around = |core: Vec2, thickness: f32| {
            (at.distance(core) - thickness, (at - core).normalize_or(Vec2::X))
        };
        let [base, rim, tip] = [(0.0, -top), (radius, -top), (0.0, top)].map(Vec2::from);
        let (distance, normal) = match self.form {
            Round::Cylinder => to_outline(at, &[base, rim, Vec2::new(radius, top), tip]),
            Round::Cone => to_outline(at, &[base, rim, tip]),
            Round::Capsule => {
                let straight = (top - radius).max(0.0);
                around(Vec2::Y * at.y.clamp(-straight, straight), radius)
            }
            Round::Torus => around(Vec2::X * (radius - top), top),
        };
        (distance, across.normalize_or(Vec3::X) * normal.x + Vec3::Y * normal.y)
    }

    pub fn hit(&self, origin: Vec3, direction: Vec3) -> Option<Hit> {
        let [origin, direction] = [origin, direction].map(|it| (it * self.stretch).as_dvec3());
        // Working from the ray's closest approach keeps a small, distant solid out of rounding.
        let to_closest = -origin.dot(direction) / direction.length_squared();
        let closest = origin + direction * to_closest;
        let mut first = f64::INFINITY;
        self.crossings(closest, direction, &mut |along| {
            if along + to_closest >= 0.0 {
                first = first.min(along);
            }
        });
        first.is_finite().then(|| Hit {
            distance: (first + to_closest) as f32,
            normal: self.nearest((closest + direction * first).as_vec3()).1 * self.stretch,
        })
    }

    /// Each t at which `start` + t·`heading` lies on the surface.
    fn crossings(&self, start: DVec3, heading: DVec3, found: &mut dyn FnMut(f64)) {
        let (radius, top) = (f64::from(self.radius), f64::from(self.top));
        // Polynomials in t have their constant first. This one is ρ², from the axis.
        let square = |a: DVec3, b: DVec3| DVec3::new(a.dot(a), 2.0 * a.dot(b), b.dot(b));
        let from_axis = square(start.with_y(0.0), heading.with_y(0.0));
        let from_level = |y: f64| square(DVec3::Y * (start.y - y), DVec3::Y * heading.y);
        let constant = |value: f64| DVec3::X * value;
        // Where ρ² is `wanted`, between two heights.
        let mut side = |wanted: DVec3, low: f64, high: f64| {
            let is_within = |t: &f64| (low..=high).contains(&(start.y + t * heading.y));
            roots::of_quadratic((from_axis - wanted).into())
                .filter(is_within)
                .for_each(&mut *found);
        };
        let ends: &[f64] = match self.form {
            Round::Cylinder => {
                side(constant(radius * radius), -top, top);
                &[-top, top]
            }
            Round::Cone => {
                side(from_level(top) * (radius / (2.0 * top)).powi(2), -top, top);
                &[-top]
            }
            Round::Capsule => {
                let (straight, full) = ((top - radius).max(0.0), constant(radius * radius));
                side(full, -straight, straight);
                side(full - from_level(straight), straight, f64::INFINITY);
                side(full - from_level(-straight), f64::NEG_INFINITY, -straight);
                &[]
            }
            Round::Torus => {
                // (|p|² + R² − r²)² = 4R²ρ²
                let ring = radius - top;
                let [a, b, c] = (square(start, heading) + constant(ring * ring - top * top)).into();
                let [p, q, r] = (4.0 * ring * ring * from_axis).into();
                let quartic =
                    [a * a - p, 2.0 * a * b - q, b * b + 2.0 * a * c - r, 2.0 * b * c, c * c];
                if start.length() <= radius {
                    roots::within(&quartic, 1.01 * radius / heading.length(), found);
                }
                &[]
            }
        };
        for t in ends.iter().map(|y| (y - start.y) / heading.y) {
            if (start + heading * t).with_y(0.0).length() <= radius {
                found(t);
            }
        }
    }

    /// The share of its bounds that it fills.
    pub fn fullness(&self) -> f32 {
        let Self { radius, top, .. } = *self;
        let of_cylinder = match self.form {
            Round::Cylinder => 1.0,
            Round::Cone => 1.0 / 3.0,
            Round::Capsule => 1.0 - radius / (3.0 * top),
            Round::Torus => (PI * (radius - top) * top / (radius * radius)).min(1.0),
        };
        PI / 4.0 * of_cylinder
    }
}

/// The signed distance and the outward normal of a convex outline that runs anticlockwise.
fn to_outline(point: Vec2, corners: &[Vec2]) -> (f32, Vec2) {
    let (mut inside, mut outside) = ((f32::NEG_INFINITY, Vec2::X), (f32::INFINITY, Vec2::X));
    for edge in corners.windows(2) {
        let (along, length) = (edge[1] - edge[0]).normalize_and_length();
        let (offset, normal) = (point - edge[0], -along.perp());
        let (height, passed) = (offset.dot(normal), offset.dot(along));
        let away = normal * height + along * (passed - passed.clamp(0.0, length));
        if height > inside.0 {
            inside = (height, normal);
        }
        if away.length() < outside.0 {
            outside = (away.length(), away.normalize_or(normal));
        }
    }
    if inside.0 <= 0.0 { inside } else { outside }
}
