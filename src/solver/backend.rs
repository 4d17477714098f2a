//! What a back end must do: each method is one whole stage of the step.

use std::sync::Arc;

use glam::Vec3;

use super::SolverError;
use super::advection::Carrier;
use super::combustion::Reaction;
use super::cpu::Speeds;
use super::fields::Fields;
use super::sources::{Forces, Obstacles, OutsideAir, Span, Stamp};
use crate::channel::Channel;
use crate::expr::Field;
use crate::grid::tiling::Tiling;
use crate::scene::physics::Preconditioner;
use crate::tasks::Graph;

/// Confinement fades out where |ω| changes by less than this share of itself from cell to cell,
/// since there the direction of its gradient is only rounding.
pub(super) const FLAT_VORTICITY: f32 = 0.01;

/// Confinement is at full strength from this density or |temperature| up, and fades with them to
/// nothing in clear air, which it would otherwise keep churning for ever.
pub(super) const CONFINED_FROM: f32 = 0.25;

/// Where the step runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum BackendKind {
    #[default]
    Cpu,
    Gpu,
}

/// Something for each part of the step: as a rule, the seconds spent in it.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub(crate) struct Stages<T = f64> {
    pub advect: T,
    /// Emitters, burning, colliders and viscosity too.
    pub forces: T,
    pub project: T,
}

/// The total that some work counts toward.
#[derive(Clone, Copy, Debug)]
pub(super) enum Total {
    Advect,
    Forces,
    Project,
}

impl<T> Stages<T> {
    pub(super) fn of(&mut self, total: Total) -> &mut T {
        match total {
            Total::Advect => &mut self.advect,
            Total::Forces => &mut self.forces,
            Total::Project => &mut self.project,
        }
    }
}

/// One step's pressure solve.
#[derive(Clone, Copy, Debug)]
pub(super) struct Projection<'a> {
    pub dt: f32,
    /// The largest |∇·u − target|·dt allowed in an air cell.
    pub tolerance: f32,
    pub preconditioner: Preconditioner,
    /// The divergence wanted, in 1/s: the sum of these layers, and zero elsewhere. The spans of
    /// one layer do not overlap.
    pub target: &'a [Vec<Span>],
    /// Whether the last pressure is applied first, as a guess. If not, it has been applied already.
    /// Either way, what is solved for is added to it.
    pub applies_last_pressure: bool,
    pub iteration_limit: u32,
}

impl Projection<'_> {
    /// Conjugate gradients stops at this share of the tolerance, which leaves room for the
    /// rounding of the velocities.
    pub(super) const AIM: f32 = 0.9;
    /// If the velocities miss the tolerance all the same, what is left is solved for again.
    pub(super) const ROUNDS: u32 = 8;

    /// Whether a round should end early, given its first, least and latest largest residual.
    ///
    /// In a sealed region, rounding slowly gives the residual a mean, which no pressure can remove
    /// and which multigrid magnifies. A residual recomputed from the velocities is free of it.
    pub(super) fn has_rebounded(&self, [first, least, latest]: [f32; 3]) -> bool {
        self.preconditioner == Preconditioner::Multigrid
            && least < 0.01 * first
            && latest > 2.0 * least
    }
}

/// How a pressure solve ended.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Solve {
    pub iterations: u32,
    /// The largest |∇·u − target|·dt in an air cell, recomputed from the velocities.
    pub divergence: f32,
}

/// Owns the fields, and runs the stages on them.
pub(super) trait Backend: Carrier + Send {
    /// Frees the patches that a tiling lacks, and fills its new ones with the air outside.
    fn retile(&mut self, tiling: &Arc<Tiling>, outside: &OutsideAir) -> Result<(), SolverError>;

    /// Replaces the velocity with a field over world space.
    fn set_velocity(&mut self, velocity: &Field) -> Result<(), SolverError>;

    /// Keeps a second flow: `weights[0]` × the velocity + `weights[1]` × what it held before.
    fn blend_flow(&mut self, weights: [f32; 2]) -> Result<(), SolverError>;

    /// Lets the pressure of the last projection, with the solids that it had, act for `dt` more.
    fn push_by_pressure(&mut self, dt: f32) -> Result<(), SolverError>;

    /// Gives the air that has come in through an open side in `dt` the velocity that it had outside.
    fn admit(&mut self, outside: &Arc<OutsideAir>, dt: f32) -> Result<(), SolverError>;

    /// The same `Arc` comes again for as long as nothing moves.
    fn place_colliders(&mut self, obstacles: &Arc<Obstacles>) -> Result<(), SolverError>;

    /// Applies the stamps in order, each for its seconds. The same `Arc` comes again while an
    /// emitter does not change.
    fn emit(&mut self, stamps: &[(Arc<Stamp>, f32)]) -> Result<(), SolverError>;

    /// Thins the fuel by as much as the flow will expand in `dt`, so that carrying it makes none.
    fn dilute_fuel(&mut self, dt: f32) -> Result<(), SolverError>;

    /// Lets fire spread, and then burn. If it `reports`, it gives the fuel that burnt in each cell.
    fn burn(&mut self, reaction: &Reaction, reports: bool) -> Result<Vec<Span>, SolverError>;

    fn add_forces(&mut self, forces: &Forces, dt: f32) -> Result<(), SolverError>;

    /// Empties the solid cells of every scalar.
    fn clear_solids(&mut self) -> Result<(), SolverError>;

    /// Gives each face of a solid cell its collider's velocity, and then each wall zero.
    fn hold_boundaries(&mut self) -> Result<(), SolverError>;

    /// `spread` is viscosity × dt, in square cells. The faces that are held do not change.
    fn diffuse(&mut self, spread: f32) -> Result<(), SolverError>;

    /// Subtracts a pressure gradient. It stops at the iteration limit
    /// or at a NaN, and leaves the verdict to the caller.
    fn project(&mut self, projection: &Projection) -> Result<Solve, SolverError>;

    /// The largest |∇·u| in an air cell, in 1/s.
    fn largest_divergence(&mut self) -> Result<f32, SolverError>;

    /// The largest |velocity| on any face, by axis; not finite if any is not.
    fn top_speeds(&mut self) -> Result<Vec3, SolverError>;

    /// The same for each patch.
    fn speeds(&mut self) -> Result<Arc<Speeds>, SolverError> {
        Ok(Arc::new(Speeds::of(crate::simd::level(), &self.fields(&Channel::VELOCITY)?.velocity)))
    }

    /// The fields on the host, of which at least the `wanted` are current.
    fn fields(&mut self, wanted: &[Channel]) -> Result<&Fields, SolverError>;

    /// Sets the pressure that the next solve starts from to zero.
    fn forget_pressure(&mut self) -> Result<(), SolverError>;

    fn stages(&self) -> Stages;

    /// The tasks that it has run while a graph was being recorded.
    fn graphs(&self) -> Stages<Graph> {
        Stages::default()
    }

    /// The device's name, if it is not the CPU.
    fn adapter(&self) -> Option<&str> {
        None
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}
