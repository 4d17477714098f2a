//! Starts photons on lines that pass through the smoke.

use std::f32::consts::PI;

use glam::{Vec2, Vec3A, Vec4, Vec4Swizzles};

use super::gather::{Gatherer, Kind, Lights, Receiver, SampleCounts};
use super::target::PhotonTarget;
use crate::render::camera::Ray;
use crate::render::glow::Glow;
use crate::render::light::{Beam, Light};
use crate::render::phase::on_sphere;
use crate::render::random::{Seed, Strata};
use crate::render::surface::{Hit, reach};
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
    /// One that is sampled.
    Light(&'a Light),
    /// The sky, and every surface that some light reaches.
    Surroundings,
    Glow(&'a Glow),
}

pub(super) struct Emitter<'a> {
    pub gatherer: &'a Gatherer<'a>,
    pub target: PhotonTarget<'a>,
}

impl Emitter<'_> {
    /// About how much light an origin brings to the smoke, whether it is switched on or not.
    pub fn fluence(&self, origin: Origin) -> f32 {
        const PROBES: u32 = 256;
        let world = self.gatherer.world;
        let strata = Strata::new(Seed::new(0), 0, PROBES);
        let of_light = |light: &Light| {
            let probes = (0..PROBES).map(|probe| strata.point(probe));
            let seen = probes.filter_map(|u| light.sample(self.target.point(u), u.zw()));
            light.brightness * seen.map(|incident| incident.weight).sum::<f32>() / PROBES as f32
        };
        let of_glow = |glow: &Glow| {
            let probes =
                (0..PROBES).map(|probe| glow.fluence(self.target.point(strata.point(probe))));
            probes.sum::<f32>() / PROBES as f32
        };
        match origin {
            Origin::Light(light) => of_light(light),
            Origin::Glow(glow) => of_glow(glow),
            Origin::Surroundings => {
                let sky: f32 = world.lights.iter().map(|sky| 4.0 * PI * sky.mean_beyond()).sum();
                let reflects = !world.surfaces.is_empty() && world.settings.max_bounces > 2;
                sky + if reflects {
                    let glow = world.own_glow().map(of_glow);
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
        let (mut from_surfaces, mut hits, mut receivers) = (Vec::new(), Vec::new(), Vec::new());
        for number in numbers {
            let place =
                places.point(number).with_x(((f64::from(number) + 0.5) / f64::from(total)) as f32);
            let (point, u, seed) =
                (self.target.point(place), turns.point(number), places.seed(number));
            let direction = match origin {
                Origin::Light(light) => {
                    let beam = light.emit(point, u.xy(), u.z);
                    launches.extend(beam.and_then(|beam| self.follow(beam, point, seed)));
                    continue;
                }
                Origin::Glow(glow) => {
                    launches.push(self.leave_glow(glow, place, u.xy(), seed));
                    continue;
                }
                Origin::Surroundings => on_sphere(u.xy()),
            };
            let Some((launch, behind)) = self.pass_through(point, direction, seed) else {
                continue;
            };
            let scaled = |color: Vec3A| PhotonStart { power: launch.power * color, ..launch };
            match behind {
                None => {
                    let sky: Vec3A = world.domes().map(|it| it.beyond_coarsely(-direction)).sum();
                    launches.push(scaled(4.0 * PI * sky));
                }
                Some(hit) if world.settings.max_bounces > 2 => {
                    hits.push(hit);
                    from_surfaces.push(PhotonStart { bounces: 1, ..launch });
                    receivers.push(Receiver::on(&hit, seed, 0));
                }
                Some(_) => {}
            }
        }
        let lights = self.gatherer.gather(
            (Kind::Matte, Lights::All),
            &receivers,
            SampleCounts::LEAST,
            world.settings.max_bounces.saturating_sub(3),
        );
        let albedos = world.surfaces.albedos(&hits);
        for ((launch, light), albedo) in from_surfaces.into_iter().zip(lights).zip(albedos) {
            let power = launch.power * (4.0 * PI * albedo) * Vec3A::from_vec4(light);
            launches.push(PhotonStart { power, ..launch });
        }
        launches.retain(|launch| launch.power != Vec3A::ZERO);
        launches
    }

    fn leave_glow(&self, glow: &Glow, place: Vec4, u: Vec2, seed: Seed) -> PhotonStart {
        let (origin, watts) = glow.photon(place);
        let ray = Ray { origin, direction: on_sphere(u) };
        let room = reach(self.world().surfaces.hit(&ray, f32::INFINITY));
        PhotonStart { ray, room, power: watts / self.target.volume() as f32, bounces: 0, seed }
    }

    /// The photon of a beam that was aimed through a point, unless a surface stops it first.
    fn follow(&self, beam: Beam, point: Vec3A, seed: Seed) -> Option<PhotonStart> {
        let Some(origin) = beam.origin else {
            let (launch, behind) = self.pass_through(point, beam.direction, seed)?;
            return behind
                .is_none()
                .then(|| PhotonStart { power: launch.power * beam.power, ..launch });
        };
        let ray = Ray { origin, direction: beam.direction };
        // A direction's density is ∫r² dr along the chord, over the target's volume.
        let (entry, moment) = self.target.chord(&ray, f32::INFINITY, |near, far| {
            let (near, far) = (f64::from(near), f64::from(far));
            (far - near) * (far * far + far * near + near * near) / 3.0
        })?;
        let room = reach(self.world().surfaces.hit(&ray, f32::INFINITY)) - entry;
        let power = (beam.power.as_dvec3() / moment).as_vec3a();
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
    ) -> Option<(PhotonStart, Option<Hit<'_>>)> {
        let surfaces = &self.world().surfaces;
        let behind = surfaces.hit(&Ray { origin: point, direction: -direction }, f32::INFINITY);
        let back = reach(behind).min(2.0 * self.target.bricks.ball().1);
        let length = back + reach(surfaces.hit(&Ray { origin: point, direction }, f32::INFINITY));
        let ray = Ray { origin: point - direction * back, direction };
        let (entry, chord) = self.target.chord(&ray, length, |near, far| f64::from(far - near))?;
        let (ray, power) =
            (Ray { origin: ray.at(entry), direction }, Vec3A::splat(chord.recip() as f32));
        Some((PhotonStart { ray, room: length - entry, power, bounces: 0, seed }, behind))
    }

    fn world(&self) -> &World<'_> {
        self.gatherer.world
    }
}
