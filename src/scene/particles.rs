//! A system of particles at one moment: the plain, checked values that move it and draw it.
//!
//! Every [`Field`] here reads world space.

use std::sync::Arc;

use glam::Vec3;

use crate::expr::Field;
use crate::format::Sprite;
use crate::shape::PlacedShape;

/// Particles that all pull on one another. A step with this many takes some seconds, and
/// the time grows with their square.
pub(crate) const MOST_FOR_ALL_PAIRS: u64 = 50_000;

#[derive(Clone, Debug)]
pub(crate) struct System {
    /// Present if there is a `rate` or a `count`.
    pub shape: Option<PlacedShape>,
    /// Births a second, from `start` to `end`.
    pub rate: f64,
    /// Born at `start`, after the points.
    pub count: u32,
    /// A position and a velocity each, born at `start`.
    pub points: Arc<[[Vec3; 2]]>,
    /// Seconds; infinite where the scene sets no limit.
    pub start: f64,
    pub end: f64,
    pub seed: u32,
    /// The share of its shape's velocity that a particle is born with.
    pub inherit: f32,
    /// At least 1.
    pub flavors: u32,
    /// The next three are read at birth.
    pub lifetime: Field,
    pub velocity: Field,
    pub mass: Field,
    /// The largest random speed at birth, in m/s.
    pub spread: f32,
    /// At least 1.
    pub substeps: u32,
    pub motion: Motion,
    pub trail: Option<Trail>,
}

#[derive(Clone, Debug)]
pub(crate) enum Motion {
    Flow,
    Inertial(Inertia),
}

#[derive(Clone, Debug)]
pub(crate) struct Inertia {
    pub gravity: Vec3,
    /// In kg/s.
    pub drag: Field,
    /// In m/s².
    pub law: Field,
    /// Infinite where the scene sets no limit.
    pub max_speed: f32,
    pub max_acceleration: f32,
    pub attraction: Option<Attraction>,
    /// The coefficients of restitution and of friction.
    pub bounce: f32,
    pub friction: f32,
    /// The ground's height.
    pub ground: Option<f32>,
}

#[derive(Clone, Debug)]
pub(crate) struct Attraction {
    /// A row for each flavour that is pulled, and a column for each that pulls.
    pub matrix: Vec<Vec<f32>>,
    pub reach: Reach,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Reach {
    Within { radius: f32, repulsion: f32 },
    InverseSquare { softening: f32 },
}

#[derive(Clone, Debug)]
pub(crate) struct Trail {
    pub density: Field,
    pub temperature: Field,
    pub fuel: Field,
    /// In metres.
    pub radius: f32,
}

/// How a system is drawn.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Appearance {
    pub radius: Field,
    pub color: Field,
    pub opacity: Field,
    pub blend: Blend,
    /// With none, a particle is a smooth kernel.
    pub sprites: Arc<[Sprite]>,
    /// Without it, the sprites play once over a particle's life.
    pub sprite_fps: Option<f32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blend {
    /// Emits its colour, and hides nothing.
    Add,
    /// Scatters the lights with its colour as albedo, and hides what is behind.
    Over,
}
