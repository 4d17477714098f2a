//! The light of one set of lights, worked out for camera rays to read.

use glam::{Vec3A, Vec4};

use super::CacheLayout;
use super::cache::LightCache;
use super::gather::{Gatherer, Kind, Lights, Receiver, SampleCounts};
use super::ground::GroundLight;
use super::lattice::Lattice;
use super::multiple::Averaging;
use super::near::NearLight;
use crate::render::camera::Ray;
use crate::render::film::{Pixel, Tile};
use crate::render::volume::{self, BRICK_NODES, node_offset};
use crate::render::world::World;

pub(in crate::render) struct Lighting<'a> {
    pub(super) gatherer: Gatherer<'a>,
    lattice: &'a Lattice,
    pub(super) cache: LightCache,
    pub(super) near: Option<NearLight>,
    pub(super) ground: Option<GroundLight>,
}

/// A point in the smoke, by a pixel's sample, its ray, and the distance along that.
pub(in crate::render) type OnRay<'a> = (&'a Pixel, u32, &'a Ray, f32);

impl<'a> Lighting<'a> {
    pub fn new(world: &'a World<'a>, layout: &'a CacheLayout<'a>) -> Self {
        let (gatherer, lattice) = (layout.gatherer(world), &layout.lattice);
        let mut cache = LightCache::new(&gatherer, lattice);
        let scatters_again = world.settings.max_bounces > 1 && !cache.nodes.is_empty();
        let (mut near, mut ground) = (None, None);
        if scatters_again {
            let averaging = Averaging::new(&gatherer, lattice);
            ground = averaging.add_light(&gatherer, lattice, &mut cache.nodes);
            near = NearLight::new(world, averaging.near_reach);
        }
        Self { gatherer, lattice, cache, near, ground }
    }

    /// What smoke of albedo 1 sends back at some points, read one by one.
    pub fn at(&self, tile: Tile, points: &[OnRay]) -> Vec<Vec3A> {
        let cached = Vec::from_iter(points.iter().map(|&(.., ray, at)| self.cached(ray, at)));
        let lacking = points.iter().zip(&cached).filter(|(_, light)| light.w > 0.0);
        let mut direct = self.direct(tile, lacking.map(|(point, _)| *point)).into_iter();
        let whole = |light: &Vec4| {
            let lacked = (light.w > 0.0).then(|| direct.next()).flatten().unwrap_or_default();
            Vec3A::from_vec4(light + light.w * lacked)
        };
        cached.iter().map(whole).collect()
    }

    fn cached(&self, ray: &Ray, distance: f32) -> Vec4 {
        let (point, tree) = (ray.at(distance), &self.lattice.tree);
        let local = self.lattice.world_to_local.transform_point3a(point);
        let cell = local.floor().as_ivec3();
        let Some(entry) = tree.get(tree.corner + (cell >> 3)) else { return Vec4::ZERO };
        let first = entry.slot as usize * BRICK_NODES + node_offset(cell & 7);
        let near = self.near.as_ref().filter(|near| distance < near.reach);
        let near = near.map(|near| near.at(self.gatherer.world.camera.place_of(point), distance));
        volume::read(&self.cache.nodes, first, local - local.floor())
            + near.unwrap_or_default().extend(0.0)
    }

    /// Gathers the direct light at points where the cache leaves it out.
    pub(super) fn direct<'b>(
        &self,
        tile: Tile,
        points: impl Iterator<Item = OnRay<'b>>,
    ) -> Vec<Vec4> {
        let settings = &self.gatherer.world.settings;
        let receivers = points.map(|(pixel, sample, ray, distance)| {
            let (seed, member) = tile.membership(pixel, sample);
            let seed = seed.with((distance / self.lattice.cell) as u32);
            Receiver { point: ray.at(distance), axis: ray.direction, seed, member, share: 1.0 }
        });
        let counts =
            SampleCounts { wide: settings.light_samples.unwrap_or(1), ..SampleCounts::LEAST };
        let (receivers, surfaces) = (Vec::from_iter(receivers), settings.max_bounces - 1);
        self.gatherer.gather((Kind::Smoke, Lights::All), &receivers, counts, surfaces)
    }
}
