//! Light that has already scattered in smoke, added to the light cache.
//!
//! It is smooth, so photons' sums are averaged over a few cells. Each cell counts by how much of
//! the picture it makes. The average then moves light about a little, but keeps what the camera
//! gets in all, even where light changes fast with depth.

use fearless_simd::dispatch;
use glam::Vec4;

use super::emission::{Emitter, Origin};
use super::filter::Filter;
use super::gather::Gatherer;
use super::ground::{GroundGrid, GroundLight};
use super::lattice::Lattice;
use super::near;
use super::photons::{self, ByteDensity, PhotonScene};
use super::target::PhotonTarget;
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, cube};
use crate::render::volume::{BRICK_NODES, Node};
use crate::render::world::World;
use crate::tasks;

/// Lines that are emitted at a time, and the fewest that are summed apart.
const LINES_AT_ONCE: u32 = 1024;
const BATCH_LINES: u32 = 8 * LINES_AT_ONCE;
/// Bins that one task adds to the total.
const BINS_AT_ONCE: usize = 1 << 14;

/// Photons' sums over cubes of cells.
pub(super) struct Averaging {
    lines: f64,
    /// The Gaussian's standard deviation, in cells.
    blur: f32,
    /// In standard deviations.
    reach: f32,
    /// A bin is 2 to this power cells wide.
    bin_bits: u32,
    /// Up to here, in metres from the camera, the light is left to [`near`].
    pub near_reach: f32,
}

/// Some lines from one origin.
struct Batch<'a> {
    number: u32,
    origin: Origin<'a>,
    lines: std::ops::Range<u32>,
    /// All that the origin has.
    total: u32,
}

impl Averaging {
    pub fn new(gatherer: &Gatherer, lattice: &Lattice) -> Self {
        let (world, quality) = (gatherer.world, &gatherer.world.quality);
        let ([fewest, most], [narrowest, widest]) =
            (quality.photons.range, quality.average.width_range);
        let photons =
            (quality.photons.per_pixel * lattice.covered_pixels(world)).clamp(fewest, most);
        // The phase function's mean square over its squared mean: how much noise it adds.
        let g = world.medium.phase.g;
        let unevenness = (1.0 + g * g / 3.0) / (1.0 - g * g).powi(2);
        let size = (world.medium.density.filled as f32).cbrt() / lattice.spacing.voxels();
        let blur =
            quality.average.width * size * (0.5 * unevenness / photons as f32).powf(1.0 / 6.0);
        let blur = blur.clamp(narrowest, widest);
        Self {
            lines: photons / f64::from(quality.photons.per_line),
            reach: quality.average.reach,
            blur,
            bin_bits: ((quality.average.bin * blur) as u32).max(1).ilog2(),
            near_reach: quality.near_camera.reach * blur * lattice.cell,
        }
    }

    /// Also returns what falls on the ground.
    pub fn add_light(
        &self,
        gatherer: &Gatherer,
        lattice: &Lattice,
        nodes: &mut [Node],
    ) -> Option<GroundLight> {
        let (mut bins, ground) = self.sum_photons(gatherer, lattice);
        let (side, brick_bins) = (BRICK_SIDE >> self.bin_bits, BRICK_VOXELS >> (3 * self.bin_bits));
        let bricks = bins.chunks_mut(brick_bins).zip(lattice.weight.chunks(BRICK_VOXELS));
        tasks::each(bricks, |(bins, weights)| {
            for (cell, weight) in cube(BRICK_SIDE).zip(weights) {
                let bin = cell >> self.bin_bits;
                bins[((bin.z * side + bin.y) * side + bin.x) as usize][3] += weight.get();
            }
        });

        // Averaging flattens peaks, and shifts slopes at the smoke's edge. Adding back what a first
        // average missed, before a second, undoes most of that ("twicing": Tukey 1977).
        let width = (1 << self.bin_bits) as f32;
        let at_bins = self.filter((0..side).map(|bin| (bin as f32 + 0.5) * width));
        let mut sharpened = bins.clone();
        tasks::each(sharpened.chunks_mut(brick_bins).enumerate(), |(slot, sharpened)| {
            for (bin, mean) in sharpened.iter_mut().zip(at_bins.means(lattice, slot, &bins)) {
                let sum = Vec4::from(*bin);
                *bin = (sum + (sum.with_w(0.0) - mean * sum.w)).into();
            }
        });
        drop(bins);

        let at_nodes = self.filter((0..=BRICK_SIDE).map(|node| node as f32));
        tasks::each(nodes.chunks_mut(BRICK_NODES).enumerate(), |(slot, nodes)| {
            let origin = lattice.tree.local_origin(slot);
            let means = at_nodes.means(lattice, slot, &sharpened);
            for ((node, mean), index) in nodes.iter_mut().zip(means).zip(cube(BRICK_SIDE + 1)) {
                let distance =
                    gatherer.world.camera.eye_distance(lattice.node_point(origin, index));
                let share = near::far_share(distance, self.near_reach);
                *node = (Vec4::from(*node) + mean.max(Vec4::ZERO) * share).into();
            }
        });
        ground
    }

    /// For each bin: the sum over its cells of weight × radiance toward the camera.
    fn sum_photons(
        &self,
        gatherer: &Gatherer,
        lattice: &Lattice,
    ) -> (Vec<Node>, Option<GroundLight>) {
        let (world, pyramid) = (gatherer.world, gatherer.pyramid);
        let smoke = pyramid.level(lattice.spacing.level);
        let target = PhotonTarget::new(pyramid, lattice, &world.quality.photons);
        let (emitter, per_line) = (Emitter { gatherer, target }, world.quality.photons.per_line);
        let ground = GroundGrid::new(world, self.lines * f64::from(per_line));
        let scene = PhotonScene {
            ground,
            world,
            smoke,
            bytes: &ByteDensity::new(smoke),
            lattice,
            bin_bits: self.bin_bits,
        };
        let bins = lattice.weight.len() >> (3 * self.bin_bits);
        let count = bins + ground.map_or(0, |ground| ground.cells());
        let cell_volume = smoke.voxel_volume() / f64::from(lattice.spacing.divisions.pow(3));
        let to_radiance =
            emitter.target.volume() / cell_volume * f64::from(lattice.cell) / f64::from(per_line);

        // Batches are summed apart and then added in order, so threads cannot change the rounding.
        let batches = self.batches(world, &emitter, BATCH_LINES.max(count as u32 / 16));
        let affordable = (lattice.spare_bytes() / (count * size_of::<Node>())).saturating_sub(1);
        let at_once = (2 * rayon::current_num_threads()).min(affordable).min(batches.len()).max(1);
        let (mut total, mut parts) = (vec![[0.0; 4]; count], vec![vec![[0.0; 4]; count]; at_once]);
        for batches in batches.chunks(at_once).take_while(|_| !world.is_cancelled()) {
            tasks::each(parts.iter_mut().zip(batches), |(bins, batch)| {
                let scale = (to_radiance / f64::from(batch.total)) as f32;
                for first in batch.lines.clone().step_by(LINES_AT_ONCE as usize) {
                    let lines = first..batch.lines.end.min(first + LINES_AT_ONCE);
                    let mut launches = emitter.emit(
                        batch.origin,
                        world.seed.with(!batch.number),
                        lines,
                        batch.total,
                    );
                    launches.iter_mut().for_each(|launch| launch.power *= scale);
                    dispatch!(crate::simd::level(), simd => photons::walk(simd, scene, &launches, bins));
                }
            });
            for part in &mut parts[..batches.len()] {
                tasks::each(
                    total.chunks_mut(BINS_AT_ONCE).zip(part.chunks_mut(BINS_AT_ONCE)),
                    |(total, part)| {
                        for (total, part) in total.iter_mut().zip(part) {
                            *total = (Vec4::from(*total) + Vec4::from(std::mem::take(part))).into();
                        }
                    },
                );
            }
        }
        let landed = total.split_off(bins);
        (total, ground.map(|ground| ground.light(&landed, cell_volume / f64::from(lattice.cell))))
    }

    /// Dim lights get more than their share of the lines, since each may be alone on one side.
    fn batches<'a>(&self, world: &'a World, emitter: &Emitter, size: u32) -> Vec<Batch<'a>> {
        let lights = world.lights.iter().filter(|light| light.is_sampled());
        let glow = world.own_glow().map(Origin::Glow);
        let origins: Vec<_> =
            lights.map(Origin::Light).chain([Origin::Surroundings]).chain(glow).collect();
        let claims: Vec<_> =
            origins.iter().map(|&origin| f64::from(emitter.fluence(origin)).powf(0.75)).collect();
        let lines_per_claim = self.lines / claims.iter().sum::<f64>();
        let mut batches = Vec::new();
        for (number, (origin, claim)) in (0..).zip(origins.into_iter().zip(claims)) {
            let is_on = match origin {
                Origin::Light(light) => light.is_on(),
                Origin::Glow(_) => world.glow.is_some(),
                Origin::Surroundings => {
                    world.domes().next().is_some() || !world.surfaces.is_empty()
                }
            };
            let total =
                if is_on { ((claim * lines_per_claim).ceil() as u32).min(1 << 31) } else { 0 };
            let lines =
                (0..total).step_by(size as usize).map(|first| first..total.min(first + size));
            batches.extend(lines.map(|lines| Batch { number, origin, lines, total }));
        }
        batches
    }

    /// The average at some places along each axis of a brick, given in cells.
    fn filter(&self, places: impl Iterator<Item = f32>) -> Filter {
        let (width, side) = ((1 << self.bin_bits) as f32, BRICK_SIDE >> self.bin_bits);
        let margin = (self.reach * self.blur / width - 0.5).ceil() as i32;
        // Summing into bins has already blurred by a box.
        let variance = self.blur.powi(2) - width * width / 12.0;
        let bell = |offset: f32| (-0.5 * offset * offset / variance).exp();
        let taps_of = |place: f32| {
            let offsets = (-margin..side + margin).map(|bin| (bin as f32 + 0.5) * width - place);
            let weights = offsets.map(|offset| bell(offset) - bell(self.reach * self.blur));
            weights.enumerate().filter(|&(_, weight)| weight > 0.0).collect()
        };
        Filter { side, margin, taps: places.map(taps_of).collect() }
    }
}
