//! Motion blur of surfaces and the sky: each camera ray meets them at a moment of its own.
//!
//! The smoke is marched as the camera stands in the middle of the exposure. It has been spread by its
//! motion against the camera's, so what travels with the camera stays sharp.

use glam::{Affine3A, Mat3A, Vec3, Vec3A};

use super::camera::{Camera, Ray};
use super::stage::Stage;
use super::surface::{Hit, Surfaces, bounds_of, hit_shape};
use crate::scene::look::{Instant, Look};
use crate::shape::PlacedShape;

/// A point that is carried to another pose is looked for within this share of its solid's width.
pub(super) const NEARBY: f32 = 0.002;

/// Equal parts of the exposure.
pub(super) struct Blur<'a>(Vec<Part<'a>>);

struct Part<'a> {
    /// From the camera in the middle of the exposure to that in the middle of this part.
    camera: Affine3A,
    /// How much that map changes across the part.
    camera_slope: Affine3A,
    solids: Vec<Moved<'a>>,
}

/// A solid in the middle of a part.
struct Moved<'a> {
    shape: &'a PlacedShape,
    bounds: [Vec3A; 2],
    /// The way that a point which goes with it takes across the part.
    slope: Affine3A,
    /// As it is in the middle of the exposure, where it is lit.
    lit: &'a PlacedShape,
    lit_bounds: [Vec3A; 2],
    way_to_lit: Box<dyn Fn(Vec3, f32) -> Vec3 + Send + Sync + 'a>,
    normal_to_lit: Mat3A,
    /// In metres: how far from its surface a point may be, once it has gone that way.
    slack: f32,
}

/// The camera of a look at one of its instants.
pub(super) fn camera_at(instant: &Instant, look: &Look, stage: &Stage) -> Camera {
    let placed = instant.camera.unwrap_or_else(|| stage.camera(look));
    Camera::new(&placed, instant.lens, look.settings.width, look.settings.height)
}

/// Gives the way that a still point seems to go while the shutter is open, if the camera moves.
pub(super) fn drift(look: &Look, stage: &Stage) -> Option<Affine3A> {
    let [first, .., last] = &look.exposure[..] else { return None };
    let (count, middle) = (look.exposure.len(), &look.exposure[look.exposure.len() / 2]);
    let [from, to] = [first, last]
        .map(|it| camera_at(it, look, stage).carried_to(&camera_at(middle, look, stage)));
    // The instants are the middles of their parts.
    (from != to).then(|| difference(to, from, count as f32 / (count - 1) as f32))
}

fn difference(to: Affine3A, from: Affine3A, scale: f32) -> Affine3A {
    Affine3A {
        matrix3: (to.matrix3 - from.matrix3) * scale,
        translation: (to.translation - from.translation) * scale,
    }
}

/// The ray that `map` gives, given as `map + share × slope`, and the length of its direction before
/// that was made 1.
fn moved(ray: &Ray, map: Affine3A, slope: Affine3A, share: f32) -> (Ray, f32) {
    let origin = map.transform_point3a(ray.origin) + share * slope.transform_point3a(ray.origin);
    let direction = (map.matrix3 + slope.matrix3 * share) * ray.direction;
    let (direction, length) = direction.normalize_and_length();
    (Ray { origin, direction }, length)
}

impl<'a> Blur<'a> {
    /// `None` if the camera and the solids stand still.
    pub fn new(look: &'a Look, stage: &Stage) -> Option<Self> {
        let instants = &look.exposure;
        let camera = camera_at(instants.get(instants.len() / 2)?, look, stage);
        let part = |(number, instant): (usize, &'a Instant)| {
            let [before, after] = [number.saturating_sub(1), (number + 1).min(instants.len() - 1)];
            let slope = |map: &dyn Fn(&Instant) -> Affine3A| {
                difference(
                    map(&instants[after]),
                    map(&instants[before]),
                    1.0 / (after - before) as f32,
                )
            };
            let to_camera = |instant: &Instant| camera.carried_to(&camera_at(instant, look, stage));
            let solids = instant.solids.iter().zip(&look.solids).enumerate();
            let solids = solids.map(|(nth, (shape, solid))| {
                let lit = &solid.shape;
                // A primitive that swells is not carried out with its surface.
                let swelling = if lit.deforms() {
                    0.0
                } else {
                    (shape.volume().cbrt() - lit.volume().cbrt()).abs()
                };
                Moved {
                    shape,
                    bounds: bounds_of(shape),
                    slope: slope(&|other| shape.carried_to(&other.solids[nth])),
                    lit,
                    lit_bounds: bounds_of(lit),
                    way_to_lit: Box::new(shape.ways_to(lit)),
                    normal_to_lit: shape.carried_to(lit).matrix3.inverse().transpose(),
                    slack: NEARBY * lit.width() + 2.0 * swelling,
                }
            });
            Part {
                camera: to_camera(instant),
                camera_slope: slope(&to_camera),
                solids: solids.collect(),
            }
        };
        Some(Self(instants.iter().enumerate().map(part).collect()))
    }

    /// What a camera ray meets at a `moment` from 0 to 1, and the way that it then goes.
    pub fn sight(
        &self,
        surfaces: &Surfaces<'a>,
        ray: &Ray,
        moment: f32,
    ) -> (Option<Hit<'a>>, Vec3A) {
        let place = moment * self.0.len() as f32;
        let (part, share) = (&self.0[(place as usize).min(self.0.len() - 1)], place.fract() - 0.5);
        let (ray, _) = moved(ray, part.camera, part.camera_slope, share);
        let mut nearest = surfaces.hit_ground(&ray, f32::INFINITY);
        for (number, solid) in part.solids.iter().enumerate() {
            let (own, scale) = moved(&ray, Affine3A::IDENTITY, solid.slope, -share);
            let limit = nearest.map_or(f32::INFINITY, |hit| hit.distance * scale);
            if let Some((distance, normal)) = hit_shape(solid.shape, &solid.bounds, &own, limit) {
                let (point, normal) = solid.where_lit(own.at(distance), normal);
                nearest = Some(surfaces.on_solid(number, point, normal, distance / scale));
            }
        }
        (nearest, ray.direction)
    }
}

impl Moved<'_> {
    /// The same point of its surface in the middle of the exposure, and the normal there.
    fn where_lit(&self, point: Vec3A, normal: Vec3A) -> (Vec3A, Vec3A) {
        let point = point + Vec3A::from((self.way_to_lit)(point.into(), self.slack));
        let normal = (self.normal_to_lit * normal).normalize_or(normal);
        let probe = Ray { origin: point + normal * self.slack, direction: -normal };
        match hit_shape(self.lit, &self.lit_bounds, &probe, 2.0 * self.slack) {
            Some((distance, normal)) => (probe.at(distance), normal),
            None => (probe.origin, normal),
        }
    }
}
