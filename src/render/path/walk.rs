//! Follows many paths together, a bounce at a time, so that their rays are tracked in lanes.

use glam::{Vec3A, Vec4Swizzles};

use super::Sampler;
use super::lights::{self, ShadowRay};
use crate::render::camera::Ray;
use crate::render::phase::{Lobe, Vertex};
use crate::render::surface::reach;
use crate::render::tracking::{Flights, Tracking};
use crate::render::world::World;

/// A path that carries less than this plays Russian roulette.
const FAINT: f32 = 0.3;
/// From here on, half of the paths end each time that their length doubles, and the rest count
/// double. White smoke would otherwise keep some for ever.
const LONG_PATH: u32 = 1024;
/// No path is longer. Of the light that enters endless white smoke, under 1% is still inside.
const LONGEST_PATH: u32 = 1 << 16;

/// What a path has scattered from, after its first vertex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::render) enum Route {
    Direct,
    SurfacesOnly,
    ThroughSmoke,
}

pub(in crate::render) struct Path {
    /// The caller's number for where its light goes.
    owner: usize,
    /// Its latest. The albedo there is the product of all along the path.
    vertex: Vertex,
    route: Route,
    sampler: Sampler,
}

impl Path {
    pub fn new(owner: usize, vertex: Vertex, sampler: Sampler) -> Self {
        Self { owner, vertex, route: Route::Direct, sampler }
    }
}

/// Hands `add` an owner, a layer and a radiance for all the light that the paths' first vertices
/// pass on, if it took `least` or a longer route to them.
pub(in crate::render) fn walk(
    world: &World,
    mut paths: Vec<Path>,
    least: Route,
    add: &mut dyn FnMut(usize, usize, Vec3A),
) {
    let (density, last) = (&world.medium.density, world.settings.max_bounces.min(LONGEST_PATH));
    let (mut flights, mut gains, mut turns) = (Flights::default(), Vec::new(), Vec::new());
    for bounce in 1..=last {
        if paths.is_empty() || world.is_cancelled() {
            return;
        }
        for Path { owner, vertex, sampler, .. } in paths.iter_mut().filter(|it| it.route >= least) {
            let sampled = lights::sample(world, vertex, sampler.point());
            let glow = world.glow.map(|glow| (glow, sampler.point()));
            let mut send = |ShadowRay { ray, distance, u, layer, radiance }| {
                if world.surfaces.hit(&ray, distance).is_none() {
                    let u = u.unwrap_or_else(|| sampler.random.uniform());
                    flights.push(&ray, distance, u, sampler.random.seed());
                    gains.push((*owner, layer, radiance * vertex.albedo));
                }
            };
            sampled.into_iter().for_each(&mut send);
            if let Some((glow, u)) = glow {
                lights::sample_glow(world, glow, vertex, u).for_each(send);
            }
        }
        let throughs = flights.track(density, Tracking::Transmittance);
        for ((owner, layer, radiance), through) in gains.drain(..).zip(throughs) {
            add(owner, layer, radiance * through);
        }

        paths.retain_mut(|Path { vertex, sampler, route, .. }| {
            let (u, survival) = (sampler.point(), survival(vertex.albedo, bounce));
            if u.w >= survival {
                return false;
            }
            let ray = Ray { origin: vertex.point, direction: vertex.lobe.sample(u.xy()) };
            if bounce == last && !(*route >= least && lights::lie_along(world, &ray)) {
                return false;
            }
            vertex.albedo /= survival;
            let hit = world.surfaces.hit(&ray, f32::INFINITY);
            flights.push(&ray, reach(hit), u.z, sampler.random.seed());
            turns.push((ray, hit));
            true
        });
        let mut ends = turns.drain(..).zip(flights.track(density, Tracking::Collisions(1)));
        paths.retain_mut(|Path { owner, vertex, route, .. }| {
            let ((ray, hit), distance) = ends.next().expect("each path has a ray");
            let throughput = vertex.albedo;
            if *route >= least {
                lights::meet(world, vertex, &ray, distance.min(reach(hit)), |layer, radiance| {
                    add(*owner, layer, radiance * throughput)
                });
            }
            *vertex = match hit {
                _ if distance < f32::INFINITY => world.medium.vertex(&ray, distance),
                Some(hit) => world.surfaces.vertex(&hit),
                None => return false,
            };
            vertex.albedo *= throughput;
            *route = (*route).max(match vertex.lobe {
                Lobe::Smoke { .. } => Route::ThroughSmoke,
                Lobe::Matte { .. } => Route::SurfacesOnly,
            });
            true
        });
    }
}

/// The chance that a path goes on after its `bounce`th vertex.
#[inline]
fn survival(throughput: Vec3A, bounce: u32) -> f32 {
    let chance = (throughput.max_element() / FAINT).min(1.0);
    if bounce >= LONG_PATH && bounce.is_power_of_two() { 0.5 * chance } else { chance }
}
