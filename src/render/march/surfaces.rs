//! The light on the surfaces that camera rays end at.

use glam::{Vec3A, Vec4};

use super::gather::{Kind, Receiver};
use super::soft_light::SoftLight;
use super::{Lighting, Sample, SampleBatch};
use crate::render::direct;
use crate::render::film::Tile;
use crate::render::light::brightness;
use crate::render::path::{self, Path, Route, Sampler};
use crate::render::surface::{Hit, Shows};

/// What lies behind a sample's smoke.
#[derive(Clone, Copy, Default)]
pub(super) struct Behind {
    /// Radiance and alpha.
    pub color: Vec4,
    /// The part of that which is noisy.
    pub soft: Option<SoftLight>,
}

impl Lighting<'_> {
    pub(super) fn light_surfaces(&self, tile: Tile, batch: &SampleBatch) -> Vec<Behind> {
        let world = self.gatherer.world;
        let backdrop = |sample: &Sample| match sample.hit {
            Some(_) => Behind::default(),
            None => Behind { color: world.backdrop(sample.onward).extend(0.0), soft: None },
        };
        let mut behind: Vec<_> = batch.samples.iter().map(backdrop).collect();
        if world.surfaces.is_empty() {
            return behind;
        }
        for kind in [(Shows::Itself, true), (Shows::Itself, false), (Shows::Shadow, true)] {
            let samples = batch.samples.iter().zip(&batch.marched.through).enumerate();
            let hits: Vec<_> = samples
                .filter(|(_, (_, through))| **through > 0.0)
                .filter_map(|(owner, (sample, _))| Some((owner, sample, sample.hit?)))
                .filter(|(.., hit)| (hit.shows, hit.is_ground) == kind)
                .collect();
            let receiver = |(_, sample, hit): &(_, &Sample, Hit)| {
                let (seed, member) = tile.membership(&sample.pixel, sample.number);
                Receiver::on(hit, seed, member)
            };
            let receivers: Vec<_> = hits.iter().map(receiver).collect();
            let [sharp, mut soft] = self.gather_on(kind, &receivers);
            if kind.0 == Shows::Itself {
                self.add_light_from_smoke(tile, &hits, &mut soft);
            }
            let albedos = world.surfaces.albedos(&Vec::from_iter(hits.iter().map(|it| it.2)));
            let lights = sharp.into_iter().zip(soft).zip(albedos);
            for ((owner, _, hit), ((sharp, soft), albedo)) in hits.into_iter().zip(lights) {
                behind[owner] = match hit.shows {
                    Shows::Shadow => caught_shadow(&hit, sharp, soft),
                    Shows::Itself | Shows::Nothing => {
                        let soft = Vec3A::from_vec4(soft);
                        Behind {
                            color: (albedo * (Vec3A::from_vec4(sharp) + soft)).extend(1.0),
                            soft: Some(SoftLight::new(&hit, soft, albedo.extend(0.0))),
                        }
                    }
                };
            }
        }
        behind
    }

    /// The sharp light, and the soft.
    fn gather_on(
        &self,
        (shows, is_ground): (Shows, bool),
        receivers: &[Receiver],
    ) -> [Vec<Vec4>; 2] {
        let world = self.gatherer.world;
        let (kind, bounces) = match shows {
            Shows::Itself => (Kind::SeenMatte, world.settings.max_bounces - 1),
            _ if world.surfaces.catches_holdouts() => (Kind::SeenMatte, 0),
            _ => (Kind::Catcher, 0),
        };
        self.gatherer.gather_on_surfaces(kind, is_ground, receivers, bounces)
    }

    /// Adds what white surfaces give back of light that has scattered in smoke.
    fn add_light_from_smoke(&self, tile: Tile, hits: &[(usize, &Sample, Hit)], sums: &mut [Vec4]) {
        let world = self.gatherer.world;
        if world.settings.max_bounces == 1 || world.medium.density.filled == 0 {
            return;
        }
        let (count, mut paths) = (world.quality.surfaces.solid_paths, Vec::new());
        for (owner, (_, sample, hit)) in hits.iter().enumerate() {
            let path = |path: u32| {
                let number = sample.number.wrapping_mul(count) + path;
                let sampler = Sampler::new(tile.seed_of(&sample.pixel), number);
                Path::new(owner, hit.white_vertex(), sampler)
            };
            match &self.ground {
                Some(ground) if hit.is_ground => sums[owner] += ground.at(hit.point).extend(0.0),
                _ => paths.extend((0..count).map(path)),
            }
        }
        path::walk(world, paths, Route::ThroughSmoke, &mut |owner, _, radiance| {
            sums[owner] += radiance.extend(0.0) / count as f32;
        });
    }
}

/// Given each kind of light, with its brightness were nothing in the way.
fn caught_shadow(hit: &Hit, sharp: Vec4, soft: Vec4) -> Behind {
    let all = sharp + soft;
    let lost_softly = soft.w - brightness(Vec3A::from_vec4(soft));
    let soft_share = direct::shadow_share(Vec3A::splat(all.w - lost_softly), all.w);
    Behind {
        color: Vec4::W * direct::shadow_share(Vec3A::from_vec4(all), all.w),
        soft: Some(SoftLight::new(hit, Vec3A::splat(soft_share), Vec4::W)),
    }
}
