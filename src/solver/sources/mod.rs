//! The scene during one step, cut into cells. The host does this once for every back end.

mod body;
mod cover;
mod emission;
mod obstacles;
mod outside;
mod passage;
mod rasterizer;
mod regions;
mod sweep;

use std::sync::Arc;

use glam::{IVec3, Vec3};

pub(super) use crate::force::DENSE_SMOKE;
pub(super) use cover::Cover;
pub(super) use emission::{EmittedFace, Stamp};
pub(super) use obstacles::Obstacles;
pub(super) use outside::OutsideAir;
#[cfg(feature = "gpu")]
pub(super) use outside::Side;
pub(super) use rasterizer::{Rasterizer, emitter_paths};
pub(super) use regions::Regions;

use super::advection::FAINTEST;
use super::mask::Run;
use crate::channel::Channel;
use crate::expr::Field;
use crate::force;
use crate::grid::block::Block;
use crate::scene::physics::{Domain, Emitter, Fire, ForceKind, Physics, Rates, Shadow};
use crate::shape::PlacedShape;

/// One value over a run of cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub run: Run,
    pub value: f32,
}

impl Span {
    /// One for each cell of a row whose value is not too faint to matter.
    pub(super) fn of_row(first: IVec3, values: &[f32]) -> impl Iterator<Item = Self> {
        let cells = (first.x..).zip(values).filter(|(_, value)| **value >= FAINTEST);
        cells.map(move |(x, &value)| Self { run: Run { first: first.with_x(x), length: 1 }, value })
    }
}

/// Layers of divergence, in 1/s.
#[derive(Default)]
pub(super) struct Expansions {
    /// Those that the flow has now.
    pub fitted: Vec<Vec<Span>>,
    /// Those of a step's first half, which wait for its end.
    waiting: Vec<Vec<Span>>,
}

impl Expansions {
    /// The projection between two halves is reflected, which would double a jump in expansion. So
    /// that one keeps the expansion as it is, and the last one takes on the mean of both halves.
    pub(super) fn add(&mut self, part: Part, layers: impl IntoIterator<Item = Vec<Span>>) {
        for mut layer in layers.into_iter().filter(|layer| !layer.is_empty()) {
            if part != Part::Whole {
                layer.iter_mut().for_each(|span| span.value *= 0.5);
            }
            self.waiting.push(layer);
        }
        if part != Part::FirstHalf {
            self.fitted = std::mem::take(&mut self.waiting);
        }
    }
}

/// What accelerates the air.
#[derive(Clone, Debug, Default)]
pub(super) struct Forces {
    pub buoyancy: f32,
    pub weight: f32,
    pub vorticity: f32,
    pub fields: Vec<ForceField>,
}

/// One of the scene's forces. Every field reads world space.
#[derive(Clone, Debug)]
pub(super) struct ForceField {
    /// In m/s².
    pub acceleration: Field,
    /// A wind blows outside the domain too.
    pub is_wind: bool,
    pub collider_shadow: Option<Shadow>,
    pub smoke_shadow: Option<Shadow>,
}

/// One advection's place in its step. Only a step with reflection has halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    FirstHalf,
    SecondHalf,
}

/// What a projection makes the flow fit.
pub(super) struct Constraints {
    pub obstacles: Arc<Obstacles>,
    /// The divergence to aim for.
    pub target: Vec<Vec<Span>>,
}

/// An emitter during a step.
#[derive(Clone, PartialEq)]
pub(super) struct Emission {
    pub emitter: Emitter,
    pub path: [PlacedShape; 2],
    /// That its noise reads.
    pub time: f32,
    /// Takes the way that a point of it goes to the velocity that its air inherits, in 1/s.
    pub inherited_per_metre: f32,
}

impl Emission {
    pub(super) fn at_rest(emitter: Emitter) -> Self {
        let path = [emitter.shape.clone(), emitter.shape.clone()];
        Self { emitter, path, time: 0.0, inherited_per_metre: 0.0 }
    }

    /// What is left of it for the detail, which has no flow of its own.
    pub(super) fn of_scalars(&self) -> Self {
        let emitter =
            Emitter { velocity: None, expansion: Field::scalar(0.0), ..self.emitter.clone() };
        Self { emitter, inherited_per_metre: 0.0, ..self.clone() }
    }
}

/// An emitter that is on during a step.
pub(super) struct Emitted {
    pub stamp: Arc<Stamp>,
    /// For which it is on.
    pub seconds: f32,
    /// What the stamp was made from.
    pub from: Arc<Emission>,
}

pub(super) struct Sources {
    pub part: Part,
    /// If a collider's speed jumps: what the flow must fit before it carries anything.
    pub jolt: Option<Constraints>,
    /// With the colliders where they are when the step ends.
    pub constraints: Constraints,
    /// When the step begins.
    pub outside: Arc<OutsideAir>,
    pub emitted: Vec<Emitted>,
    pub forces: Forces,
    pub rates: Rates,
    pub fire: Option<Fire>,
    /// Those that the air carries.
    pub scalars: Vec<Channel>,
    /// At the middle of the step.
    pub designed_velocity: Option<Field>,
}

impl Sources {
    /// Each with its seconds.
    pub(super) fn stamps(&self) -> Vec<(Arc<Stamp>, f32)> {
        self.emitted.iter().map(|it| (Arc::clone(&it.stamp), it.seconds)).collect()
    }
}

impl Forces {
    pub(super) fn new(physics: &Physics, dt: f32) -> Self {
        let fields = physics.forces.iter().filter_map(|force| {
            let in_world = |field: &Field| force::in_world(field, force.to_world);
            let shadow = |shadow: &Shadow| Shadow {
                distance: in_world(&shadow.distance),
                effect: in_world(&shadow.effect),
            };
            Some(ForceField {
                acceleration: force::acceleration(&force::on_air(force)?, dt),
                is_wind: matches!(force.kind, ForceKind::Wind { .. }),
                collider_shadow: force.collider_shadow.as_ref().map(shadow),
                smoke_shadow: force.smoke_shadow.as_ref().map(shadow),
            })
        });
        let disturbance = physics.disturbance.iter().map(|disturbance| ForceField {
            acceleration: force::disturbance(disturbance, dt),
            is_wind: false,
            collider_shadow: None,
            smoke_shadow: None,
        });
        let Rates { buoyancy, weight, vorticity, .. } = physics.rates;
        Self { buoyancy, weight, vorticity, fields: fields.chain(disturbance).collect() }
    }
}

/// The cells whose centres lie within `margin` cells of a box.
pub(super) fn cells_near(domain: &Domain, (min, max): (Vec3, Vec3), margin: f32) -> Block {
    let [first, end] = [domain.bounds.low, domain.bounds.high].map(|it| it.as_vec3());
    let index = |world: Vec3| (world - domain.origin) / domain.cell_size - 0.5;
    let low = (index(min) - margin).ceil().max(first).min(end);
    let high = ((index(max) + margin).floor() + 1.0).max(low).min(end);
    Block { low: low.as_ivec3(), high: high.as_ivec3() }
}

/// The world position of a point given in cells, where cell centres are at whole numbers.
pub(super) fn world(domain: &Domain, index: Vec3) -> Vec3 {
    domain.origin + (index + 0.5) * domain.cell_size
}
