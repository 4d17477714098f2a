//! Where light is kept and how shadow rays read the smoke, whatever the lights.

use super::gather::Gatherer;
use super::lattice::{CACHE_BYTES, Lattice, Spacing};
use super::shadow::Pyramid;
use super::sky_guide::SkyGuide;
use super::soft_light::planes;
use crate::render::light::Light;
use crate::render::volume::{BRICK_NODES, Node};
use crate::render::world::World;

/// What the layers of all the lights share.
pub(in crate::render) struct CacheLayout<'a> {
    pyramid: Pyramid<'a>,
    pub(super) lattice: Lattice,
    wanted: Spacing,
    sky_guide: Option<SkyGuide>,
}

impl<'a> CacheLayout<'a> {
    pub fn new(world: &World<'a>) -> Self {
        Self::within(world, CACHE_BYTES)
    }

    pub fn within(world: &World<'a>, bytes: usize) -> Self {
        let pyramid = Pyramid::new(&world.medium.density);
        let wanted = Spacing::suited_to(world, &pyramid);
        Self {
            lattice: Lattice::new(world, &pyramid, wanted, bytes),
            pyramid,
            wanted,
            sky_guide: SkyGuide::new(world),
        }
    }

    /// How many lightings may be held at once, beside the first.
    pub fn spare_lightings(&self, world: &World) -> usize {
        let pixels = world.settings.width as usize * world.settings.height as usize;
        let nodes = self.lattice.tree.bricks.len() * BRICK_NODES + pixels * planes(world);
        self.lattice.spare_bytes() / (nodes * size_of::<Node>())
    }

    pub(super) fn gatherer(&'a self, world: &'a World<'a>) -> Gatherer<'a> {
        let has_sky = !world.lights.iter().all(Light::is_sampled);
        Gatherer {
            world,
            pyramid: &self.pyramid,
            first_step: self.lattice.spacing.voxels(),
            sky_guide: self.sky_guide.as_ref().filter(|_| has_sky),
        }
    }

    pub fn warning(&self) -> Option<String> {
        (self.lattice.spacing != self.wanted).then(|| {
            format!(
                "the light cache would take over {} MiB, so its cells were made larger and shadows \
                 are softer; `render.integrator = \"path\"` needs no cache",
                CACHE_BYTES >> 20
            )
        })
    }
}
