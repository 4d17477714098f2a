//! An ellipsoid about the origin, along the axes: a sphere that may have been scaled unevenly.

use glam::Vec3;

use super::Hit;

/// Newton's method below needs about four; the rest are for needles and discs.
const MOST_ITERATIONS: usize = 24;

#[inline]
pub(super) fn signed_distance(radii: Vec3, point: Vec3) -> f32 {
    if radii.x == radii.y && radii.y == radii.z {
        point.length() - radii.x
    } else {
        distance_when_uneven(radii, point)
    }
}

/// The nearest point of the surface is qᵢ = rᵢ²pᵢ / (rᵢ² + t), for the t at which |q/r| = 1.
/// 1/|q/r| is concave and nearly straight in t, so Newton's method climbs to that root from below.
fn distance_when_uneven(radii: Vec3, point: Vec3) -> f32 {
    let radii = radii.as_dvec3();
    // On a plane of symmetry two points can be nearest. A nudge picks one.
    let point = point.as_dvec3().abs().max(radii * 1e-7);
    let squares = radii * radii;
    let mut t = (radii * point - squares).max_element();
    for _ in 0..MOST_ITERATIONS {
        let on_unit_sphere = radii * point / (squares + t);
        let length = on_unit_sphere.length();
        if length < 1.0 + 1e-7 {
            break;
        }
        let slope = on_unit_sphere.dot(on_unit_sphere / (squares + t));
        t += (length - 1.0) * length * length / slope;
    }
    (t * (point / (squares + t)).length()) as f32
}

pub(super) fn hit(radii: Vec3, origin: Vec3, direction: Vec3) -> Option<Hit> {
    let (origin, direction) = (origin / radii, direction / radii);
    // Working from the ray's closest approach keeps a small, distant sphere out of rounding.
    let to_closest = -origin.dot(direction) / direction.length_squared();
    let depth_squared = 1.0 - (origin + direction * to_closest).length_squared();
    if depth_squared < 0.0 {
        return None;
    }
    let half_chord = (depth_squared / direction.length_squared()).sqrt();
    let distance = [to_closest - half_chord, to_closest + half_chord]
        .into_iter()
        .find(|distance| *distance >= 0.0)?;
    Some(Hit { distance, normal: (origin + direction * distance) / radii })
}
