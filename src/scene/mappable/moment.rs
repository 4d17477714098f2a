//! The time at which a value is asked for.

/// What `$time` and `$frame` read, and how much of a shape is wanted then.
#[derive(Clone, Copy, Debug)]
pub(in crate::scene) struct Moment {
    pub time: f64,
    pub frame: f64,
    pub geometry: Geometry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::scene) enum Geometry {
    Whole,
    /// A sequence is only the box around it, so no file is read.
    Outline,
}

impl Moment {
    pub fn new(time: f64, frame: f64) -> Self {
        Self { time, frame, geometry: Geometry::Whole }
    }

    pub fn in_outline(self) -> Self {
        Self { geometry: Geometry::Outline, ..self }
    }
}
