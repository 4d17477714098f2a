//! The plain ray marcher, which sends shadow rays from every step. The tuned one is held against it.

use glam::{DVec4, Vec3A, Vec4, Vec4Swizzles};

use super::camera::Ray;
use super::film::Tile;
use super::light::{Incident, Source, brightness};
use super::path::{self, Route, Sampler};
use super::phase::Vertex;
use super::random::{Random, Strata};
use super::surface::{Hit, Shows, reach};
use super::volume::Density;
use super::world::World;
use super::{Sightings, tracking};

/// A march ends once less than this gets through.
pub(super) const OPAQUE: f32 = 5e-4;
/// The automatic step has at most this optical depth, in typical smoke.
const STEP_DEPTH: f32 = 0.5;
/// The automatic step is never shorter, in voxels: thicker smoke is a surface.
const SHORTEST_STEP: f32 = 1.0 / 8.0;
/// Stratified points of each light for one sample of a shadow catcher.
const CATCHER_POINTS: u32 = 4;

/// The march's step, in voxels.
pub(super) fn step_voxels(world: &World) -> f32 {
    let density = &world.medium.density;
    let steps = (density.typical * density.voxel / STEP_DEPTH).ceil();
    world.settings.step.unwrap_or(steps.recip().clamp(SHORTEST_STEP, 1.0))
}

/// One step of a march.
pub(super) struct Step {
    pub distance: f32,
    /// In metres.
    pub length: f32,
    /// The share of the ray that ends in this step.
    pub stopped: f32,
}

/// Visits the steps of a ray that hold smoke, and returns its transmittance (Beer–Lambert).
///
/// Steps are `voxels` long, and are read a share `jitter` of the way along.
pub(super) fn march(
    density: &Density,
    ray: &Ray,
    limit: f32,
    [voxels, jitter]: [f32; 2],
    mut visit: impl FnMut(Step),
) -> f32 {
    let mut crossing = density.cross(ray, limit);
    let length = voxels * crossing.voxel_length();
    let mut through = 1.0;
    while let Some(span) = crossing.next() {
        let first_after = |distance: f32| (distance / length - jitter).ceil() as u64;
        for step in first_after(span.from)..first_after(span.to) {
            let distance = (step as f32 + jitter) * length;
            let extinction = crossing.extinction(&span, distance);
            if extinction > 0.0 {
                let stopped = through * -(-extinction * length).exp_m1();
                visit(Step { distance: crossing.start + distance, length, stopped });
                through -= stopped;
                if through < OPAQUE {
                    return 0.0;
                }
            }
        }
    }
    through
}

pub(super) fn shade(world: &World, seen: &Sightings, tile: Tile, sums: &mut [DVec4]) {
    for pixel in tile.pixels() {
        for sample in (0..tile.samples).take_while(|_| !world.is_cancelled()) {
            let (ray, jitter) = pixel.sample(world, sample);
            let mut sampler = Sampler::new(tile.seed_of(&pixel), sample);
            sums[pixel.number as usize] += see(world, seen, &ray, jitter, &mut sampler).as_dvec4();
        }
    }
}

/// The radiance and alpha along a camera ray.
fn see(world: &World, seen: &Sightings, ray: &Ray, jitter: f32, sampler: &mut Sampler) -> Vec4 {
    let (density, voxels) = (&world.medium.density, step_voxels(world));
    let points = world.settings.light_samples.unwrap_or(1);
    let marched = |ray: &Ray, limit: f32, u: f32, _: &mut Random| {
        march(density, ray, limit, [voxels, if world.settings.jitter { u } else { 0.5 }], |_| ())
    };
    let lit = |vertex: &Vertex, random: &mut Random| {
        vertex.albedo * direct_light(world, vertex, points, random, marched).0
    };

    let hit = world.surfaces.hit(ray, f32::INFINITY);
    let mut smoke = Vec3A::ZERO;
    let through = march(density, ray, reach(hit), [voxels, jitter], |step| {
        smoke +=
            step.stopped * lit(&path::smoke_vertex(world, ray, step.distance), &mut sampler.random);
    });
    // Light that scatters more than once is found by a path from one place on the ray.
    if world.settings.max_bounces > 1 {
        let random = &mut sampler.random;
        if let Some(distance) =
            tracking::collision(density, ray, reach(hit), random.uniform(), random)
        {
            let vertex = path::smoke_vertex(world, ray, distance);
            smoke += path::bounced_light(world, vertex, Route::SurfacesOnly, sampler);
        }
    }
    seen.note_smoke(smoke);

    let behind = match hit.map(|hit| (hit, hit.shows)) {
        None => world.backdrop().extend(0.0),
        Some((hit, Shows::Itself)) => {
            let bounced = path::bounced_light(world, hit.vertex(), Route::SurfacesOnly, sampler);
            (lit(&hit.vertex(), &mut sampler.random) + bounced).extend(1.0)
        }
        Some((hit, Shows::Shadow)) => Vec4::W * shadow_on(world, &hit, &mut sampler.random),
        Some((_, Shows::Nothing)) => Vec4::ZERO,
    };
    smoke.extend(1.0 - through) + behind * through
}

/// The share of a surface's direct light that smoke and solids take away.
pub(super) fn shadow_on(world: &World, hit: &Hit, random: &mut Random) -> f32 {
    let tracked = |ray: &Ray, limit: f32, u: f32, random: &mut Random| {
        tracking::transmittance(&world.medium.density, ray, limit, u, random)
    };
    let (lit, unshadowed) = direct_light(world, &hit.vertex(), CATCHER_POINTS, random, tracked);
    shadow_share(lit, unshadowed)
}

/// Given a surface's light, and its brightness were nothing in the way.
pub(super) fn shadow_share(lit: Vec3A, unshadowed: f32) -> f32 {
    // Where nothing is in the way, the two differ by rounding alone.
    const ROUNDING: f32 = 1e-5;
    let share = 1.0 - brightness(lit) / unshadowed;
    if share > ROUNDING { share } else { 0.0 }
}

/// The light that a white vertex passes on straight from the lights, by stratified `points` of
/// each, and its brightness were nothing in the way.
pub(super) fn direct_light(
    world: &World,
    vertex: &Vertex,
    points: u32,
    random: &mut Random,
    transmittance: impl Fn(&Ray, f32, f32, &mut Random) -> f32,
) -> (Vec3A, f32) {
    let (mut lit, mut unshadowed) = (Vec3A::ZERO, 0.0);
    for light in &world.lights {
        let points = if let Source::Sun { .. } = light.source { 1 } else { points };
        let strata = Strata::new(random.seed(), 0, points);
        for u in (0..points).map(|point| strata.point(point)) {
            let (ray, distance, gain) = if let Source::Sky = light.source {
                (
                    Ray { origin: vertex.point, direction: vertex.lobe.sample(u.xy()) },
                    f32::INFINITY,
                    1.0,
                )
            } else if let Some(Incident { direction, distance, weight }) =
                light.sample(vertex.point, u.xy())
            {
                (
                    Ray { origin: vertex.point, direction },
                    distance,
                    weight * vertex.lobe.pdf(direction),
                )
            } else {
                continue;
            };
            let open = light.color * (gain / points as f32);
            unshadowed += brightness(open);
            if gain > 0.0 && world.surfaces.hit(&ray, distance).is_none() {
                lit += open * transmittance(&ray, distance, u.z, random);
            }
        }
    }
    if let Some(glow) = world.glow {
        let strata = Strata::new(random.seed(), 0, points);
        let samples = |point| glow.samples(vertex.point, vertex.lobe, strata.point(point));
        for sample in (0..points).flat_map(samples) {
            let open = sample.radiance / points as f32;
            unshadowed += brightness(open);
            if world.surfaces.hit(&sample.ray, sample.distance).is_none() {
                lit += open * transmittance(&sample.ray, sample.distance, random.uniform(), random);
            }
        }
    }
    (lit, unshadowed)
}
