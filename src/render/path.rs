//! The path tracer: unbiased, and the ground truth for the ray marcher.

use glam::{DVec4, Vec3A, Vec4, Vec4Swizzles};

use super::camera::Ray;
use super::film::Tile;
use super::glow::{Glow, GlowSample};
use super::light::{Incident, Source};
use super::phase::{Lobe, Vertex};
use super::random::{Random, Seed};
use super::surface::{Shows, reach};
use super::world::World;
use super::{Sightings, plain, tracking};

/// A path that carries less than this plays Russian roulette.
const FAINT: f32 = 0.3;
/// From here on, half of the paths end each time that their length doubles, and the rest count
/// double. White smoke would otherwise keep some for ever.
const LONG_PATH: u32 = 1024;
/// No path is longer. Of the light that enters endless white smoke, under 1% is still inside.
pub(super) const LONGEST_PATH: u32 = 1 << 16;
/// Points that a path draws from a Sobol sequence, before it goes on with independent ones.
const STRATIFIED_POINTS: u32 = 5;

/// The random numbers of one path.
pub(super) struct Sampler {
    seed: Seed,
    sample: u32,
    drawn: u32,
    pub random: Random,
}

impl Sampler {
    pub fn new(seed: Seed, sample: u32) -> Self {
        // The sequence has 2¹⁶ points.
        let (random, seed) = (Random::new(seed, sample), seed.with(sample >> 16));
        Self { seed, sample: sample & 0xffff, drawn: 0, random }
    }

    #[inline]
    fn point(&mut self) -> Vec4 {
        if self.drawn == STRATIFIED_POINTS {
            return self.random.point();
        }
        self.drawn += 1;
        sobol_burley::sample_4d(self.sample, 0, self.seed.with(self.drawn).0).into()
    }
}

/// Adds a tile's samples. With more than one plane, the rest are the lights' own.
pub(super) fn shade(
    world: &World,
    seen: &Sightings,
    tile: Tile,
    sums: &mut [DVec4],
    planes: usize,
) {
    for pixel in tile.pixels() {
        let sums = &mut sums[pixel.number as usize * planes..][..planes];
        for sample in (0..tile.samples).take_while(|_| !world.is_cancelled()) {
            let mut sampler = Sampler::new(tile.seed_of(&pixel), sample);
            let u = sampler.point();
            let ray = pixel.ray_through(world, u.xy());
            let alpha = see(world, seen, &ray, u.z, &mut sampler, &mut |light, radiance| {
                let radiance = radiance.extend(0.0).as_dvec4();
                sums[0] += radiance;
                if let Some(layer) = sums.get_mut(1 + light) {
                    *layer += radiance;
                }
            });
            sums[0].w += f64::from(alpha);
        }
    }
}

/// Hands `add` each light's radiance along a camera ray, and returns the ray's alpha.
fn see(
    world: &World,
    seen: &Sightings,
    ray: &Ray,
    u: f32,
    sampler: &mut Sampler,
    add: &mut dyn FnMut(usize, Vec3A),
) -> f32 {
    let hit = world.surfaces.hit(ray, f32::INFINITY);
    let density = &world.medium.density;
    if let Some(distance) = tracking::collision(density, ray, reach(hit), u, &mut sampler.random) {
        walk(world, smoke_vertex(world, ray, distance), 1, sampler, &mut |light, radiance, _| {
            seen.note_smoke(radiance);
            add(light, radiance);
        });
        return 1.0;
    }
    let Some(hit) = hit else {
        let lights = world.lights.iter().enumerate();
        let skies =
            lights.filter(|(_, light)| world.shows_sky && matches!(light.source, Source::Sky));
        skies.for_each(|(number, sky)| add(number, sky.color));
        return 0.0;
    };
    match hit.shows {
        Shows::Itself => {
            walk(world, hit.vertex(), 1, sampler, &mut |light, radiance, _| add(light, radiance));
            1.0
        }
        Shows::Shadow => plain::shadow_on(world, &hit, &mut sampler.random),
        Shows::Nothing => 0.0,
    }
}

/// What a path has scattered from, after its first vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Route {
    Direct,
    SurfacesOnly,
    ThroughSmoke,
}

impl Route {
    fn by(vertex: &Vertex) -> Self {
        match vertex.lobe {
            Lobe::Smoke { .. } => Self::ThroughSmoke,
            Lobe::Matte { .. } => Self::SurfacesOnly,
        }
    }
}

/// Follows a path on from a vertex, and hands `add` each light's radiance as it is found.
fn walk(
    world: &World,
    mut vertex: Vertex,
    first_bounce: u32,
    sampler: &mut Sampler,
    add: &mut dyn FnMut(usize, Vec3A, Route),
) {
    let mut throughput = Vec3A::ONE;
    let mut route = Route::Direct;
    for bounce in first_bounce..=world.settings.max_bounces.min(LONGEST_PATH) {
        throughput *= vertex.albedo;
        let mut add = |light, radiance: Vec3A| add(light, throughput * radiance, route);
        sample_lights(world, &vertex, sampler, &mut add);
        if let Some(glow) = world.glow {
            add(world.lights.len(), sample_glow(world, glow, &vertex, sampler));
        }

        let u = sampler.point();
        let ray = Ray { origin: vertex.point, direction: vertex.lobe.sample(u.xy()) };
        let next = next_vertex(world, &ray, u.z, &mut sampler.random);
        meet_lights(world, &vertex, &ray, next.map_or(f32::INFINITY, |next| next.0), &mut add);

        let survival = survival(throughput, bounce);
        let Some((_, next)) = next.filter(|_| u.w < survival) else { return };
        throughput /= survival;
        route = route.max(Route::by(&next));
        vertex = next;
    }
}

/// The radiance that a vertex passes on from light that took `least` or a longer route to it.
pub(super) fn bounced_light(
    world: &World,
    vertex: Vertex,
    least: Route,
    sampler: &mut Sampler,
) -> Vec3A {
    if world.settings.max_bounces == 1 {
        return Vec3A::ZERO;
    }
    let u = sampler.point();
    let ray = Ray { origin: vertex.point, direction: vertex.lobe.sample(u.xy()) };
    let Some((_, second)) = next_vertex(world, &ray, u.z, &mut sampler.random) else {
        return Vec3A::ZERO;
    };
    let mut sum = Vec3A::ZERO;
    walk(world, second, 2, sampler, &mut |_, radiance, route| {
        if route.max(Route::by(&second)) >= least {
            sum += radiance;
        }
    });
    sum * vertex.albedo
}

#[inline]
pub(super) fn smoke_vertex(world: &World, ray: &Ray, distance: f32) -> Vertex {
    let point = ray.at(distance);
    Vertex { point, lobe: world.medium.lobe(ray.direction), albedo: world.medium.albedo_at(point) }
}

/// Where a ray next scatters, and how far away that is.
#[inline]
fn next_vertex(world: &World, ray: &Ray, u: f32, random: &mut Random) -> Option<(f32, Vertex)> {
    let hit = world.surfaces.hit(ray, f32::INFINITY);
    match tracking::collision(&world.medium.density, ray, reach(hit), u, random) {
        Some(distance) => Some((distance, smoke_vertex(world, ray, distance))),
        None => hit.map(|hit| (hit.distance, hit.vertex())),
    }
}

/// Takes a sample of every light, and spends one shadow ray on one of them, chosen by what it would
/// give were nothing in the way.
#[inline]
fn sample_lights(
    world: &World,
    vertex: &Vertex,
    sampler: &mut Sampler,
    add: &mut impl FnMut(usize, Vec3A),
) {
    let u = sampler.point();
    let (mut chosen, mut total, mut choice) = (None, 0.0, u.z);
    for (number, light) in world.lights.iter().enumerate() {
        let Some(incident) = light.sample(vertex.point, u.xy()) else { continue };
        let gain = vertex.lobe.pdf(incident.direction) * incident.weight;
        let share = if let Source::Quad(_) = light.source { light_share(gain) } else { 1.0 };
        let worth = light.brightness * gain * share;
        if worth > 0.0 {
            total += worth;
            // A reservoir of one. What is left of the number is uniform again, and is used again.
            let chance = worth / total;
            if choice < chance || chosen.is_none() {
                (chosen, choice) = (Some((number, incident)), choice / chance);
            } else {
                choice = (choice - chance) / (1.0 - chance);
            }
        }
    }
    let Some((number, Incident { direction, distance, .. })) = chosen else { return };
    let ray = Ray { origin: vertex.point, direction };
    if world.surfaces.hit(&ray, distance).is_none() {
        let through = tracking::transmittance(
            &world.medium.density,
            &ray,
            distance,
            u.w,
            &mut sampler.random,
        );
        let light = &world.lights[number];
        add(number, light.color * (through * total / light.brightness));
    }
}

/// The glow's light that a white vertex passes on. Scattered rays do not count it again.
#[inline(never)]
fn sample_glow(world: &World, glow: &Glow, vertex: &Vertex, sampler: &mut Sampler) -> Vec3A {
    let samples = glow.samples(vertex.point, vertex.lobe, sampler.point());
    let (density, random) = (&world.medium.density, &mut sampler.random);
    let open = samples.filter(|sample| world.surfaces.hit(&sample.ray, sample.distance).is_none());
    open.map(|GlowSample { ray, distance, radiance }| {
        radiance * tracking::transmittance(density, &ray, distance, random.uniform(), random)
    })
    .sum()
}

/// Adds the lights that a ray from a vertex passes in its first `length` metres.
#[inline]
fn meet_lights(
    world: &World,
    vertex: &Vertex,
    ray: &Ray,
    length: f32,
    add: &mut impl FnMut(usize, Vec3A),
) {
    for (number, light) in world.lights.iter().enumerate() {
        match &light.source {
            Source::Quad(quad) => {
                if let Some(incident) = quad.seen_along(ray, length) {
                    let gain = vertex.lobe.pdf(ray.direction) * incident.weight;
                    add(number, light.color * (1.0 - light_share(gain)));
                }
            }
            Source::Sky if length == f32::INFINITY => add(number, light.color),
            _ => {}
        }
    }
}

/// A quad is found both by sampling it and by scattering. This is the first way's share, by the
/// power heuristic (Veach and Guibas 1995), given the second way's density over the first's.
#[inline]
fn light_share(density_ratio: f32) -> f32 {
    1.0 / (1.0 + density_ratio * density_ratio)
}

/// The chance that a path goes on after its `bounce`th vertex.
#[inline]
fn survival(throughput: Vec3A, bounce: u32) -> f32 {
    let chance = (throughput.max_element() / FAINT).min(1.0);
    if bounce >= LONG_PATH && bounce.is_power_of_two() { 0.5 * chance } else { chance }
}
