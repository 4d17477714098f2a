//! The scene during one step, cut into cells. The host does this once for every back end.

mod emission;
mod obstacles;
mod regions;

use std::sync::Arc;

use glam::{IVec3, Vec3};

pub(super) use crate::force::DENSE_SMOKE;
pub(super) use emission::Stamp;
pub(super) use obstacles::{Body, Obstacles};

use super::SolverError;
use super::mask::Run;
use crate::channel::Channel;
use crate::expr::Field;
use crate::force;
use crate::scene::Scene;
use crate::scene::physics::{Domain, Emitter, Force, Physics, Rates, Shadow};
use crate::shape::PlacedShape;

/// One value over a run of cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Span {
    pub run: Run,
    pub value: f32,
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
    pub collider_shadow: Option<Shadow>,
    pub smoke_shadow: Option<Shadow>,
}

pub(super) struct Sources {
    /// Where the colliders are when the step ends.
    pub obstacles: Arc<Obstacles>,
    /// Each with the seconds of the step for which its emitter is on.
    pub stamps: Vec<(Arc<Stamp>, f32)>,
    pub forces: Forces,
    pub rates: Rates,
    /// Those that the air carries.
    pub scalars: Vec<Channel>,
    /// The divergence that the projection aims for.
    pub target: Vec<Vec<Span>>,
    /// At the middle of the step.
    pub designed_velocity: Option<Field>,
}

/// Keeps the last step's cells, for whatever has not changed since.
pub(super) struct Rasterizer {
    domain: Domain,
    obstacles: Memo<[Vec<PlacedShape>; 2], Obstacles>,
    stamps: Vec<Memo<Emission, Stamp>>,
}

/// An emitter, its path during a step, and the time of its noise.
type Emission = (Emitter, [PlacedShape; 2], f32);

impl Rasterizer {
    pub(super) fn new(domain: Domain) -> Self {
        Self { domain, obstacles: Memo(None), stamps: Vec::new() }
    }

    /// The sources from `time` to `end`.
    pub(super) fn sources(
        &mut self,
        scene: &Scene,
        time: f64,
        end: f64,
    ) -> Result<Sources, SolverError> {
        let dt = end - time;
        let before = scene.physics_at(time)?;
        let middle = scene.physics_at(time + 0.5 * dt)?;
        let after = scene.physics_at(end)?;
        let domain = &self.domain;

        let poses = [before.colliders, after.colliders];
        if poses[0] != poses[1] {
            // Their velocities depend on `dt` too.
            self.obstacles = Memo(None);
        }
        let obstacles = self
            .obstacles
            .get(poses, |[before, after]| Ok(Obstacles::new(domain, before, after, dt as f32)))?;

        self.stamps.resize_with(middle.emitters.len(), || Memo(None));
        let (mut stamps, scalars) = (Vec::new(), scene.scalars());
        for (index, (emitter, memo)) in middle.emitters.iter().zip(&mut self.stamps).enumerate() {
            let [from, to] =
                [emitter.start, emitter.end].map(|at| ((at - time) / dt).clamp(0.0, 1.0));
            if to - from > BRIEFEST_SHARE || (to > from && emitter.end - emitter.start < dt) {
                let [first, last] = [&before.emitters[index].shape, &after.emitters[index].shape];
                let path = [from, to].map(|share| first.between(last, share as f32));
                let noise_time = if emission::is_noisy(emitter) { time + 0.5 * dt } else { 0.0 };
                let mut emitter = emitter.clone();
                emitter.scalars.retain(|channel, _| scalars.contains(channel));
                if middle.designed_velocity.is_some() {
                    emitter.velocity = None;
                }
                let stamp = memo
                    .get((emitter, path, noise_time as f32), |(emitter, path, time)| {
                        Ok(Stamp::new(domain, emitter, path, *time)?)
                    })?;
                stamps.push((stamp, (to - from) as f32));
            }
        }

        let expansions = stamps.iter().map(|(stamp, share)| stamp.expansion_spans(*share));
        Ok(Sources {
            target: obstacles.reachable_target(expansions, domain.cell_size),
            stamps: stamps.into_iter().map(|(stamp, share)| (stamp, share * dt as f32)).collect(),
            obstacles,
            forces: Forces::new(&middle, dt as f32),
            rates: middle.rates,
            scalars,
            designed_velocity: middle.designed_velocity,
        })
    }
}

/// An emitter that overlaps a step by less than this share does so only by the clock's rounding.
const BRIEFEST_SHARE: f64 = 1e-6;

impl Forces {
    pub(super) fn new(physics: &Physics, dt: f32) -> Self {
        let fields = physics.forces.iter().filter_map(|force| {
            let in_world = |field: &Field| force::in_world(field, force.to_world);
            let shadow = |shadow: &Shadow| Shadow {
                distance: in_world(&shadow.distance),
                effect: in_world(&shadow.effect),
            };
            // As part of the multiplier, the weight cannot make a stiff wind overshoot.
            let parts = [("multiplier", &force.multiplier), ("weight", &force.on_air)];
            let multiplier = Field::compose("a force's weight", "$multiplier * $weight", &parts);
            (force.on_air.constant() != Some(Vec3::ZERO)).then(|| ForceField {
                acceleration: force::acceleration(&Force { multiplier, ..force.clone() }, dt),
                collider_shadow: force.collider_shadow.as_ref().map(shadow),
                smoke_shadow: force.smoke_shadow.as_ref().map(shadow),
            })
        });
        let Rates { buoyancy, weight, vorticity, .. } = physics.rates;
        Self { buoyancy, weight, vorticity, fields: fields.collect() }
    }
}

/// A value and what it was made from.
struct Memo<K, V>(Option<(K, Arc<V>)>);

impl<K: PartialEq, V> Memo<K, V> {
    fn get(
        &mut self,
        key: K,
        make: impl FnOnce(&K) -> Result<V, SolverError>,
    ) -> Result<Arc<V>, SolverError> {
        let value = match self.0.take() {
            Some((last, value)) if last == key => value,
            _ => Arc::new(make(&key)?),
        };
        self.0 = Some((key, Arc::clone(&value)));
        Ok(value)
    }
}

/// The cells whose centres lie within `margin` cells of a box, as a low and an exclusive high index.
fn cells_near(domain: &Domain, (min, max): (Vec3, Vec3), margin: f32) -> (IVec3, IVec3) {
    let cells = Vec3::from(domain.cells.map(|count| count as f32));
    let index = |world: Vec3| (world - domain.min) / domain.cell_size - 0.5;
    let low = (index(min) - margin).ceil().max(Vec3::ZERO).min(cells);
    let high = ((index(max) + margin).floor() + 1.0).max(low).min(cells);
    (low.as_ivec3(), high.as_ivec3())
}

/// The world position of a point given in cells, where cell centres are at whole numbers.
pub(super) fn world(domain: &Domain, index: Vec3) -> Vec3 {
    domain.min + (index + 0.5) * domain.cell_size
}

/// How far the farthest corner of a shape's bounds moves between two of its placements.
pub(super) fn travel(from: &PlacedShape, to: &PlacedShape) -> f32 {
    let (min, max) = from.bounds();
    let (to_min, to_max) = to.bounds();
    let motion = to.to_world() * from.to_world().inverse();
    let corners = crate::grid::dense::indices(IVec3::ZERO, IVec3::splat(2));
    let corners = corners.map(|corner| min + (max - min) * corner.as_vec3());
    let growth = min.distance(to_min).max(max.distance(to_max));
    corners.map(|corner| motion.transform_point3(corner).distance(corner)).fold(growth, f32::max)
}
