//! How many advections automatic steps take.

use glam::Vec3;

use super::SolverError;
use super::backend::Backend;
use crate::channel::Channel;
use crate::expr::{Field, Point};
use crate::force;
use crate::scene::physics::{Domain, Emitter, Physics};
use crate::shape::PlacedShape;

/// Automatic steps keep air from crossing more cells than this in one advection.
pub(super) const CELLS_PER_ADVECTION: f32 = 4.0;
/// And keep burning from growing its volume by more than this share.
const GROWTH_PER_ADVECTION: f32 = 0.5;
/// And take no more advections than this to a frame. Advection is stable at any step.
pub(super) const MOST_ADVECTIONS: f64 = 256.0;

/// What is about to set the air moving.
pub(super) struct Drivers {
    /// In m/s: of jets, blasts, colliders and a fire's front.
    speed: f32,
    /// The divergence of the richest fuel, were it to burn, in 1/s.
    growth: f32,
}

impl Drivers {
    /// Given the scene at two times, and a point in the middle of its air.
    pub(super) fn new(
        [now, then]: [&Physics; 2],
        times: [f64; 2],
        (fluid, middle): (&mut dyn Backend, Vec3),
    ) -> Result<Self, SolverError> {
        let speed = driven_speed([now, then], times);
        let Some(fire) = &now.fire else { return Ok(Self { speed, growth: 0.0 }) };
        let burning = Point { air: [1.0; 4], ..Point::at(middle) };
        let mut growth = fire.burn_rate * fire.expansion.at(&burning).map_or(0.0, |it| it.x.abs());
        if growth > 0.0 {
            let held = fluid.fields(&[Channel::Fuel])?[Channel::Fuel].largest();
            let given =
                emitters_on(then, times).map(|it| at_center(it, &it.scalars[&Channel::Fuel][0]).x);
            growth *= given.fold(held, f32::max);
        }
        Ok(Self { speed: speed.max(fire.spread), growth })
    }

    /// Air that is no faster has not run away. At most, all `width` metres of it burn at once.
    pub(super) fn speed_to_expect(&self, width: f32) -> f32 {
        self.speed.max(self.growth * width / 6.0)
    }

    /// For air that has a top speed now.
    pub(super) fn advections(&self, top_speed: f32, domain: &Domain, seconds: f64) -> f64 {
        let metres = top_speed.max(self.speed) * seconds as f32;
        let to_move = metres / (CELLS_PER_ADVECTION * domain.cell_size);
        to_move.max(self.growth * seconds as f32 / GROWTH_PER_ADVECTION).into()
    }
}

fn emitters_on(physics: &Physics, [time, end]: [f64; 2]) -> impl Iterator<Item = &Emitter> {
    physics.emitters.iter().filter(move |one| one.start < end && time < one.end)
}

fn at_center(emitter: &Emitter, field: &Field) -> Vec3 {
    let center = Point::at(emitter.shape.center());
    force::in_world(field, emitter.shape.to_world()).at(&center).unwrap_or(Vec3::ZERO)
}

/// Of its jet, its blast, its fog and what its air inherits on a path of so many `seconds`, in m/s.
pub(super) fn emitter_speed(emitter: &Emitter, [from, to]: [&PlacedShape; 2], seconds: f64) -> f32 {
    let inherited = if emitter.inherit > 0.0 {
        emitter.inherit * from.travel(to) / seconds as f32
    } else {
        0.0
    };
    // An expanding ball's surface moves at a third of its radius times the expansion.
    let blast = at_center(emitter, &emitter.expansion).x.abs() * emitter.shape.thickness() / 6.0;
    let jet = emitter.velocity.as_ref().map_or(0.0, |it| at_center(emitter, it).length());
    blast + jet + inherited + to.flow_speed()
}

/// The top speed of jets, blasts and colliders.
fn driven_speed([now, then]: [&Physics; 2], [time, end]: [f64; 2]) -> f32 {
    let colliders = now.colliders.iter().zip(&then.colliders);
    let colliders = colliders.map(|(from, to)| from.travel(to) / (end - time) as f32);
    let emitters =
        now.emitters.iter().zip(&then.emitters).filter(|(_, it)| it.start < end && time < it.end);
    let emitters =
        emitters.map(|(from, to)| emitter_speed(to, [&from.shape, &to.shape], end - time));
    emitters.chain(colliders).fold(0.0, f32::max)
}
