//! The numbers that a key allows.

use std::fmt;

use serde_json::{Value as Json, json};

use super::message::show;

/// Both ends are allowed. NaN lies in no range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::scene) struct Range(pub f64, pub f64);

impl Range {
    /// The product of four such numbers still fits in an `f32`.
    pub const LARGEST: f64 = 1e9;
    pub const ANY: Self = Self(-Self::LARGEST, Self::LARGEST);
    pub const NOT_NEGATIVE: Self = Self(0.0, Self::LARGEST);
    pub const POSITIVE: Self = Self(1e-6, Self::LARGEST);
    pub const SHARE: Self = Self(0.0, 1.0);
    pub const SEED: Self = Self(0.0, u32::MAX as f64);

    pub fn contains(self, number: f64) -> bool {
        (self.0..=self.1).contains(&number)
    }

    pub fn schema(self, number_type: &str) -> Json {
        json!({"type": number_type, "minimum": self.0, "maximum": self.1})
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::POSITIVE {
            formatter.write_str("above zero, ")?;
        }
        write!(formatter, "from {} to {}", show(self.0), show(self.1))
    }
}
