//! The shadow layer: the direct light on a catcher, over that which the plate shows on it.

use glam::{DVec4, Vec3A, Vec4};

use super::direct;
use super::film::{self, Pixel, Tile};
use super::march::CacheLayout;
use super::random::Random;
use super::surface::{Hit, Shows};
use super::world::World;

/// With a `layout`, the tuned marcher finds the light.
pub(super) fn measure<'a>(
    world: &'a World<'a>,
    layout: Option<&'a CacheLayout<'a>>,
) -> Vec<[f32; 4]> {
    let [lit, plate] = match layout {
        Some(layout) => layout.light_on_catcher(world),
        None => {
            let means = film::expose(world, 2, &|tile, sums| shade(world, tile, sums));
            let mut planes = film::parted(means, 2, 1);
            [(); 2].map(|()| planes.next().expect("there are two"))
        }
    };
    let multiplier = |(lit, plate): (&[f32; 4], &[f32; 4])| {
        let (lit, plate) = (Vec4::from(*lit), Vec4::from(*plate));
        let ratio = Vec4::select(plate.cmpgt(Vec4::ZERO), lit / plate, Vec4::ONE).min(Vec4::MAX);
        (1.0 + lit.w * (ratio - 1.0)).into()
    };
    lit.iter().zip(&plate).map(multiplier).collect()
}

/// Where a sample meets the catcher, and 1 if it does or a matte solid hides the plate. The layer is
/// free to be anything there, and a pixel on that solid's edge must not be left unshadowed.
pub(super) fn on_catcher<'a>(
    world: &World<'a>,
    pixel: &Pixel,
    sample: u32,
) -> (Option<Hit<'a>>, f32) {
    let (hit, _) = pixel.sight(world, sample, &pixel.sample(world, sample).0);
    let is_matte = hit.is_some_and(|hit| hit.shows == Shows::Itself);
    let hit = hit.filter(|hit| hit.is_ground && !is_matte);
    (hit, f32::from(hit.is_some() || is_matte))
}

fn shade(world: &World, tile: Tile, sums: &mut [DVec4]) {
    for pixel in tile.pixels() {
        let sums = &mut sums[2 * pixel.number as usize..];
        for sample in (0..tile.samples).take_while(|_| !world.is_cancelled()) {
            let (hit, cover) = on_catcher(world, &pixel, sample);
            let random = &mut Random::new(tile.seed_of(&pixel), sample);
            let direct = hit.map(|hit| direct::light_on_catcher(world, &hit, false, random));
            let [lit, plate] = direct.map_or([Vec3A::ZERO; 2], |it| [it.lit, it.unshadowed]);
            sums[0] += lit.extend(cover).as_dvec4();
            sums[1] += plate.extend(cover).as_dvec4();
        }
    }
}
