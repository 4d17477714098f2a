//! What can go wrong with an expression, as data.

use std::fmt;
use std::ops::Range;

use glam::Vec3;

/// A mistake in the text of an expression.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Mistake {
    /// Bytes of the expression's own text; empty where the text ends too soon.
    pub span: Range<usize>,
    pub message: String,
    pub hint: Option<String>,
}

impl Mistake {
    pub(super) fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), hint: None }
    }

    pub(super) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

/// A result that is NaN or infinite.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) struct NonFinite {
    /// Names the expression for the user.
    pub label: String,
    /// The first component that is not finite.
    pub value: f32,
    /// `$P`; absent if the value is the same everywhere.
    pub position: Option<Vec3>,
    /// Seconds; absent if no part of the field came from an expression.
    pub time: Option<f32>,
}

impl fmt::Display for NonFinite {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fault = if self.value.is_nan() { "not a number (NaN)" } else { "infinite" };
        write!(formatter, "{} is {fault}", self.label)?;
        match self.position {
            Some(position) => write!(formatter, " at $P = {position}")?,
            None => write!(formatter, " at every point")?,
        }
        self.time.map_or(Ok(()), |time| write!(formatter, " when $time = {time}"))
    }
}

/// The candidate that `name` is most likely a slip for, if any is close.
pub(crate) fn nearest_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = name.to_lowercase();
    let slips_allowed = (name.len() + 1) / 3;
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= slips_allowed)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(slips, _)| *slips <= slips_allowed)
        .min_by_key(|(slips, _)| *slips)
        .map(|(_, candidate)| candidate)
}
