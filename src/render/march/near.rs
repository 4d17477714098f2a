//! Light that has already scattered in smoke, right in front of the camera.
//!
//! There, one cell of the lattice fills much of the view, and is seen from many directions. So this
//! light is kept by place in the picture and distance instead, and found by paths from the camera.

use glam::{IVec3, Vec2, Vec3A, Vec4, Vec4Swizzles};

use crate::grid::sparse::cube;
use crate::render::path::{self, Path, Route, Sampler};
use crate::render::phase::Vertex;
use crate::render::random::Strata;
use crate::render::surface::reach;
use crate::render::tracking;
use crate::render::world::World;
use crate::tasks;

/// Rays that are summed apart.
const BATCH: u32 = 4096;

/// The share of multiple scattering that the lattice holds at a distance from the camera, where a
/// [`NearLight`] of some `reach` holds the rest.
#[inline]
pub(super) fn far_share(distance: f32, reach: f32) -> f32 {
    (2.0 * distance / reach - 1.0).clamp(0.0, 1.0)
}

pub(super) struct NearLight {
    /// In metres from the camera.
    pub reach: f32,
    cells: IVec3,
    /// From pixels and metres to cells.
    scale: Vec3A,
    /// Radiance toward the camera, x fastest.
    nodes: Vec<Vec3A>,
}

impl NearLight {
    /// `None` if there is no smoke within `reach` metres.
    pub fn new(world: &World, reach: f32) -> Option<Self> {
        let (center, radius) = world.medium.density.ball();
        if world.camera.eye_distance(center) > radius + reach {
            return None;
        }
        let settings = world.settings;
        let size = Vec2::new(settings.width as f32, settings.height as f32);
        let quality = &world.quality.near_camera;
        let wanted =
            (size * (world.camera.pixel_angle / quality.cell_angle)).extend(quality.slices);
        let cells =
            wanted.ceil().clamp(glam::Vec3::splat(2.0), glam::Vec3::splat(quality.most_cells));
        let scale = (cells / size.extend(reach)).into();
        let mut light = Self { reach, cells: cells.as_ivec3(), scale, nodes: Vec::new() };

        let pixels = u64::from(settings.width) * u64::from(settings.height);
        let rays = (u64::from(settings.samples)
            * quality.paths.min(quality.paths_per_pixel * pixels))
        .min(1 << 31) as u32;
        let firsts: Vec<_> = (0..rays).step_by(BATCH as usize).collect();
        let mut sums = light.blank();
        for firsts in firsts.chunks(256).take_while(|_| !world.is_cancelled()) {
            let traced = |&first: &u32| light.trace(world, size, first..rays.min(first + BATCH));
            for part in tasks::map(firsts, traced) {
                sums.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
            }
        }
        light.nodes =
            sums.iter().map(|sum| Vec3A::from_vec4(*sum) / sum.w.max(f32::MIN_POSITIVE)).collect();
        sums.iter().any(|sum| sum.w > 0.0).then_some(light)
    }

    /// This light's share of what smoke of albedo 1 sends back along a camera ray, at a distance.
    #[inline]
    pub fn at(&self, place: Vec2, distance: f32) -> Vec3A {
        let light: Vec3A =
            self.corners(place, distance).map(|(node, weight)| self.nodes[node] * weight).sum();
        light * (1.0 - far_share(distance, self.reach))
    }

    fn blank(&self) -> Vec<Vec4> {
        vec![Vec4::ZERO; (self.cells + 1).element_product() as usize]
    }

    /// Sums radiance, and weight, from where rays collide. That is where the picture reads it.
    fn trace(&self, world: &World, size: Vec2, numbers: std::ops::Range<u32>) -> Vec<Vec4> {
        let seed = world.seed.with(u32::MAX);
        let (strata, mut sums) = (Strata::new(seed, 0, 1), self.blank());
        let (mut paths, mut readings) = (Vec::new(), Vec::new());
        for number in numbers {
            let (u, mut sampler) = (strata.point(number), Sampler::new(strata.seed(number), 0));
            let ray = world.camera.central_ray(u.xy() * size);
            let limit = self.reach.min(reach(world.surfaces.hit(&ray, self.reach)));
            let collision =
                tracking::collision(&world.medium.density, &ray, limit, u.z, &mut sampler.random);
            let Some(distance) = collision else { continue };
            let vertex = Vertex { albedo: Vec3A::ONE, ..world.medium.vertex(&ray, distance) };
            paths.push(Path::new(readings.len(), vertex, sampler));
            readings.push((u.xy() * size, distance, Vec3A::ZERO));
        }
        path::walk(world, paths, Route::ThroughSmoke, &mut |owner, _, it| readings[owner].2 += it);
        for (place, distance, light) in readings {
            let share = 1.0 - far_share(distance, self.reach);
            for (node, weight) in self.corners(place, distance) {
                sums[node] += light.extend(1.0) * (weight * share);
            }
        }
        sums
    }

    /// The eight nodes around a point, with their trilinear weights.
    #[inline]
    fn corners(&self, place: Vec2, distance: f32) -> impl Iterator<Item = (usize, f32)> {
        let local = (Vec3A::from(place.extend(distance)) * self.scale)
            .max(Vec3A::ZERO)
            .min(self.cells.as_vec3a());
        let cell = local.as_ivec3().min(self.cells - 1);
        let strides = IVec3::new(1, self.cells.x + 1, (self.cells.x + 1) * (self.cells.y + 1));
        cube(2).map(move |step| {
            let weight = (1.0 - (local - (cell + step).as_vec3a()).abs()).element_product();
            ((cell + step).dot(strides) as usize, weight)
        })
    }
}
