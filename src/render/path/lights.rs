//! The two ways in which a path finds a light: by sampling it, and by scattering into it.

use glam::{Vec3A, Vec4, Vec4Swizzles};

use crate::render::camera::Ray;
use crate::render::glow::{Glow, GlowSample};
use crate::render::light::Incident;
use crate::render::phase::Vertex;
use crate::render::world::World;

pub(super) struct ShadowRay {
    pub ray: Ray,
    pub distance: f32,
    /// A stratified number for its first flight.
    pub u: Option<f32>,
    pub layer: usize,
    /// What a white vertex passes on, if nothing is in the way.
    pub radiance: Vec3A,
}

/// Takes a sample of every light, and spends one shadow ray on one of them, chosen by what it would
/// give were nothing in the way.
#[inline]
pub(super) fn sample(world: &World, vertex: &Vertex, u: Vec4) -> Option<ShadowRay> {
    let (mut chosen, mut total, mut choice) = (None, 0.0, u.z);
    for light in &world.lights {
        let Some(incident) = light.sample(vertex.point, u.xy()) else { continue };
        let gain = vertex.lobe.pdf(incident.direction) * incident.weight;
        let share = if light.has_pdf() { light_share(gain) } else { 1.0 };
        let worth = light.brightness * gain * share;
        if worth > 0.0 {
            total += worth;
            // A reservoir of one. What is left of the number is uniform again, and is used again.
            let chance = worth / total;
            if choice < chance || chosen.is_none() {
                (chosen, choice) = (Some((light, incident)), choice / chance);
            } else {
                choice = (choice - chance) / (1.0 - chance);
            }
        }
    }
    chosen.map(|(light, Incident { direction, distance, tint, .. })| ShadowRay {
        ray: Ray { origin: vertex.point, direction },
        distance,
        u: Some(u.w),
        layer: light.layer,
        radiance: light.color * tint * (total / light.brightness),
    })
}

/// Scattered rays do not count the glow again.
pub(super) fn sample_glow(
    world: &World,
    glow: &Glow,
    vertex: &Vertex,
    u: Vec4,
) -> impl Iterator<Item = ShadowRay> {
    glow.samples(vertex.point, vertex.lobe, u).map(|GlowSample { ray, distance, radiance }| {
        ShadowRay { ray, distance, u: None, layer: world.glow_layer, radiance }
    })
}

/// Whether [`meet`] would find any light, were nothing in the way.
#[inline]
pub(super) fn lie_along(world: &World, ray: &Ray) -> bool {
    world.lights.iter().any(|light| !light.is_sampled() || light.pdf(ray, f32::INFINITY).is_some())
}

/// Adds the lights that a ray from a white vertex passes in its first `length` metres.
#[inline]
pub(super) fn meet(
    world: &World,
    vertex: &Vertex,
    ray: &Ray,
    length: f32,
    mut add: impl FnMut(usize, Vec3A),
) {
    for light in &world.lights {
        if let Some(pdf) = light.pdf(ray, length) {
            let share = 1.0 - light_share(vertex.lobe.pdf(ray.direction) / pdf);
            add(light.layer, light.color * share);
        } else if length == f32::INFINITY && !light.is_sampled() {
            add(light.layer, light.beyond(ray.direction));
        }
    }
}

/// A quad is found both by sampling it and by scattering. This is the first way's share, by the
/// power heuristic (Veach and Guibas 1995), given the second way's density over the first's.
#[inline]
fn light_share(density_ratio: f32) -> f32 {
    1.0 / (1.0 + density_ratio * density_ratio)
}
