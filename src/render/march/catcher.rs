//! The light on a shadow catcher, for the shadow layer. `render/shadow.rs` has the plain twin.

use glam::{DVec4, Vec3A};

use super::gather::{Kind, Receiver};
use super::soft_light::{self, PLANES, SoftLight};
use super::{CacheLayout, SAMPLES_AT_ONCE};
use crate::render::film::{self, Tile};
use crate::render::shadow::on_catcher;
use crate::render::world::World;

impl<'a> CacheLayout<'a> {
    /// As it is, and as the plate has it. Both take the same rays, so their noise is the same too.
    pub fn light_on_catcher(&'a self, world: &'a World<'a>) -> [Vec<[f32; 4]>; 2] {
        [Kind::Catcher, Kind::Plate].map(|kind| {
            let means =
                film::expose(world, PLANES, &|tile, sums| self.shade(world, kind, tile, sums));
            soft_light::resolve(world, &means)
        })
    }

    fn shade(&'a self, world: &'a World<'a>, kind: Kind, whole: Tile, sums: &mut [DVec4]) {
        let tile = whole.adapted(world);
        for numbers in tile.sample_runs(world, SAMPLES_AT_ONCE) {
            let (mut hits, mut receivers) = (Vec::new(), Vec::new());
            for (pixel, number) in
                tile.pixels().flat_map(|it| numbers.clone().map(move |nth| (it, nth)))
            {
                let (first, (hit, cover)) =
                    (pixel.number as usize * PLANES, on_catcher(world, &pixel, number));
                sums[first].w += f64::from(cover);
                let Some(hit) = hit else { continue };
                let (seed, member) = tile.membership(&pixel, number);
                receivers.push(Receiver::on(&hit, seed, member));
                hits.push((first, hit));
            }
            let [sharp, soft] = self.gatherer(world).gather_on_surfaces(kind, true, &receivers, 0);
            for ((first, hit), (sharp, soft)) in hits.into_iter().zip(sharp.into_iter().zip(soft)) {
                sums[first] += (sharp + soft).with_w(0.0).as_dvec4();
                let soft = SoftLight::new(&hit, Vec3A::from_vec4(soft), Vec3A::ONE.extend(0.0));
                soft.add_to(&mut sums[first..], 1.0);
            }
        }
        sums.iter_mut().for_each(|sum| *sum *= f64::from(whole.samples) / f64::from(tile.samples));
    }
}
