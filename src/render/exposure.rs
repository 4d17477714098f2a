//! Has the scene's integrator expose a world under each of some sets of lights.

use std::time::Instant;

use glam::{DVec4, Vec4};

use super::film::{self, Tile};
use super::march::{self, CacheLayout, Lighting, Marcher};
use super::sightings::Sightings;
use super::world::World;
use super::{glow, path, plain};
use crate::scene::look::Integrator;

/// Red, green, blue and alpha, row after row.
pub(super) type Plane = Vec<[f32; 4]>;

/// What is learned while a frame's planes are exposed.
#[derive(Default)]
pub(super) struct Exposure {
    pub trace_seconds: f64,
    pub seen: Sightings,
}

impl Exposure {
    /// By the tuned marcher. Each of `lit` is the first under other lights. As many as fit in memory
    /// share one march. It also gives the first one's lighting, if that `is_kept`.
    pub fn march<'a>(
        &mut self,
        lit: &'a [World<'a>],
        layout: &'a CacheLayout<'a>,
        is_kept: bool,
    ) -> (Vec<Plane>, Option<Lighting<'a>>) {
        let (world, mut planes, mut kept) = (&lit[0], Vec::new(), None);
        for some in lit.chunks(1 + layout.spare_lightings(world)) {
            let marcher = Marcher::new(world, some, layout);
            let means = self.expose(world, marcher.planes(), &|seen, tile, sums| {
                marcher.shade(seen, tile, sums)
            });
            planes.extend(self.timed(|_| marcher.resolve(means)));
            kept = kept.or(marcher.lightings.into_iter().next().filter(|_| is_kept));
        }
        (planes, kept)
    }

    /// By any other integrator. The `layers` that follow the first world are its own lights', one each.
    pub fn trace(&mut self, lit: &[World], layers: usize) -> Vec<Plane> {
        let mut planes = Vec::new();
        while let Some(world) = lit.get(planes.len()) {
            let count = match world.settings.integrator {
                // A path knows which light it has found.
                Integrator::Path if planes.is_empty() => 1 + layers,
                _ => 1,
            };
            let means =
                self.expose(world, count, &|seen, tile, sums| match world.settings.integrator {
                    Integrator::Density => march::shade_unlit(world, seen, tile, sums),
                    Integrator::Raymarch => plain::shade(world, seen, tile, sums),
                    Integrator::Path => path::shade(world, seen, tile, sums, count),
                });
            planes.extend(film::parted(means, count, 1));
        }
        self.add_seen_glow(lit, &mut planes);
        planes
    }

    fn add_seen_glow(&mut self, lit: &[World], planes: &mut [Plane]) {
        let world = &lit[0];
        let Some(glow) = world.glow.filter(|_| world.settings.integrator != Integrator::Density)
        else {
            return;
        };
        let gains = self
            .expose(world, 1, &|seen, tile, sums| glow::seen::shade(world, glow, seen, tile, sums));
        for (plane, _) in planes.iter_mut().zip(lit).filter(|(_, world)| world.glow.is_some()) {
            for (pixel, &gain) in plane.iter_mut().zip(&gains) {
                *pixel = (Vec4::from(*pixel) + Vec4::from(gain)).min(Vec4::MAX).into();
            }
        }
    }

    fn expose(
        &mut self,
        world: &World,
        planes: usize,
        shade: &(dyn Fn(&Sightings, Tile, &mut [DVec4]) + Sync),
    ) -> Plane {
        // A sun that stands in for the scene's lights says nothing of where they point.
        let ignored = Sightings::default();
        self.timed(|seen| {
            let seen = if world.has_own_lights { seen } else { &ignored };
            film::expose(world, planes, &|tile, sums| shade(seen, tile, sums))
        })
    }

    pub fn timed<T>(&mut self, trace: impl FnOnce(&Sightings) -> T) -> T {
        let started = Instant::now();
        let traced = trace(&self.seen);
        self.trace_seconds += started.elapsed().as_secs_f64();
        traced
    }
}

/// Scales the lights' layers so that they sum to the picture. The marcher clamps its light at zero,
/// which would leave them a little too bright at the edges of deep shadows.
pub(super) fn share_out(picture: &Plane, layers: &mut [Plane]) {
    for (offset, &pixel) in picture.iter().enumerate() {
        let sum: Vec4 = layers.iter().map(|layer| Vec4::from(layer[offset])).sum();
        for layer in &mut *layers {
            let share = Vec4::from(layer[offset]) / sum.max(Vec4::splat(f32::MIN_POSITIVE));
            layer[offset] = (share * Vec4::from(pixel)).into();
        }
    }
}
