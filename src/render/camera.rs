//! The pinhole camera: from a place in the picture to a ray.

use glam::{Vec2, Vec3, Vec3A};

use crate::scene::look::Camera;

/// Right, up and forward for something that faces along `forward`.
pub(super) fn aim(forward: Vec3, up: Vec3) -> [Vec3; 3] {
    let forward = forward.as_dvec3().normalize().as_vec3();
    // Looking straight along `up` leaves the roll open, so take the one a tilting camera ends with.
    let right = forward.cross(up.normalize_or_zero()).try_normalize();
    let right = right.unwrap_or_else(|| Vec3::X.reject_from(forward).normalize_or(Vec3::Z));
    [right, right.cross(forward), forward]
}

/// A half-line in the world. Its direction has length 1, so distances along it are metres.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ray {
    pub origin: Vec3A,
    pub direction: Vec3A,
}

impl Ray {
    pub fn at(&self, distance: f32) -> Vec3A {
        self.origin + self.direction * distance
    }
}

/// A camera with its picture. Places in the picture are in pixels from the top left corner.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pinhole {
    pub position: Vec3A,
    pub forward: Vec3A,
    right: Vec3A,
    down: Vec3A,
    half_size: Vec2,
    /// The distance to the picture's plane, in pixels.
    pub focal_pixels: f32,
}

impl Pinhole {
    pub fn new(camera: &Camera, width: u32, height: u32) -> Self {
        let [right, up, forward] =
            aim(camera.look_at - camera.position, camera.up).map(Vec3A::from);
        let half_size = 0.5 * Vec2::new(width as f32, height as f32);
        let focal_pixels = half_size.y / (0.5 * camera.fov_degrees).to_radians().tan();
        Self {
            position: camera.position.into(),
            forward,
            right,
            down: -up,
            half_size,
            focal_pixels,
        }
    }

    #[inline]
    pub fn ray(&self, place: Vec2) -> Ray {
        let slope = (place - self.half_size) / self.focal_pixels;
        let direction = self.forward + self.right * slope.x + self.down * slope.y;
        Ray { origin: self.position, direction: direction.normalize() }
    }

    /// Where a point shows, if it is ahead of the camera.
    pub fn project(&self, point: Vec3A) -> Option<Vec2> {
        let offset = point - self.position;
        (offset.dot(self.forward) > 0.0).then(|| self.place_of(offset))
    }

    /// The place in the picture whose ray has this direction.
    #[inline]
    pub fn place_of(&self, direction: Vec3A) -> Vec2 {
        let across = Vec2::new(direction.dot(self.right), direction.dot(self.down));
        across * (self.focal_pixels / direction.dot(self.forward)) + self.half_size
    }

    /// Whether any of a ball may be in view.
    #[inline]
    pub fn sees(&self, center: Vec3A, radius: f32) -> bool {
        let (across, ahead) = self.split(center);
        let slope = self.half_size / self.focal_pixels;
        (across.abs() - radius).cmple(slope * (ahead + radius)).all()
    }

    /// A point's offset from the camera: across the picture, and along the axis.
    #[inline]
    fn split(&self, point: Vec3A) -> (Vec2, f32) {
        let offset = point - self.position;
        (Vec2::new(offset.dot(self.right), offset.dot(self.down)), offset.dot(self.forward))
    }
}
