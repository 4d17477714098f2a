//! The colliders' way through a step, and their velocities on it.

use std::sync::Arc;

use glam::{Affine3A, Mat3A, Vec3};

use crate::scene::Scene;
use crate::scene::physics::Domain;
use crate::shape::{Deformation, PlacedShape};
use crate::solver::geometry::world;

/// A deforming collider's velocity is its slope over this share of a frame.
const LOOK_AHEAD: f64 = 1.0 / 32.0;

/// The colliders at the start and at the end of a step of `dt` seconds.
pub(super) struct Passage {
    pub poses: [Vec<PlacedShape>; 2],
    pub velocities: [Vec<Velocity>; 2],
    pub dt: f32,
}

/// That of one collider.
#[derive(Clone, PartialEq)]
pub(super) struct Velocity {
    /// From a point, in cells with centres at whole numbers, to m/s.
    pub rigid: Affine3A,
    /// In m/s at each vertex, in its place.
    pub deforming: Option<Arc<Deformation>>,
}

impl Velocity {
    pub const NONE: Self = Self { rigid: Affine3A::ZERO, deforming: None };

    /// The mean over the `dt` seconds to `later`.
    pub fn between(domain: &Domain, [shape, later]: [&PlacedShape; 2], dt: f32) -> Self {
        match shape.deforms() {
            _ if shape == later => Self::NONE,
            true => Self {
                deforming: shape.deformation(&[(later, 1.0 / dt)]).map(Arc::new),
                ..Self::NONE
            },
            false => Self { rigid: rigid_motion(domain, shape, later, dt), ..Self::NONE },
        }
    }
}

impl Passage {
    /// A rigid collider has its mean velocity throughout. That of a deforming one jumps at each of its
    /// keys, which as a rule are the frames, and each jump would take a projection of its own. So at each
    /// end it has the velocity that it goes on with, and the step's last projection serves for both.
    pub fn new(
        scene: &Scene,
        domain: &Domain,
        poses: [&[PlacedShape]; 2],
        times: [f64; 2],
    ) -> Self {
        let (dt, soon) =
            ((times[1] - times[0]) as f32, LOOK_AHEAD * scene.animation().frame_seconds());
        let velocities = [0, 1].map(|end| {
            // The shot may be over by then, and its values need not be sound.
            let ahead = || scene.physics_at(times[end] + soon).ok();
            let ahead = poses[end].iter().any(PlacedShape::deforms).then(ahead).flatten();
            let of_collider = |(index, shape): (usize, &PlacedShape)| {
                let start = &poses[0][index];
                match ahead.as_ref().map(|physics| &physics.colliders[index]) {
                    _ if !shape.deforms() => {
                        Velocity::between(domain, [start, &poses[1][index]], dt)
                    }
                    Some(ahead) if !shape.has_pose_of(ahead) || shape.has_pose_of(start) => {
                        Velocity::between(domain, [shape, ahead], soon as f32)
                    }
                    // Its files end here, as a rule with the shot, whose last frame must still move.
                    _ => Velocity::between(domain, [shape, start], -dt),
                }
            };
            poses[end].iter().enumerate().map(of_collider).collect()
        });
        Self { poses: poses.map(<[_]>::to_vec), velocities, dt }
    }

    pub fn is_still(&self) -> bool {
        self.poses[0] == self.poses[1]
            && self.velocities.iter().flatten().all(|it| *it == Velocity::NONE)
    }
}

fn rigid_motion(domain: &Domain, before: &PlacedShape, after: &PlacedShape, dt: f32) -> Affine3A {
    // The map from where a point is now to where it was; a shape's own centre may move too.
    let [from_before, from_after] = [before, after].map(|shape| shape.to_world().matrix3);
    let back = from_before * from_after.inverse();
    // The chords of a turn point outward, which would make a turning body seem to swell. So the
    // trace is set by the true change of size.
    let shrink = back.determinant().abs().cbrt();
    let mean = (back.x_axis.x + back.y_axis.y + back.z_axis.z) / 3.0;
    let per_metre = (Mat3A::IDENTITY * (1.0 + mean - shrink) - back) / dt;
    let center_velocity = (after.center() - before.center()) / dt;
    let first_cell = world(domain, Vec3::ZERO) - after.center();
    let motion = Affine3A {
        matrix3: per_metre * domain.cell_size,
        translation: (center_velocity + per_metre * first_cell).into(),
    };
    // A shape scaled to nothing has no map back.
    if motion.is_finite() { motion } else { Affine3A::ZERO }
}
