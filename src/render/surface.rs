//! The ground and the solids: what stops a ray.

use std::ptr;
use std::sync::{Arc, OnceLock};

use glam::Vec3A;

use super::camera::Ray;
use super::phase::{Lobe, Vertex};
use crate::expr::{NonFinite, Point, Row};
use crate::scene::look::{Albedo, Finish, Ground, Look, Solid};
use crate::shape::PlacedShape;

/// A hit is lifted off a solid by this share of the lengths that went into finding it, which is
/// some hundred times their rounding.
const LIFT: f32 = 1e-5;

static BLACK: Albedo = Albedo::Even(glam::Vec3::ZERO);

#[derive(Clone)]
pub(super) struct Surfaces<'a> {
    pub ground: Option<&'a Ground>,
    /// Each with the corners of its bounds.
    solids: Vec<(&'a Solid, [Vec3A; 2])>,
    /// The first point at which an albedo was found not to be finite.
    fault: Arc<OnceLock<NonFinite>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Hit<'a> {
    pub distance: f32,
    /// Rays that leave from here do not meet the same spot again.
    pub point: Vec3A,
    /// On the side that the ray came from.
    pub normal: Vec3A,
    albedo: &'a Albedo,
    pub shows: Shows,
    pub is_ground: bool,
    /// If it is not, the number of its solid.
    pub solid: u16,
}

impl Hit<'_> {
    #[inline]
    pub fn white_vertex(&self) -> Vertex {
        Vertex { point: self.point, lobe: Lobe::Matte { normal: self.normal }, albedo: Vec3A::ONE }
    }
}

/// What the camera sees of a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shows {
    Itself,
    /// Only the shadow on it, as alpha.
    Shadow,
    Nothing,
}

impl<'a> Surfaces<'a> {
    pub fn new(look: &'a Look) -> Self {
        let solids = look.solids.iter().map(|solid| (solid, bounds_of(&solid.shape))).collect();
        Self { ground: look.ground.as_ref(), solids, fault: Arc::default() }
    }

    #[inline]
    pub fn albedo(&self, hit: &Hit) -> Vec3A {
        match hit.albedo {
            Albedo::Even(albedo) => (*albedo).into(),
            Albedo::Patterned(field) => {
                let found = field.at(&Point::at(hit.point.into()));
                found.map_err(|fault| _ = self.fault.set(fault)).unwrap_or_default().into()
            }
        }
    }

    /// [`Self::albedo`] for many hits. A pattern costs several times less by the row.
    pub fn albedos(&self, hits: &[Hit]) -> Vec<Vec3A> {
        let mut albedos = vec![Vec3A::ZERO; hits.len()];
        let mut waiting: Vec<_> = (0..hits.len()).collect();
        while let Some(&first) = waiting.first() {
            let alike: Vec<_>;
            (alike, waiting) =
                waiting.iter().partition(|&&it| ptr::eq(hits[it].albedo, hits[first].albedo));
            let Albedo::Patterned(field) = hits[first].albedo else {
                alike.iter().for_each(|&it| albedos[it] = self.albedo(&hits[it]));
                continue;
            };
            let along = |axis: usize| Vec::from_iter(alike.iter().map(|&it| hits[it].point[axis]));
            let position = [0, 1, 2].map(along);
            let row = Row { position: position.each_ref().map(Vec::as_slice), ..Row::default() };
            let mut colors = position.clone();
            if let Err(fault) = field.evaluate_row(&row, colors.each_mut().map(Vec::as_mut_slice)) {
                _ = self.fault.set(fault);
                continue;
            }
            for (place, &it) in alike.iter().enumerate() {
                albedos[it] = colors.each_ref().map(|color| color[place]).into();
            }
        }
        albedos
    }

    #[inline]
    pub fn vertex(&self, hit: &Hit) -> Vertex {
        Vertex { albedo: self.albedo(hit), ..hit.white_vertex() }
    }

    pub fn fault(&self) -> Option<NonFinite> {
        self.fault.get().cloned()
    }

    pub fn is_empty(&self) -> bool {
        self.ground.is_none() && self.solids.is_empty()
    }

    /// The nearest surface within `limit` metres.
    #[inline]
    pub fn hit(&self, ray: &Ray, limit: f32) -> Option<Hit<'a>> {
        let mut nearest = self.hit_ground(ray, limit);
        for (number, (solid, bounds)) in self.solids.iter().enumerate() {
            let limit = nearest.map_or(limit, |hit| hit.distance);
            if let Some((distance, normal)) = hit_shape(&solid.shape, bounds, ray, limit) {
                nearest = Some(self.on_solid(number, ray.at(distance), normal, distance));
            }
        }
        nearest
    }

    #[inline]
    pub fn hit_ground(&self, ray: &Ray, limit: f32) -> Option<Hit<'a>> {
        self.ground.and_then(|ground| hit_ground(ground, ray, limit))
    }

    /// A point of a solid, as a ray finds it after some distance.
    #[inline]
    pub fn on_solid(&self, number: usize, point: Vec3A, normal: Vec3A, distance: f32) -> Hit<'a> {
        let (solid, [min, max]) = self.solids[number];
        let lift = LIFT * (distance + min.abs().max(max.abs()).max_element());
        let (albedo, shows) = match &solid.finish {
            Finish::Matte { albedo } => (albedo, Shows::Itself),
            Finish::Holdout => (&BLACK, Shows::Nothing),
        };
        let (point, solid) = (point + normal * lift, number as u16);
        Hit { distance, point, normal, albedo, shows, is_ground: false, solid }
    }

    /// Whether a holdout lies within `limit` metres, behind other solids too.
    pub fn holds_out(&self, ray: &Ray, limit: f32) -> bool {
        let mut holdouts = self.solids.iter().filter(|(solid, _)| solid.finish == Finish::Holdout);
        holdouts.any(|(solid, bounds)| hit_shape(&solid.shape, bounds, ray, limit).is_some())
    }

    /// Whether their shadows are in a catcher's alpha.
    pub fn catches_holdouts(&self) -> bool {
        self.ground.is_some_and(|ground| ground.catches_holdouts)
    }

    /// Whether a surface crosses one of the three axes through a point, within `reach` metres.
    ///
    /// A mesh's signed distance would not do: it depends on whether a solver has voxelised it.
    pub fn is_near(&self, point: Vec3A, reach: f32) -> bool {
        let along = |direction: Vec3A| Ray { origin: point - direction * reach, direction };
        !self.is_empty()
            && Vec3A::AXES.into_iter().any(|axis| self.hit(&along(axis), 2.0 * reach).is_some())
    }

    /// False only if no surface is within `reach` metres of a point.
    pub fn may_be_near(&self, point: Vec3A, reach: f32) -> bool {
        self.ground.is_some_and(|ground| (point.y - ground.height).abs() < reach)
            || self
                .solids
                .iter()
                .any(|(_, [min, max])| point.clamp(*min, *max).distance(point) < reach)
    }
}

/// How far a ray goes before it stops at this hit, if any.
#[inline]
pub(super) fn reach(hit: Option<Hit>) -> f32 {
    hit.map_or(f32::INFINITY, |hit| hit.distance)
}

#[inline]
fn hit_ground<'a>(ground: &'a Ground, ray: &Ray, limit: f32) -> Option<Hit<'a>> {
    let distance = (ground.height - ray.origin.y) / ray.direction.y;
    (distance > 0.0 && distance < limit).then(|| Hit {
        distance,
        point: ray.at(distance).with_y(ground.height),
        normal: Vec3A::Y * -ray.direction.y.signum(),
        albedo: &ground.albedo,
        shows: if ground.shadow_catcher { Shows::Shadow } else { Shows::Itself },
        is_ground: true,
        solid: 0,
    })
}

/// With room for rounding.
pub(super) fn bounds_of(shape: &PlacedShape) -> [Vec3A; 2] {
    let (min, max) = shape.bounds();
    let room = LIFT * (min.abs() + max.abs()).max_element();
    [(min - room).into(), (max + room).into()]
}

/// The distance, and the normal on the side that the ray came from.
pub(super) fn hit_shape(
    shape: &PlacedShape,
    [min, max]: &[Vec3A; 2],
    ray: &Ray,
    limit: f32,
) -> Option<(f32, Vec3A)> {
    let (low, high) = ((min - ray.origin) / ray.direction, (max - ray.origin) / ray.direction);
    if low.min(high).max_element().max(0.0) > low.max(high).min_element().min(limit) {
        return None;
    }
    let hit = shape.hit(ray.origin.into(), ray.direction.into(), limit)?;
    let normal = Vec3A::from(hit.normal);
    Some((hit.distance, normal * -normal.dot(ray.direction).signum()))
}
