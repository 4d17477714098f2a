//! Deep pixels: at what depths each pixel's colour and alpha build up.
//!
//! A few rays find the shape of that, and it is then scaled to end at the picture's own pixel. So the
//! samples flatten to the picture, whichever integrator made it.

mod fit;

use glam::{Vec3A, Vec4};

use self::fit::Slice;
use super::film::{self, Pixel, Tile};
use super::glow::seen;
use super::march::Lighting;
use super::particles::{SeenParticles, Sheet};
use super::plain::{self, Step};
use super::surface::{Shows, reach};
use super::world::World;
use crate::format::DeepSample;

/// Through the smoke, where it is `samples` if that is fewer.
const SMOKE_RAYS: u32 = 16;
/// Toward surfaces, whose edges must not be missed.
const SURFACE_RAYS: u32 = 16;
/// A surface that is seen less than this takes only its share of what the smoke leaves unexplained,
/// which is then mostly noise.
const WELL_SEEN: f32 = 0.1;
/// Depths are rounded to this share of a voxel or less, which makes them pack far better.
const DEPTH_PRECISION: f32 = 0.125;

/// The picture's pixels without particles and with them, and the particles.
pub(super) struct Flat<'a> {
    pub bare: &'a [[f32; 4]],
    pub whole: &'a [[f32; 4]],
    pub sheet: Option<&'a Sheet>,
}

#[derive(Default)]
struct Scratch {
    steps: Vec<Step>,
    glow: Vec<(f32, Vec3A)>,
    /// Each by the number of its bin of depths.
    binned: Vec<(i64, Vec4)>,
}

/// Without a `lighting`, the smoke is unlit.
pub(super) fn measure(
    world: &World,
    lighting: Option<&Lighting>,
    flat: Flat,
) -> Vec<Vec<DeepSample>> {
    film::per_pixel(world, |tile, pixel, scratch| {
        let offset = pixel.offset(world);
        if flat.whole[offset] == [0.0; 4] {
            return Vec::new();
        }
        let (mut slices, through) = in_smoke(world, lighting, (tile, pixel), scratch);
        add_behind(world, pixel, (flat.bare[offset].into(), through), &mut slices);
        if let Some(seen) =
            flat.sheet.map(|sheet| sheet.pixels[offset]).filter(|it| it.weight > 0.0)
        {
            add_particles(seen, &mut slices);
            scale_to(world, flat.whole[offset].into(), &mut slices);
        }
        let voxel = world.medium.density.voxel;
        fit::samples(&slices, |depth| {
            (DEPTH_PRECISION * voxel).min(world.camera.pixel_size_at(depth))
        })
    })
}

/// The slices of a pixel's smoke and glow from front to back, and its transmittance.
fn in_smoke(
    world: &World,
    lighting: Option<&Lighting>,
    (tile, pixel): (Tile, &Pixel),
    Scratch { steps, glow, binned }: &mut Scratch,
) -> (Vec<Slice>, f32) {
    if !tile.has_smoke {
        return (Vec::new(), 1.0);
    }
    let (density, tile) = (&world.medium.density, tile.adapted(world));
    let (rays, voxels) = (tile.samples.min(SMOKE_RAYS), 0.5 * plain::step_voxels(world));
    let finest =
        world.glow.map_or(density.voxel, |it| it.brightness.values.voxel.min(density.voxel));
    let (bin, mut through, mut farthest) = (voxels * finest, 0.0, 0.0_f32);
    binned.clear();
    for sample in 0..rays {
        let (ray, jitter) = pixel.sample(world, sample);
        let (limit, along_axis) =
            (reach(pixel.sight(world, sample, &ray).0), ray.direction.dot(world.camera.forward));
        farthest = farthest.max(limit * along_axis);
        // Spreads a step evenly over the bins that it crosses.
        let mut add = |from: f32, length: f32, value: Vec4| {
            let [from, to] = [from, from + length].map(|it| f64::from(it * along_axis / bin));
            for number in from as i64..=to as i64 {
                let overlap = to.min(number as f64 + 1.0) - from.max(number as f64);
                let share = if to > from { overlap / (to - from) } else { 1.0 };
                binned.push((number, value * (share as f32 / rays as f32)));
            }
        };
        steps.clear();
        through += plain::march(density, &ray, limit, [voxels, jitter], |step| steps.push(step))
            / rays as f32;
        let points = Vec::from_iter(steps.iter().map(|step| (pixel, sample, &ray, step.distance)));
        let lights =
            lighting.map_or_else(|| vec![Vec3A::ONE; points.len()], |it| it.at(tile, &points));
        for (step, light) in steps.iter().zip(lights) {
            let color = light * world.medium.albedo_at(ray.at(step.distance));
            let from = (step.distance - jitter * step.length).max(0.0);
            add(from, step.length, color.extend(1.0) * step.stopped);
        }
        if let Some(own) = world.glow.filter(|_| lighting.is_some()) {
            seen::radiance(world, own, (&ray, limit), jitter, glow);
            glow.iter().for_each(|(distance, light)| {
                add((distance - bin).max(0.0), 2.0 * bin, light.extend(0.0))
            });
        }
    }
    binned.sort_by_key(|(number, _)| *number);
    let slices = binned.chunk_by(|a, b| a.0 == b.0).map(|same| Slice {
        depths: [0, 1].map(|end| ((same[0].0 + end) as f32 * bin).min(farthest)),
        value: same.iter().map(|(_, value)| value).sum(),
    });
    (slices.collect(), through)
}

/// Adds the sky and the surfaces. Those take what the rest leaves of the `flat` pixel.
fn add_behind(world: &World, pixel: &Pixel, (flat, through): (Vec4, f32), slices: &mut Vec<Slice>) {
    let rays = if world.surfaces.is_empty() { 1 } else { SURFACE_RAYS };
    let (weight, mut sky) = (through / rays as f32, Vec3A::ZERO);
    let (mut matte, mut caught) = (Vec::new(), Vec::new());
    for sample in 0..rays {
        let (ray, _) = pixel.sample(world, sample);
        let (hit, onward) = pixel.sight(world, sample, &ray);
        let depth = (reach(hit) * ray.direction.dot(world.camera.forward)).min(fit::SKY_DEPTH);
        match hit.map(|hit| hit.shows) {
            None => sky += world.backdrop(onward) * weight,
            Some(Shows::Itself) => matte.push(depth),
            Some(Shows::Shadow) => caught.push(depth),
            Some(Shows::Nothing) => {}
        }
    }
    if sky != Vec3A::ZERO {
        slices.push(Slice { depths: [fit::SKY_DEPTH; 2], value: sky.extend(0.0) });
    }
    let rest = (flat - slices.iter().map(|slice| slice.value).sum::<Vec4>()).max(Vec4::ZERO);
    let seen = weight * matte.len() as f32;
    let of_matte = (rest * (seen / WELL_SEEN).min(1.0)).with_w(seen);
    let of_shadow = Vec4::W * (rest.w - seen).clamp(0.0, weight * caught.len() as f32);
    for (depths, value) in [(matte, of_matte), (caught, of_shadow)] {
        let value = value / depths.len() as f32;
        slices.extend(depths.iter().map(|&depth| Slice { depths: [depth; 2], value }));
    }
    slices.sort_by(|a, b| a.depths[0].total_cmp(&b.depths[0]));
    scale_to(world, flat, slices);
}

/// All of a pixel's particles are one slice, at their mean depth.
fn add_particles(seen: SeenParticles, slices: &mut Vec<Slice>) {
    let depth = seen.depth / seen.weight;
    let place = slices.partition_point(|slice| slice.depths[0] < depth);
    slices[place..].iter_mut().for_each(|slice| slice.value *= (1.0 - seen.color.w).max(0.0));
    slices.insert(place, Slice { depths: [depth; 2], value: seen.color.with_w(seen.unveiled) });
}

/// Makes the slices sum to a pixel. A part of it that none of them has goes as their other parts do.
fn scale_to(world: &World, flat: Vec4, slices: &mut Vec<Slice>) {
    slices.retain(|slice| slice.value.max_element() > 0.0);
    if slices.is_empty() {
        // The rays have missed some wisp.
        let depth = world.camera.depth_of(world.medium.density.ball().0).max(0.0);
        return slices.push(Slice { depths: [depth; 2], value: flat });
    }
    let total: Vec4 = slices.iter().map(|slice| slice.value).sum();
    for Slice { value, .. } in slices {
        let overall = Vec4::splat(value.element_sum() / total.element_sum());
        *value = flat * Vec4::select(total.cmpgt(Vec4::ZERO), *value / total, overall);
    }
}
