//! A scene's smoke, advanced frame by frame.

use std::sync::Arc;

use super::backend::{Backend, BackendKind, Stages};
use super::clock::parts;
use super::cpu::{Cpu, Detail, DetailWork};
use super::export::Smoke;
use super::fields::{Fields, fill};
use super::pace::{Drivers, MOST_ADVECTIONS};
use super::runaway::Watch;
use super::sources::{Expansions, Forces, OutsideAir, Part, Rasterizer, Stamp};
use super::step::Stepper;
use super::{
    Clock, Inspection, Load, Measures, Quantity, Reserve, SolverError, State, cpu, expansion,
    export,
};
use crate::channel::Channel;
use crate::frame::{Frame, GridSet};
use crate::grid::dense::{Layout, Site};
use crate::particles::{Air, Swarm};
use crate::scene::Scene;
use crate::scene::physics::Domain;

/// What a run has done since it was started or resumed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Statistics {
    /// A step with reflection counts as two.
    pub steps: u64,
    pub pressure_iterations: u64,
    /// This one covers the frames before a resume too.
    pub max_divergence: f32,
    pub stages: Stages,
    pub detail: DetailWork,
}

pub(crate) struct Simulation {
    scene: Scene,
    stepper: Stepper,
    rasterizer: Rasterizer,
    swarms: Vec<Swarm>,
    clock: Clock,
    watch: Watch,
    statistics: Statistics,
    reserve: Reserve,
}

impl Simulation {
    /// The scene's initial state, before any pre-roll.
    pub(crate) fn new(scene: &Scene, backend: BackendKind) -> Result<Self, SolverError> {
        let fields = initial_fields(scene, &checked_domain(scene)?)?;
        let mut simulation =
            Self::start(scene, backend, fields, Clock::at_start(scene.animation()))?;
        let Self { stepper, rasterizer, watch, .. } = &mut simulation;
        stepper.fluid.clear_solids()?;
        if let Some(detail) = &mut stepper.detail {
            detail.set_initial(&scene.initial(), &rasterizer.obstacles().solid)?;
        }
        let is_solved = scene.physics_at(0.0)?.designed_velocity.is_none();
        if is_solved && scene.initial().velocity.is_some() {
            stepper.conform(&rasterizer.constraints(), scene.animation().frame_seconds() as f32)?;
            watch.note_driver(stepper.fluid.top_speeds()?.max_element());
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
        let outside = state.fields.iter().find(|(name, _)| name == OutsideAir::NAME);
        let mut simulation = Self { swarms, ..Self::start(scene, backend, fields, state.clock)? };
        if let Some(detail) = &mut simulation.stepper.detail {
            detail.set_named(&state.fields)?;
        }
        simulation.stepper.expansions.fitted =
            expansion::from_named(&state.fields, &simulation.stepper.domain)?;
        simulation.statistics.max_divergence = state.max_divergence;
        simulation.watch.note_driver(simulation.stepper.fluid.top_speeds()?.max_element());
        match outside {
            Some((_, packed)) => simulation.rasterizer.set_outside(packed)?,
            // Format version 1 lacks it. One long step is exact for a steady wind.
            None => {
                let time = state.clock.time();
                let age = (time + scene.animation().preroll) as f32;
                simulation.rasterizer.blow(&Forces::new(&scene.physics_at(time)?, age), age)?;
            }
        }
        Ok(simulation)
    }

    fn start(
        scene: &Scene,
        backend: BackendKind,
        fields: Fields,
        clock: Clock,
    ) -> Result<Self, SolverError> {
        let (domain, settings) = (checked_domain(scene)?, *scene.solver());
        let last_step = clock.last_step().filter(|_| scene.has_air());
        let mut rasterizer =
            Rasterizer::new(scene, domain, last_step.map_or(clock.time(), |step| step[0]))?;
        // The flow still fits the colliders' motion and the expansion of the last step.
        for (part, times) in last_step.into_iter().flat_map(|step| parts(settings.advection, step))
        {
            rasterizer.sources(scene, part, times)?;
        }
        let mut fluid = open_backend(backend, domain, fields)?;
        fluid.place_colliders(&rasterizer.constraints().obstacles)?;
        let detail = (scene.detail())
            .map(|detail| Detail::new(domain, detail, &scene.scalars(), crate::simd::level()));
        Ok(Self {
            scene: scene.clone(),
            stepper: Stepper {
                fluid,
                detail: detail.transpose()?,
                domain,
                settings,
                expansions: Expansions::default(),
            },
            rasterizer,
            swarms: Swarm::all_of(scene)?,
            clock,
            watch: Watch::default(),
            statistics: Statistics::default(),
            reserve: Reserve { bytes: Self::bytes_needed(scene) as f64, ..Reserve::default() },
        })
    }

    /// A step is refused if it does not fit beside this. At first it is the solver's own grids.
    pub(crate) fn set_reserve(&mut self, reserve: Reserve) {
        self.reserve = reserve;
    }

    /// The memory of a scene's grids on the CPU. A step's [`Load`] comes on top.
    pub(crate) fn bytes_needed(scene: &Scene) -> u64 {
        let bytes = |domain: &Domain| {
            let layout = Layout::new(domain.cells);
            cpu::bytes_needed(layout, scene.scalars().len(), scene.solver().advection)
                .saturating_add(
                    scene.detail().map_or(0, |detail| Detail::bytes_needed(layout, detail)),
                )
        };
        scene.domain().map_or(0, bytes)
    }

    /// Simulates the next frame, and before the first one the pre-roll.
    pub(crate) fn advance(&mut self) -> Result<(), SolverError> {
        let frames_done = self.clock.frames_done;
        while self.clock.frames_done == frames_done {
            self.step()?;
        }
        Ok(())
    }

    /// Takes one step toward the next frame. Its state can be saved after any step.
    pub(crate) fn step(&mut self) -> Result<(), SolverError> {
        let frame = self.scene.animation().first_frame.saturating_add_unsigned(self.frames_done());
        self.step_toward(frame)
            .map_err(|cause| SolverError::InFrame { frame, cause: Box::new(cause) })
    }

    fn step_toward(&mut self, frame: i32) -> Result<(), SolverError> {
        let steps_left = if self.scene.has_air() { self.steps_left()? } else { 1.0 };
        let mut clock = self.clock;
        let step = clock.tick(self.scene.animation(), steps_left);
        let voxels = self.stepper.detail.as_ref().map_or(0.0, Detail::voxels_held);
        Load::of_step(&self.scene, &self.swarms, voxels, step)?.require_memory(self.reserve)?;
        self.clock = clock;
        if !self.scene.has_air() {
            self.statistics.steps += 1;
            return self.move_particles(step).map(drop);
        }
        for (part, times) in parts(self.stepper.settings.advection, step) {
            self.take_part(frame, part, times)?;
        }
        Ok(())
    }

    fn take_part(&mut self, frame: i32, part: Part, times: [f64; 2]) -> Result<(), SolverError> {
        let sources = self.rasterizer.sources(&self.scene, part, times)?;
        let solve = self.stepper.step(&sources, (times[1] - times[0]) as f32)?;
        self.statistics.steps += 1;
        self.statistics.pressure_iterations += u64::from(solve.iterations);
        self.statistics.max_divergence = self.statistics.max_divergence.max(solve.divergence);

        let speeds = self.stepper.fluid.top_speeds()?;
        if !speeds.is_finite() {
            return Err(SolverError::BlewUp);
        }
        let (speed, domain) = (speeds.max_element(), self.stepper.domain);
        let cells_per_speed = self.scene.animation().frame_seconds() as f32 / domain.cell_size;
        if sources.designed_velocity.is_none() && self.watch.suspects(speed, cells_per_speed) {
            let fields = self.stepper.fluid.fields(&self.every_channel())?;
            self.watch.judge(
                (fields, &domain),
                &sources.forces,
                speed,
                (frame, cells_per_speed),
            )?;
        }
        let fine_trails = self.move_particles(times)?;
        let Stepper { fluid, detail, .. } = &mut self.stepper;
        if let Some(detail) = detail {
            let solid = &sources.constraints.obstacles.solid;
            detail.settle(fluid.fields(&sources.scalars)?, solid, &fine_trails)?;
        }
        Ok(())
    }

    /// In the interval that is under way, counting the one that is about to be taken.
    fn steps_left(&mut self) -> Result<f64, SolverError> {
        let (time, [start, end]) = (self.clock.time(), self.clock.interval(self.scene.animation()));
        let Stepper { fluid, domain, settings, .. } = &mut self.stepper;
        let (now, then) = (self.scene.physics_at(time)?, self.scene.physics_at(end)?);
        let drivers = Drivers::new([&now, &then], [time, end], (fluid.as_mut(), domain))?;
        self.watch.note_driver(drivers.speed_to_expect(domain));
        if let Some(steps) = settings.steps_per_frame {
            return Ok(f64::from(steps - self.clock.steps_done()));
        }
        if let Some(designed) = &now.designed_velocity {
            fluid.set_velocity(designed)?;
        }
        let advections = drivers.advections(fluid.top_speeds()?.max_element(), domain, end - time);
        let most = MOST_ADVECTIONS * (end - time) / (end - start);
        let in_step = parts(settings.advection, [time, end]).len() as f64;
        Ok((advections / in_step).ceil().min((most / in_step).round()).max(1.0))
    }

    /// Particles move on the host, through the air as its step has just left it. This leaves their
    /// trails in the solver's cells, and returns those for the detail.
    fn move_particles(&mut self, times: [f64; 2]) -> Result<Vec<Stamp>, SolverError> {
        if self.swarms.is_empty() {
            return Ok(Vec::new());
        }
        let fields = self.stepper.fluid.fields(&readable(&self.scene))?;
        let air = Air {
            domain: &self.stepper.domain,
            velocity: &fields.velocity,
            scalars: &fields.scalars,
        };
        let air = self.scene.has_air().then_some(&air);
        let (mut trails, mut fine_trails) = (Vec::new(), Vec::new());
        for swarm in &mut self.swarms {
            let lists = swarm.advance(&self.scene, air, times)?;
            let mut stamps = lists.iter().map(|list| Stamp::of_trail(list, &self.scene.scalars()));
            let in_cells = stamps.next().filter(|stamp| !stamp.cells.is_empty());
            trails.extend(in_cells.map(|stamp| (Arc::new(stamp), 0.0)));
            fine_trails.extend(stamps);
        }
        if !trails.is_empty() {
            self.stepper.fluid.emit(&trails)?;
            self.stepper.fluid.clear_solids()?;
        }
        Ok(fine_trails)
    }

    pub(crate) fn clock(&self) -> Clock {
        self.clock
    }

    pub(crate) fn frames_done(&self) -> u32 {
        self.clock.frames_done
    }

    pub(crate) fn frame(&mut self, grids: &GridSet) -> Result<Frame, SolverError> {
        let time = self.clock.time();
        let fields =
            self.stepper.fluid.fields(&export::channels_for(&self.scene.scalars(), grids))?;
        let smoke = self.stepper.detail.as_ref().map_or(fields as &dyn Smoke, |detail| detail);
        let particles = self.swarms.iter().map(Swarm::particles).collect();
        Ok(Frame { particles, ..export::frame((fields, smoke), &self.stepper.domain, time, grids) })
    }

    /// With every grid that there is.
    pub(crate) fn whole_frame(&mut self) -> Result<Frame, SolverError> {
        let is_other = |channel: &Channel| !channel.is_smoke();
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
        let fields = self.stepper.fluid.fields(&readable(&self.scene))?;
        let detail = self.stepper.detail.as_ref().map(Detail::measures).transpose()?;
        Ok(Measures { detail, ..Measures::of(fields, &self.stepper.domain) })
    }

    pub(crate) fn inspect(&mut self, quantity: Quantity) -> Result<Inspection, SolverError> {
        let fields = self.stepper.fluid.fields(&self.every_channel())?;
        Ok(Inspection::of(
            quantity,
            fields,
            &self.stepper.domain,
            &self.rasterizer.obstacles().solid,
        ))
    }

    /// The scene's forces at a time, with their shadows, as they would act on its initial state.
    pub(crate) fn forces_at(scene: &Scene, time: f64) -> Result<Inspection, SolverError> {
        let domain = checked_domain(scene)?;
        let fields = initial_fields(scene, &domain)?;
        let solid = Rasterizer::new(scene, domain, time)?.obstacles().solid.clone();
        let dt = scene.animation().frame_seconds() as f32;
        let forces = Forces::new(&scene.physics_at(time)?, dt);
        Ok(Inspection::new(cpu::accelerations(&domain, &fields, &solid, &forces.fields)?, &solid))
    }

    pub(crate) fn state(&mut self) -> Result<State, SolverError> {
        let mut fields = self.stepper.fluid.fields(&self.every_channel())?.to_named();
        fields.extend(self.swarms.iter().map(Swarm::to_named));
        fields.extend(self.stepper.detail.iter().flat_map(Detail::to_named));
        fields.extend(expansion::to_named(&self.stepper.expansions.fitted));
        fields.push((OutsideAir::NAME.into(), self.rasterizer.outside().to_packed()));
        Ok(State { clock: self.clock, max_divergence: self.statistics.max_divergence, fields })
    }

    pub(crate) fn statistics(&self) -> Statistics {
        let detail = self.stepper.detail.as_ref().map(|detail| detail.work).unwrap_or_default();
        Statistics { stages: self.stepper.fluid.stages(), detail, ..self.statistics }
    }

    pub(crate) fn adapter(&self) -> Option<&str> {
        self.stepper.fluid.adapter()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.stepper.fluid.warnings().into_iter().chain(self.watch.warning.clone()).collect()
    }
}

/// The velocity, and every scalar but colour.
fn readable(scene: &Scene) -> Vec<Channel> {
    scene.scalars().into_iter().filter(|it| !it.is_tint()).chain(Channel::VELOCITY).collect()
}

fn open_backend(
    backend: BackendKind,
    domain: Domain,
    fields: Fields,
) -> Result<Box<dyn Backend>, SolverError> {
    match backend {
        BackendKind::Cpu => Ok(Box::new(Cpu::new(domain, fields, crate::simd::level())?)),
        #[cfg(feature = "gpu")]
        BackendKind::Gpu => Ok(Box::new(super::gpu::Gpu::new(domain, fields)?)),
        #[cfg(not(feature = "gpu"))]
        BackendKind::Gpu => Err(SolverError::Gpu(
            "this build has no GPU solver; build with `--features gpu`, or use `--backend cpu`"
                .into(),
        )),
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
        if let Some(given) = initial.of(channel) {
            fill(grid, Site::Center, domain, given)?;
        }
    }
    if let Some(velocity) = &initial.velocity {
        fields.set_velocity(domain, velocity)?;
    }
    Ok(fields)
}
