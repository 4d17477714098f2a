//! A box about the origin, along the axes, that reaches `half` each way.

use glam::Vec3;

use super::Hit;

#[inline]
pub(super) fn signed_distance(half: Vec3, point: Vec3) -> f32 {
    let beyond = point.abs() - half;
    beyond.max(Vec3::ZERO).length() + beyond.max_element().min(0.0)
}

pub(super) fn hit(half: Vec3, origin: Vec3, direction: Vec3) -> Option<Hit> {
    let mut entry = (f32::NEG_INFINITY, 0);
    let mut exit = (f32::INFINITY, 0);
    for axis in 0..3 {
        if direction[axis] == 0.0 {
            if origin[axis].abs() > half[axis] {
                return None;
            }
            continue;
        }
        let far_side = half[axis].copysign(direction[axis]);
        let [near, far] = [-far_side, far_side].map(|side| (side - origin[axis]) / direction[axis]);
        if near > entry.0 {
            entry = (near, axis);
        }
        if far < exit.0 {
            exit = (far, axis);
        }
    }
    let (distance, axis) = if entry.0 >= 0.0 { entry } else { exit };
    (entry.0 <= exit.0 && distance >= 0.0).then(|| Hit { distance, normal: Vec3::AXES[axis] })
}
