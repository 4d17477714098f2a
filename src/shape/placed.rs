//! A shape at one moment, as the solver and the renderer ask about it.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{Affine3A, Mat3, Vec3, Vec3A};

use super::{Finding, Fog, Hit, Mesh, Placement, Pose, Round, Scan, cuboid, ellipsoid, holes};
use crate::memory::Footprint;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Sphere,
    Box,
    Round(Round),
    Mesh(Arc<Mesh>),
    Deforming(Arc<Pose>),
    /// It has no surface, so its bounds stand for one.
    Fog(Fog),
}

/// A primitive, a mesh or fog, with its place in the world.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PlacedShape {
    pub(super) form: Form,
    /// The middle and half the size of its bounds, in its own space.
    own_center: Vec3,
    pub(super) own_half: Vec3,
    /// The point of its own space that it is scaled and rotated about.
    pub(super) pivot: Vec3,
    pub(super) placement: Placement,
    /// The next three follow from those above. They are kept because each query needs them.
    center: Vec3,
    half: Vec3,
    unrotate: Mat3,
}

impl PlacedShape {
    pub(crate) fn sphere(center: Vec3, radius: f32) -> Self {
        Self::new(Form::Sphere, center, Vec3::splat(radius), center, Placement::IDENTITY)
    }

    pub(crate) fn cuboid(center: Vec3, size: Vec3) -> Self {
        Self::new(Form::Box, center, size / 2.0, center, Placement::IDENTITY)
    }

    pub(crate) fn round(form: Round, center: Vec3, radius: f32, height: f32) -> Self {
        Self::new(Form::Round(form), center, form.half(radius, height), center, Placement::IDENTITY)
    }

    /// Without a `pivot`, it turns about the middle of its bounds.
    pub(crate) fn mesh(mesh: Arc<Mesh>, pivot: Option<Vec3>) -> Self {
        let (center, half) = (mesh.center, mesh.half);
        Self::new(Form::Mesh(mesh), center, half, pivot.unwrap_or(center), Placement::IDENTITY)
    }

    pub(crate) fn deforming(pose: Arc<Pose>, pivot: Vec3) -> Self {
        let (center, half) = (pose.center, pose.half);
        Self::new(Form::Deforming(pose), center, half, pivot, Placement::IDENTITY)
    }

    pub(crate) fn of_fog(fog: Fog, pivot: Vec3) -> Self {
        let bounds = Self::outline(fog.bounds(), pivot);
        Self { form: Form::Fog(fog), ..bounds }
    }

    /// A box that stands for what lies within it.
    pub(crate) fn outline((min, max): (Vec3, Vec3), pivot: Vec3) -> Self {
        Self::new(Form::Box, min.midpoint(max), (max - min) / 2.0, pivot, Placement::IDENTITY)
    }

    pub(crate) fn fog(&self) -> Option<&Fog> {
        if let Form::Fog(fog) = &self.form { Some(fog) } else { None }
    }

    /// The top speed within its fog, in m/s.
    pub(crate) fn flow_speed(&self) -> f32 {
        self.fog().map_or(0.0, |fog| fog.top_speed() * self.placement.scale.abs().max_element())
    }

    /// The same shape, scaled and rotated about its centre and then translated.
    pub(crate) fn placed(self, placement: Placement) -> Self {
        Self::new(self.form, self.own_center, self.own_half, self.pivot, placement)
    }

    fn new(
        form: Form,
        own_center: Vec3,
        own_half: Vec3,
        pivot: Vec3,
        placement: Placement,
    ) -> Self {
        let Placement { translation, rotation, scale } = placement;
        Self {
            form,
            own_center,
            own_half,
            pivot,
            placement,
            center: pivot + translation + rotation * (scale * (own_center - pivot)),
            half: own_half * scale.abs(),
            unrotate: Mat3::from_quat(rotation).transpose(),
        }
    }

    /// Readies [`Self::signed_distance`] for a grid with cells of this size, in metres.
    pub(crate) fn prepare(&self, cell_size: f32) {
        if let Form::Mesh(mesh) = &self.form {
            mesh.prepare(cell_size);
        }
    }

    /// What [`Self::prepare`] is to a still mesh, this is to one that deforms. `center` is that of any cell.
    pub(crate) fn scan(&self, center: Vec3, cell_size: f32, finding: Finding) -> Option<Scan> {
        let Form::Deforming(pose) = &self.form else { return None };
        let (to_world, middles) =
            (self.to_world(), holes::middles(&pose.faces.rims, &pose.vertices));
        let own = pose.vertices.iter().chain(&middles);
        let vertices = own.map(|&it| to_world.transform_point3a(Vec3A::from(it))).collect();
        Some(Scan::new(vertices, Arc::clone(&pose.faces), center, cell_size, finding))
    }

    /// Wherever each is placed.
    pub(crate) fn has_pose_of(&self, other: &Self) -> bool {
        self.form == other.form
    }

    pub(crate) fn deforms(&self) -> bool {
        matches!(self.form, Form::Deforming(_))
    }

    /// Its thickness, or half of its length if that is more.
    pub(crate) fn width(&self) -> f32 {
        let (min, max) = self.bounds();
        self.thickness().max(0.5 * (max - min).max_element())
    }

    /// The memory that [`Self::prepare`] or [`Self::scan`] takes.
    pub(crate) fn prepared_footprint(&self, cell_size: f32) -> Footprint {
        match &self.form {
            Form::Mesh(mesh) => mesh.prepared_footprint(cell_size),
            Form::Deforming(pose) => {
                let (min, max) = self.bounds();
                Scan::footprint((max - min) / cell_size, pose.vertices.len())
            }
            Form::Sphere | Form::Box | Form::Round(_) | Form::Fog(_) => Footprint::default(),
        }
    }

    /// Metres from the surface, negative inside. A sheet has no inside, and that of a pose is
    /// known only to its [`Scan`].
    #[inline]
    pub(crate) fn signed_distance(&self, world: Vec3) -> f32 {
        let point = self.unrotate * (world - self.center);
        match &self.form {
            Form::Sphere => ellipsoid::signed_distance(self.half, point),
            Form::Box | Form::Fog(_) => cuboid::signed_distance(self.half, point),
            Form::Round(form) => {
                form.profile(self.own_half, self.placement.scale).signed_distance(point)
            }
            Form::Mesh(mesh) => mesh.signed_distance(point, self.placement.scale),
            Form::Deforming(pose) => pose.unsigned_distance(point, self.placement.scale),
        }
    }

    /// The first crossing of the surface, in or out, no farther along the ray than `max_distance`.
    pub(crate) fn hit(&self, origin: Vec3, direction: Vec3, max_distance: f32) -> Option<Hit> {
        let (start, heading) = (self.unrotate * (origin - self.center), self.unrotate * direction);
        let Hit { distance, normal } = match &self.form {
            Form::Sphere => ellipsoid::hit(self.half, start, heading),
            Form::Box | Form::Fog(_) => cuboid::hit(self.half, start, heading),
            Form::Round(form) => {
                form.profile(self.own_half, self.placement.scale).hit(start, heading)
            }
            Form::Mesh(mesh) => mesh.hit(start, heading, max_distance, self.placement.scale),
            Form::Deforming(pose) => pose.hit(start, heading, max_distance, self.placement.scale),
        }
        .filter(|hit| hit.distance <= max_distance && hit.distance.is_finite())?;
        let normal = (self.placement.rotation * normal).normalize_or(-direction);
        Some(Hit { distance, normal: if normal.dot(direction) > 0.0 { -normal } else { normal } })
    }

    /// The low and high corners of a box around it, in the world.
    pub(crate) fn bounds(&self) -> (Vec3, Vec3) {
        let reach = Vec3::from([0, 1, 2].map(|axis| {
            let spans = self.unrotate.col(axis) * self.half;
            if self.form == Form::Sphere { spans.length() } else { spans.abs().element_sum() }
        }));
        (self.center - reach, self.center + reach)
    }

    /// From its own space: the one in which its centre or its vertices were given.
    pub(crate) fn to_world(&self) -> Affine3A {
        self.placement.about(self.pivot)
    }

    pub(crate) fn own_center(&self) -> Vec3 {
        self.own_center
    }

    /// In the world.
    pub(crate) fn center(&self) -> Vec3 {
        self.center
    }

    /// In m³. For a pose or fog it is that of their bounds.
    pub(crate) fn volume(&self) -> f32 {
        match &self.form {
            Form::Sphere => 4.0 / 3.0 * PI * self.half.element_product(),
            Form::Box | Form::Deforming(_) | Form::Fog(_) => 8.0 * self.half.element_product(),
            Form::Round(form) => {
                8.0 * self.half.element_product()
                    * form.profile(self.own_half, self.placement.scale).fullness()
            }
            Form::Mesh(mesh) => 8.0 * self.half.element_product() * mesh.fullness(),
        }
    }

    /// Its smallest extent, in metres.
    pub(crate) fn thickness(&self) -> f32 {
        2.0 * self.half.min_element()
    }

    /// The shape `share` of the way from this moment to `other`, a later one of the same shape.
    pub(crate) fn between(&self, other: &Self, share: f32) -> Self {
        if self == other {
            return self.clone();
        }
        let pivot = self.pivot.lerp(other.pivot, share);
        let own = match (&self.form, &other.form) {
            (Form::Deforming(from), Form::Deforming(to)) => {
                Self::deforming(from.between(to, share), pivot)
            }
            (Form::Fog(from), Form::Fog(to)) => Self::of_fog(from.between(to, share), pivot),
            _ => {
                let center = self.own_center.lerp(other.own_center, share);
                Self {
                    own_center: center,
                    own_half: self.own_half.lerp(other.own_half, share),
                    pivot,
                    ..self.clone()
                }
            }
        };
        own.placed(self.placement.between(&other.placement, share))
    }
}
