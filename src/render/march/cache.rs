//! The light cache: what each point of the smoke sends toward the camera, worked out once.
//!
//! With one pinhole, that depends on the point alone. It is kept at the corners of a lattice's
//! cells, free of density and albedo.

use glam::{IVec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::gather::{Gatherer, Kind, Receiver, SampleCounts};
use super::lattice::{Lattice, NODES_IN_Z_ORDER};
use crate::grid::sparse::{BRICK_SIDE, cube, cuboid};
use crate::render::light::Source;
use crate::render::volume::{BRICK_NODES, Node, node_offset};
use crate::render::world::World;

/// A node takes the power of two below this many points of a wide quad, times the root of the samples.
const QUAD_POINTS: f32 = 3.0;

/// Within this many cells of a quad or the camera, directions turn too fast to interpolate.
const CLOSE_CELLS: f32 = 3.0;
const MOST_CLOSE_CELLS: f32 = 24.0;
/// And within this many of a surface, interpolation would carry light or shade through it.
const SURFACE_CELLS: f32 = 1.5;

pub(super) struct LightCache {
    /// Radiance, then 1 where direct light is left out and must be gathered at each step.
    pub nodes: Vec<Node>,
}

impl LightCache {
    /// With the light that has not yet scattered in smoke.
    pub fn new(gatherer: &Gatherer, lattice: &Lattice) -> Self {
        let mut nodes = vec![[0.0; 4]; lattice.tree.bricks.len() * BRICK_NODES];
        let bricks = nodes.par_chunks_mut(BRICK_NODES).enumerate().with_max_len(8);
        bricks
            .filter(|_| !gatherer.world.is_cancelled())
            .for_each(|(slot, nodes)| fill_brick(gatherer, lattice, slot, nodes));
        copy_shared_nodes(lattice, &mut nodes);
        Self { nodes }
    }
}

fn sample_counts(world: &World) -> SampleCounts {
    let auto = 1 << ((QUAD_POINTS * (world.settings.samples as f32).sqrt()) as u32).ilog2();
    let quad = world.settings.light_samples;
    SampleCounts { quad: quad.unwrap_or(auto), is_exact: quad.is_some(), surroundings: auto }
}

/// Fills the nodes that no other brick owns.
fn fill_brick(gatherer: &Gatherer, lattice: &Lattice, slot: usize, nodes: &mut [Node]) {
    let (world, index, origin) =
        (gatherer.world, lattice.tree.bricks[slot], lattice.tree.local_origin(slot));
    let (counts, seed) = (sample_counts(world), world.seed.at(index));
    let visibility = lattice.tree.window(slot, &lattice.visibility, BRICK_SIDE, 1);
    let is_owned_above: Vec<_> = cube(2)
        .map(|step| step != IVec3::ZERO && lattice.tree.get(index + step).is_some())
        .collect();
    let center = lattice.node_point(origin, IVec3::splat(BRICK_SIDE / 2));
    let (margin, surface_reach) =
        (1.5 * BRICK_SIDE as f32 * lattice.cell, SURFACE_CELLS * lattice.cell);
    let may_skip = turns_fast(world, center, lattice.cell, margin)
        || world.surfaces.may_be_near(center, surface_reach + margin);
    let is_skipped = |point| {
        turns_fast(world, point, lattice.cell, 0.0) || world.surfaces.is_near(point, surface_reach)
    };

    let (mut receivers, mut offsets) =
        (Vec::with_capacity(BRICK_NODES), Vec::with_capacity(BRICK_NODES));

    for &(member, node) in NODES_IN_Z_ORDER.iter() {
        let seen = best_visibility(&visibility, node);
        if seen == 0.0 || is_owned_above[(node >> 3_i32).dot(IVec3::new(1, 2, 4)) as usize] {
            continue;
        }
        let point = lattice.node_point(origin, node);
        if may_skip && is_skipped(point) {
            nodes[node_offset(node)] = Vec4::W.into();
            continue;
        }
        let axis = (point - world.camera.position).normalize();
        // Noise shows in proportion to how well a node is seen.
        let share = if counts.is_exact { 1.0 } else { seen.sqrt() };
        receivers.push(Receiver { point, axis, seed, member, share });
        offsets.push(node_offset(node));
    }
    let lights = gatherer.gather(Kind::Smoke, &receivers, counts, world.settings.max_bounces - 1);
    for (offset, light) in offsets.into_iter().zip(lights) {
        nodes[offset] = light.with_w(0.0).into();
    }
}

/// The best of the eight cells around a node, in a brick's window of 10³.
#[inline]
fn best_visibility(window: &[f32], node: IVec3) -> f32 {
    let cells = &window[((node.z * 10 + node.y) * 10 + node.x) as usize..][..112];
    let corners = |first: usize| {
        Vec4::new(cells[first], cells[first + 1], cells[first + 10], cells[first + 11])
    };
    corners(0).max(corners(100)).max_element()
}

/// Whether the way to the camera or a quad turns too fast, anywhere within `margin` metres of a point.
fn turns_fast(world: &World, point: Vec3A, cell: f32, margin: f32) -> bool {
    let cells = (CLOSE_CELLS / (1.0 - world.medium.phase.g.abs())).min(MOST_CLOSE_CELLS);
    let close = cells * cell + margin;
    point.distance(world.camera.position) < close
        || world.lights.iter().any(|light| match &light.source {
            Source::Quad(quad) => quad.distance(point) < close,
            _ => false,
        })
}

/// A brick's highest nodes are the lowest of the bricks above it.
fn copy_shared_nodes(lattice: &Lattice, nodes: &mut [Node]) {
    for step in cube(2).skip(1) {
        let shared: Vec<_> = cuboid(BRICK_SIDE - 7 * step).map(node_offset).collect();
        let shift = node_offset(step * BRICK_SIDE);
        for (slot, &index) in lattice.tree.bricks.iter().enumerate() {
            let Some(owner) = lattice.tree.get(index + step) else { continue };
            for offset in &shared {
                nodes[slot * BRICK_NODES + shift + offset] =
                    nodes[owner.slot as usize * BRICK_NODES + offset];
            }
        }
    }
}
