//! The particles' own picture, built from front to back and then laid into the smoke's.

use glam::{Vec2, Vec3A, Vec4};

use super::splat::Splat;
use crate::render::surface::reach;
use crate::render::world::World;
use crate::tasks;

/// Rows that one thread draws, each pixel in the particles' order.
const BAND: usize = 32;
/// Where in a pixel surfaces are looked for: a rotated grid.
const PROBES: [[f32; 2]; 4] = [[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]];

/// Those of one pixel.
#[derive(Clone, Copy, Default)]
pub(in crate::render) struct SeenParticles {
    /// The light that arrives from particles, and the share of the pixel that they cover.
    pub color: Vec4,
    /// The same share, with each particle's weighted by the transmittance in front of it.
    pub unveiled: f32,
    /// How much of them is seen, as alpha or as light, and their depths and shifts times that.
    pub weight: f32,
    pub depth: f32,
    pub shift: Vec2,
}

pub(in crate::render) struct Sheet {
    width: usize,
    pub pixels: Vec<SeenParticles>,
    /// Metres along the camera's axis to the surface at each probe. Empty if there are none.
    surfaces: Vec<Vec4>,
}

impl Sheet {
    pub(super) fn new(world: &World) -> Self {
        let width = world.settings.width as usize;
        let count = width * world.settings.height as usize;
        let depths = |pixel: usize| {
            let corner = Vec2::new((pixel % width) as f32, (pixel / width) as f32);
            Vec4::from(PROBES.map(|probe| {
                let ray = world.camera.central_ray(corner + Vec2::from(probe));
                reach(world.surfaces.hit(&ray, f32::INFINITY))
                    * ray.direction.dot(world.camera.forward)
            }))
        };
        let probed = if world.surfaces.is_empty() { 0 } else { count };
        let surfaces = tasks::tabulate(probed, depths);
        Self { width, pixels: vec![SeenParticles::default(); count], surfaces }
    }

    /// Draws splats behind those drawn so far.
    pub(super) fn draw(&mut self, batches: &[Vec<Splat>]) {
        let (width, surfaces) = (self.width, &self.surfaces);
        let mut bands = vec![Vec::new(); self.pixels.len().div_ceil(BAND * width)];
        for splat in batches.iter().flatten() {
            let rows = &splat.footprint.rows;
            let [first, end] = [rows.start, rows.end].map(|row| row.max(0) as usize);
            bands
                .iter_mut()
                .take(end.div_ceil(BAND))
                .skip(first / BAND)
                .for_each(|band| band.push(splat));
        }
        let bands = self.pixels.chunks_mut(BAND * width).zip(bands).enumerate();
        tasks::each(bands, |(number, (pixels, splats))| {
            let top = number * BAND;
            let rows = top as i32..(top + pixels.len() / width) as i32;
            for splat in splats {
                splat.footprint.visit(0..width as i32, rows.clone(), |x, y, share| {
                    let index = y as usize * width + x as usize;
                    let in_sight = surfaces.get(index).map_or(1.0, |depths| {
                        let is_clear = depths.cmpgt(Vec4::splat(splat.depth));
                        Vec4::select(is_clear, Vec4::splat(0.25), Vec4::ZERO).element_sum()
                    });
                    let pixel = &mut pixels[index - top * width];
                    let color = splat.color * share * in_sight;
                    let color = color * ((1.0 - pixel.color.w) / color.w.max(1.0));
                    pixel.color += color;
                    pixel.unveiled += color.w * splat.through;
                    let weight = (color.w * splat.through).max(color.truncate().max_element());
                    pixel.weight += weight;
                    pixel.depth += weight * splat.depth;
                    pixel.shift += weight * splat.shift;
                });
            }
        });
    }

    /// A particle hides the backdrop, and the share of the picture's alpha that builds up behind it.
    /// That takes the smoke on a ray to be as bright in front of the particle as behind.
    pub fn lay_over(&self, world: &World, picture: &mut [[f32; 4]]) {
        tasks::update(picture, |index, shown| {
            let pixel = &self.pixels[index];
            if pixel.color == Vec4::ZERO {
                return;
            }
            let center = Vec2::new((index % self.width) as f32, (index / self.width) as f32) + 0.5;
            let backdrop = world.backdrop(world.camera.central_ray(center).direction);
            let (under, cover) = (Vec4::from(*shown), pixel.color.w.clamp(0.0, 1.0));
            let clear = 1.0 - under.w;
            let sky = (backdrop * clear).min(Vec3A::from_vec4(under));
            let hidden = ((pixel.unveiled - cover * clear) / under.w.max(1e-6)).max(0.0).min(cover);
            let lost = (Vec3A::from_vec4(under) - sky) * hidden + sky * cover;
            *shown = (under + (Vec3A::from_vec4(pixel.color) - lost).extend(cover * clear)).into();
        });
    }
}
