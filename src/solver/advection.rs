//! The schemes of advection, written once for whatever holds the grids.

use super::SolverError;
use super::conservation::{Budget, Nodes};
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::scene::physics::Rates;

/// The most channels that are carried together. Those at one site share their traces.
pub(super) const BATCH: usize = 3;

/// Scalars below this become zero. That keeps denormal numbers out of fading smoke, and lets empty
/// space stay empty.
pub(super) const FAINTEST: f32 = 1e-6;

/// One advection.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transport {
    pub interpolation: Interpolation,
    /// MacCormack's scheme, in place of the plain semi-Lagrangian one.
    pub is_corrected: bool,
    pub flow: Flow,
    pub dt: f32,
}

/// What carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Velocity,
    /// What `Backend::blend_flow` made. It carries only the velocity.
    Blended,
}

/// The passes of advection. A batch is either scalars or the velocity. Its next values are kept
/// beside the present ones from [`Self::carry`] until [`Self::accept`].
pub(super) trait Carrier {
    /// Each sample takes what is now where its air came from (Stam 1999). No scalar is fetched
    /// through a solid, where the solids were when the step began.
    fn carry(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError>;

    /// Carries the next values back again, and takes off half of what that round trip changed,
    /// which is the error of one way. That can overshoot, so where it leaves the range of the eight
    /// source samples the value stays as it was (Selle et al. 2008).
    fn correct(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError>;

    /// Makes the next values fit colliders that have moved: refills the cells that they swept, and
    /// empties those that they are in.
    fn follow_colliders(&mut self, batch: &[Channel]) -> Result<(), SolverError>;

    /// The nodes of `conservation`, and each scalar's budgets at them.
    fn tally(
        &mut self,
        batch: &[Channel],
        transport: &Transport,
    ) -> Result<(Nodes, Vec<Vec<Budget>>), SolverError>;

    /// Adds to each next value its nodes' shares of its room. It follows a `tally`.
    fn restore(&mut self, batch: &[Channel], shares: &[Vec<f32>]) -> Result<(), SolverError>;

    /// The next values become the channels' own. A scalar keeps a share of itself, and loses what
    /// is then below [`FAINTEST`].
    fn accept(&mut self, batch: &[Channel], kept: &[f32]) -> Result<(), SolverError>;
}

/// Carries scalars along the flow, and lets them fade.
pub(super) fn advect_scalars(
    grids: &mut dyn Carrier,
    scalars: &[Channel],
    transport: &Transport,
    rates: &Rates,
    conserve: bool,
) -> Result<(), SolverError> {
    for batch in scalars.chunks(BATCH) {
        carry(grids, batch, transport)?;
        grids.follow_colliders(batch)?;
        if conserve {
            let (nodes, budgets) = grids.tally(batch, transport)?;
            let shares: Vec<_> = budgets.iter().map(|budgets| nodes.shares(budgets)).collect();
            grids.restore(batch, &shares)?;
        }
        let kept: Vec<_> = batch.iter().map(|&channel| rates.kept(channel, transport.dt)).collect();
        grids.accept(batch, &kept)?;
    }
    Ok(())
}

pub(super) fn advect_velocity(
    grids: &mut dyn Carrier,
    transport: &Transport,
) -> Result<(), SolverError> {
    carry(grids, &Channel::VELOCITY, transport)?;
    grids.accept(&Channel::VELOCITY, &[1.0; 3])
}

fn carry(
    grids: &mut dyn Carrier,
    batch: &[Channel],
    transport: &Transport,
) -> Result<(), SolverError> {
    grids.carry(batch, transport)?;
    if transport.is_corrected {
        grids.correct(batch, transport)?;
    }
    Ok(())
}
