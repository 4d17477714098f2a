//! The pinhole camera: from a place in the picture to a ray.

use glam::Vec3;

/// Right, up and forward for something that faces along `forward`.
pub(super) fn aim(forward: Vec3, up: Vec3) -> [Vec3; 3] {
    let forward = forward.as_dvec3().normalize().as_vec3();
    // Looking straight along `up` leaves the roll open, so take the one a tilting camera ends with.
    let right = forward.cross(up.normalize_or_zero()).try_normalize();
    let right = right.unwrap_or_else(|| Vec3::X.reject_from(forward).normalize_or(Vec3::Z));
    [right, right.cross(forward), forward]
}
