//! Starts photons on lines that pass through the smoke.
//!
//! A line is chosen through a random point of the smoke's bricks, so no photon is aimed at nothing,
//! however sparse the smoke. The chance of a line is then in proportion to its chord through them.

use std::f32::consts::PI;

use glam::{Vec2, Vec3A, Vec4, Vec4Swizzles};

use super::gather::{Gatherer, Kind, Receiver, SampleCounts};
use crate::grid::sparse::BRICK_SIDE;
use crate::render::camera::Ray;
use crate::render::glow::Glow;
use crate::render::light::{Light, Quad, Source};
use crate::render::phase::turn;
use crate::render::random::{Seed, Strata};
use crate::render::surface::{Hit, reach};
use crate::render::volume::Density;
use crate::render::world::World;

/// A photon, before it has met any smoke.
#[derive(Clone, Copy)]
pub(super) struct PhotonStart {
    pub ray: Ray,
    /// Metres to the surface that would stop it.
    pub room: f32,
    /// Watts per m³ of the target, were it the only photon.
    pub power: Vec3A,
    /// Surfaces that it has come from.
    pub bounces: u32,
    pub seed: Seed,
}

#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// A quad or a sun.
    Light(&'a Light),
    /// The sky, and every surface that some light reaches.
    Surroundings,
    Glow(&'a Glow),
}

pub(super) struct Emitter<'a> {
    pub gatherer: &'a Gatherer<'a>,
    /// A coarse level, whose bricks hold all of the smoke.
    pub target: &'a Density,
}

impl Emitter<'_> {
    /// The target's bricks, in m³.
    pub fn volume(&self) -> f64 {
        self.target.tree.bricks.len() as f64
            * f64::from(BRICK_SIDE.pow(3))
            * self.target.voxel_volume()
    }

    /// About how much light an origin brings to the smoke, whether it is switched on or not.
    pub fn fluence(&self, origin: Origin) -> f32 {
        const PROBES: u32 = 256;
        let world = self.gatherer.world;
        let strata = Strata::new(Seed::new(0), 0, PROBES);
        let of_light = |light: &Light| {
            let probes = (0..PROBES).map(|probe| strata.point(probe));
            let seen = probes.filter_map(|u| light.sample(self.point(u), u.zw()));
            light.brightness * seen.map(|incident| incident.weight).sum::<f32>() / PROBES as f32
        };
        let of_glow = |glow: &Glow| {
            let probes = (0..PROBES).map(|probe| glow.fluence(self.point(strata.point(probe))));
            probes.sum::<f32>() / PROBES as f32
        };
        match origin {
            Origin::Light(light) => of_light(light),
            Origin::Glow(glow) => of_glow(glow),
            Origin::Surroundings => {
                let sky: f32 = world.skies().map(|sky| 4.0 * PI * sky.brightness).sum();
                let reflects = !world.surfaces.is_empty() && world.settings.max_bounces > 2;
                sky + if reflects {
                    let glow = world.medium.glow.iter().map(of_glow);
                    0.5 * world.lights.iter().map(of_light).chain(glow).sum::<f32>()
                } else {
                    0.0
                }
            }
        }
    }

    /// The lines with these numbers out of a `total`, less those that carry nothing.
    ///
    /// They go through the bricks in turn, so that photons that walk together share their memory.
    pub fn emit(
        &self,
        origin: Origin,
        seed: Seed,
        numbers: std::ops::Range<u32>,
        total: u32,
    ) -> Vec<PhotonStart> {
        let world = self.gatherer.world;
        let (places, turns) = (Strata::new(seed.with(0), 0, 1), Strata::new(seed.with(1), 0, 1));
        let mut launches = Vec::with_capacity(numbers.len());
        let (mut from_surfaces, mut receivers) = (Vec::new(), Vec::new());
        for number in numbers {
            let place =
                places.point(number).with_x(((f64::from(number) + 0.5) / f64::from(total)) as f32);
            let (point, u, seed) =
                (self.point(place), turns.point(number).xy(), places.seed(number));
            let direction = match origin {
                Origin::Light(Light { source: Source::Quad(quad), color, .. }) => {
                    launches.extend(self.leave_quad(quad, *color, point, u, seed));
                    continue;
                }
                Origin::Glow(glow) => {
                    launches.push(self.leave_glow(glow, place, u, seed));
                    continue;
                }
                Origin::Light(Light { source: Source::Sun { toward }, .. }) => -*toward,
                _ => turn(Vec3A::Y, 2.0 * u.x - 1.0, u.y),
            };
            let Some((launch, behind)) = self.pass_through(point, direction, seed) else {
                continue;
            };
            let scaled = |color: Vec3A| PhotonStart { power: launch.power * color, ..launch };
            match (origin, behind) {
                (Origin::Light(sun), None) => launches.push(scaled(sun.color)),
                (Origin::Surroundings, None) => launches.push(scaled(4.0 * PI * world.sky())),
                (Origin::Surroundings, Some(hit)) if world.settings.max_bounces > 2 => {
                    from_surfaces.push(PhotonStart { bounces: 1, ..scaled(4.0 * PI * hit.albedo) });
                    receivers.push(Receiver {
                        point: hit.point,
                        axis: hit.normal,
                        seed,
                        member: 0,
                        share: 1.0,
                    });
                }
                _ => {}
            }
        }
        let lights = self.gatherer.gather(
            Kind::Matte,
            &receivers,
            SampleCounts::LEAST,
            world.settings.max_bounces.saturating_sub(3),
        );
        for (launch, light) in from_surfaces.into_iter().zip(lights) {
            launches.push(PhotonStart { power: launch.power * Vec3A::from_vec4(light), ..launch });
        }
        launches.retain(|launch| launch.power != Vec3A::ZERO);
        launches
    }

    /// A point of the target's bricks.
    #[inline]
    fn point(&self, u: Vec4) -> Vec3A {
        let bricks = self.target.tree.bricks.len();
        let slot = ((u.x * bricks as f32) as usize).min(bricks - 1);
        let local = self.target.tree.local_origin(slot).as_vec3a()
            + Vec3A::from(u.yzw()) * BRICK_SIDE as f32;
        self.target.local_to_world.transform_point3a(local)
    }

    fn leave_glow(&self, glow: &Glow, place: Vec4, u: Vec2, seed: Seed) -> PhotonStart {
        let (origin, watts) = glow.photon(place);
        let ray = Ray { origin, direction: turn(Vec3A::Y, 2.0 * u.x - 1.0, u.y) };
        let room = reach(self.world().surfaces.hit(&ray, f32::INFINITY));
        PhotonStart { ray, room, power: watts / self.volume() as f32, bounces: 0, seed }
    }

    fn leave_quad(
        &self,
        quad: &Quad,
        radiance: Vec3A,
        point: Vec3A,
        u: Vec2,
        seed: Seed,
    ) -> Option<PhotonStart> {
        let origin = quad.point(u);
        let ray = Ray { origin, direction: (point - origin).try_normalize()? };
        let cos = ray.direction.dot(quad.normal);
        if cos <= 0.0 {
            return None;
        }
        // A direction's density is ∫r² dr along the chord, over the target's volume.
        let (entry, moment) = self.chord(&ray, f32::INFINITY, |near, far| {
            let (near, far) = (f64::from(near), f64::from(far));
            (far - near) * (far * far + far * near + near * near) / 3.0
        })?;
        let area = f64::from(quad.size.x) * f64::from(quad.size.y);
        let room = reach(self.world().surfaces.hit(&ray, f32::INFINITY)) - entry;
        let power = radiance * cos * (area / moment) as f32;
        (room > 0.0).then(|| PhotonStart {
            ray: Ray { origin: ray.at(entry), ..ray },
            room,
            power,
            bounces: 0,
            seed,
        })
    }

    /// A photon of unit radiance along a line, from the surface that is behind a point, if any.
    fn pass_through(
        &self,
        point: Vec3A,
        direction: Vec3A,
        seed: Seed,
    ) -> Option<(PhotonStart, Option<Hit>)> {
        let surfaces = &self.world().surfaces;
        let behind = surfaces.hit(&Ray { origin: point, direction: -direction }, f32::INFINITY);
        let back = reach(behind).min(2.0 * self.target.ball().1);
        let length = back + reach(surfaces.hit(&Ray { origin: point, direction }, f32::INFINITY));
        let ray = Ray { origin: point - direction * back, direction };
        let (entry, chord) = self.chord(&ray, length, |near, far| f64::from(far - near))?;
        let (ray, power) =
            (Ray { origin: ray.at(entry), direction }, Vec3A::splat(chord.recip() as f32));
        Some((PhotonStart { ray, room: length - entry, power, bounces: 0, seed }, behind))
    }

    /// Where a ray first meets the target's bricks, and the sum of `measure` over its parts in them.
    #[inline]
    fn chord(
        &self,
        ray: &Ray,
        limit: f32,
        measure: impl Fn(f32, f32) -> f64,
    ) -> Option<(f32, f64)> {
        let crossing = self.target.cross(ray, limit).by_whole_bricks();
        let start = crossing.start;
        let parts =
            crossing.map(|span| (start + span.from, measure(start + span.from, start + span.to)));
        parts.reduce(|(entry, sum), (_, part)| (entry, sum + part)).filter(|&(_, sum)| sum > 0.0)
    }

    fn world(&self) -> &World<'_> {
        self.gatherer.world
    }
}
