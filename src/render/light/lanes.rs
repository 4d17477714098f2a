//! Samples of a light for sixteen points at once. [`Light::sample`] is the plain twin.

use fearless_simd::prelude::*;
use glam::Vec2;

use super::lamp::NEAREST;
use super::{Kind, Light};
use crate::render::lanes::{Floats, Mask, Stored, Vectors, chosen};

/// Sixteen of [`super::Incident`]. A lane that gets no light has no weight above zero.
pub(in crate::render) struct Incidents<S: Simd> {
    pub direction: Vectors<S>,
    pub distance: Floats<S>,
    pub weight: Floats<S>,
    /// Absent where all are white.
    pub tint: Option<Stored>,
}

impl Light {
    #[inline(always)]
    pub fn sample_lanes<S: Simd>(&self, point: Vectors<S>, [u, v]: [Floats<S>; 2]) -> Incidents<S> {
        let simd = u.token();
        let mut found = Incidents {
            direction: point,
            distance: Floats::splat(simd, f32::INFINITY),
            weight: Floats::splat(simd, 1.0),
            tint: None,
        };
        let one_by_one = match &self.kind {
            Kind::Sun { toward } => {
                found.direction = Vectors::splat(simd, *toward);
                return found;
            }
            Kind::Quad(quad) => {
                let from_center = point - Vectors::splat(simd, quad.center);
                let across = Vectors::splat(simd, quad.right * quad.size.x) * (u - 0.5);
                let offset = across.along(Vectors::splat(simd, quad.up * quad.size.y), v - 0.5)
                    - from_center;
                found.distance = offset.dot(offset).sqrt();
                let inverse = found.distance.recip();
                let height = from_center.dot(Vectors::splat(simd, quad.normal));
                found.weight =
                    (inverse * quad.size.x) * (inverse * quad.size.y) * (inverse * height);
                found.direction = offset * inverse;
                from_center.dot(from_center).simd_lt(quad.size.length_squared())
            }
            Kind::Lamp(lamp) => {
                let offset = Vectors::splat(simd, lamp.center) - point;
                found.distance = offset.dot(offset).sqrt();
                let inverse = found.distance.max(NEAREST).recip();
                (found.direction, found.weight) = (offset * inverse, inverse * inverse);
                Mask::splat(simd, lamp.radius > 0.0 || lamp.cone.is_some())
            }
            Kind::Dome(_) | Kind::Highlight(..) => {
                found.tint = Some(Stored::default());
                Mask::splat(simd, true)
            }
        };
        if one_by_one.any_true() {
            let (points, mut directions) = (point.store(), found.direction.store());
            for lane in chosen(one_by_one) {
                let incident = self.sample(points.get(lane), Vec2::new(u[lane], v[lane]));
                directions.set(lane, incident.map_or(glam::Vec3A::X, |it| it.direction));
                (found.distance[lane], found.weight[lane]) =
                    incident.map_or((0.0, 0.0), |it| (it.distance, it.weight));
                if let Some((tints, incident)) = found.tint.as_mut().zip(incident) {
                    tints.set(lane, incident.tint);
                }
            }
            found.direction = directions.load(simd);
        }
        found
    }
}
