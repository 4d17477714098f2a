//! The picture, exposed in tiles on all threads.

use std::ops::Range;
use std::{iter, mem};

use glam::{DVec4, IVec2, UVec2, Vec2, Vec3A, Vec4, Vec4Swizzles};

use super::camera::Ray;
use super::random::{Seed, Strata};
use super::surface::Hit;
use super::volume::Density;
use super::world::World;
use crate::grid::sparse::{BRICK_SIDE, cube};
use crate::tasks;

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
    /// The smoke's voxels are at least this many pixels wide in it.
    pub voxel_pixels: f32,
    /// Its rays go through fixed places of each pixel, which is exact for an even slope.
    is_regular: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Pixel {
    /// Within its tile, in Z order, so that near numbers are near pixels.
    pub number: u32,
    pub place: UVec2,
    strata: Strata,
    /// The number of its rays, if they go through fixed places. It is a power of two.
    regular: Option<u32>,
}

impl Tile {
    pub fn pixel_count(self) -> usize {
        self.size.element_product() as usize
    }

    /// With the samples that the ray marcher needs: more through a lens or past edges that move, and
    /// fewer where voxels are wide and nothing else has an edge within a pixel.
    pub fn adapted(self, world: &World) -> Self {
        let quality = &world.quality.camera_rays;
        if world.camera.has_aperture() || world.blur.is_some() {
            return Self { samples: self.samples.max(quality.through_lens), ..self };
        }
        let needed = quality.per_voxel / self.voxel_pixels.powi(2);
        let samples = (needed.ceil().min(1e9) as u32).next_power_of_two();
        // A glow has edges that are sharper than its voxels.
        let has_edges = !world.has_even_background() || world.glow.is_some();
        if has_edges || world.settings.step.is_some() || samples > self.samples {
            return self;
        }
        Self { samples, is_regular: true, ..self }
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
                regular: self.is_regular.then_some(self.samples),
            })
        })
    }

    /// The numbers of each pixel's samples, some at a time, until the render is cancelled.
    pub fn sample_runs(self, world: &World, at_once: u32) -> impl Iterator<Item = Range<u32>> {
        let firsts = (0..self.samples).step_by(at_once as usize);
        let run = move |first: u32| first..self.samples.min(first.saturating_add(at_once));
        firsts.take_while(|_| !world.is_cancelled()).map(run)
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

    /// When a sample is taken, as a share of the exposure. The golden ratio spreads a pixel's samples
    /// evenly, and the plastic number's powers those of its neighbours (Roberts's R2 sequence).
    #[inline]
    fn moment(&self, sample: u32) -> f32 {
        let parts =
            self.place.extend(sample).wrapping_mul([0xC13F_A9A9, 0x91E1_0DA5, 0x9E37_79B9].into());
        (parts.x.wrapping_add(parts.y).wrapping_add(parts.z) >> 8) as f32 / (1 << 24) as f32
    }

    /// What a sample's ray meets behind the smoke, and the way that it leaves for the sky.
    #[inline]
    pub fn sight<'a>(&self, world: &World<'a>, sample: u32, ray: &Ray) -> (Option<Hit<'a>>, Vec3A) {
        world.sight(ray, self.moment(sample))
    }

    /// The ray that a point of the unit 4-cube picks, and one more uniform number.
    #[inline]
    pub fn ray_and_number(&self, world: &World, u: Vec4) -> (Ray, f32) {
        let ray = world.camera.ray(self.place.as_vec2() + u.xy(), u.zw());
        // A lens takes the stratified bits, and leaves the low ones.
        (ray, if world.camera.has_aperture() { (u.z * 1024.0).fract() } else { u.z })
    }

    /// A sample's ray, and the share of a step at which its march begins.
    #[inline]
    pub fn sample(&self, world: &World, sample: u32) -> (Ray, f32) {
        let mut u = self.strata.point(sample);
        if let Some(count) = self.regular {
            // Hammersley's points, at the middles of their strata.
            let mirrored = sample.reverse_bits().unbounded_shr(32 - count.ilog2());
            (u.x, u.y) = ((UVec2::new(sample, mirrored).as_vec2() + 0.5) / count as f32).into();
        }
        let (ray, u) = self.ray_and_number(world, u);
        (ray, if world.settings.jitter { u } else { 0.5 })
    }
}

/// Adds a tile's samples to its pixels' sums: `planes` in a row for each [`Pixel::number`].
pub(super) type Shader<'a> = dyn Fn(Tile, &mut [DVec4]) + Sync + 'a;

/// The mean of each pixel's samples, row after row, with `planes` values for each pixel.
pub(super) fn expose(world: &World, planes: usize, shade: &Shader) -> Vec<[f32; 4]> {
    let is_dark = world.has_even_background() && world.backdrops().next().is_none();
    develop(world, planes, &|tile, means| {
        if is_dark && !tile.has_smoke {
            return false;
        }
        let mut sums = vec![DVec4::ZERO; means.len()];
        shade(tile, &mut sums);
        for (mean, sum) in means.iter_mut().zip(sums) {
            // Only a light near the largest number there is could overflow.
            *mean = (sum / f64::from(tile.samples)).as_vec4().max(Vec4::ZERO).min(Vec4::MAX).into();
        }
        true
    })
}

/// Takes apart pictures whose values alternate, `planes` at a time.
pub(super) fn parted(
    mut means: Vec<[f32; 4]>,
    pictures: usize,
    planes: usize,
) -> impl Iterator<Item = Vec<[f32; 4]>> {
    (0..pictures).map(move |first| match pictures {
        1 => mem::take(&mut means),
        _ => means.chunks(planes).skip(first).step_by(pictures).flatten().copied().collect(),
    })
}

/// A value for each pixel, row after row. `measure` is given work space that it finds as it left it.
pub(super) fn per_pixel<T: Clone + Default + Send + Sync, W: Default>(
    world: &World,
    measure: impl Fn(Tile, &Pixel, &mut W) -> T + Sync,
) -> Vec<T> {
    develop(world, 1, &|tile, values| {
        let mut scratch = W::default();
        tile.pixels()
            .for_each(|pixel| values[pixel.number as usize] = measure(tile, &pixel, &mut scratch));
        true
    })
}

/// Has each tile fill `planes` values in a row for each [`Pixel::number`], and say whether it has.
fn develop<T: Clone + Default + Send + Sync>(
    world: &World,
    planes: usize,
    fill: &(dyn Fn(Tile, &mut [T]) -> bool + Sync),
) -> Vec<T> {
    let size = UVec2::new(world.settings.width, world.settings.height);
    let tiles = (size + (TILE_SIDE - 1)) / TILE_SIDE;
    let mut smoky = vec![f32::INFINITY; tiles.x as usize * tiles.y as usize];
    for density in
        iter::once(&world.medium.density).chain(world.glow.map(|glow| &glow.brightness.values))
    {
        measure_voxels(world, density, tiles, &mut smoky);
    }
    let is_bare = world.has_even_background();
    let row_length = size.x as usize * planes;
    let mut values = vec![T::default(); row_length * size.y as usize];
    let bands = values.chunks_mut(row_length * TILE_SIDE as usize);
    tasks::each(bands.zip(smoky.chunks(tiles.x as usize)).enumerate(), |(y, (band, smoky))| {
        let mut own = vec![T::default(); TILE_PIXELS as usize * planes];
        for (x, &voxel_pixels) in smoky.iter().enumerate().take_while(|_| !world.is_cancelled()) {
            let has_smoke = voxel_pixels < f32::INFINITY;
            let corner = UVec2::new(x as u32, y as u32) * TILE_SIDE;
            let tile = Tile {
                corner,
                size: (size - corner).min(UVec2::splat(TILE_SIDE)),
                seed: world.seed.with(corner.x).with(corner.y),
                samples: if !has_smoke && is_bare { 1 } else { world.settings.samples },
                has_smoke,
                voxel_pixels,
                is_regular: false,
            };
            if !fill(tile, &mut own) {
                continue;
            }
            for pixel in tile.pixels() {
                let first = (pixel.place.y - corner.y) as usize * row_length
                    + pixel.place.x as usize * planes;
                band[first..][..planes]
                    .swap_with_slice(&mut own[pixel.number as usize * planes..][..planes]);
            }
        }
    });
    values
}

/// Lowers each tile's number to the pixels across a voxel of any brick whose outline it is in.
fn measure_voxels(world: &World, density: &Density, tiles: UVec2, widths: &mut [f32]) {
    let narrowest = density.local_to_world.matrix3.determinant().abs() / density.voxel.powi(2);
    for slot in 0..density.tree.bricks.len() {
        let origin = density.tree.local_origin(slot);
        let to_world = |local: Vec3A| density.local_to_world.transform_point3a(local);
        let radius = 1.5 * BRICK_SIDE as f32 * density.voxel;
        if !world.camera.sees(to_world(origin.as_vec3a() + 4.0), radius) {
            continue;
        }
        let outline =
            cube(2).try_fold([Vec2::INFINITY, Vec2::NEG_INFINITY], |[low, high], corner| {
                let [from, to] =
                    world.camera.project(to_world((origin + corner * BRICK_SIDE).as_vec3a()))?;
                Some([low.min(from), high.max(to)])
            });
        // A brick that reaches behind the camera has no outline.
        let Some([low, high]) = outline else { return widths.fill(0.0) };
        let depth = world.camera.depth_of(to_world(origin.as_vec3a() + 4.0));
        let pixels = (narrowest / world.camera.pixel_size_at(depth + radius)).min(f32::MAX);
        let tile = |place: Vec2| {
            (place / TILE_SIDE as f32).as_ivec2().clamp(IVec2::ZERO, tiles.as_ivec2() - 1)
        };
        let (low, high) = (tile(low - 0.5), tile(high + 0.5));
        for y in low.y..=high.y {
            let row =
                &mut widths[y as usize * tiles.x as usize..][low.x as usize..=high.x as usize];
            row.iter_mut().for_each(|width| *width = width.min(pixels));
        }
    }
}
