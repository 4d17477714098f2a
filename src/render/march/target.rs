//! The bricks that photons are aimed at, and the odds of each.
//!
//! A line is chosen through a random point of them, so no photon is aimed at nothing, however
//! sparse the smoke. A line's density is then the sum, over its bricks, of chord × odds.

use glam::{IVec3, Vec3A, Vec4, Vec4Swizzles};

use super::lattice::Lattice;
use super::shadow::Pyramid;
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, cube};
use crate::render::camera::Ray;
use crate::render::quality::Photons;
use crate::render::volume::Density;

pub(super) struct PhotonTarget<'a> {
    /// A coarse level, whose bricks hold all of the smoke.
    pub bricks: &'a Density,
    /// For each slot. Their mean is 1.
    odds: Vec<f32>,
    /// Their running sum, over their number.
    sums: Vec<f32>,
}

impl<'a> PhotonTarget<'a> {
    pub fn new(pyramid: &'a Pyramid, lattice: &Lattice, quality: &Photons) -> Self {
        let is_coarse =
            |&level: &usize| pyramid.level(level).tree.bricks.len() <= quality.target_bricks;
        let level = (lattice.spacing.level..pyramid.levels())
            .find(is_coarse)
            .unwrap_or(pyramid.levels() - 1);
        let bricks = pyramid.level(level);
        let (tree, nested) =
            (&bricks.tree, lattice.spacing.divisions << (level - lattice.spacing.level));

        let mut seen = vec![0.0; tree.bricks.len()];
        for (index, weights) in lattice.tree.bricks.iter().zip(lattice.weight.chunks(BRICK_VOXELS))
        {
            let (weight, parent) = (
                weights.iter().map(|it| it.get()).sum::<f32>(),
                index.div_euclid(IVec3::splat(nested)),
            );
            for step in cube(3).map(|step| step - 1) {
                let Some(entry) = tree.get(parent + step) else { continue };
                seen[entry.slot as usize] +=
                    weight * quality.neighbour_share.powi(step.length_squared());
            }
        }
        let (count, total) = (seen.len() as f32, seen.iter().sum::<f32>());
        let even = if total > 0.0 { quality.even_share } else { 1.0 };
        let odds_of = |seen: f32| even + (1.0 - even) * count * seen / total.max(f32::MIN_POSITIVE);
        let odds: Vec<_> = seen.into_iter().map(odds_of).collect();
        let sums = odds.iter().scan(0.0, |sum, odds| {
            *sum += odds / count;
            Some(*sum)
        });
        Self { bricks, sums: sums.collect(), odds }
    }

    /// In m³.
    pub fn volume(&self) -> f64 {
        (self.odds.len() * BRICK_VOXELS) as f64 * self.bricks.voxel_volume()
    }

    /// `u.x` goes through the bricks in turn.
    #[inline]
    pub fn point(&self, u: Vec4) -> Vec3A {
        let slot = self.sums.partition_point(|&sum| sum <= u.x).min(self.sums.len() - 1);
        let local = self.bricks.tree.local_origin(slot).as_vec3a()
            + Vec3A::from(u.yzw()) * BRICK_SIDE as f32;
        self.bricks.local_to_world.transform_point3a(local)
    }

    /// Where a ray first meets the bricks, and the sum of odds × `measure` over its parts in them.
    #[inline]
    pub fn chord(
        &self,
        ray: &Ray,
        limit: f32,
        measure: impl Fn(f32, f32) -> f64,
    ) -> Option<(f32, f64)> {
        let crossing = self.bricks.cross(ray, limit).by_whole_bricks();
        let start = crossing.start;
        let parts = crossing.map(|span| {
            let odds = f64::from(self.odds[span.slot()]);
            (start + span.from, odds * measure(start + span.from, start + span.to))
        });
        parts.reduce(|(entry, sum), (_, part)| (entry, sum + part)).filter(|&(_, sum)| sum > 0.0)
    }
}
