//! Transmittance along many shadow rays at once. `plain::march` is the plain twin.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::render::lanes::{self, Floats, LANES, Packet, bits};
use crate::render::volume::{Course, Density, Probe};

/// A ray stops at this optical depth: one part in 60,000 is left.
const BLACK: f32 = 11.0;
/// The length of a ray that is known to get no light.
pub(super) const BLOCKED: f32 = -1.0;
/// Packets that step together. Their state stays in the first-level cache.
const PACKETS_AT_ONCE: usize = 8;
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
pub(super) struct StepGrowth {
    /// In the finest voxels.
    pub first_step: f32,
    /// The step doubles once the ray has gone this many of the doubled steps.
    pub steps_per_doubling: f32,
    /// A coarser level is read once a step is this many of its voxels.
    pub level_voxels: f32,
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

    /// Each ray's transmittance.
    pub fn transmittances(&self, packets: &[Packet], growth: StepGrowth) -> Vec<[f32; LANES]> {
        let mut through = vec![[0.0; LANES]; packets.len()];
        dispatch!(crate::simd::level(), simd => transmit(simd, self, packets, growth, &mut through));
        through
    }
}

/// A packet on its way.
#[derive(Clone, Copy, Default)]
struct Walker {
    probe: Probe,
    course: Course,
    /// The metres in which each ray passes one of the finest voxels.
    voxel: [f32; LANES],
    /// Where the ray ends, and where the steps of the present length do.
    limit: [f32; LANES],
    stage_end: [f32; LANES],
    /// Along `course`.
    reached: [f32; LANES],
    /// Of the step that is being read.
    length: [f32; LANES],
    depth: [f32; LANES],
}

#[simd]
pub(super) fn transmit<S: Simd>(
    simd: S,
    pyramid: &Pyramid,
    packets: &[Packet],
    growth: StepGrowth,
    through: &mut [[f32; LANES]],
) {
    let zero = Floats::splat(simd, 0.0);
    let mut walkers = [Walker::default(); PACKETS_AT_ONCE];
    for (packets, through) in
        packets.chunks(PACKETS_AT_ONCE).zip(through.chunks_mut(PACKETS_AT_ONCE))
    {
        for (walker, packet) in walkers.iter_mut().zip(packets) {
            let local = packet.direction.load(simd).turned(&pyramid.finest.world_to_local.matrix3);
            walker.voxel = *local.dot(local).max(f32::MIN_POSITIVE).sqrt().recip();
            walker.depth =
                *Floats::simd_from(simd, packet.length).simd_eq(BLOCKED).select(zero + BLACK, zero);
            (walker.limit, walker.stage_end) = (packet.length, *zero);
        }
        let mut unfinished = u32::MAX >> (32 - packets.len());
        let mut step_voxels = growth.first_step;
        while unfinished != 0 {
            let voxels = (step_voxels / growth.level_voxels).max(growth.first_step);
            let level = ((voxels as u32).max(1).ilog2() as usize).min(pyramid.levels() - 1);
            let is_last = step_voxels >= growth.level_voxels * (1 << (pyramid.levels() - 1)) as f32;
            let end_voxels =
                if is_last { f32::INFINITY } else { 2.0 * growth.steps_per_doubling * step_voxels };
            let density = pyramid.level(level);
            for number in bits(unfinished) {
                walkers[number].begin_stage(simd, density, &packets[number], end_voxels);
            }
            let mut busy = unfinished;
            while busy != 0 {
                for number in bits(busy) {
                    busy &=
                        !(u32::from(!walkers[number].aim(simd, density, step_voxels)) << number);
                }
                for number in bits(busy) {
                    density.fetch(&mut walkers[number].probe);
                }
                for number in bits(busy) {
                    walkers[number].advance(simd, density);
                }
            }
            for number in bits(unfinished) {
                let Walker { stage_end, limit, depth, .. } = &walkers[number];
                let goes_on = Floats::simd_from(simd, *stage_end).simd_lt(*limit)
                    & Floats::simd_from(simd, *depth).simd_lt(BLACK);
                unfinished &= !(u32::from(!goes_on.any_true()) << number);
            }
            step_voxels *= 2.0;
        }
        for (walker, through) in walkers.iter().zip(through) {
            let depth = Floats::simd_from(simd, walker.depth);
            *through = *depth.simd_lt(BLACK).select(lanes::transmittance(depth), zero);
        }
    }
}

impl Walker {
    #[inline(always)]
    fn begin_stage<S: Simd>(
        &mut self,
        simd: S,
        density: &Density,
        packet: &Packet,
        end_voxels: f32,
    ) {
        self.course = density
            .course(packet, [self.stage_end.simd_into(simd), Floats::simd_from(simd, self.limit)]);
        let (start, length) = (
            Floats::simd_from(simd, self.course.start),
            Floats::simd_from(simd, self.course.length),
        );
        let end = (Floats::simd_from(simd, self.voxel) * end_voxels).min(start + length);
        (self.limit, self.stage_end) = (*(start + length), *end);
        (self.course.length, self.reached) = (*length.min(end - start), [0.0; LANES]);
    }

    /// At the middle of the next step, the last of which is short. Says whether any ray has one.
    #[inline(always)]
    fn aim<S: Simd>(&mut self, simd: S, density: &Density, step_voxels: f32) -> bool {
        let (reached, step) = (
            Floats::simd_from(simd, self.reached),
            Floats::simd_from(simd, self.voxel) * step_voxels,
        );
        let left = Floats::simd_from(simd, self.course.length) - reached;
        let is_going =
            left.simd_gt(step * 0.01) & Floats::simd_from(simd, self.depth).simd_lt(BLACK);
        let length = left.min(step);
        (self.length, self.reached) =
            (*is_going.select(length, Floats::splat(simd, 0.0)), *(reached + step));
        density.aim(&mut self.probe, self.course.at(length.mul_add(0.5, reached)));
        is_going.any_true()
    }

    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S, density: &Density) {
        let (places, length) =
            (self.probe.lookup.places(simd), Floats::simd_from(simd, self.length));
        if (places.peak * length).simd_gt(0.0).any_true() {
            self.depth = *density.extinctions(simd, &self.probe).mul_add(length, self.depth);
        } else {
            let beyond =
                length.mul_add(-0.5, density.tree.exits(&places, self.course.inverse.load(simd)));
            self.reached = *(beyond.max(0.0) + Floats::simd_from(simd, self.reached));
        }
    }
}
