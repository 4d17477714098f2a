//! Light that hot air gives off: how much there is at each point, and how it lights other things.

pub(super) mod blackbody;
pub(super) mod seen;

use std::f32::consts::PI;

use glam::{IVec3, Vec3, Vec3A, Vec4, Vec4Swizzles};
use rayon::prelude::*;

use super::RenderError;
use super::camera::Ray;
use super::phase::Lobe;
use super::volume::{BRICK_NODES, Density, Tint, node_offset, read_nodes};
use crate::compose::Shutter;
use crate::grid::Interpolation;
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, Brick, SparseGrid, cube};
use crate::scene::look::{self, Smoke};

/// Even steps of temperature, between which the colour is interpolated.
const RAMP_STEPS: usize = 256;

/// Emission: the radiance that a ray gains in each metre, the same in every direction.
pub(super) struct Glow {
    /// Its *strength* is its largest channel at intensity 1, and is kept as smoke's extinction is.
    pub strength: Density,
    tint: Tint,
    intensity: f32,
    /// The voxels that glow, each as its slot × 512 + its offset.
    voxels: Vec<u32>,
    /// The running sum of their strengths.
    sums: Vec<f64>,
    /// ∫ strength dV.
    total: f32,
    /// The side of the cube that the glow would fill at its typical strength, in metres.
    size: f32,
}

/// The light of one point of the glow, were nothing in the way.
pub(super) struct GlowSample {
    /// From what is lit toward the point.
    pub ray: Ray,
    pub distance: f32,
    /// What is passed on at albedo 1.
    pub radiance: Vec3A,
}

impl Glow {
    /// `None` if nothing glows.
    pub fn new(
        heat: &SparseGrid<f32>,
        keys: &look::Glow,
        smoke: &Smoke,
        shutter: Option<&Shutter>,
    ) -> Result<Option<Self>, RenderError> {
        let (mut strengths, mut colors) = shade_voxels(heat, keys)?;
        if let Some(shutter) = shutter {
            (strengths, colors) = shutter.smear_colored(&strengths, &colors)?;
        }
        let linear = Smoke { interpolation: Interpolation::Linear, ..smoke.clone() };
        let strength = Density::new(&strengths, 1.0, &linear)?;
        let (mut voxels, mut sums, mut sum) = (Vec::new(), Vec::new(), 0.0);
        for (slot, &index) in strength.tree.bricks.iter().enumerate() {
            let entry = strength.tree.find(index - strength.tree.corner);
            for (offset, voxel) in cube(BRICK_SIDE).enumerate() {
                let value = strength.voxel_of(entry, voxel);
                if value > 0.0 {
                    sum += f64::from(value);
                    voxels.push((slot * BRICK_VOXELS + offset) as u32);
                    sums.push(sum);
                }
            }
        }
        let total = (sum * strength.voxel_volume()) as f32;
        Ok((total > 0.0).then(|| Self {
            tint: Tint::new(&colors, &strength),
            size: (total / strength.typical).cbrt(),
            intensity: keys.intensity,
            strength,
            voxels,
            sums,
            total,
        }))
    }

    /// The emission at a point, and then its strength.
    #[inline]
    pub fn at(&self, point: Vec3A) -> Vec4 {
        let (tree, local) =
            (&self.strength.tree, self.strength.world_to_local.transform_point3a(point));
        if !(local.cmpge(Vec3A::ZERO) & local.cmple(tree.high)).all() {
            return Vec4::ZERO;
        }
        let cell = local.as_ivec3();
        let entry = tree.find(cell >> 3);
        if !entry.is_occupied() {
            return Vec4::ZERO;
        }
        let first = entry.slot as usize * BRICK_NODES + node_offset(cell & 7);
        let gain = Vec3::splat(self.intensity).extend(1.0) * entry.peak;
        read_nodes(&self.tint.nodes, first, local - cell.as_vec3a()) * gain
    }

    /// A point whose odds follow the strength. Trilinear weights are a tent around each voxel.
    #[inline]
    fn point(&self, u: Vec4) -> Vec3A {
        let wanted = f64::from(u.x) * self.sums[self.sums.len() - 1];
        let place = self.sums.partition_point(|&sum| sum <= wanted).min(self.sums.len() - 1);
        let number = self.voxels[place] as usize;
        let offset = IVec3::splat((number % BRICK_VOXELS) as i32) >> IVec3::new(0, 3, 6) & 7;
        let voxel = self.strength.tree.local_origin(number / BRICK_VOXELS) + offset;
        let even = 2.0 * Vec3A::from(u.yzw()) - 1.0;
        let tent = (1.0 - (1.0 - even.abs()).map(f32::sqrt)).copysign(even);
        self.strength.local_to_world.transform_point3a(voxel.as_vec3a() + tent)
    }

    /// Up to two samples, whose sum is on average the glow's light at a point.
    ///
    /// One is drawn from the glow, which finds a small flame far away, but has no bound close to
    /// it. The other lies a random way along a direction from the lobe. They are weighed by the
    /// balance heuristic (Veach and Guibas 1995).
    #[inline]
    pub fn samples(&self, origin: Vec3A, lobe: Lobe, u: Vec4) -> impl Iterator<Item = GlowSample> {
        let drawn = (self.point(u) - origin).normalize_and_length();
        let nearby = (lobe.sample(u.yz()), u.x * self.size);
        [drawn, nearby].into_iter().filter_map(move |(direction, distance)| {
            let ray = Ray { origin, direction };
            let (emission, passed) = (self.at(ray.at(distance)), lobe.pdf(direction));
            // Both per steradian and metre.
            let odds_nearby = if distance <= self.size { passed / self.size } else { 0.0 };
            let odds_drawn = emission.w / self.total * distance * distance;
            let radiance = Vec3A::from_vec4(emission) * passed / (odds_nearby + odds_drawn);
            (radiance.element_sum() > 0.0 && distance > 0.0).then_some(GlowSample {
                ray,
                distance,
                radiance,
            })
        })
    }

    /// Where a photon starts, and its watts were it the only one.
    pub fn photon(&self, u: Vec4) -> (Vec3A, Vec3A) {
        let point = self.point(u);
        let emission = self.at(point);
        let color = Vec3A::from_vec4(emission) / emission.w.max(f32::MIN_POSITIVE);
        (point, color * (4.0 * PI * self.total))
    }

    /// About how much light reaches a point from all sides, were nothing in the way.
    pub fn fluence(&self, point: Vec3A) -> f32 {
        let distance = point.distance(self.strength.ball().0);
        self.intensity * self.total / (distance * distance + 0.25 * self.size * self.size)
    }
}

/// Each voxel's strength, and its emission over that.
fn shade_voxels(
    heat: &SparseGrid<f32>,
    keys: &look::Glow,
) -> Result<(SparseGrid<f32>, SparseGrid<Vec3>), RenderError> {
    let ([low, high], [coolest, hottest]) = (keys.range, keys.kelvin);
    let kelvin = |step: usize| coolest + (hottest - coolest) * step as f32 / RAMP_STEPS as f32;
    let ramp: Vec<_> = (0..=RAMP_STEPS).map(|step| blackbody::color(kelvin(step))).collect();
    let glows = |value: f32| value > low && value.is_finite();
    let emission = |value: f32| {
        if !glows(value) {
            return Vec3::ZERO;
        }
        let share = ((value - low) / (high - low)).min(1.0);
        let place = share * RAMP_STEPS as f32;
        let step = (place as usize).min(RAMP_STEPS - 1);
        ramp[step].lerp(ramp[step + 1], place - step as f32) * (share * share)
    };
    let (strengths, colors) = heat
        .all_bricks(&glows)?
        .par_iter()
        .map(|brick| {
            let (origin, emissions) = (brick.origin, brick.values.map(emission));
            let colors = emissions.map(|it| it / it.max_element().max(f32::MIN_POSITIVE));
            (
                Brick { origin, values: Box::new(emissions.map(Vec3::max_element)) },
                Brick { origin, values: Box::new(colors) },
            )
        })
        .unzip();
    let to_world = heat.index_to_world();
    Ok((
        SparseGrid::new(to_world, strengths, Vec::new()),
        SparseGrid::new(to_world, colors, Vec::new()),
    ))
}
