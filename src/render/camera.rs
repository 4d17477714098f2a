//! The camera: from a place in the picture to a ray, and back. Nothing else asks for its kind.

use std::f32::consts::TAU;

use glam::{Affine3A, Mat3A, Mat4, Vec2, Vec3, Vec3A, Vec4};

use crate::format::CameraMatrices;
use crate::scene::look::{self, Lens};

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

/// A thin lens with its picture. Places in the picture are in pixels from the top left corner,
/// and a point's *depth* is its metres along the axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Camera {
    pub position: Vec3A,
    pub forward: Vec3A,
    right: Vec3A,
    down: Vec3A,
    half_size: Vec2,
    /// A pixel is `pixel_metres + pixel_angle × depth` wide. One of the two is zero.
    pixel_metres: f32,
    pub pixel_angle: f32,
    lens_radius: f32,
    focus_depth: f32,
}

impl Camera {
    pub fn new(camera: &look::Camera, lens: Lens, width: u32, height: u32) -> Self {
        let ahead = camera.look_at - camera.position;
        let [right, up, forward] = aim(ahead, camera.up).map(Vec3A::from);
        let half_size = 0.5 * Vec2::new(width as f32, height as f32);
        let (pixel_metres, pixel_angle) = match lens.orthographic {
            Some(metres) => (metres / height as f32, 0.0),
            None => (0.0, (0.5 * camera.fov_degrees).to_radians().tan() / half_size.y),
        };
        Self {
            position: camera.position.into(),
            forward,
            right,
            down: -up,
            half_size,
            pixel_metres,
            pixel_angle,
            lens_radius: 0.5 * lens.aperture,
            focus_depth: lens.focus_distance.unwrap_or(ahead.length()),
        }
    }

    /// Right, up and forward.
    pub fn axes(&self) -> [Vec3A; 3] {
        [self.right, -self.down, self.forward]
    }

    /// Takes a point to that which `other` shows in the same place and at the same depth.
    pub fn carried_to(&self, other: &Self) -> Affine3A {
        let zoom = other.pixel_size_at(1.0) / self.pixel_size_at(1.0);
        let matrix3 = Mat3A::from_cols(other.right * zoom, other.down * zoom, other.forward)
            * Mat3A::from_cols(self.right, self.down, self.forward).transpose();
        Affine3A { matrix3, translation: other.position - matrix3 * self.position }
    }

    pub fn matrices(&self) -> CameraMatrices {
        /// In metres. Nothing is clipped there, but a matrix without it would have no inverse.
        const NEAR: f32 = 0.01;
        let matrix3 = Mat3A::from_cols(self.right, -self.down, self.forward).transpose();
        let to_camera = Mat4::from(Affine3A { matrix3, translation: -(matrix3 * self.position) });
        let scale = (2.0 * self.half_size * self.pixel_size_at(1.0)).recip();
        // x and y gain half of w, which is the depth, or 1 if the rays are parallel.
        let (middle, deep) = (Vec4::new(0.5, 0.5, 0.0, 1.0), self.eye().1);
        let projection = Mat4::from_cols(
            Vec4::X * scale.x,
            Vec4::Y * -scale.y,
            Vec4::Z + middle * deep,
            middle * (1.0 - deep) - Vec4::Z * (NEAR * deep),
        );
        CameraMatrices { to_camera, to_picture: projection * to_camera }
    }

    /// The pixels from where it shows a point to where `later` shows another, if both are ahead.
    pub fn shift(&self, point: Vec3A, later: &Self, then: Vec3A) -> Option<Vec2> {
        let is_ahead = |camera: &Self, point| camera.pixel_size_at(camera.depth_of(point)) > 0.0;
        let shift = later.place_of(then) - self.place_of(point);
        (is_ahead(self, point) && is_ahead(later, then) && shift.is_finite()).then_some(shift)
    }

    /// The same for what lies infinitely far in a direction.
    pub fn shift_of_sky(&self, direction: Vec3A, later: &Self) -> Option<Vec2> {
        let [from, to] = [self, later].map(|it| Self { position: Vec3A::ZERO, ..*it });
        from.shift(direction, &to, direction).filter(|_| self.eye().1 > 0.0)
    }

    pub fn has_aperture(&self) -> bool {
        self.lens_radius > 0.0
    }

    /// Through the middle of the lens.
    #[inline]
    pub fn central_ray(&self, place: Vec2) -> Ray {
        let across = self.in_plane(place - self.half_size);
        Ray {
            origin: self.position + across * self.pixel_metres,
            direction: (self.forward + across * self.pixel_angle).normalize(),
        }
    }

    /// Through the point of the lens that two uniform numbers pick.
    #[inline]
    pub fn ray(&self, place: Vec2, u: Vec2) -> Ray {
        let central = self.central_ray(place);
        if !self.has_aperture() {
            return central;
        }
        let to_focus = central.direction * (self.focus_depth / central.direction.dot(self.forward));
        let shift = self.on_lens(u);
        Ray { origin: central.origin + shift, direction: (to_focus - shift).normalize() }
    }

    /// The eye in homogeneous coordinates: `eye − weight × point` leads from a point toward it.
    /// An orthographic camera's is infinitely far behind, and has a weight of 0.
    #[inline]
    pub fn eye(&self) -> (Vec3A, f32) {
        if self.pixel_angle > 0.0 { (self.position, 1.0) } else { (-self.forward, 0.0) }
    }

    /// The direction from a point back along its central ray, and the metres to that ray's origin.
    #[inline]
    pub fn toward_eye(&self, point: Vec3A) -> (Vec3A, f32) {
        let (eye, weight) = self.eye();
        let (direction, length) = (eye - weight * point).normalize_and_length();
        (direction, if weight > 0.0 { length } else { self.depth_of(point).max(0.0) })
    }

    /// The same for the ray that passes through a point of the lens.
    pub fn toward_lens(&self, point: Vec3A, u: Vec2) -> (Vec3A, f32) {
        let (direction, length) = self.toward_eye(point);
        let shift = self.on_lens(u);
        let slip = if self.eye().1 > 0.0 { 1.0 } else { length / self.focus_depth };
        (direction * length + shift * slip).normalize_and_length()
    }

    /// In metres. Moving this far sideways turns the way to the eye by about a radian.
    #[inline]
    pub fn eye_distance(&self, point: Vec3A) -> f32 {
        let (eye, weight) = self.eye();
        (eye - weight * point).length() / weight
    }

    #[inline]
    pub fn depth_of(&self, point: Vec3A) -> f32 {
        (point - self.position).dot(self.forward)
    }

    /// In metres.
    #[inline]
    pub fn pixel_size_at(&self, depth: f32) -> f32 {
        self.pixel_metres + self.pixel_angle * depth
    }

    /// The radius of the circle of confusion, in metres at that depth.
    #[inline]
    pub fn defocus_at(&self, depth: f32) -> f32 {
        self.lens_radius * (1.0 - depth / self.focus_depth).abs()
    }

    /// Where a point that is ahead of the camera shows.
    #[inline]
    pub fn place_of(&self, point: Vec3A) -> Vec2 {
        let (across, depth) = self.split(point);
        across / self.pixel_size_at(depth) + self.half_size
    }

    /// The corners of the square over which a point shows, if it is ahead of the camera.
    pub fn project(&self, point: Vec3A) -> Option<[Vec2; 2]> {
        let (depth, place) = (self.depth_of(point), self.place_of(point));
        let blur = self.defocus_at(depth) / self.pixel_size_at(depth);
        (self.pixel_size_at(depth) > 0.0).then(|| [place - blur, place + blur])
    }

    /// Whether any of a ball may be in view.
    #[inline]
    pub fn sees(&self, center: Vec3A, radius: f32) -> bool {
        let (across, depth) = self.split(center);
        let blur = self.defocus_at(depth - radius).max(self.defocus_at(depth + radius));
        let view = self.half_size * self.pixel_size_at(depth + radius);
        depth + radius > 0.0 && (across.abs() - radius - blur).cmple(view).all()
    }

    #[inline]
    fn on_lens(&self, u: Vec2) -> Vec3A {
        self.in_plane(Vec2::from_angle(TAU * u.y) * (self.lens_radius * u.x.sqrt()))
    }

    #[inline]
    fn in_plane(&self, offset: Vec2) -> Vec3A {
        self.right * offset.x + self.down * offset.y
    }

    /// A point's offset from the camera: across the picture, and along the axis.
    #[inline]
    fn split(&self, point: Vec3A) -> (Vec2, f32) {
        let offset = point - self.position;
        (Vec2::new(offset.dot(self.right), offset.dot(self.down)), offset.dot(self.forward))
    }
}
