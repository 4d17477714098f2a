//! The light that reaches many points without scattering in smoke. `direct` is the plain twin.

use glam::{Vec3A, Vec4};

pub(super) use super::aim::Receiver;
use super::aim::{LightRays, ReceiverPacket, Target, Toward, aim_in_batches};
use super::shadow::{BLOCKED, Pyramid, StepGrowth};
use super::sky_guide::SkyGuide;
use crate::render::lanes::{LANES, Stored};
use crate::render::light::Light;
use crate::render::random::Random;
use crate::render::surface::Shows;
use crate::render::world::World;

/// What the points that ask for light are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Smoke,
    /// Surfaces that the camera sees, whose shadows must be sharp.
    SeenMatte,
    /// The same, but light that a holdout takes was never there.
    Catcher,
    /// A catcher as the plate has it, with no smoke, glow or matte solid.
    Plate,
    /// Surfaces that only light other things.
    Matte,
}

/// Which light is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lights {
    All,
    /// That of small lights, which has next to no noise.
    Sharp,
    /// All the rest.
    Soft,
    /// Straight from it, and by way of surfaces.
    Glow,
    AllButGlow,
}

/// How many points of each light a receiver takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampleCounts {
    /// Of a wide light.
    pub wide: u32,
    /// Small lights take fewer, unless the scene gave the number.
    pub is_exact: bool,
    /// Of the sky, the glow and the surfaces around.
    pub surroundings: u32,
}

impl SampleCounts {
    pub const LEAST: Self = Self { wide: 1, is_exact: true, surroundings: 1 };
}

#[derive(Clone, Copy)]
pub(super) struct Gatherer<'a> {
    pub world: &'a World<'a>,
    pub pyramid: &'a Pyramid<'a>,
    /// A shadow ray's first step, in voxels.
    pub first_step: f32,
    pub sky_guide: Option<&'a SkyGuide>,
}

impl Gatherer<'_> {
    /// For each receiver: the radiance that it passes on, at albedo 1, and last the brightness of
    /// its direct light were nothing in the way.
    ///
    /// Light may have come over up to `surfaces` matte surfaces.
    pub fn gather(
        &self,
        (kind, lights): (Kind, Lights),
        receivers: &[Receiver],
        counts: SampleCounts,
        surfaces: u32,
    ) -> Vec<Vec4> {
        if receivers.is_empty() {
            return Vec::new();
        }
        let (world, sites) =
            (self.world, receivers.chunks(LANES).map(ReceiverPacket::new).collect::<Vec<_>>());
        let mut sums = vec![Vec4::ZERO; sites.len() * LANES];
        if let Some(glow) = world.glow.filter(|_| {
            kind != Kind::Plate && !matches!(lights, Lights::Sharp | Lights::AllButGlow)
        }) {
            self.add_glow(glow, (kind, receivers), counts.surroundings, &mut sums);
        }
        let phase = (kind == Kind::Smoke).then_some(world.medium.phase);
        let toward =
            self.sky_guide.filter(|_| kind == Kind::Smoke).map_or(Toward::Lobe, Toward::Sky);
        let mut surroundings =
            Target { toward, number: u32::MAX, points: counts.surroundings, phase };
        if lights == Lights::Glow {
            let points = counts.surroundings.div_ceil(world.quality.glow_rays.for_each_to_surfaces);
            surroundings = Target { toward: Toward::Lobe, points, ..surroundings };
        }
        for (number, light) in (0..).zip(&world.lights).filter(|_| lights != Lights::Glow) {
            let width = self.width(light);
            let left_out = if width < world.quality.surfaces.sharp_light {
                Lights::Soft
            } else {
                Lights::Sharp
            };
            if light.is_on() && light.is_sampled() && lights != left_out {
                let points = match counts.is_exact && width > 0.0 {
                    true => counts.wide,
                    false => {
                        let need = (width / world.quality.shadow_rays.wide).min(1.0);
                        ((counts.wide as f32 * need).ceil() as u32).next_power_of_two()
                    }
                };
                let target = Target { toward: Toward::Light(light), number, points, phase };
                let growth = self.step_growth_for(kind, width);
                aim_in_batches(&sites, target, &world.cancellation, &mut |rays| {
                    self.add_light((kind, light), rays, growth, &mut sums)
                });
            }
        }
        let surfaces = if world.surfaces.is_empty() {
            0
        } else {
            surfaces.min(world.quality.shadow_rays.most_surfaces)
        };
        let has_sky = lights != Lights::Glow && world.domes().next().is_some();
        if lights != Lights::Sharp && (surfaces > 0 || has_sky) {
            aim_in_batches(&sites, surroundings, &world.cancellation, &mut |rays| {
                self.add_surroundings((kind, lights), rays, surfaces, &mut sums)
            });
        }
        sums.truncate(receivers.len());
        sums
    }

    /// The sharp light on surfaces that the camera sees, and the soft.
    pub fn gather_on_surfaces(
        &self,
        kind: Kind,
        is_ground: bool,
        receivers: &[Receiver],
        surfaces: u32,
    ) -> [Vec<Vec4>; 2] {
        let quality = &self.world.quality.surfaces;
        let counts = SampleCounts {
            wide: self.world.settings.light_samples.unwrap_or(1),
            is_exact: true,
            surroundings: if is_ground { quality.ground_rays } else { quality.solid_rays },
        };
        [Lights::Sharp, Lights::Soft]
            .map(|lights| self.gather((kind, lights), receivers, counts, surfaces))
    }

    /// The steps of rays from smoke toward something that looks `width` radians wide.
    pub fn step_growth(&self, width: f32) -> StepGrowth {
        let (density, quality) = (&self.world.medium.density, &self.world.quality.shadow_rays);
        let thickness = (density.typical * density.voxel / quality.thick_voxel).max(1.0);
        let [soft, sharp] = quality.steps_per_doubling;
        let steps = (soft * quality.wide / width).clamp(soft, sharp);
        StepGrowth {
            first_step: self.first_step,
            steps_per_doubling: (steps * thickness).round(),
            level_voxels: quality.level_voxels,
        }
    }

    fn step_growth_for(&self, kind: Kind, width: f32) -> StepGrowth {
        let growth = self.step_growth(width);
        match kind {
            Kind::Smoke => growth,
            // A surface shows a shadow as sharp as the light makes it, however far the smoke is.
            Kind::SeenMatte | Kind::Catcher | Kind::Plate => StepGrowth {
                steps_per_doubling: growth.steps_per_doubling.max(4.0 / width),
                ..growth
            },
            Kind::Matte => StepGrowth {
                first_step: 4.0 * growth.first_step.max(1.0),
                ..self.step_growth(f32::INFINITY)
            },
        }
    }

    /// In radians, from the middle of the smoke.
    fn width(&self, light: &Light) -> f32 {
        light.angular_size(self.world.medium.density.ball().0)
    }

    fn add_light(
        &self,
        (kind, light): (Kind, &Light),
        rays: &mut LightRays,
        growth: StepGrowth,
        sums: &mut [Vec4],
    ) {
        self.drop_held_out(kind, rays);
        let surfaces = &self.world.surfaces;
        if !surfaces.is_empty() {
            for packet in &mut rays.packets {
                for lane in 0..LANES {
                    if packet.length[lane] > 0.0
                        && surfaces.hit(&packet.ray(lane), packet.length[lane]).is_some()
                    {
                        packet.length[lane] = BLOCKED;
                    }
                }
            }
        }
        rays.add(light.color, &self.transmittances(kind, rays, growth), sums);
    }

    /// For a catcher, rays that a holdout stops count for nothing.
    fn drop_held_out(&self, kind: Kind, rays: &mut LightRays) {
        if !matches!(kind, Kind::Catcher | Kind::Plate) {
            return;
        }
        for (packet, (_, gains)) in rays.packets.iter_mut().zip(&mut rays.gains) {
            for (lane, gain) in gains.iter_mut().enumerate().filter(|(_, gain)| **gain > 0.0) {
                if self.world.surfaces.holds_out(&packet.ray(lane), packet.length[lane]) {
                    (*gain, packet.length[lane]) = (0.0, BLOCKED);
                }
            }
        }
    }

    fn transmittances(
        &self,
        kind: Kind,
        rays: &LightRays,
        growth: StepGrowth,
    ) -> Vec<[f32; LANES]> {
        match kind {
            Kind::Plate => vec![[1.0; LANES]; rays.packets.len()],
            _ => self.pyramid.transmittances(&rays.packets, growth),
        }
    }

    /// Finds the sky, and the light of surfaces.
    fn add_surroundings(
        &self,
        (kind, lights): (Kind, Lights),
        rays: &mut LightRays,
        surfaces: u32,
        sums: &mut [Vec4],
    ) {
        let (world, domes) = (self.world, self.world.domes().filter(|_| lights != Lights::Glow));
        let has_sky = domes.clone().next().is_some();
        self.drop_held_out(kind, rays);
        let (mut hits, mut places) = (Vec::new(), Vec::new());
        rays.tints.resize(rays.packets.len(), Stored::default());
        for (number, packet) in rays.packets.iter_mut().enumerate() {
            for lane in 0..LANES {
                if packet.length[lane] <= 0.0 {
                    continue;
                }
                let ray = packet.ray(lane);
                let sky = domes.clone().map(|dome| dome.beyond_coarsely(ray.direction));
                rays.tints[number].set(lane, sky.sum());
                match world.surfaces.hit(&ray, f32::INFINITY) {
                    None if has_sky => {}
                    Some(hit) if surfaces > 0 && hit.shows != Shows::Nothing => {
                        packet.length[lane] = hit.distance;
                        hits.push(hit);
                        places.push((number, lane));
                    }
                    _ => packet.length[lane] = BLOCKED,
                }
            }
        }
        let mut through = self.transmittances(kind, rays, self.step_growth(f32::INFINITY));

        let (mut receivers, mut gains) =
            (Vec::with_capacity(hits.len()), Vec::with_capacity(hits.len()));
        for (((number, lane), hit), albedo) in
            places.into_iter().zip(&hits).zip(world.surfaces.albedos(&hits))
        {
            let (site, gain) = (rays.gains[number].0, rays.gains[number].1[lane]);
            let gain = gain * std::mem::take(&mut through[number][lane]);
            let seed = world
                .seed
                .with(hit.point.x.to_bits())
                .with(hit.point.z.to_bits() ^ hit.distance.to_bits());
            // Russian roulette, from one surface to the next.
            let survival = if kind == Kind::Smoke { 1.0 } else { albedo.max_element() };
            if gain > 0.0 && (survival == 1.0 || Random::new(seed, 0).uniform() < survival) {
                receivers.push(Receiver::on(hit, seed, 0));
                gains.push((site * LANES + lane, albedo * (gain / survival)));
            }
        }
        let lights = self.gather(
            (Kind::Matte, if lights == Lights::Soft { Lights::All } else { lights }),
            &receivers,
            SampleCounts::LEAST,
            surfaces.saturating_sub(1),
        );
        for ((owner, gain), light) in gains.into_iter().zip(lights) {
            sums[owner] += gain.extend(0.0) * light;
        }
        rays.add(Vec3A::ONE, &through, sums);
    }
}
