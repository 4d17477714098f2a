//! Transmittance along many shadow rays at once. `plain::march` is the plain twin.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::render::lanes::{self, Floats, LANES, Packet, Rays};
use crate::render::volume::Density;

/// A ray stops at this optical depth: one part in 60,000 is left.
const BLACK: f32 = 11.0;
/// The coarsest level is the first with no more bricks than this.
const FEWEST_BRICKS: usize = 32;
const MOST_LEVELS: usize = 8;

/// The smoke in voxels of 1, 2, 4, … times their size.
pub(super) struct Pyramid<'a> {
    finest: &'a Density,
    coarser: Vec<Density>,
}

/// How a shadow ray's steps grow. Far from the point that asks, a wide light's shadows are blurred
/// anyway, so long steps through coarse voxels lose nothing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    /// In the finest voxels.
    pub first_step: f32,
    /// The step doubles once the ray has gone this many of the doubled steps.
    pub steps_per_doubling: f32,
}

impl<'a> Pyramid<'a> {
    pub fn new(finest: &'a Density) -> Self {
        let mut pyramid = Self { finest, coarser: Vec::new() };
        while pyramid.levels() < MOST_LEVELS {
            let coarsest = pyramid.level(pyramid.levels() - 1);
            if coarsest.tree.bricks.len() <= FEWEST_BRICKS {
                break;
            }
            pyramid.coarser.push(coarsest.halved());
        }
        pyramid
    }

    pub fn levels(&self) -> usize {
        1 + self.coarser.len()
    }

    pub fn level(&self, level: usize) -> &Density {
        if level == 0 { self.finest } else { &self.coarser[level - 1] }
    }

    /// Each ray's transmittance, in order, and then some padding.
    pub fn transmittances(&self, rays: &Rays, pace: Pace) -> Vec<f32> {
        let mut through = vec![0.0; rays.packets.len() * LANES];
        dispatch!(crate::simd::level(), simd => transmit(simd, self, &rays.packets, pace, &mut through));
        through
    }
}

#[simd]
pub(super) fn transmit<S: Simd>(
    simd: S,
    pyramid: &Pyramid,
    packets: &[Packet],
    pace: Pace,
    through: &mut [f32],
) {
    for (packet, through) in packets.iter().zip(through.chunks_exact_mut(LANES)) {
        let (origin, direction) = (packet.origin.load(simd), packet.direction.load(simd));
        let local = direction.turned(&pyramid.finest.world_to_local.matrix3);
        let voxel = local.dot(local).max(f32::MIN_POSITIVE).sqrt().recip();
        let mut limit = Floats::simd_from(simd, packet.length);
        let (mut depth, mut from) = (Floats::splat(simd, 0.0), Floats::splat(simd, 0.0));
        let mut step_voxels = pace.first_step;
        loop {
            let level = ((step_voxels as u32).max(1).ilog2() as usize).min(pyramid.levels() - 1);
            let density = pyramid.level(level);
            let mut crossings = density.cross_lanes(origin, direction, [from, limit]);
            limit = crossings.start + crossings.length;
            let is_last = level + 1 == pyramid.levels() && step_voxels >= 1.0;
            let step = voxel * step_voxels;
            let to =
                if is_last { limit } else { (step * (2.0 * pace.steps_per_doubling)).min(limit) };
            crossings.length = crossings.length.min(to - crossings.start);

            // The midpoint rule, with a short last step.
            let mut reached = Floats::splat(simd, 0.0);
            loop {
                let left = crossings.length - reached;
                let is_going = left.simd_gt(step * 0.01) & depth.simd_lt(BLACK);
                if !is_going.any_true() {
                    break;
                }
                let length = is_going.select(left.min(step), Floats::splat(simd, 0.0));
                let middle = length.mul_add(0.5, reached);
                let places =
                    density.tree.locate(crossings.origin.along(crossings.direction, middle));
                if (places.occupied() & is_going).any_true() {
                    depth = density.read_lanes(&places).mul_add(length, depth);
                    reached += step;
                } else {
                    reached = (middle + density.tree.exits(&places, crossings.inverse))
                        .max(reached + step);
                }
            }
            if !(to.simd_lt(limit) & depth.simd_lt(BLACK)).any_true() {
                break;
            }
            (from, step_voxels) = (to, 2.0 * step_voxels);
        }
        let left =
            depth.simd_lt(BLACK).select(lanes::transmittance(depth), Floats::splat(simd, 0.0));
        left.store_slice(through);
    }
}
