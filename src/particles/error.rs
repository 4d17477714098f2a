//! What can go wrong with particles, as data.

use crate::expr::NonFinite;
use crate::scene::SceneError;
use crate::scene::particles::MOST_FOR_ALL_PAIRS;

/// Why particles cannot go on.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ParticleError {
    #[error(transparent)]
    Scene(#[from] SceneError),
    #[error("particles `{name}`, in the step from {time:.4} s: {cause}")]
    Fault { name: String, time: f64, cause: Fault },
    #[error("the checkpoint does not fit this scene: it lacks the particles `{0}`")]
    WrongState(String),
}

/// What went wrong in one system's step.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Expression(#[from] NonFinite),
    #[error(
        "particle {0} went infinitely far; set `max_acceleration`, `max_speed` or \
         `attraction.softening`"
    )]
    Escaped(u32),
    #[error(
        "{0} particles lie in a cube one `attraction.radius` wide, over the limit of \
         {MOST_FOR_ALL_PAIRS}; lower the radius or their number, or spread them out"
    )]
    Crowded(u32),
}
