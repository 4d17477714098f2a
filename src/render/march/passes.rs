//! The two passes in which the light cache is filled, and what the cells around a node count for in each.

use std::iter;

use glam::IVec3;

use super::lattice::Lattice;
use super::share::Share;
use crate::grid::sparse::{BRICK_SIDE, cube};
use crate::render::volume::{Node, node_offset};

pub(super) fn even_nodes(nodes: &[Node]) -> impl Iterator<Item = Node> {
    cube(BRICK_SIDE / 2 + 1).map(|half| nodes[node_offset(2 * half)])
}

/// The nodes that are filled together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    /// Every second one along each axis.
    Even,
    /// The rest, which are interpolated from those where the picture would hardly tell.
    Between,
}

impl Pass {
    #[inline]
    pub fn has(self, node: IVec3) -> bool {
        ((node.x | node.y | node.z) & 1 == 0) == (self == Self::Even)
    }
}

/// For each of a brick's nodes, the most that any cell around it has. An even node serves its
/// neighbours too, so it takes in theirs.
#[derive(Default)]
pub(super) struct NodeShares {
    /// 12³, x fastest.
    shares: Vec<Share>,
}

impl NodeShares {
    const STRIDES: IVec3 = IVec3::new(1, 12, 144);

    pub fn new(lattice: &Lattice, slot: usize, cells: &[Share], pass: Pass) -> Self {
        let mut shares = lattice.tree.window(slot, cells, BRICK_SIDE, 2);
        let steps: &[i32] = if pass == Pass::Even { &[1, 2] } else { &[1] };
        for stride in steps.iter().flat_map(|&step| (Self::STRIDES * step).to_array()) {
            shares =
                iter::zip(&shares, &shares[stride as usize..]).map(|(&a, &b)| a.max(b)).collect();
        }
        if pass == Pass::Between {
            shares.drain(..Self::STRIDES.element_sum() as usize);
        }
        Self { shares }
    }

    #[inline]
    pub fn at(&self, node: IVec3) -> f32 {
        self.shares[node.dot(Self::STRIDES) as usize].get()
    }
}
