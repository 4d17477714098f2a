//! What is wrong with a file's bytes.

use std::fmt::Display;

/// A cause, worded to follow the name of the file, which the caller knows.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct FormatError(pub String);

impl FormatError {
    pub(crate) fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }
}
