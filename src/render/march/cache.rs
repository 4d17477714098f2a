//! The light cache: what each point of the smoke sends toward the camera, worked out once.
//!
//! With one eye, that depends on the point alone. It is kept at the corners of a lattice's
//! cells, free of density and albedo.

use glam::{IVec3, Vec3A, Vec4};

use super::gather::{Gatherer, Kind, Lights, Receiver, SampleCounts};
use super::glow_cache::{BrickGlow, needs_every_node, steepness};
use super::lattice::{Lattice, NODES_IN_Z_ORDER};
use super::passes::{NodeShares, Pass, even_nodes};
use crate::grid::sparse::{BRICK_SIDE, cube, cuboid};
use crate::render::light::brightness;
use crate::render::volume::{BRICK_NODES, Node, node_offset};
use crate::render::world::World;
use crate::tasks;

pub(super) struct LightCache {
    /// Radiance, then 1 where direct light is left out and must be gathered at each step.
    pub nodes: Vec<Node>,
}

impl LightCache {
    /// With the light that has not yet scattered in smoke.
    pub fn new(gatherer: &Gatherer, lattice: &Lattice) -> Self {
        let mut nodes = vec![[0.0; 4]; lattice.tree.bricks.len() * BRICK_NODES];
        let fill = |nodes: &mut [Node], pass: Pass, lights: Lights| {
            let bricks = nodes.chunks_mut(BRICK_NODES).enumerate();
            tasks::each(bricks, |(slot, nodes)| {
                if !gatherer.world.is_cancelled() {
                    fill_brick(gatherer, lattice, (slot, pass, lights), nodes)
                }
            });
            copy_shared_nodes(lattice, pass, nodes);
        };
        let mut glows = Vec::new();
        if gatherer.world.glow.is_some() {
            fill(&mut nodes, Pass::Even, Lights::Glow);
            fill(&mut nodes, Pass::Between, Lights::Glow);
            glows = BrickGlow::averaged(gatherer.world, lattice, &nodes);
        }
        fill(&mut nodes, Pass::Even, Lights::AllButGlow);
        fill(&mut nodes, Pass::Between, Lights::AllButGlow);
        tasks::each(nodes.chunks_mut(BRICK_NODES).zip(glows), |(nodes, glow)| glow.add_to(nodes));
        Self { nodes }
    }
}

/// Fills the nodes that no other brick owns.
fn fill_brick(
    gatherer: &Gatherer,
    lattice: &Lattice,
    (slot, pass, lights): (usize, Pass, Lights),
    nodes: &mut [Node],
) {
    let (world, index, origin) =
        (gatherer.world, lattice.tree.bricks[slot], lattice.tree.local_origin(slot));
    let (seed, given) = (world.seed.at(index), world.settings.light_samples);
    let is_owned_above: Vec<_> = cube(2)
        .map(|step| step != IVec3::ZERO && lattice.tree.get(index + step).is_some())
        .collect();
    let center = lattice.node_point(origin, IVec3::splat(BRICK_SIDE / 2));
    let (margin, surface_reach) =
        (1.5 * BRICK_SIDE as f32 * lattice.cell, world.quality.cells.beside_surface * lattice.cell);
    let is_glow_between = (pass, lights) == (Pass::Between, Lights::Glow);
    if is_glow_between && !needs_every_node(world, lattice, center, margin) {
        return;
    }
    let may_skip = turns_fast(world, center, lattice.cell, margin)
        || world.surfaces.may_be_near(center, surface_reach + margin);
    let is_skipped = |point| {
        turns_fast(world, point, lattice.cell, 0.0) || world.surfaces.is_near(point, surface_reach)
    };
    let around = |shares| NodeShares::new(lattice, slot, shares, pass);
    let visibility = around(&lattice.visibility);
    let (mut weight, mut allowed) = (NodeShares::default(), 0.0);
    match pass {
        // Reading fresh memory before writing it would cost each page two faults.
        Pass::Even => {
            nodes.fill([0.0; 4]);
            if lights == Lights::Glow {
                weight = around(&lattice.weight);
            }
        }
        Pass::Between => {
            let evens = even_nodes(nodes);
            let brightest =
                evens.map(|light| brightness(Vec3A::from_slice(&light))).fold(0.0, f32::max);
            allowed = world.quality.cells.interpolation_error * brightest;
            weight = around(&lattice.weight);
        }
    }

    let (mut receivers, mut offsets) =
        (Vec::with_capacity(BRICK_NODES), Vec::with_capacity(BRICK_NODES));
    for &(member, node) in NODES_IN_Z_ORDER.iter().filter(|(_, node)| pass.has(*node)) {
        if is_owned_above[(node >> 3_i32).dot(IVec3::new(1, 2, 4)) as usize] {
            continue;
        }
        let seen = visibility.at(node);
        if seen == 0.0 {
            continue;
        }
        if may_skip && is_skipped(lattice.node_point(origin, node)) {
            nodes[node_offset(node)] = (Vec4::W * f32::from(lights != Lights::Glow)).into();
            continue;
        }
        if pass == Pass::Between && !is_glow_between {
            let weight = weight.at(node);
            let (mean, error) =
                interpolate(nodes, node, world.quality.cells.own_shade * weight / seen);
            if mean.w == 0.0 && weight * error < allowed {
                nodes[node_offset(node)] = mean.into();
                continue;
            }
        }
        let point = lattice.node_point(origin, node);
        if is_glow_between && !needs_every_node(world, lattice, point, 0.0) {
            continue;
        }
        let axis = -world.camera.toward_eye(point).0;
        // Noise shows in proportion to how well a node is seen.
        let mut share = if given.is_some() { 1.0 } else { seen.sqrt() };
        if lights == Lights::Glow {
            // Where it changes slowly, it is averaged afterwards.
            share *= steepness(world, lattice, point, weight.at(node) / seen).clamp(0.1, 1.0);
        }
        let member = if pass == Pass::Even { member / 8 } else { member };
        receivers.push(Receiver { point, axis, seed: seed.with(pass as u32), member, share });
        offsets.push(node_offset(node));
    }
    let quality = &world.quality.shadow_rays;
    let has_uneven_sky = gatherer.sky_guide.is_some();
    let surroundings = quality.points * quality.sky_points[usize::from(has_uneven_sky)];
    let wide = given.unwrap_or(if has_uneven_sky { surroundings } else { quality.points });
    let surroundings =
        if lights == Lights::Glow { world.quality.glow_rays.points } else { surroundings };
    let counts = SampleCounts { wide, is_exact: given.is_some(), surroundings };
    let surfaces = world.settings.max_bounces - 1;
    let gathered = gatherer.gather((Kind::Smoke, lights), &receivers, counts, surfaces);
    for (offset, light) in offsets.into_iter().zip(gathered) {
        nodes[offset] = light.with_w(f32::from(lights == Lights::Glow)).into();
    }
}

/// The mean of the even nodes around another, and how far that may be off in brightness.
///
/// Half-way from a to b, light is √(ab) if it falls exponentially, and (a + b) / 2 across a soft
/// shadow's edge. The square of the mean root is within (√a − √b)² / 4 of both. Smoke too small for
/// the even nodes to see may take a further share, `shade`.
#[inline]
fn interpolate(nodes: &[Node], node: IVec3, shade: f32) -> (Vec4, f32) {
    let (first, odd) = (node_offset(node & !1), node & 1);
    let [x, y, z] = (odd * IVec3::new(2, 18, 162)).to_array().map(|stride| stride as usize);
    let (mut sum, mut low, mut high) = (Vec4::ZERO, Vec4::INFINITY, Vec4::ZERO);
    for offset in [0, x, y, x + y, z, x + z, y + z, x + y + z] {
        let light = Vec4::from(nodes[first + offset]);
        (sum, low, high) = (sum + light.sqrt(), low.min(light), high.max(light));
    }
    let [low, high] = [low, high].map(|light| brightness(Vec3A::from_vec4(light)));
    (sum * sum / 64.0, 0.25 * (high.sqrt() - low.sqrt()).powi(2) + shade * high)
}

/// Whether the way to the camera or a light turns too fast, anywhere within `margin` metres of a point.
fn turns_fast(world: &World, point: Vec3A, cell: f32, margin: f32) -> bool {
    let [least, most] = world.quality.cells.close;
    let cells = (least / (1.0 - world.medium.phase.g.abs())).min(most);
    let close = cells * cell + margin;
    world.camera.eye_distance(point) < close
        || world.lights.iter().any(|light| light.distance(point) < close)
}

/// A brick's highest nodes are the lowest of the bricks above it.
fn copy_shared_nodes(lattice: &Lattice, pass: Pass, nodes: &mut [Node]) {
    for step in cube(2).skip(1) {
        let shared: Vec<_> =
            cuboid(BRICK_SIDE - 7 * step).filter(|&node| pass.has(node)).map(node_offset).collect();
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
