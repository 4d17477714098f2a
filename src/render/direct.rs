//! The light that reaches one point straight from the lights, and the share that is taken from it.

use glam::{Vec3A, Vec4Swizzles};

use super::camera::Ray;
use super::light::{Incident, brightness};
use super::phase::Vertex;
use super::random::{Random, Strata};
use super::surface::Hit;
use super::tracking;
use super::world::World;

/// Stratified points of each light for one sample of a shadow catcher.
const CATCHER_POINTS: u32 = 4;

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
