//! A few lines that show where a shape is.

use std::f32::consts::TAU;

use glam::Vec3;

use super::PlacedShape;
use super::placed::Form;
use crate::grid::sparse::cube;

const POINTS_AROUND: u8 = 48;

impl PlacedShape {
    /// Each is a chain of points. A round shape has three sections, and any other the edges of its own box.
    pub(crate) fn wireframe(&self) -> Vec<Vec<Vec3>> {
        let place = |offset: Vec3| {
            self.to_world().transform_point3(self.own_center() + offset * self.own_half)
        };
        if !matches!(self.form, Form::Sphere | Form::Round(_)) {
            let lows = cube(2).flat_map(|corner| {
                (0..3).filter(move |&it| corner[it] == 0).map(move |it| (corner, it))
            });
            let edge = |(corner, axis): (glam::IVec3, usize)| {
                [0.0, 2.0]
                    .map(|along| place(2.0 * corner.as_vec3() - 1.0 + along * Vec3::AXES[axis]))
                    .into()
            };
            return lows.map(edge).collect();
        }
        let section = |axis: usize| {
            let on_surface = |step: u8| {
                let (sin, cos) = (TAU * f32::from(step) / f32::from(POINTS_AROUND)).sin_cos();
                let outside =
                    place(2.0 * (cos * Vec3::AXES[axis] + sin * Vec3::AXES[(axis + 1) % 3]));
                let (inward, length) = (self.center() - outside).normalize_and_length();
                self.hit(outside, inward, length).map(|hit| outside + inward * hit.distance)
            };
            (0..=POINTS_AROUND).filter_map(on_surface).collect()
        };
        (0..3).map(section).collect()
    }
}
