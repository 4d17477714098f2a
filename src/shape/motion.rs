//! How a shape's surface moves from one of its moments to another.

use std::sync::Arc;

use glam::{Affine3A, Vec3};

use super::placed::Form;
use super::surface::SurfacePoint;
use super::{PlacedShape, holes};
use crate::grid::sparse::cube;

/// A vector for each vertex of a pose: how far it goes, or how fast.
pub(crate) struct Deformation {
    of_vertices: Vec<Vec3>,
    mean: Vec3,
}

impl Deformation {
    /// Away from the surface it is the mean.
    pub(crate) fn at(&self, point: Option<SurfacePoint>) -> Vec3 {
        // Poses of one topology may close different holes.
        let is_known = |point: &SurfacePoint| {
            point.corners.iter().all(|&it| (it as usize) < self.of_vertices.len())
        };
        point.filter(is_known).map_or(self.mean, |point| point.blend(&self.of_vertices))
    }
}

impl PartialEq for Deformation {
    fn eq(&self, other: &Self) -> bool {
        self.of_vertices == other.of_vertices
    }
}

impl PlacedShape {
    /// For a shape that deforms: the sum, over some of its moments, of a weight times the way from
    /// each of its vertices to where that is then.
    pub(crate) fn deformation(&self, terms: &[(&Self, f32)]) -> Option<Deformation> {
        let Form::Deforming(pose) = &self.form else { return None };
        let (mut sums, here) = (vec![Vec3::ZERO; pose.vertices.len()], self.to_world());
        for (moment, weight) in terms {
            let Form::Deforming(other) = &moment.form else { return None };
            let (theirs, there) = (pose.vertices_in(other), moment.to_world());
            for (sum, (own, other)) in sums.iter_mut().zip(pose.vertices.iter().zip(&*theirs)) {
                *sum += weight * (there.transform_point3(*other) - here.transform_point3(*own));
            }
        }
        let mean = sums.iter().sum::<Vec3>() / sums.len().max(1) as f32;
        sums.extend(holes::middles(&pose.faces.rims, &sums));
        Some(Deformation { of_vertices: sums, mean })
    }

    /// As `other`, a later moment of it, but still with its own faces.
    pub(crate) fn laid_on(&self, other: &Self) -> Self {
        match (&self.form, &other.form) {
            (Form::Deforming(own), Form::Deforming(next)) if !own.has_topology_of(next) => {
                Self::deforming(Arc::new(own.moved_to(own.vertices_in(next))), other.pivot)
                    .placed(other.placement)
            }
            _ => other.clone(),
        }
    }

    /// The map that takes its points to where they are at another moment, apart from any deforming.
    pub(crate) fn carried_to(&self, other: &Self) -> Affine3A {
        let placing = other.to_world() * self.to_world().inverse();
        // A primitive's own centre may move. That of a file's bounds moves nothing.
        let drift = match self.form {
            Form::Deforming(_) | Form::Fog(_) => Vec3::ZERO,
            _ => other.center() - placing.transform_point3(self.center()),
        };
        Affine3A::from_translation(drift) * placing
    }

    /// Gives, for a point on or in it, the way to where that is at another moment. For a pose that
    /// is the way of the nearest point of its surface, if one is within `reach` metres.
    pub(crate) fn ways_to<'a>(
        &'a self,
        other: &Self,
    ) -> impl Fn(Vec3, f32) -> Vec3 + Sync + use<'a> {
        let (carry, deformation) = (self.carried_to(other), self.deformation(&[(other, 1.0)]));
        let (to_own, least_scale) =
            (self.to_world().inverse(), self.placement.scale.abs().min_element());
        move |point, reach| match (&self.form, &deformation) {
            (Form::Deforming(pose), Some(deformation)) => deformation
                .at(pose.surface_point(to_own.transform_point3(point), reach / least_scale)),
            _ => carry.transform_point3(point) - point,
        }
    }

    /// How far the farthest of its vertices, or of its bounds' corners, goes by another moment.
    pub(crate) fn travel(&self, to: &Self) -> f32 {
        if let Some(Deformation { of_vertices, .. }) = self.deformation(&[(to, 1.0)]) {
            return of_vertices.iter().map(|way| way.length_squared()).fold(0.0, f32::max).sqrt();
        }
        let ((min, max), (to_min, to_max)) = (self.bounds(), to.bounds());
        let motion = to.to_world() * self.to_world().inverse();
        let corners = cube(2).map(|corner| min + (max - min) * corner.as_vec3());
        // Fog's bounds follow its values, which fade from frame to frame and do not move.
        let growth =
            if self.fog().is_some() { 0.0 } else { min.distance(to_min).max(max.distance(to_max)) };
        corners
            .map(|corner| motion.transform_point3(corner).distance(corner))
            .fold(growth, f32::max)
    }
}
