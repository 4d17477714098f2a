//! The plain ray marcher, which sends shadow rays from every step. The tuned one is held against it.

use glam::{DVec4, Vec3A, Vec4, Vec4Swizzles};

use super::camera::Ray;
use super::film::Tile;
use super::light::{Incident, brightness};
use super::path::{self, Path, Route, Sampler};
use super::phase::Vertex;
use super::random::{Random, Strata};
use super::surface::{Hit, Shows, reach};
use super::volume::Density;
use super::world::World;
use super::{Sightings, tracking};

/// A march ends once less than this gets through.
pub(super) const OPAQUE: f32 = 5e-4;
/// Stratified points of each light for one sample of a shadow catcher.
const CATCHER_POINTS: u32 = 4;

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
                    world.sight(&pixel, number, &ray),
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

/// The share of a surface's direct light that smoke and solids take away.
pub(super) fn shadow_on(world: &World, hit: &Hit, random: &mut Random) -> f32 {
    let direct = light_on_catcher(world, hit, world.surfaces.catches_holdouts(), random);
    shadow_share(direct.lit, brightness(direct.unshadowed + direct.glow))
}

pub(super) fn light_on_catcher(
    world: &World,
    hit: &Hit,
    counts_holdouts: bool,
    random: &mut Random,
) -> DirectLight {
    let tracked = |ray: &Ray, limit: f32, u: f32, random: &mut Random| {
        tracking::transmittance(&world.medium.density, ray, limit, u, random)
    };
    direct_light(world, &hit.white_vertex(), (CATCHER_POINTS, counts_holdouts), random, tracked)
}

/// Given a surface's light, and its brightness were nothing in the way.
pub(super) fn shadow_share(lit: Vec3A, unshadowed: f32) -> f32 {
    // Where nothing is in the way, the two differ by rounding alone.
    const ROUNDING: f32 = 1e-5;
    let share = 1.0 - brightness(lit) / unshadowed;
    if share > ROUNDING { share } else { 0.0 }
}

/// What a white vertex passes on, straight from the lights and the glow.
#[derive(Clone, Copy, Default)]
pub(super) struct DirectLight {
    pub lit: Vec3A,
    /// The lights' part, were nothing in the way.
    pub unshadowed: Vec3A,
    /// The glow's part. A fire's own soot is no shadow of it.
    pub glow: Vec3A,
}

/// By stratified `points` of each light. Unless it `counts_holdouts`, the light that they take was
/// never there.
pub(super) fn direct_light(
    world: &World,
    vertex: &Vertex,
    (points, counts_holdouts): (u32, bool),
    random: &mut Random,
    transmittance: impl Fn(&Ray, f32, f32, &mut Random) -> f32,
) -> DirectLight {
    let mut sums = DirectLight::default();
    for light in &world.lights {
        let points = if light.angular_size(vertex.point) > 0.0 { points } else { 1 };
        let strata = Strata::new(random.seed(), 0, points);
        for u in (0..points).map(|point| strata.point(point)) {
            let (direction, distance, radiance) = match light.sample(vertex.point, u.xy()) {
                Some(Incident { direction, distance, weight, tint }) => (
                    direction,
                    distance,
                    light.color * tint * (weight * vertex.lobe.pdf(direction)),
                ),
                None if light.is_sampled() => continue,
                None => {
                    let direction = vertex.lobe.sample(u.xy());
                    (direction, f32::INFINITY, light.beyond(direction))
                }
            };
            let (ray, open) = (Ray { origin: vertex.point, direction }, radiance / points as f32);
            if counts_holdouts || !world.surfaces.holds_out(&ray, distance) {
                sums.unshadowed += open;
            }
            if open != Vec3A::ZERO && world.surfaces.hit(&ray, distance).is_none() {
                sums.lit += open * transmittance(&ray, distance, u.z, random);
            }
        }
    }
    if let Some(glow) = world.glow {
        let strata = Strata::new(random.seed(), 0, points);
        let samples = |point| glow.samples(vertex.point, vertex.lobe, strata.point(point));
        for sample in (0..points).flat_map(samples) {
            if world.surfaces.hit(&sample.ray, sample.distance).is_none() {
                let through = transmittance(&sample.ray, sample.distance, random.uniform(), random);
                let arrived = sample.radiance * (through / points as f32);
                (sums.lit, sums.glow) = (sums.lit + arrived, sums.glow + arrived);
            }
        }
    }
    sums
}
