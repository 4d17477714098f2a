//! Makes each step's sources, and keeps what the next step needs of them.

use std::sync::Arc;

use glam::Vec3;

use super::emission::{self, Emission, Stamp};
use super::forces::Forces;
use super::obstacles::Obstacles;
use super::outside::OutsideAir;
use super::passage::Passage;
use super::span::{Expansions, Span};
use crate::channel::Channel;
use crate::expr::Field;
use crate::force::AmbientWind;
use crate::grid::tiling::Tiling;
use crate::scene::Scene;
use crate::scene::physics::{Domain, Fire, Physics, Rates};
use crate::shape::PlacedShape;
use crate::solver::SolverError;
use crate::solver::clock::Part;

/// An emitter that overlaps a step by less than this share does so only by the clock's rounding.
const BRIEFEST_SHARE: f64 = 1e-6;

/// The flow that carries a step was fitted to the colliders' motion in the step before. It is fitted
/// again if that would leave the air this many cells behind one.
const LARGEST_LAG: f32 = 0.25;

/// What a projection makes the flow fit.
pub(in crate::solver) struct Constraints {
    pub obstacles: Arc<Obstacles>,
    /// The divergence to aim for.
    pub target: Vec<Vec<Span>>,
}

/// An emitter that is on during a step.
pub(in crate::solver) struct Emitted {
    pub stamp: Arc<Stamp>,
    /// For which it is on.
    pub seconds: f32,
    /// What the stamp was made from.
    pub from: Arc<Emission>,
}

/// All that the scene gives to one advection.
pub(in crate::solver) struct Sources {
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
    pub(in crate::solver) fn stamps(&self) -> Vec<(Arc<Stamp>, f32)> {
        self.emitted.iter().map(|it| (Arc::clone(&it.stamp), it.seconds)).collect()
    }
}

pub(in crate::solver) struct Rasterizer {
    domain: Domain,
    obstacles: Arc<Obstacles>,
    expansions: Expansions,
    outside: Arc<OutsideAir>,
    /// Each emitter's last stamp, and what it was made from.
    stamps: Vec<Option<(Arc<Emission>, Arc<Stamp>)>>,
}

impl Rasterizer {
    /// With the colliders at rest where they are at `time`.
    pub(in crate::solver) fn new(
        scene: &Scene,
        domain: Domain,
        tiling: Arc<Tiling>,
        time: f64,
    ) -> Result<Self, SolverError> {
        let colliders = scene.physics_at(time)?.colliders;
        let ambient = scene.initial().velocity.and_then(|velocity| velocity.constant());
        Ok(Self {
            domain,
            obstacles: Arc::new(Obstacles::at_rest(&domain, tiling, &colliders)),
            expansions: Expansions::default(),
            outside: Arc::new(OutsideAir::new(&domain, ambient.unwrap_or(Vec3::ZERO))),
            stamps: Vec::new(),
        })
    }

    pub(in crate::solver) fn retile(&mut self, tiling: Arc<Tiling>) {
        self.obstacles = Arc::new(self.obstacles.retiled(&self.domain, tiling));
    }

    /// Brings the air that has no box up to a time.
    pub(in crate::solver) fn ambient_wind_at(
        &mut self,
        scene: &Scene,
        time: f64,
    ) -> Result<(), SolverError> {
        if !self.domain.is_box() {
            Arc::make_mut(&mut self.outside).ambient = Some(AmbientWind::new(scene, time)?);
        }
        Ok(())
    }

    /// What the flow fits now.
    pub(in crate::solver) fn constraints(&self) -> Constraints {
        self.constrained_by(Arc::clone(&self.obstacles))
    }

    fn constrained_by(&self, obstacles: Arc<Obstacles>) -> Constraints {
        let target = obstacles
            .reachable_target(self.expansions.fitted.iter().cloned(), self.domain.cell_size);
        Constraints { obstacles, target }
    }

    pub(in crate::solver) fn obstacles(&self) -> &Obstacles {
        &self.obstacles
    }

    pub(in crate::solver) fn outside(&self) -> &OutsideAir {
        &self.outside
    }

    pub(in crate::solver) fn set_outside(&mut self, packed: &[f32]) -> Result<(), SolverError> {
        let outcome = Arc::make_mut(&mut self.outside).set_packed(packed);
        outcome.ok_or(SolverError::WrongState(OutsideAir::NAME))
    }

    /// Lets the winds among some forces act on the air outside.
    pub(in crate::solver) fn blow(&mut self, forces: &Forces, dt: f32) -> Result<(), SolverError> {
        let winds: Vec<_> = forces.fields.iter().filter(|force| force.is_wind).collect();
        if !winds.is_empty() && self.domain.is_box() {
            Arc::make_mut(&mut self.outside).blow(&self.domain, &winds, dt)?;
        }
        Ok(())
    }

    /// The sources from `time` to `end`. Each call takes up where the last one ended.
    pub(in crate::solver) fn sources(
        &mut self,
        scene: &Scene,
        part: Part,
        [time, end]: [f64; 2],
    ) -> Result<Sources, SolverError> {
        let dt = (end - time) as f32;
        let before = scene.physics_at(time)?;
        let middle = scene.physics_at(time + 0.5 * (end - time))?;
        let after = scene.physics_at(end)?;

        let poses = [&before.colliders[..], &after.colliders];
        let jolt = self.move_colliders(&Passage::new(scene, &self.domain, poses, [time, end]));
        let emitted = self.emitted(scene, [&before, &middle, &after], [time, end])?;
        let known = emitted.iter().filter(|(it, _)| it.stamp.expansion_in_air.is_none());
        self.expansions.add(part, known.map(|(it, share)| it.stamp.expansion_spans(*share)));
        let (forces, outside) = (Forces::new(&middle, dt), Arc::clone(&self.outside));
        if middle.designed_velocity.is_none() {
            self.blow(&forces, dt)?;
            self.ambient_wind_at(scene, end)?;
        }
        Ok(Sources {
            part,
            jolt,
            constraints: self.constraints(),
            outside,
            emitted: emitted.into_iter().map(|(emitted, _)| emitted).collect(),
            forces,
            rates: middle.rates,
            fire: middle.fire,
            scalars: scene.scalars(),
            designed_velocity: middle.designed_velocity,
        })
    }

    /// Returns what the flow must fit first, if a collider's speed jumps.
    fn move_colliders(&mut self, passage: &Passage) -> Option<Constraints> {
        if passage.is_still() && self.obstacles.sweep.is_none() {
            return None;
        }
        let setting_off = self.obstacles.setting_off(&self.domain, passage);
        let lag = self.obstacles.largest_change_of_speed(&setting_off) * passage.dt
            / self.domain.cell_size;
        self.obstacles = Arc::new(setting_off.moved(&self.domain, passage));
        (lag > LARGEST_LAG).then(|| self.constrained_by(Arc::new(setting_off)))
    }

    /// The emitters that are on, each with the share of the step for which it is.
    fn emitted(
        &mut self,
        scene: &Scene,
        [before, middle, after]: [&Physics; 3],
        [time, end]: [f64; 2],
    ) -> Result<Vec<(Emitted, f32)>, SolverError> {
        let (dt, scalars) = (end - time, scene.scalars());
        let mut last = std::mem::replace(&mut self.stamps, vec![None; middle.emitters.len()]);
        let mut emitted = Vec::new();
        for (index, path, share) in emitter_paths([before, middle, after], [time, end]) {
            let (emitter, last) =
                (&middle.emitters[index], last.get_mut(index).and_then(Option::take));
            let noise_time = if emission::is_noisy(emitter) { time + 0.5 * dt } else { 0.0 };
            let mut emitter = emitter.clone();
            emitter.scalars.retain(|channel, _| scalars.contains(channel));
            if middle.designed_velocity.is_some() {
                emitter.velocity = None;
            }
            let (time, inherited_per_metre) =
                (noise_time as f32, emitter.inherit / (share * dt as f32));
            let emission = Arc::new(Emission { emitter, path, time, inherited_per_metre });
            let stamp = match last.filter(|(made_from, _)| *made_from == emission) {
                Some((_, stamp)) => stamp,
                None => Arc::new(Stamp::new(&self.domain, &emission)?),
            };
            self.stamps[index] = Some((Arc::clone(&emission), Arc::clone(&stamp)));
            emitted.push((Emitted { stamp, seconds: share * dt as f32, from: emission }, share));
        }
        Ok(emitted)
    }
}

/// The emitters that are on during a step, given the scene at its start, its middle and its end. Each
/// has its place among them all, its path while it is on, and the share of the step for which it is.
pub(in crate::solver) fn emitter_paths(
    [before, middle, after]: [&Physics; 3],
    [time, end]: [f64; 2],
) -> impl Iterator<Item = (usize, [PlacedShape; 2], f32)> {
    let dt = end - time;
    middle.emitters.iter().enumerate().filter_map(move |(index, emitter)| {
        let [from, to] = [emitter.start, emitter.end].map(|at| ((at - time) / dt).clamp(0.0, 1.0));
        let is_on = to - from > BRIEFEST_SHARE || (to > from && emitter.end - emitter.start < dt);
        let (start, end) = (&before.emitters[index].shape, &after.emitters[index].shape);
        is_on.then(|| {
            (index, [from, to].map(|share| start.between(end, share as f32)), (to - from) as f32)
        })
    })
}
