//! The picture, exposed in tiles on all threads.

use glam::{DVec4, IVec2, UVec2, Vec2, Vec3A, Vec4};
use rayon::prelude::*;

use super::camera::Ray;
use super::random::{Seed, Strata};
use super::volume::Density;
use super::world::World;
use crate::grid::sparse::{BRICK_SIDE, cube};

const TILE_SIDE: u32 = 8;
const TILE_PIXELS: u32 = TILE_SIDE * TILE_SIDE;

/// A square of the picture.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub corner: UVec2,
    /// Less than a square at the picture's right and bottom.
    pub size: UVec2,
    pub seed: Seed,
    /// For each pixel.
    pub samples: u32,
    /// False only if no ray of the tile can meet smoke or glow.
    pub has_smoke: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pixel {
    /// Within its tile, in Z order, so that near numbers are near pixels.
    pub number: u32,
    place: UVec2,
    strata: Strata,
}

impl Tile {
    pub fn pixel_count(self) -> usize {
        self.size.element_product() as usize
    }

    pub fn pixels(self) -> impl Iterator<Item = Pixel> {
        let even_bits = |bits: u32| bits & 1 | bits >> 1 & 2 | bits >> 2 & 4;
        (0..TILE_PIXELS).filter_map(move |number| {
            let offset = UVec2::new(even_bits(number), even_bits(number >> 1));
            let strata = Strata::new(self.seed, number, self.samples);
            offset.cmplt(self.size).all().then(|| Pixel {
                number,
                place: self.corner + offset,
                strata,
            })
        })
    }

    /// A seed for one pixel alone.
    pub fn seed_of(&self, pixel: &Pixel) -> Seed {
        self.seed.with(pixel.number)
    }

    /// A seed that the whole tile shares, and a sample's place among those that share it.
    pub fn membership(&self, pixel: &Pixel, sample: u32) -> (Seed, u32) {
        (self.seed.with(TILE_PIXELS), pixel.number.wrapping_mul(self.samples).wrapping_add(sample))
    }
}

impl Pixel {
    /// Its position in the picture, counted row after row.
    pub fn offset(&self, world: &World) -> usize {
        self.place.y as usize * world.settings.width as usize + self.place.x as usize
    }

    /// The ray through a point of the pixel's square, each part of `within` being from 0 to 1.
    #[inline]
    pub fn ray_through(&self, world: &World, within: Vec2) -> Ray {
        world.camera.ray(self.place.as_vec2() + within)
    }

    /// A sample's ray, and the share of a step at which its march begins.
    #[inline]
    pub fn sample(&self, world: &World, sample: u32) -> (Ray, f32) {
        let u = self.strata.point(sample);
        (
            self.ray_through(world, Vec2::new(u.x, u.y)),
            if world.settings.jitter { u.z } else { 0.5 },
        )
    }
}

/// Adds a tile's samples to its pixels' sums: `planes` in a row for each [`Pixel::number`].
pub(super) type Shader<'a> = dyn Fn(Tile, &mut [DVec4]) + Sync + 'a;

/// The mean of each pixel's samples, row after row, with `planes` values for each pixel.
pub(super) fn expose(world: &World, planes: usize, shade: &Shader) -> Vec<[f32; 4]> {
    let size = UVec2::new(world.settings.width, world.settings.height);
    let tiles = (size + (TILE_SIDE - 1)) / TILE_SIDE;
    let mut smoky = smoky_tiles(world, &world.medium.density, tiles);
    if let Some(glow) = world.glow {
        let glowing = smoky_tiles(world, &glow.strength, tiles);
        smoky.iter_mut().zip(glowing).for_each(|(smoky, glowing)| *smoky |= glowing);
    }
    let is_dark = world.backdrop() == Vec3A::ZERO;
    let row_length = size.x as usize * planes;
    let mut picture = vec![[0.0; 4]; row_length * size.y as usize];
    let bands = picture.par_chunks_mut(row_length * TILE_SIDE as usize).with_max_len(1);
    bands.zip(smoky.par_chunks(tiles.x as usize)).enumerate().for_each(|(y, (band, smoky))| {
        let mut sums = vec![DVec4::ZERO; TILE_PIXELS as usize * planes];
        for (x, &has_smoke) in smoky.iter().enumerate() {
            let is_even = !has_smoke && world.surfaces.is_empty();
            if is_even && is_dark || world.is_cancelled() {
                continue;
            }
            let corner = UVec2::new(x as u32, y as u32) * TILE_SIDE;
            let tile = Tile {
                corner,
                size: (size - corner).min(UVec2::splat(TILE_SIDE)),
                seed: world.seed.with(corner.x).with(corner.y),
                samples: if is_even { 1 } else { world.settings.samples },
                has_smoke,
            };
            sums.fill(DVec4::ZERO);
            shade(tile, &mut sums);
            for pixel in tile.pixels() {
                let first = (pixel.place.y - corner.y) as usize * row_length
                    + pixel.place.x as usize * planes;
                let sums = &sums[pixel.number as usize * planes..][..planes];
                for (value, sum) in band[first..].iter_mut().zip(sums) {
                    // Only a light near the largest number there is could overflow.
                    let mean = (sum / f64::from(tile.samples)).as_vec4();
                    *value = mean.max(Vec4::ZERO).min(Vec4::MAX).to_array();
                }
            }
        }
    });
    picture
}

/// For each tile, whether it is inside the outline of some brick.
fn smoky_tiles(world: &World, density: &Density, tiles: UVec2) -> Vec<bool> {
    let mut smoky = vec![false; tiles.x as usize * tiles.y as usize];
    for slot in 0..density.tree.bricks.len() {
        let origin = density.tree.local_origin(slot);
        let to_world = |local: Vec3A| density.local_to_world.transform_point3a(local);
        let radius = 1.5 * BRICK_SIDE as f32 * density.voxel;
        if !world.camera.sees(to_world(origin.as_vec3a() + 4.0), radius) {
            continue;
        }
        let outline =
            cube(2).try_fold([Vec2::INFINITY, Vec2::NEG_INFINITY], |[low, high], corner| {
                let place =
                    world.camera.project(to_world((origin + corner * BRICK_SIDE).as_vec3a()))?;
                Some([low.min(place), high.max(place)])
            });
        // A brick that reaches behind the camera has no outline.
        let Some([low, high]) = outline else { return vec![true; smoky.len()] };
        let tile = |place: Vec2| {
            (place / TILE_SIDE as f32).as_ivec2().clamp(IVec2::ZERO, tiles.as_ivec2() - 1)
        };
        let (low, high) = (tile(low - 0.5), tile(high + 0.5));
        for y in low.y..=high.y {
            smoky[y as usize * tiles.x as usize..][low.x as usize..=high.x as usize].fill(true);
        }
    }
    smoky
}
