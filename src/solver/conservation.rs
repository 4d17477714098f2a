//! Puts back what advection lost, and takes out what it made, near to where that happened.
//!
//! This is a bounded mass fixer, in the manner of Bermejo and Conde (2002), with local budgets.
//! A lattice has a node at every eighth cell, and tent weights φ that share each point among its
//! eight nodes. For one node, with d the way that a cell's air goes in the step:
//!
//! ```text
//! sent = Σ q_before · (1 + ∇·u dt) · (the share that stays in the domain) · φ(x + d)
//! held = Σ q_after · φ(x)
//! room = Σ r · φ(x),    r = (high − q)(q − low) / (high − low)
//! ```
//!
//! `low` and `high` are the extremes of a cell and the air beside it. So r is zero in uniform fog,
//! in clean air and at every peak, and q ± r makes no new extreme. Each cell then gains r times its
//! nodes' shares, where a node's share is (sent − held) / room.

use glam::IVec3;

use crate::grid::dense::indices;

/// Cells from one node to the next. Farther air is counted as having gone only this far.
pub(super) const SPACING: i32 = 8;

/// A share of 1 would use all the room; this leaves some for rounding.
const LARGEST_SHARE: f64 = 0.99;
/// What a node takes for its own budget. A share of 1 moves an edge by a quarter of a cell, and
/// more than this would print the lattice on smoke that has little room.
const LARGEST_OWN_SHARE: f64 = 0.25;
/// Sums in `f32` that agree this closely are equal, so that still smoke is left as it is.
const ROUNDING: f32 = 1e-6;

/// One node's sums for one scalar.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Budget {
    pub sent: f32,
    pub held: f32,
    pub room: f32,
}

impl Budget {
    fn owed(&self) -> f64 {
        let owed = self.sent - self.held;
        if owed.abs() > ROUNDING * self.held.abs() { owed.into() } else { 0.0 }
    }

    fn is_empty(&self) -> bool {
        self.sent == 0.0 && self.held == 0.0 && self.room == 0.0
    }
}

/// The nodes over a grid. Node 0 is at the centre of cell 0, and x runs fastest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Nodes {
    pub counts: IVec3,
}

impl Nodes {
    pub(super) fn over(cells: IVec3) -> Self {
        Self { counts: (cells + SPACING - 1) / SPACING + 1 }
    }

    pub(super) fn len(&self) -> usize {
        self.counts.element_product() as usize
    }

    pub(super) fn index(&self, node: IVec3) -> Option<usize> {
        let exists = node.cmpge(IVec3::ZERO).all() && node.cmplt(self.counts).all();
        exists.then(|| ((node.z * self.counts.y + node.y) * self.counts.x + node.x) as usize)
    }

    /// Each node's share. What a node has no room for is spread over the cloud that it is part of,
    /// so one cloud never pays for another.
    pub(super) fn shares(&self, budgets: &[Budget]) -> Vec<f32> {
        let mut shares = vec![0.0; budgets.len()];
        for cloud in self.clouds(budgets) {
            let own = |&node: &usize| {
                let room = f64::from(budgets[node].room);
                let share = if room > 0.0 { budgets[node].owed() / room } else { 0.0 };
                (share.clamp(-LARGEST_OWN_SHARE, LARGEST_OWN_SHARE), room)
            };
            let own: Vec<_> = cloud.iter().map(own).collect();
            let common = common_share(&own, cloud.iter().map(|&node| budgets[node].owed()).sum());
            for (&node, (share, _)) in cloud.iter().zip(own) {
                shares[node] = (share + common).clamp(-LARGEST_SHARE, LARGEST_SHARE) as f32;
            }
        }
        shares
    }

    /// The groups of neighbouring nodes that have any of the scalar.
    fn clouds(&self, budgets: &[Budget]) -> Vec<Vec<usize>> {
        let mut is_left: Vec<_> = budgets.iter().map(|budget| !budget.is_empty()).collect();
        let mut clouds = Vec::new();
        for seed in indices(IVec3::ZERO, self.counts) {
            let (mut cloud, mut frontier) = (Vec::new(), Vec::new());
            let mut next = Some(seed);
            while let Some(node) = next {
                if let Some(index) = self.index(node).filter(|&index| is_left[index]) {
                    is_left[index] = false;
                    cloud.push(index);
                    frontier
                        .extend(IVec3::AXES.iter().flat_map(|&step| [node + step, node - step]));
                }
                next = frontier.pop();
            }
            clouds.extend((!cloud.is_empty()).then_some(cloud));
        }
        clouds
    }
}

/// What to add to the shares of nodes, each given with its room, for them to pay `owed` in all.
/// Newton's method: the nodes that reach their limit drop out, and the others take more.
fn common_share(own: &[(f64, f64)], owed: f64) -> f64 {
    let mut common = 0.0;
    for _ in 0..4 {
        let (mut left, mut free_room) = (owed, 0.0);
        for &(share, room) in own {
            left -= (share + common).clamp(-LARGEST_SHARE, LARGEST_SHARE) * room;
            free_room += if (share + common).abs() < LARGEST_SHARE { room } else { 0.0 };
        }
        if free_room > 0.0 {
            common += left / free_room;
        }
    }
    common
}

/// A cell's room, given the extremes of it and the air beside it.
pub(super) fn room(value: f32, [low, high]: [f32; 2]) -> f32 {
    (high - value) * ((value - low) / (high - low).max(f32::MIN_POSITIVE))
}
