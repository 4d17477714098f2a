//! From a scene's text to its checked values.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::fingerprint::Inputs;
use super::look::{Glow, Look};
use super::mappable::Moment;
use super::particles::System;
use super::physics::{Domain, Emitter, Initial, Physics, Rates, SolverSettings};
use super::reader::{Context, Entry, Problem, Rule, Sources, Sub};
use super::review::review;
use super::scales::Scales;
use super::tables::domain::CELLS_ACROSS_EMITTER;
use super::tables::facing::{Landmarks, Thing};
use super::tables::shape::Shape;
use super::tables::{SceneKeys, fire, particles, variables, volume};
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
    /// Relative paths start at `folder`.
    pub fn new(sources: &Sources, folder: &Path) -> Result<Self, Problem> {
        let root = sources.parse()?;
        let mut context = Context::new(sources, &root, folder);
        context.defaults = super::edition::read(&Entry::root(&root, &context))?;
        context.variables = variables::read(&Entry::root(&root, &context))?;
        let keys: SceneKeys = Sub::TABLE.read(&Entry::root(&root, &context))?;
        variables::refuse_stray_overrides(&root, &context)?;

        let has_company = keys.volume.len() > 1 || keys.domain.is_some();
        let volumes = keys.volume.iter().map(|(volume, _)| volume.resolve(has_company));
        let volumes = volumes.collect::<Result<Vec<_>, _>>()?;
        if keys.domain.is_none() && volumes.is_empty() && keys.particles.is_empty() {
            return Err(Problem::new(0..0, "the scene needs [domain] or [volume]").help(
                "[domain] is the air to simulate, and [volume] names files to render; \
                 [[particles]] need neither, nor with `edition = 2` does an [[emitter]]",
            ));
        }
        // No file may change the times of a simulation.
        let on_disk =
            if keys.domain.is_none() { volume::frames_on_disk(&volumes) } else { Vec::new() };
        let animation = keys.animation.resolve(&on_disk)?;
        let most_particles = particles::review(&keys, &root, &animation)?;
        let emitters =
            if keys.domain.is_some() { first_emitters(&keys, &animation)? } else { Vec::new() };
        let width = width_for_cells(&keys, &emitters);
        let domain = keys.domain.as_ref().map(|(keys, _)| keys.resolve(root.get("domain"), width));
        let domain = match domain.transpose()? {
            None if volumes.is_empty() => Some(particles::stand_in_domain(&keys, &animation)?),
            domain => domain,
        };
        // The first frame sets every frame's time, whether it was given or found on disk.
        let mut inputs = context.inputs.take();
        // An edition counts through the values that it gives.
        inputs.remove("edition");
        let has_fire = fire::is_present(&root);
        inputs.extend(has_fire.then(|| ("fire".to_owned(), "given".to_owned())));
        match animation.first_frame {
            1 => inputs.remove("animation.first_frame"),
            first => inputs.insert("animation.first_frame".to_owned(), first.to_string()),
        };
        let mut loaded = Self {
            solver: keys.solver.resolve(),
            scales: domain
                .map(|it| scales(&keys, &animation, (&it, &emitters), has_fire))
                .transpose()?
                .unwrap_or_default(),
            initial: keys.initial.at(animation.at_time(0.0))?,
            cache: keys.cache.resolve(has_fire)?,
            has_fire,
            output: keys.output.resolve()?,
            keys,
            animation,
            domain,
            volumes,
            most_particles,
            meshes: context.meshes.get(),
            inputs,
            files: context.files.take(),
            warnings: Vec::new(),
        };
        if loaded.keys.playback.is_given() {
            loaded.keys.playback.review(&loaded.animation)?;
        }
        super::shown::review(&loaded)?;
        review(&loaded, &root, &context)?;
        loaded.warnings = context.warnings.take();
        loaded.warnings.dedup();
        Ok(loaded)
    }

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
            disturbance: keys.solver.disturbance(moment, moment.time, self.scales)?,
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

/// Each emitter counts as it is in the first frame, or else when it comes on. A volume
/// that the air starts with counts as one more.
fn first_emitters(
    keys: &SceneKeys,
    animation: &Animation,
) -> Result<Vec<(Emitter, Rates)>, Problem> {
    let first = animation.time_of(animation.first_frame);
    let rates = keys.solver.rates(animation.at_time(first))?;
    let mut emitters = Vec::new();
    for (emitter, _) in &keys.emitter {
        let at_first = emitter.at(animation.at_time(first).in_outline(), animation)?;
        let moment = animation.at_time(first.max(at_first.start)).in_outline();
        // The shot may be over by then, and its values need not be sound.
        let later = emitter.at(moment, animation).ok().zip(keys.solver.rates(moment).ok());
        emitters.push(later.unwrap_or((at_first, rates)));
    }
    if let Some(volume) = &keys.initial.volume {
        emitters.push((volume.at(animation.at_time(0.0).in_outline(), animation)?, rates));
    }
    Ok(emitters)
}

/// That of the widest of [`first_emitters`]. Fog counts as the emitter that would be given its voxels.
fn width_for_cells(keys: &SceneKeys, emitters: &[(Emitter, Rates)]) -> Option<f32> {
    let shapes = keys.emitter.iter().map(|(keys, _)| &keys.shape);
    let shapes = shapes.chain(keys.initial.volume.iter().map(|volume| &volume.shape));
    let voxels_across =
        CELLS_ACROSS_EMITTER as f32 * keys.detail.resolve().map_or(1.0, |it| it.scale as f32);
    let width = |(shape, (emitter, _)): (&Shape, &(Emitter, Rates))| match shape.voxel_size() {
        Some(voxel) => {
            voxels_across * voxel * emitter.shape.to_world().matrix3.determinant().abs().cbrt()
        }
        None => emitter.shape.width(),
    };
    shapes.zip(emitters).map(width).reduce(f32::max)
}

fn scales(
    keys: &SceneKeys,
    animation: &Animation,
    (domain, emitters): (&Domain, &[(Emitter, Rates)]),
    has_fire: bool,
) -> Result<Scales, Problem> {
    let first = animation.at_time(animation.time_of(animation.first_frame));
    let heat = if has_fire { keys.fire.heat.number(first)? } else { 0.0 };
    Ok(Scales::new(domain, emitters, keys.solver.rates(first)?, heat))
}
