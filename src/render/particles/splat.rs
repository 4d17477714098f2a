//! A particle as the camera sees it: its place in the picture, and the light that arrives from it.

use glam::{Vec2, Vec3, Vec3A, Vec4};

use super::footprint::Footprint;
use crate::expr::NonFinite;
use crate::format::Sprite;
use crate::frame::Particle;
use crate::particles::Batch;
use crate::render::camera::Ray;
use crate::render::direct::direct_light;
use crate::render::phase::{HenyeyGreenstein, Lobe, Vertex};
use crate::render::plain::march;
use crate::render::random::Random;
use crate::render::world::World;
use crate::scene::look::Integrator;
use crate::scene::particles::{Appearance, Blend};

/// Stratified points of each light, for a particle that is lit.
const LIGHT_POINTS: u32 = 4;
/// A streak is cut where it comes nearer to the camera than this share of its particle's depth.
const NEAREST: f32 = 0.05;
/// The largest circle of confusion, as a radius in pixels. It bounds the time that a particle takes.
const MOST_DEFOCUS: f32 = 64.0;

/// One system of a frame.
pub(super) struct System<'a> {
    pub number: u32,
    pub particles: &'a [Particle],
    pub appearance: &'a Appearance,
    pub center: Vec3,
}

pub(super) struct Splat<'a> {
    pub footprint: Footprint<'a>,
    /// Radiance, premultiplied and dimmed by smoke, and the share that it hides.
    pub color: Vec4,
    /// The smoke's transmittance between it and the camera.
    pub through: f32,
    /// Metres along the camera's axis to its near side.
    pub depth: f32,
    /// Pixels to the next picture.
    pub shift: Vec2,
}

/// One for each particle, unless it cannot be seen.
pub(super) fn of_all<'a>(
    world: &World,
    system: &System<'a>,
    particles: &[Particle],
    shutter: f32,
) -> Result<Vec<Option<Splat<'a>>>, NonFinite> {
    if particles.is_empty() {
        return Ok(Vec::new());
    }
    let (rows, appearance) = (Batch::new(particles, system.center, None), system.appearance);
    let (radii, colors) = (rows.values(&appearance.radius)?, rows.values(&appearance.color)?);
    let opacities = rows.values(&appearance.opacity)?;
    let camera = &world.camera;
    let splat = |(index, particle): (usize, &Particle)| {
        let (radius, opacity) = (radii[index].x, opacities[index].x);
        let position = Vec3A::from(particle.position);
        let depth = camera.depth_of(position);
        if !(depth > radius && radius > 0.0 && opacity > 0.0) {
            return None;
        }
        let velocity = Vec3A::from(particle.velocity);
        let drift = world.medium.drift.map_or(Vec3A::ZERO, |it| it.transform_point3a(position));
        let travel = velocity * (0.5 * shutter) + 0.5 * drift;
        let travel = travel * ((1.0 - NEAREST) * depth / travel.dot(camera.forward).abs()).min(1.0);
        let pixel = camera.pixel_size_at(depth);
        let footprint = Footprint::new(
            [position - travel, position + travel].map(|end| camera.place_of(end)),
            [radius / pixel, (camera.defocus_at(depth) / pixel).min(MOST_DEFOCUS)],
            sprite_of(appearance, particle),
            [world.settings.width, world.settings.height],
        )?;

        let (back, distance) = camera.toward_eye(position);
        let (origin, direction) = (position + back * distance, -back);
        let through = transmittance(world, &Ray { origin, direction }, distance);
        let color = Vec3A::from(colors[index]) * through;
        let color = match appearance.blend {
            Blend::Add => color.extend(0.0) * f32::from(world.has_own_lights),
            Blend::Over => {
                (color * light_on(world, system, particle, direction, radius)).extend(1.0)
            }
        };
        (through > 0.0).then_some(Splat {
            footprint,
            color: color * opacity,
            through,
            depth: depth - radius,
            shift: (world.next.as_ref())
                .and_then(|(next, seconds)| {
                    camera.shift(position, next, position + velocity * seconds)
                })
                .unwrap_or_default(),
        })
    };
    Ok(particles.iter().enumerate().map(splat).collect())
}

fn sprite_of<'a>(appearance: &'a Appearance, particle: &Particle) -> Option<&'a Sprite> {
    let count = appearance.sprites.len();
    let last = count.checked_sub(1)?;
    Some(
        &appearance.sprites[match appearance.sprite_fps {
            Some(fps) => (particle.age * fps) as usize % count,
            None => ((particle.age / particle.lifetime * count as f32) as usize).min(last),
        }],
    )
}

/// By the midpoint rule, a voxel at a time, so that a particle does not flicker.
fn transmittance(world: &World, ray: &Ray, limit: f32) -> f32 {
    march(&world.medium.density, ray, limit, [1.0, 0.5], |_| ())
}

/// The radiance of a white particle, which scatters evenly in all directions.
fn light_on(
    world: &World,
    system: &System,
    particle: &Particle,
    onward: Vec3A,
    radius: f32,
) -> Vec3A {
    if world.settings.integrator == Integrator::Density {
        return Vec3A::ONE;
    }
    let mut point = Vec3A::from(particle.position);
    // One that lies on the ground would otherwise be lit from below it too.
    if let Some(ground) = world.surfaces.ground.filter(|ground| point.y >= ground.height) {
        point.y = point.y.max(ground.height + radius);
    }
    let lobe = Lobe::Smoke { phase: HenyeyGreenstein { g: 0.0 }, onward };
    let mut random = Random::new(world.seed.with(system.number), particle.id);
    let shadow = |ray: &Ray, limit: f32, _: f32, _: &mut Random| transmittance(world, ray, limit);
    direct_light(
        world,
        &Vertex { point, lobe, albedo: Vec3A::ONE },
        (LIGHT_POINTS, true),
        &mut random,
        shadow,
    )
    .lit
}
