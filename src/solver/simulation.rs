//! A scene's smoke, advanced frame by frame.

use std::sync::Arc;

use glam::Vec3;

use super::backend::{Backend, BackendKind, Stages};
use super::cpu::Cpu;
use super::export;
use super::fields::{Fields, fill};
use super::sources::{Forces, Obstacles, Rasterizer, Stamp, travel};
use super::step::{project, step};
use super::{Inspection, Measures, Quantity, SolverError, State, cpu};
use crate::channel::Channel;
use crate::expr::{Field, Point};
use crate::force;
use crate::frame::{Frame, GridSet};
use crate::grid::dense::{Layout, Site};
use crate::particles::{Air, Swarm};
use crate::scene::Scene;
use crate::scene::physics::Domain;

/// Automatic steps keep air from crossing more cells than this.
const CELLS_PER_STEP: f32 = 4.0;
/// Automatic steps are no shorter than this share of a frame. Advection is stable at any step.
const SHORTEST_STEP: f64 = 1.0 / 256.0;

/// What a run has done since it was started or resumed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Statistics {
    pub steps: u64,
    pub pressure_iterations: u64,
    /// This one covers the frames before a resume too.
    pub max_divergence: f32,
    pub stages: Stages,
}

pub(crate) struct Simulation {
    scene: Scene,
    domain: Domain,
    fluid: Box<dyn Backend>,
    rasterizer: Rasterizer,
    obstacles: Arc<Obstacles>,
    swarms: Vec<Swarm>,
    frames_done: u32,
    statistics: Statistics,
}

impl Simulation {
    /// The scene's initial state, before any pre-roll.
    pub(crate) fn new(scene: &Scene, backend: BackendKind) -> Result<Self, SolverError> {
        let domain = checked_domain(scene)?;
        let fields = initial_fields(scene, &domain)?;
        let mut simulation = Self::start(scene, backend, fields, -scene.animation().preroll)?;
        let Self { fluid, obstacles, .. } = &mut simulation;
        fluid.clear_solids()?;
        let is_solved = scene.physics_at(0.0)?.designed_velocity.is_none();
        if is_solved && scene.initial().velocity.is_some() {
            fluid.hold_boundaries()?;
            let target = obstacles.reachable_target(std::iter::empty(), domain.cell_size);
            let dt = scene.animation().frame_seconds() as f32;
            project(fluid.as_mut(), &domain, scene.solver(), &target, dt)?;
            fluid.forget_pressure()?;
        }
        Ok(simulation)
    }

    /// Goes on from a state that this scene gave.
    pub(crate) fn resume(
        scene: &Scene,
        backend: BackendKind,
        state: State,
    ) -> Result<Self, SolverError> {
        let mut fields = Fields::new(checked_domain(scene)?.cells, &scene.scalars())?;
        fields.set_named(&state.fields)?;
        let mut swarms = Swarm::all_of(scene)?;
        swarms.iter_mut().try_for_each(|swarm| swarm.set_named(&state.fields))?;
        drop(state.fields);
        let time = f64::from(state.frames_done) * scene.animation().frame_seconds();
        let time = if state.frames_done == 0 { -scene.animation().preroll } else { time };
        let mut simulation = Self::start(scene, backend, fields, time)?;
        simulation.swarms = swarms;
        simulation.frames_done = state.frames_done;
        simulation.statistics.max_divergence = state.max_divergence;
        Ok(simulation)
    }

    fn start(
        scene: &Scene,
        backend: BackendKind,
        fields: Fields,
        time: f64,
    ) -> Result<Self, SolverError> {
        let domain = checked_domain(scene)?;
        let mut fluid: Box<dyn Backend> = match backend {
            BackendKind::Cpu => Box::new(Cpu::new(domain, fields, crate::simd::level())?),
            #[cfg(feature = "gpu")]
            BackendKind::Gpu => Box::new(super::gpu::Gpu::new(domain, fields)?),
            #[cfg(not(feature = "gpu"))]
            BackendKind::Gpu => {
                return Err(SolverError::Gpu(
                    "this build has no GPU solver; build with `--features gpu`, or use \
                     `--backend cpu`"
                        .into(),
                ));
            }
        };
        let obstacles = Arc::new(still_obstacles(scene, &domain, time)?);
        fluid.place_colliders(&obstacles)?;
        Ok(Self {
            scene: scene.clone(),
            domain,
            fluid,
            rasterizer: Rasterizer::new(domain),
            obstacles,
            swarms: Swarm::all_of(scene)?,
            frames_done: 0,
            statistics: Statistics::default(),
        })
    }

    /// The memory that simulating a scene on the CPU takes.
    pub(crate) fn bytes_needed(scene: &Scene) -> u64 {
        let bytes =
            |domain: &Domain| cpu::bytes_needed(Layout::new(domain.cells), scene.scalars().len());
        scene.domain().map_or(0, bytes)
    }

    /// Simulates the next frame, and before the first one the pre-roll.
    pub(crate) fn advance(&mut self) -> Result<(), SolverError> {
        let animation = *self.scene.animation();
        let seconds = animation.frame_seconds();
        let frame = animation.first_frame.saturating_add_unsigned(self.frames_done);
        let in_frame = |cause| SolverError::InFrame { frame, cause: Box::new(cause) };
        if self.frames_done == 0 {
            let pieces = (animation.preroll / seconds).ceil();
            for left in (0..pieces as u64).rev() {
                if crate::stop::requested() {
                    return Err(SolverError::Stopped);
                }
                let [from, to] =
                    [left + 1, left].map(|left| -animation.preroll * left as f64 / pieces);
                self.simulate(from, to).map_err(in_frame)?;
            }
        }
        let end = f64::from(self.frames_done + 1) * seconds;
        self.simulate(self.time(), end).map_err(in_frame)?;
        self.frames_done += 1;
        Ok(())
    }

    /// Simulates one frame's worth of time, in as many steps as it needs.
    fn simulate(&mut self, start: f64, end: f64) -> Result<(), SolverError> {
        if !self.scene.has_air() {
            self.statistics.steps += 1;
            return self.move_particles(start, end);
        }
        let settings = *self.scene.solver();
        let mut time = start;
        for done in 0.. {
            let steps_left = match settings.steps_per_frame {
                Some(steps) => f64::from(steps - done),
                None => {
                    let share_left = (end - time) / (end - start);
                    self.steps_needed(time, end)?.min((share_left / SHORTEST_STEP).round()).max(1.0)
                }
            };
            let next = if steps_left > 1.0 { time + (end - time) / steps_left } else { end };
            let sources = self.rasterizer.sources(&self.scene, time, next)?;
            let dt = (next - time) as f32;
            let solve = step(self.fluid.as_mut(), &self.domain, &settings, &sources, dt)?;
            if !self.fluid.top_speeds()?.is_finite() {
                return Err(SolverError::BlewUp);
            }
            self.move_particles(time, next)?;
            self.obstacles = sources.obstacles;
            self.statistics.steps += 1;
            self.statistics.pressure_iterations += u64::from(solve.iterations);
            self.statistics.max_divergence = self.statistics.max_divergence.max(solve.divergence);
            time = next;
            if steps_left <= 1.0 {
                break;
            }
        }
        Ok(())
    }

    /// Particles move on the host, through the air as its step has just left it.
    fn move_particles(&mut self, start: f64, end: f64) -> Result<(), SolverError> {
        if self.swarms.is_empty() {
            return Ok(());
        }
        let [density, temperature] = [Channel::Density, Channel::Temperature];
        let fields =
            self.fluid.fields(&[&Channel::VELOCITY[..], &[density, temperature]].concat())?;
        let air = Air {
            domain: &self.domain,
            velocity: &fields.velocity,
            density: &fields[density],
            temperature: &fields[temperature],
        };
        let air = self.scene.has_air().then_some(&air);
        let mut trails = Vec::new();
        for swarm in &mut self.swarms {
            let deposits = swarm.advance(&self.scene, air, [start, end])?;
            if !deposits.is_empty() {
                trails.push((Arc::new(Stamp::of_trail(&deposits, &self.scene.scalars())), 0.0));
            }
        }
        if !trails.is_empty() {
            self.fluid.emit(&trails)?;
            self.fluid.clear_solids()?;
        }
        Ok(())
    }

    /// Counts in what is about to set the air moving, as well as the air's speed now.
    fn steps_needed(&mut self, time: f64, end: f64) -> Result<f64, SolverError> {
        let (now, then) = (self.scene.physics_at(time)?, self.scene.physics_at(end)?);
        if let Some(designed) = &now.designed_velocity {
            self.fluid.set_velocity(designed)?;
        }
        let mut speed = self.fluid.top_speeds()?.max_element();
        for emitter in then.emitters.iter().filter(|one| one.start < end && time < one.end) {
            let at_center = |field: &Field| {
                force::in_world(field, emitter.shape.to_world())
                    .at(&Point::at(emitter.shape.center()))
                    .unwrap_or(Vec3::ZERO)
            };
            // An expanding ball's surface moves at a third of its radius times the expansion.
            let blast = at_center(&emitter.expansion).x.abs() * emitter.shape.thickness() / 6.0;
            let jet =
                emitter.velocity.as_ref().map_or(0.0, |velocity| at_center(velocity).length());
            speed = speed.max(blast + jet);
        }
        let colliders =
            now.colliders.iter().zip(&then.colliders).map(|(from, to)| travel(from, to));
        let metres = colliders.fold(speed * (end - time) as f32, f32::max);
        Ok((metres / (CELLS_PER_STEP * self.domain.cell_size)).ceil().into())
    }

    fn time(&self) -> f64 {
        f64::from(self.frames_done) * self.scene.animation().frame_seconds()
    }

    pub(crate) fn frames_done(&self) -> u32 {
        self.frames_done
    }

    pub(crate) fn frame(&mut self, grids: &GridSet) -> Result<Frame, SolverError> {
        let time = self.time();
        let fields = self.fluid.fields(&export::channels_for(&self.scene.scalars(), grids))?;
        let particles = self.swarms.iter().map(Swarm::particles).collect();
        Ok(Frame { particles, ..export::frame(fields, &self.domain, time, grids) })
    }

    /// With every grid that there is.
    pub(crate) fn whole_frame(&mut self) -> Result<Frame, SolverError> {
        let is_other = |channel: &Channel| *channel != Channel::Density && !channel.is_tint();
        let others = self.scene.scalars().into_iter().filter(is_other);
        self.frame(&GridSet {
            scalars: others.map(|other| other.name().into()).collect(),
            velocity: true,
        })
    }

    fn every_channel(&self) -> Vec<Channel> {
        [&self.scene.scalars()[..], &Channel::VELOCITY, &[Channel::Pressure]].concat()
    }

    pub(crate) fn measures(&mut self) -> Result<Measures, SolverError> {
        let fields = self.fluid.fields(&[&Channel::VELOCITY[..], &[Channel::Density]].concat())?;
        Ok(Measures::of(fields, &self.domain))
    }

    pub(crate) fn inspect(&mut self, quantity: Quantity) -> Result<Inspection, SolverError> {
        let fields = self.fluid.fields(&self.every_channel())?;
        Ok(Inspection::of(quantity, fields, &self.domain, &self.obstacles.solid))
    }

    /// The scene's forces at a time, with their shadows, as they would act on its initial state.
    pub(crate) fn forces_at(scene: &Scene, time: f64) -> Result<Inspection, SolverError> {
        let domain = checked_domain(scene)?;
        let fields = initial_fields(scene, &domain)?;
        let solid = still_obstacles(scene, &domain, time)?.solid;
        let dt = scene.animation().frame_seconds() as f32;
        let forces = Forces::new(&scene.physics_at(time)?, dt);
        Ok(Inspection::new(cpu::accelerations(&domain, &fields, &solid, &forces.fields)?, &solid))
    }

    pub(crate) fn state(&mut self) -> Result<State, SolverError> {
        let mut fields = self.fluid.fields(&self.every_channel())?.to_named();
        fields.extend(self.swarms.iter().map(Swarm::to_named));
        Ok(State {
            frames_done: self.frames_done,
            max_divergence: self.statistics.max_divergence,
            fields,
        })
    }

    pub(crate) fn statistics(&self) -> Statistics {
        Statistics { stages: self.fluid.stages(), ..self.statistics }
    }

    pub(crate) fn adapter(&self) -> Option<&str> {
        self.fluid.adapter()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.fluid.warnings()
    }
}

fn checked_domain(scene: &Scene) -> Result<Domain, SolverError> {
    let domain = *scene.domain().ok_or(SolverError::NoDomain)?;
    if i32::try_from(Layout::new(domain.cells).len()).is_err() {
        return Err(SolverError::TooManyCells(domain.cell_count() as u64));
    }
    Ok(domain)
}

fn initial_fields(scene: &Scene, domain: &Domain) -> Result<Fields, SolverError> {
    let mut fields = Fields::new(domain.cells, &scene.scalars())?;
    let initial = scene.initial();
    for (&channel, grid) in &mut fields.scalars {
        // Smoke that no emitter has coloured is white.
        let source = if channel.is_tint() { Channel::Density } else { channel };
        if let Some(given) = initial.scalars.get(&source) {
            fill(grid, Site::Center, domain, given)?;
        }
    }
    if let Some(velocity) = &initial.velocity {
        fields.set_velocity(domain, velocity)?;
    }
    Ok(fields)
}

fn still_obstacles(scene: &Scene, domain: &Domain, time: f64) -> Result<Obstacles, SolverError> {
    let colliders = scene.physics_at(time)?.colliders;
    Ok(Obstacles::new(domain, &colliders, &colliders, 1.0))
}
