//! Why a command stopped short, in the three kinds that its exit status tells apart.

use std::fmt::Display;
use std::path::Path;

use crate::cache::CacheError;
use crate::cancellation::Cancellation;
use crate::format::FormatError;
use crate::memory::Shortage;
use crate::scene::SceneError;

/// A message for the user, with who is to act on it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    /// The request was sound, and carrying it out failed.
    #[error("{0}")]
    Work(String),
    /// The command line or the scene is wrong.
    #[error("{0}")]
    Usage(String),
    #[error("interrupted; the same command goes on from the files that are finished")]
    Interrupted,
}

impl Failure {
    pub(crate) fn work(cause: impl Display) -> Self {
        Self::Work(cause.to_string())
    }

    pub(crate) fn usage(cause: impl Display) -> Self {
        Self::Usage(cause.to_string())
    }

    pub(crate) fn no_thread(cause: impl Display) -> Self {
        Self::Work(format!("cannot start a thread: {cause}"))
    }

    pub(crate) fn cannot_render(frame: i32, cause: impl Display) -> Self {
        Self::Work(format!("cannot render frame {frame}: {cause}"))
    }

    /// Fails once the user has asked to stop.
    pub(crate) fn if_cancelled(cancellation: &Cancellation) -> Result<(), Self> {
        if cancellation.is_cancelled() { Err(Self::Interrupted) } else { Ok(()) }
    }

    /// A failed `action` on a file or folder, such as "write" or "read".
    pub(crate) fn file(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::Work(format!("cannot {action} {}: {cause}", path.display()))
    }
}

impl From<CacheError> for Failure {
    fn from(cause: CacheError) -> Self {
        Self::work(cause)
    }
}

impl From<SceneError> for Failure {
    fn from(cause: SceneError) -> Self {
        Self::usage(cause)
    }
}

/// One that is found before any work.
impl From<Shortage> for Failure {
    fn from(cause: Shortage) -> Self {
        Self::usage(cause)
    }
}

impl From<FormatError> for Failure {
    fn from(cause: FormatError) -> Self {
        Self::work(cause)
    }
}
