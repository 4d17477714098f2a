//! The light cache: what each point of the smoke sends toward the camera, worked out once.
//!
//! With one pinhole, that depends on the point alone. It is kept at the corners of a lattice's
//! cells, free of density and albedo.

use glam::{IVec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::gather::{Effort, Gatherer, Kind, Receiver};
use super::lattice::{Lattice, NODES_IN_Z_ORDER};
use crate::grid::sparse::{BRICK_SIDE, cube, cuboid};
use crate::render::light::Source;
use crate::render::volume::{BRICK_NODES, Node, node_offset};
use crate::render::world::World;

/// Points of a wide quad for each node, at one sample. They grow as the root of the samples.
const QUAD_POINTS: f32 = 3.0;
/// The sky is wider than any quad, and takes this many times the points.
const SURROUNDINGS: f32 = 1.0;
/// Within this many cells of a quad or the camera, directions turn too fast to interpolate.
const CLOSE_CELLS: f32 = 3.0;
const MOST_CLOSE_CELLS: f32 = 24.0;

pub(super) struct LightCache {
    /// Radiance, then 1 where direct light is left out and must be gathered at each step.
    pub nodes: Vec<Node>,
    /// Some nodes leave out direct light.
    pub has_gaps: bool,
}

impl LightCache {
    /// With the light that has not yet scattered in smoke.
    pub fn new(gatherer: &Gatherer, lattice: &Lattice) -> Self {
        let mut nodes = vec![[0.0; 4]; lattice.tree.bricks.len() * BRICK_NODES];
        let bricks = nodes.par_chunks_mut(BRICK_NODES).enumerate().with_max_len(8);
        let has_gaps = bricks
            .filter(|_| !crate::stop::requested())
            .map(|(slot, nodes)| fill_brick(gatherer, lattice, slot, nodes))
            .reduce(|| false, |a, b| a | b);
        copy_shared_nodes(lattice, &mut nodes);
        Self { nodes, has_gaps }
    }
}

fn effort(world: &World) -> Effort {
    let auto =
        ((QUAD_POINTS * (world.settings.samples as f32).sqrt()) as u32 + 1).next_power_of_two() / 2;
    let quad = world.settings.light_samples;
    Effort {
        quad: quad.unwrap_or(auto),
        is_exact: quad.is_some(),
        surroundings: (SURROUNDINGS * auto as f32) as u32,
    }
}

/// Fills the nodes that no other brick owns, and says whether it left gaps.
fn fill_brick(gatherer: &Gatherer, lattice: &Lattice, slot: usize, nodes: &mut [Node]) -> bool {
    let (world, index, origin) =
        (gatherer.world, lattice.tree.bricks[slot], lattice.tree.local_origin(slot));
    let (effort, seed) = (effort(world), world.seed.at(index));
    let sight = lattice.tree.window(slot, &lattice.sight, BRICK_SIDE, 1);
    let is_owned_above: Vec<_> = cube(2)
        .map(|step| step != IVec3::ZERO && lattice.tree.get(index + step).is_some())
        .collect();
    let center = lattice.node_point(origin, IVec3::splat(BRICK_SIDE / 2));
    let may_have_gaps =
        changes_fast(world, center, lattice.cell, 1.5 * BRICK_SIDE as f32 * lattice.cell);

    let (mut receivers, mut offsets) =
        (Vec::with_capacity(BRICK_NODES), Vec::with_capacity(BRICK_NODES));
    let mut has_gaps = false;
    for &(member, node) in NODES_IN_Z_ORDER.iter() {
        let cells = &sight[((node.z * 10 + node.y) * 10 + node.x) as usize..][..112];
        let seen = f32::from_bits(
            [0, 1, 10, 11, 100, 101, 110, 111]
                .map(|cell| cells[cell].to_bits())
                .into_iter()
                .fold(0, u32::max),
        );
        if seen == 0.0 || is_owned_above[(node >> 3_i32).dot(IVec3::new(1, 2, 4)) as usize] {
            continue;
        }
        let point = lattice.node_point(origin, node);
        if may_have_gaps && changes_fast(world, point, lattice.cell, 0.0) {
            (nodes[node_offset(node)], has_gaps) = (Vec4::W.into(), true);
            continue;
        }
        let axis = (point - world.camera.position).normalize();
        // Noise shows in proportion to how well a node is seen.
        let share = if effort.is_exact { 1.0 } else { seen.sqrt() };
        receivers.push(Receiver { point, axis, seed, member, share });
        offsets.push(node_offset(node));
    }
    let lights = gatherer.gather(Kind::Smoke, &receivers, effort, world.settings.max_bounces - 1);
    for (offset, light) in offsets.into_iter().zip(lights) {
        nodes[offset] = light.with_w(0.0).into();
    }
    has_gaps
}

/// Whether light changes too much within a cell, anywhere within `margin` metres of a point.
///
/// It does near the camera and near a quad, where directions turn, and across a surface.
fn changes_fast(world: &World, point: Vec3A, cell: f32, margin: f32) -> bool {
    let cells = (CLOSE_CELLS / (1.0 - world.medium.phase.g.abs())).min(MOST_CLOSE_CELLS);
    let close = cells * cell + margin;
    point.distance(world.camera.position) < close
        || world.surfaces.is_near(point, cell + margin)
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
