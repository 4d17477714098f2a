//! A checked scene's values at any one moment.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::fingerprint::Inputs;
use super::look::{Glow, Look};
use super::mappable::Moment;
use super::particles::System;
use super::physics::{Domain, Initial, Physics, SolverSettings};
use super::reader::Problem;
use super::scales::Scales;
use super::tables::SceneKeys;
use super::tables::facing::{Landmarks, Thing};
use super::{Animation, CacheSettings, Output, Volume};
use crate::memory::Footprint;

/// A scene's keys, and what follows from them at all times.
pub(super) struct Loaded {
    pub keys: SceneKeys,
    pub animation: Animation,
    pub domain: Option<Domain>,
    pub volumes: Vec<Volume>,
    pub solver: SolverSettings,
    pub has_fire: bool,
    pub scales: Scales,
    pub initial: Initial,
    pub cache: CacheSettings,
    pub output: Output,
    /// For each system, the most that are foreseen to be alive at once.
    pub most_particles: Vec<u64>,
    pub meshes: Footprint,
    pub inputs: Inputs,
    pub files: BTreeMap<String, PathBuf>,
    pub warnings: Vec<String>,
}

impl Loaded {
    pub fn physics_at(&self, moment: Moment) -> Result<Physics, Problem> {
        let Self { keys, animation, .. } = self;
        let emitters = keys.emitter.iter().map(|(keys, _)| keys.at(moment, animation));
        let colliders =
            keys.collider.iter().map(|(keys, _)| keys.shape.at(&keys.transform, moment, animation));
        Ok(Physics {
            emitters: emitters.collect::<Result<_, _>>()?,
            colliders: colliders.collect::<Result<_, _>>()?,
            forces: keys.force.at(moment)?,
            rates: keys.solver.rates(moment)?,
            disturbance: keys.solver.disturbance(moment, self.scales)?,
            fire: self.has_fire.then(|| keys.fire.at(moment)).transpose()?,
            designed_velocity: keys
                .solver
                .velocity
                .as_ref()
                .map(|key| key.field(moment))
                .transpose()?,
        })
    }

    pub fn system_at(&self, index: usize, time: f64) -> Result<System, Problem> {
        let moment = self.animation.at_time(time);
        let ground =
            self.keys.ground.as_ref().map(|keys| keys.height.number(moment)).transpose()?;
        self.keys.particles[index].0.at(moment, &self.animation, ground)
    }

    /// The share of a frame that it is open.
    pub fn shutter(&self, moment: Moment) -> Result<f32, Problem> {
        let shutter = self.keys.camera.as_ref().and_then(|(keys, _)| keys.shutter.as_ref());
        shutter.map_or(Ok(0.0), |key| key.number(moment))
    }

    pub fn look(&self, moment: Moment) -> Result<Look, Problem> {
        self.look_at(moment, moment, self.animation.frame_seconds())
    }

    /// `seconds` of the `simulated` time pass in a frame.
    pub fn look_at(
        &self,
        moment: Moment,
        simulated: Moment,
        seconds: f64,
    ) -> Result<Look, Problem> {
        let Self { keys, animation, .. } = self;
        let domain = self.domain.as_ref();
        let middle_of = |thing| {
            let (shape, transform) = match thing {
                Thing::Collider(index) => {
                    (&keys.collider[index].0.shape, &keys.collider[index].0.transform)
                }
                Thing::Emitter(index) => {
                    (&keys.emitter[index].0.shape, &keys.emitter[index].0.transform)
                }
            };
            shape.middle(transform, simulated, animation)
        };
        let landmarks =
            Landmarks { middle: domain.map(|_| self.scales.middle), middle_of: &middle_of };
        let settings = keys.render.resolve();
        let lights = keys.light.at(moment, landmarks)?;
        if let Some((_, origin)) = &keys.smoke.glow
            && keys.output.layers().lights
            && lights.iter().any(|light| light.name == Glow::LAYER)
        {
            return Err(origin.problem("has the layer `glow`, so no light may have that name"));
        }
        let placed = keys.camera.as_ref().filter(|(keys, _)| keys.is_placed());
        let camera =
            placed.map(|(keys, origin)| keys.at(origin, (moment, animation), landmarks, &settings));
        let lens = keys.camera.as_ref().map(|(keys, _)| keys.lens(moment));
        let solids = keys.collider.iter().map(|(keys, _)| keys.solid(simulated, animation));
        Ok(Look {
            camera: camera.transpose()?,
            lens: lens.transpose()?.unwrap_or_default(),
            lights,
            ground: keys.ground.as_ref().map(|keys| keys.at(moment)).transpose()?,
            smoke: keys.smoke.at(moment, domain.filter(|it| it.is_box()))?,
            solids: solids.filter_map(Result::transpose).collect::<Result<_, _>>()?,
            particles: keys
                .particles
                .iter()
                .map(|(keys, _)| keys.appearance(simulated))
                .collect::<Result<_, _>>()?,
            settings,
            layers: keys.output.layers(),
            transparent: keys.output.transparent || keys.output.plate.is_some(),
            shutter: self.shutter(moment)? * seconds as f32,
            exposure: Vec::new(),
            next: None,
        })
    }
}
