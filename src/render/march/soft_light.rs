//! Shares the soft light on a surface among neighbouring pixels, which takes its grain away.
//!
//! Light from the sky, from wide lamps and from the smoke changes slowly along a surface, but a few
//! rays estimate it poorly. So it diffuses, in steps that double (Dammertz et al. 2010), between
//! pixels on one smooth surface whose estimates differ by no more than their noise explains. What
//! one pixel gains another loses. Albedo, sharp shadows and smoke are left as they are.

use glam::{DVec4, IVec2, Vec3A, Vec4};

use crate::render::light::brightness;
use crate::render::surface::Hit;
use crate::render::world::World;
use crate::tasks;

/// A pixel's sums: its colour, and then those of [`SoftLight::add_to`].
pub(super) const PLANES: usize = 4;
/// The binomial kernel (1, 4, 6, 4, 1) / 16, without its middle.
const TAPS: [(i32, f32); 4] = [(-2, 0.0625), (-1, 0.25), (1, 0.25), (2, 0.0625)];

/// The sums that a picture keeps for each pixel.
pub(super) fn planes(world: &World) -> usize {
    if world.surfaces.is_empty() { 1 } else { PLANES }
}

/// One sample's estimate.
#[derive(Clone, Copy)]
pub(super) struct SoftLight {
    /// On a white surface; on a shadow catcher, the share that is blocked.
    light: Vec3A,
    /// What a change in it does to the sample's colour and alpha.
    gain: Vec4,
    /// A solid's is reversed, so that a pixel with both ground and solid has a short mean.
    normal: Vec3A,
}

impl SoftLight {
    pub fn new(hit: &Hit, light: Vec3A, gain: Vec4) -> Self {
        Self { light, gain, normal: if hit.is_ground { hit.normal } else { -hit.normal } }
    }

    /// `through` is the transmittance of the smoke in front. No sum is negative.
    #[inline]
    pub fn add_to(self, sums: &mut [DVec4], through: f32) {
        sums[1] += (self.gain * through).as_dvec4();
        sums[2] += self.light.as_dvec3().extend(f64::from(brightness(self.light)).powi(2));
        sums[3] += (self.normal + 1.0).extend(1.0).as_dvec4();
    }
}

/// The surface at a pixel's centre. One that shares no light has no normal.
#[derive(Clone, Copy, Default)]
struct SurfacePoint {
    point: glam::Vec3,
    normal: glam::Vec3,
}

struct Diffusion<'a> {
    world: &'a World<'a>,
    size: IVec2,
    surfaces: Vec<SurfacePoint>,
}

/// The picture, from [`PLANES`] means for each pixel.
pub(super) fn resolve(world: &World, means: &[[f32; 4]]) -> Vec<[f32; 4]> {
    let (means, settings) = (means.as_chunks::<PLANES>().0, world.settings);
    let size = IVec2::new(settings.width as i32, settings.height as i32);
    let mut diffusion = Diffusion { world, size, surfaces: Vec::new() };
    diffusion.surfaces =
        diffusion.each_pixel(|place, index| surface_at(world, place, &means[index]));

    let own = tasks::tabulate(means.len(), |index| estimate(&means[index], settings.samples));
    let mut lights = diffusion.each_pixel(|place, index| {
        // A few samples can agree by chance, so the variance is that of the pixels around.
        let around =
            (0..9).filter_map(|it| diffusion.index(place + IVec2::new(it % 3, it / 3) - 1));
        own[index].with_w(around.map(|index| own[index].w).sum::<f32>() / 9.0)
    });
    drop(own);
    let longest = size.min_element() / world.quality.surfaces.steps_across;
    for step in (0..5).map(|power| 1 << power).take_while(|&step| step <= longest) {
        for axis in IVec2::AXES {
            lights =
                diffusion.each_pixel(|place, _| diffusion.exchange(&lights, place, axis * step));
        }
    }

    tasks::tabulate(means.len(), |index| {
        let (means, light) = (&means[index], lights[index]);
        let change = light - estimate(means, settings.samples);
        let color = Vec4::from(means[0]) + Vec4::from(means[1]) * change.with_w(change.x);
        color.max(Vec4::ZERO).min(Vec4::MAX.with_w(1.0)).into()
    })
}

/// A pixel's soft light, and the variance of that mean's brightness.
#[inline]
fn estimate(means: &[[f32; 4]; PLANES], samples: u32) -> Vec4 {
    let share = means[3][3].max(f32::MIN_POSITIVE);
    let (moments, count) = (Vec4::from(means[2]) / share, share * samples as f32);
    let squared_mean = brightness(Vec3A::from_vec4(moments)).powi(2);
    // A lone sample tells nothing of its noise, which is then taken to be as large as itself.
    let variance = if count < 1.5 { moments.w } else { (moments.w - squared_mean) / (count - 1.0) };
    moments.with_w(variance.max(0.0))
}

fn surface_at(world: &World, place: IVec2, means: &[[f32; 4]; PLANES]) -> SurfacePoint {
    let share = means[3][3];
    let normal = Vec3A::from_vec4(means[3].into()) / share - 1.0;
    // On an edge, the pixel's light is that of neither side.
    if !(share > 0.0 && normal.length() > 1.0 - 0.25 * world.quality.surfaces.normal_tolerance) {
        return SurfacePoint::default();
    }
    let hit = world.surfaces.hit(&world.camera.central_ray(place.as_vec2() + 0.5), f32::INFINITY);
    hit.map_or_else(SurfacePoint::default, |hit| SurfacePoint {
        point: hit.point.into(),
        normal: normal.into(),
    })
}

impl Diffusion<'_> {
    fn each_pixel<T: Copy + Default + Send>(
        &self,
        value: impl Fn(IVec2, usize) -> T + Sync,
    ) -> Vec<T> {
        let width = self.size.x as usize;
        let mut values = vec![T::default(); width * self.size.y as usize];
        tasks::each(values.chunks_mut(width).enumerate(), |(y, row)| {
            for (x, slot) in row.iter_mut().enumerate() {
                *slot = value(IVec2::new(x as i32, y as i32), y * width + x);
            }
        });
        values
    }

    #[inline]
    fn index(&self, place: IVec2) -> Option<usize> {
        let is_inside = place.as_uvec2().cmplt(self.size.as_uvec2()).all();
        is_inside.then(|| place.y as usize * self.size.x as usize + place.x as usize)
    }

    /// A pixel's light and variance, once it has traded with those at multiples of `step` from it.
    #[inline]
    fn exchange(&self, lights: &[Vec4], place: IVec2, step: IVec2) -> Vec4 {
        let index = place.y as usize * self.size.x as usize + place.x as usize;
        let (own, here, quality) =
            (lights[index], self.surfaces[index], &self.world.quality.surfaces);
        if here.normal == glam::Vec3::ZERO {
            return own;
        }
        let (mut sum, mut kept) = (Vec4::ZERO, 1.0);
        for (offset, tap) in TAPS {
            let Some(index) = self.index(place + step * offset) else { continue };
            let (other, beside) = (lights[index], self.surfaces[index]);
            let difference = brightness(Vec3A::from_vec4(other - own));
            let allowed = quality.noise_tolerance.powi(2) * (own.w + other.w);
            let agreement = 1.0 - difference * difference / allowed;
            // On a smooth surface, a chord is square to the sum of its ends' normals.
            let chord = beside.point - here.point;
            let rise = chord.dot(here.normal + beside.normal).powi(2);
            let is_smooth = here.normal.dot(beside.normal) > 1.0 - quality.normal_tolerance
                && rise <= quality.normal_tolerance * chord.length_squared();
            if is_smooth && agreement > 0.0 {
                let weight = tap * agreement;
                sum += other * Vec4::new(weight, weight, weight, weight * weight);
                kept -= weight;
            }
        }
        sum + own * Vec4::new(kept, kept, kept, kept * kept)
    }
}
