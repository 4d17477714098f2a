//! The plain ray marcher, which sends shadow rays from every step. The tuned one is held against it.

use glam::{DVec4, Vec3A, Vec4};

use super::camera::Ray;
use super::direct::{direct_light, shadow_on};
use super::film::Tile;
use super::path::{self, Path, Route, Sampler};
use super::phase::Vertex;
use super::random::Random;
use super::surface::{Hit, Shows, reach};
use super::volume::Density;
use super::world::World;
use super::{Sightings, tracking};

/// A march ends once less than this gets through.
pub(super) const OPAQUE: f32 = 5e-4;

/// The march's step, in voxels.
pub(super) fn step_voxels(world: &World) -> f32 {
    let (density, quality) = (&world.medium.density, &world.quality.camera_rays);
    let steps = (density.typical * density.voxel / quality.step_depth).ceil();
    world.settings.step.unwrap_or(steps.recip().clamp(quality.shortest_step, 1.0))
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
    for numbers in tile.sample_runs(world, path::SAMPLES_AT_ONCE) {
        let (mut in_smoke, mut on_surfaces) = (Vec::new(), Vec::new());
        for pixel in tile.pixels().take_while(|_| !world.is_cancelled()) {
            for number in numbers.clone() {
                let ((ray, jitter), owner) = (pixel.sample(world, number), pixel.number as usize);
                let sampler = |part| Sampler::new(tile.seed_of(&pixel).with(part), number);
                let (color, [smoke, surface]) = see(
                    world,
                    seen,
                    (&ray, jitter),
                    pixel.sight(world, number, &ray),
                    &mut sampler(0).random,
                );
                sums[owner] += color.as_dvec4();
                in_smoke.extend(smoke.map(|vertex| Path::new(owner, vertex, sampler(1))));
                on_surfaces.extend(surface.map(|vertex| Path::new(owner, vertex, sampler(2))));
            }
        }
        for (paths, is_smoke) in [(in_smoke, true), (on_surfaces, false)] {
            path::walk(world, paths, Route::SurfacesOnly, &mut |owner, _, radiance| {
                seen.note_smoke(radiance * f32::from(is_smoke));
                sums[owner] += radiance.extend(0.0).as_dvec4();
            });
        }
    }
}

/// The direct light and the alpha along a camera ray. Light that scatters more than once is left to
/// paths from one place in its smoke and from the surface behind, which are returned too.
fn see(
    world: &World,
    seen: &Sightings,
    (ray, jitter): (&Ray, f32),
    (hit, onward): (Option<Hit>, Vec3A),
    random: &mut Random,
) -> (Vec4, [Option<Vertex>; 2]) {
    let (density, voxels) = (&world.medium.density, step_voxels(world));
    let points = world.settings.light_samples.unwrap_or(1);
    let marched = |ray: &Ray, limit: f32, u: f32, _: &mut Random| {
        march(density, ray, limit, [voxels, if world.settings.jitter { u } else { 0.5 }], |_| ())
    };
    let lit = |vertex: &Vertex, random: &mut Random| {
        vertex.albedo * direct_light(world, vertex, (points, true), random, marched).lit
    };

    let mut smoke = Vec3A::ZERO;
    let through = march(density, ray, reach(hit), [voxels, jitter], |step| {
        smoke += step.stopped * lit(&world.medium.vertex(ray, step.distance), random);
    });
    seen.note_smoke(smoke);
    let collision = tracking::collision(density, ray, reach(hit), random.uniform(), random);
    let mut vertices = [collision.map(|distance| world.medium.vertex(ray, distance)), None];

    let behind = match hit.map(|hit| (hit, hit.shows)) {
        None => world.backdrop(onward).extend(0.0),
        Some((hit, Shows::Itself)) => {
            let vertex = world.surfaces.vertex(&hit);
            vertices[1] = Some(Vertex { albedo: vertex.albedo * through, ..vertex });
            lit(&vertex, random).extend(1.0)
        }
        Some((hit, Shows::Shadow)) => Vec4::W * shadow_on(world, &hit, random),
        Some((_, Shows::Nothing)) => Vec4::ZERO,
    };
    (smoke.extend(1.0 - through) + behind * through, vertices)
}
