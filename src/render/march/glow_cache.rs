//! The glow's share of the light cache.
//!
//! Its rays are dear and their light is noisy, so it is gathered at few nodes, and averaged, wherever
//! it changes slowly: in thin smoke, many cells from a small glow or beside a large one.

use glam::{IVec3, Vec3A, Vec4};

use super::filter::Filter;
use super::lattice::Lattice;
use super::passes::{NodeShares, Pass, even_nodes};
use crate::grid::sparse::{BRICK_SIDE, cube};
use crate::render::volume::{BRICK_NODES, Node, node_offset};
use crate::render::world::World;
use crate::tasks;

const HALF: i32 = BRICK_SIDE / 2;

/// The glow's light in one brick.
pub(super) struct BrickGlow {
    evens: Vec<Node>,
    /// The other nodes that were gathered, by their offsets.
    between: Vec<(usize, Node)>,
}

impl BrickGlow {
    /// Each brick's, from nodes that have 1 last where they were gathered.
    pub fn averaged(world: &World, lattice: &Lattice, nodes: &[Node]) -> Vec<Self> {
        let own = |nodes: &[Node]| Vec::from_iter(cube(HALF).map(|it| nodes[node_offset(2 * it)]));
        let bins = tasks::map(nodes.chunks(BRICK_NODES), own).concat();
        let taps = |node: usize| (node + 1..).zip([1.0, 4.0, 6.0, 4.0, 1.0]).collect();
        let taps = (0..=HALF as usize).map(taps).collect();
        let filter = Filter { side: HALF, margin: 3, taps };
        let of_brick = |(slot, nodes): (usize, &[Node])| {
            let [weight, seen] = [&lattice.weight, &lattice.visibility]
                .map(|shares| NodeShares::new(lattice, slot, shares, Pass::Even));
            let mix = |((half, own), mean): ((IVec3, Node), Vec4)| {
                let depth = weight.at(2 * half) / seen.at(2 * half).max(f32::MIN_POSITIVE);
                let point = lattice.node_point(lattice.tree.local_origin(slot), 2 * half);
                let odds = own[3] * steepness(world, lattice, point, depth).powi(2);
                Vec4::from(own).with_w(0.0).lerp(mean, 1.0 / (1.0 + odds)).into()
            };
            let evens = cube(HALF + 1).zip(even_nodes(nodes));
            let between = cube(BRICK_SIDE + 1).filter(|&node| Pass::Between.has(node));
            let gathered = between.map(node_offset).filter(|&offset| nodes[offset][3] == 1.0);
            Self {
                evens: evens.zip(filter.means(lattice, slot, &bins)).map(mix).collect(),
                between: gathered.map(|offset| (offset, nodes[offset])).collect(),
            }
        };
        tasks::map(nodes.chunks(BRICK_NODES).enumerate(), of_brick)
    }

    /// Adds it to those of the brick's nodes that are cached.
    pub fn add_to(&self, nodes: &mut [Node]) {
        let mut between = self.between.iter().peekable();
        for (offset, (light, node)) in nodes.iter_mut().zip(cube(BRICK_SIDE + 1)).enumerate() {
            let gathered = between.next_if(|(at, _)| *at == offset);
            if light[3] == 0.0 {
                let glow = gathered.map_or_else(|| self.trilinear(node), |&(_, it)| it.into());
                *light = (Vec4::from(*light) + glow.with_w(0.0)).into();
            }
        }
    }

    fn trilinear(&self, node: IVec3) -> Vec4 {
        let strides = IVec3::new(1, 5, 25);
        let first = (node >> 1_i32).dot(strides) as usize;
        let [x, y, z] = ((node & 1) * strides).to_array().map(|stride| stride as usize);
        let around = [0, x, y, x + y, z, x + z, y + z, x + y + z];
        around.iter().map(|offset| Vec4::from(self.evens[first + offset])).sum::<Vec4>() / 8.0
    }
}

/// How fast the light may change at a node whose cells have some optical `depth`. At 1, the node
/// keeps half of its own light and takes half from the average.
pub(super) fn steepness(world: &World, lattice: &Lattice, point: Vec3A, depth: f32) -> f32 {
    let quality = &world.quality.glow_rays;
    (depth / quality.thin).hypot((quality.averaged_beyond / scale(world, lattice, point)).powi(2))
}

/// Whether the even nodes are too far apart, anywhere within `margin` metres of a point.
pub(super) fn needs_every_node(
    world: &World,
    lattice: &Lattice,
    point: Vec3A,
    margin: f32,
) -> bool {
    let least = world.glow.map_or(f32::INFINITY, |glow| glow.size() / lattice.cell);
    let scale = (scale(world, lattice, point) - margin / lattice.cell).max(least);
    scale < world.quality.glow_rays.interpolated_beyond
}

/// The cells over which the glow's light changes in clear air: its size plus its distance.
fn scale(world: &World, lattice: &Lattice, point: Vec3A) -> f32 {
    let metres = world.glow.map(|glow| glow.size() + glow.clusters.distance(point));
    metres.unwrap_or(f32::INFINITY) / lattice.cell
}
