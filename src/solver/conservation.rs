//! Puts back what advection lost, and takes out what it made, near to where that happened.
//!
//! This is a bounded mass fixer, in the manner of Bermejo and Conde (2002), with local budgets.
//! A lattice has a node at every eighth cell, and tent weights φ that share each point among its
//! eight nodes. For one node, with d the way that a cell's air goes in the step:
//!
//! ```text
//! sent = Σ q_before · (1 + ∇·u dt) · (the share that stays in the domain) · φ(x + d)
//! held = Σ q_after · φ(x)
//! room = Σ r · φ(x),    r = min(q − low, |q|) to fall, and min(high − q, |q|) to rise
//! ```
//!
//! `low` and `high` are the extremes of a cell and the air beside it. So r is zero in uniform fog
//! and in clean air, and using all of it makes no new extreme. A node's share is (sent − held) over
//! its room in that direction, and each cell gains its nodes' shares of its own room.
//!
//! One room for both directions would have to be zero at a peak. Taking smoke out of a thin sheet
//! would then wear it down to its peaks, which show as specks.

use glam::IVec3;
use rustc_hash::FxHashMap;

use crate::grid::block::{SIDES, outward};

/// Cells from one node to the next. Farther air is counted as having gone only this far.
pub(super) const SPACING: i32 = 8;

/// A share of 1 would use all the room; this leaves some for rounding.
const LARGEST_SHARE: f64 = 0.99;
/// What a node takes for its own budget. A share of 1 moves an edge by up to a cell, and more than
/// this would print the lattice on smoke that has little room.
const LARGEST_OWN_SHARE: f64 = 0.1;
/// Sums in `f32` that agree this closely are equal, so that still smoke is left as it is.
const ROUNDING: f32 = 1e-6;

/// One node's sums for one scalar.
#[derive(Clone, Copy, Debug, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Budget {
    pub sent: f32,
    pub held: f32,
    /// To fall, and to rise.
    pub room: [f32; 2],
}

impl Budget {
    pub(super) fn add(&mut self, part: Self) {
        let room = [0, 1].map(|way| self.room[way] + part.room[way]);
        *self = Self { sent: self.sent + part.sent, held: self.held + part.held, room };
    }

    fn owed(&self) -> f64 {
        let owed = self.sent - self.held;
        if owed.abs() > ROUNDING * self.held.abs() { owed.into() } else { 0.0 }
    }

    /// In the direction that has this sign.
    fn room_for(&self, change: f64) -> f64 {
        self.room[usize::from(change > 0.0)].into()
    }

    fn own_share(&self, largest: f64) -> f64 {
        let room = self.room_for(self.owed());
        let share = if room > 0.0 { self.owed() / room } else { 0.0 };
        share.clamp(-largest, largest)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.sent == 0.0 && self.held == 0.0 && self.room == [0.0; 2]
    }
}

/// Some nodes of the lattice, numbered as they are met. Node 0 is at the centre of cell 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Nodes {
    list: Vec<IVec3>,
    numbers: FxHashMap<IVec3, usize>,
}

impl Nodes {
    /// How many lie along each axis of a box.
    #[cfg(any(test, feature = "gpu"))]
    pub(super) fn counts(cells: IVec3) -> IVec3 {
        (cells + SPACING - 1) / SPACING + 1
    }

    /// All those of a box, x fastest.
    #[cfg(any(test, feature = "gpu"))]
    pub(super) fn over(cells: IVec3) -> Self {
        let mut nodes = Self::default();
        crate::grid::dense::indices(IVec3::ZERO, Self::counts(cells))
            .for_each(|it| _ = nodes.add(it));
        nodes
    }

    /// Its number, which is new if it was not there.
    pub(super) fn add(&mut self, node: IVec3) -> usize {
        *self.numbers.entry(node).or_insert_with(|| {
            self.list.push(node);
            self.list.len() - 1
        })
    }

    pub(super) fn len(&self) -> usize {
        self.list.len()
    }

    pub(super) fn index(&self, node: IVec3) -> Option<usize> {
        self.numbers.get(&node).copied()
    }

    /// Each node's share. What a node has no room for is spread over the cloud that it is part of,
    /// so one cloud never pays for another.
    pub(super) fn shares(&self, budgets: &[Budget]) -> Vec<f32> {
        self.shares_up_to(budgets, LARGEST_OWN_SHARE)
    }

    /// The same, if no node takes more than `largest_own` for its own budget.
    pub(super) fn shares_up_to(&self, budgets: &[Budget], largest_own: f64) -> Vec<f32> {
        let mut shares = vec![0.0; budgets.len()];
        for cloud in self.clouds(budgets) {
            let own: Vec<_> = cloud
                .iter()
                .map(|&node| (budgets[node].own_share(largest_own), budgets[node]))
                .collect();
            let common = common_share(&own);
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
        for &seed in &self.list {
            let (mut cloud, mut frontier) = (Vec::new(), Vec::new());
            let mut next = Some(seed);
            while let Some(node) = next {
                if let Some(index) = self.index(node).filter(|&index| is_left[index]) {
                    is_left[index] = false;
                    cloud.push(index);
                    frontier.extend(SIDES.map(|(axis, side)| node + outward(axis, side)));
                }
                next = frontier.pop();
            }
            clouds.extend((!cloud.is_empty()).then_some(cloud));
        }
        clouds
    }
}

/// What to add to the own shares of some nodes, for them to pay all that they owe. What they pay
/// rises with it, so it is found by bisection.
///
/// They pay no more than they have room to pay back. A moving collider's count of solid cells goes
/// up and down, and thick fog, which can fall further than it can rise, would thin each time.
fn common_share(own: &[(f64, Budget)]) -> f64 {
    let room = |sign: f64| own.iter().map(|(_, budget)| budget.room_for(sign)).sum::<f64>();
    let most = LARGEST_SHARE * room(-1.0).min(room(1.0));
    let owed = own.iter().map(|(_, budget)| budget.owed()).sum::<f64>().min(most).max(-most);
    let paid = |common: f64| -> f64 {
        let each = own.iter().map(|(share, budget)| {
            let share = (share + common).clamp(-LARGEST_SHARE, LARGEST_SHARE);
            share * budget.room_for(share)
        });
        each.sum()
    };
    // `near` never pays too much, and stays at zero if nothing is left to pay.
    let sign = (owed - paid(0.0)).signum();
    let (mut near, mut far) = (0.0, sign * (LARGEST_SHARE + LARGEST_OWN_SHARE));
    for _ in 0..f32::MANTISSA_DIGITS {
        let middle = 0.5 * (near + far);
        *(if (owed - paid(middle)) * sign > 0.0 { &mut near } else { &mut far }) = middle;
    }
    near
}

/// A cell's room to fall and to rise, given the extremes of it and the air beside it.
pub(super) fn room(value: f32, [low, high]: [f32; 2]) -> [f32; 2] {
    [value - low, high - value].map(|gap| gap.min(value.abs()))
}
