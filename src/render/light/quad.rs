//! Rectangular lights.

use glam::{Vec2, Vec3A};

use super::Incident;
use crate::render::camera::{Ray, aim};
use crate::scene::look;

/// A rectangle that shines along its normal.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quad {
    pub center: Vec3A,
    pub right: Vec3A,
    pub up: Vec3A,
    pub normal: Vec3A,
    pub size: Vec2,
}

impl Quad {
    pub fn new(quad: &look::Quad) -> Self {
        let [right, up, normal] = aim(quad.look_at - quad.position, quad.up).map(Vec3A::from);
        Self { center: quad.position.into(), right, up, normal, size: quad.size.into() }
    }

    #[inline]
    fn point(&self, u: Vec2) -> Vec3A {
        let place = (u - 0.5) * self.size;
        self.center + self.right * place.x + self.up * place.y
    }

    /// A point of the rectangle, and the area that it shows toward another.
    #[inline]
    pub fn emit(&self, toward: Vec3A, u: Vec2) -> (Vec3A, f32) {
        let origin = self.point(u);
        (
            origin,
            self.size.element_product() * (toward - origin).normalize_or_zero().dot(self.normal),
        )
    }

    /// From the nearest point of the rectangle.
    pub fn distance(&self, point: Vec3A) -> f32 {
        let (foot, height) = self.split(point);
        (foot.abs() - 0.5 * self.size).max(Vec2::ZERO).extend(height).length()
    }

    /// The sample in a ray's direction, if the ray meets the shining side within `limit` metres.
    #[inline]
    pub fn seen_along(&self, ray: &Ray, limit: f32) -> Option<Incident> {
        let height = (ray.origin - self.center).dot(self.normal);
        let cos = -ray.direction.dot(self.normal);
        if !(height > 0.0 && height < cos * limit) {
            return None;
        }
        let distance = height / cos;
        let place = self.split(ray.at(distance)).0;
        place.abs().cmple(0.5 * self.size).all().then(|| {
            let weight = if self.is_close(ray.origin) {
                let foot = self.split(ray.origin).0;
                let fan = Fan::new(foot, height, self.size);
                fan.weight(fan.sines(place.x - foot.x))
            } else {
                self.size.element_product() * cos / (distance * distance)
            };
            Incident::plain(ray.direction, distance, weight)
        })
    }

    #[inline]
    pub fn sample(&self, point: Vec3A, u: Vec2) -> Option<Incident> {
        let height = (point - self.center).dot(self.normal);
        if height <= 0.0 {
            return None;
        }
        if self.is_close(point) {
            return self.sample_by_angle(point, u);
        }
        let offset = self.point(u) - point;
        let distance = offset.length();
        let inverse = distance.recip();
        let weight = (self.size.x * inverse) * (self.size.y * inverse) * (height * inverse);
        Some(Incident::plain(offset * inverse, distance, weight))
    }

    /// Samples spread evenly by area have weights that grow as 1/r², which makes fireflies.
    #[inline]
    fn is_close(&self, point: Vec3A) -> bool {
        point.distance_squared(self.center) < self.size.length_squared()
    }

    fn sample_by_angle(&self, point: Vec3A, u: Vec2) -> Option<Incident> {
        let (foot, height) = self.split(point);
        let fan = Fan::new(foot, height, self.size);
        let (sin, cos) = (fan.angles[0] + u.x * (fan.angles[1] - fan.angles[0])).sin_cos();
        let sines = fan.sines(height * sin / cos);
        let rise = sines[0] + u.y * (sines[1] - sines[0]);
        let level = (1.0 - rise * rise).sqrt();
        let direction = (self.right * sin - self.normal * cos) * level + self.up * rise;
        let distance = height / (cos * level);
        (distance > 0.0 && distance.is_finite())
            .then(|| Incident::plain(direction, distance, fan.weight(sines)))
    }

    /// A point's foot on the rectangle's plane, and its height above that.
    #[inline]
    fn split(&self, point: Vec3A) -> (Vec2, f32) {
        let offset = point - self.center;
        (Vec2::new(offset.dot(self.right), offset.dot(self.up)), offset.dot(self.normal))
    }
}

/// A quad as a point sees it, in longitude about the quad's up axis and the sine of latitude.
///
/// In these, dΩ = d(longitude)·d(sine), so even samples have weights of at most 2π.
struct Fan {
    height: f32,
    /// The longitudes of the left and right edges.
    angles: [f32; 2],
    /// The lower and upper edges, in metres from the point's foot.
    edges: [f32; 2],
}

impl Fan {
    fn new(foot: Vec2, height: f32, size: Vec2) -> Self {
        let corners = [-0.5 * size - foot, 0.5 * size - foot];
        let angles = corners.map(|corner| (corner.x / height).atan());
        Self { height, angles, edges: corners.map(|corner| corner.y) }
    }

    /// The lower and upper edges' sines, at `x` metres to the right of the foot.
    fn sines(&self, x: f32) -> [f32; 2] {
        self.edges.map(|y| y / (x * x + y * y + self.height * self.height).sqrt())
    }

    fn weight(&self, sines: [f32; 2]) -> f32 {
        (self.angles[1] - self.angles[0]) * (sines[1] - sines[0])
    }
}
