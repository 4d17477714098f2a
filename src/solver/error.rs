//! Why a simulation stops.

use crate::expr::NonFinite;
use crate::memory::Shortage;
use crate::particles::ParticleError;
use crate::scene::SceneError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SolverError {
    #[error("the scene has no [domain], so there is nothing to simulate")]
    NoDomain,
    #[error(
        "the domain has {0} cells, too many for the solver's 31-bit indices; lower \
         `domain.resolution`"
    )]
    TooManyCells(u64),
    #[error("there is not enough memory for the domain ({0}); use fewer cells")]
    OutOfMemory(#[from] std::io::Error),
    #[error(transparent)]
    Shortage(#[from] Shortage),
    #[error(transparent)]
    Scene(#[from] SceneError),
    #[error(transparent)]
    Expression(#[from] NonFinite),
    #[error(transparent)]
    Particles(#[from] ParticleError),
    #[error(
        "the pressure solve did not converge: a divergence of {divergence:.2e} is left after \
         {iterations} iterations, and {tolerance:.0e} is allowed. The air probably crosses too many \
         cells in a step: raise `solver.steps_per_frame`, weaken the forces, or raise \
         `solver.pressure_tolerance`"
    )]
    NotConverged { divergence: f32, tolerance: f32, iterations: u32 },
    #[error(
        "the velocity became NaN or infinite. A force, `solver.buoyancy`, `solver.vorticity` or an \
         emitter's value is probably far too large for the step"
    )]
    BlewUp,
    #[error("the flow has run away, to {speed:.0} m/s or {cells:.0} cells a frame. {advice}")]
    RanAway { speed: f32, cells: f32, advice: String },
    #[error(
        "the air crosses {cells:.0} cells in one advection, and without a box it may cross {most}; \
         raise `solver.steps_per_frame` or `domain.cell_size`"
    )]
    TooFast { cells: f32, most: f32 },
    #[error(
        "the checkpoint does not fit this scene: its field `{0}` is missing or of another size"
    )]
    WrongState(&'static str),
    /// Says what to do.
    #[error("{0}")]
    Gpu(String),
    #[error("frame {frame}: {cause}")]
    InFrame { frame: i32, cause: Box<SolverError> },
}

impl SolverError {
    pub(crate) fn in_scene(&self) -> Option<&SceneError> {
        match self {
            Self::InFrame { cause, .. } => cause.in_scene(),
            Self::Scene(cause) => Some(cause),
            _ => None,
        }
    }

    /// Whether it came before the step began, so that a checkpoint can still be saved.
    pub(crate) fn leaves_state_whole(&self) -> bool {
        match self {
            Self::InFrame { cause, .. } => cause.leaves_state_whole(),
            other => matches!(other, Self::Shortage(_)),
        }
    }
}
