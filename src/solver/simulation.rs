//! A scene's smoke, advanced frame by frame.

use std::sync::Arc;

use super::backend::{Backend, BackendKind, Stages};
use super::clock::{Part, parts};
use super::cpu::{Cpu, Detail, DetailWork};
use super::envelope::Reached;
use super::fields::{Fields, evaluated};
use super::load::bytes_per_patch;
use super::pace::{Drivers, MOST_ADVECTIONS};
use super::runaway::RunawayCheck;
use super::sources::{Emission, Expansions, Forces, Obstacles, OutsideAir, Rasterizer, Stamp};
use super::state::find_named;
use super::step::Stepper;
use super::{
    Clock, Inspection, Load, Measures, Quantity, Reserve, SolverError, State, cpu, expansion,
    export,
};
use crate::channel::Channel;
use crate::frame::{Frame, GridSet};
use crate::grid::arena::{self, ReleaseOnDrop};
use crate::grid::block::PATCH_SIDE;
use crate::grid::dense::{Layout, Site};
use crate::grid::tiling::Tiling;
use crate::particles::{Air, Swarm};
use crate::scene::Scene;
use crate::scene::physics::Domain;
use crate::tasks::{self, Graph};

pub(crate) const NEEDS_A_BOX: &str = "the GPU solver keeps all its air in one box, and this scene has \
    none; give `domain.min` and `domain.max`, or use `--backend cpu`";

/// What a run has done since it was started or resumed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Statistics {
    /// A step with reflection counts as two.
    pub steps: u64,
    /// The cells that were solved, summed over the steps, and the most in any.
    pub cell_steps: u64,
    pub most_cells: u64,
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
    runaway: RunawayCheck,
    statistics: Statistics,
    reserve: Reserve,
    _memory: ReleaseOnDrop,
}

impl Simulation {
    /// The scene's initial state, before any pre-roll.
    pub(crate) fn new(scene: &Scene, backend: BackendKind) -> Result<Self, SolverError> {
        let domain = checked_domain(scene)?;
        let fields = initial_fields(scene, &domain, &domain.tiling())?;
        let mut simulation =
            Self::start(scene, backend, fields, Clock::at_start(scene.animation()))?;
        let fog = scene.initial_volume()?.map(Emission::at_rest);
        if let Some(fog) = &fog {
            simulation.start_with(fog)?;
        }
        let Self { stepper, rasterizer, runaway, .. } = &mut simulation;
        stepper.fluid.clear_solids()?;
        if let Some(detail) = &mut stepper.detail {
            detail.set_initial(&scene.initial(), fog.as_ref(), &rasterizer.obstacles().solid)?;
        }
        let is_solved = scene.physics_at(0.0)?.designed_velocity.is_none();
        let is_moving = scene.initial().velocity.is_some()
            || fog.is_some_and(|it| it.emitter.velocity.is_some());
        if is_solved && is_moving {
            stepper.conform(&rasterizer.constraints(), scene.animation().frame_seconds() as f32)?;
            runaway.note_driver(stepper.fluid.top_speeds()?.max_element());
        }
        Ok(simulation)
    }

    /// Lays a file's smoke into the air, which is made for it if there is no box.
    fn start_with(&mut self, fog: &Emission) -> Result<(), SolverError> {
        let (domain, load) = (self.stepper.domain, Load::of_initial(&self.scene, &fog.emitter));
        match domain.envelope {
            Some(envelope) => {
                self.make_air(Reached::around(&fog.emitter.shape, &domain, envelope), load)?
            }
            None => load.require_memory(self.reserve)?,
        }
        self.stepper.fluid.emit(&[(Arc::new(Stamp::new(&domain, fog)?), 0.0)])
    }

    /// Goes on from a state that this scene gave.
    pub(crate) fn resume(
        scene: &Scene,
        backend: BackendKind,
        state: State,
    ) -> Result<Self, SolverError> {
        let fields = Fields::from_named(&checked_domain(scene)?, &scene.scalars(), &state.fields)?;
        let tiling = Arc::clone(&fields.tiling);
        let mut swarms = Swarm::all_of(scene)?;
        swarms.iter_mut().try_for_each(|swarm| swarm.set_named(&state.fields))?;
        let outside = find_named(&state.fields, OutsideAir::NAME);
        let mut simulation = Self { swarms, ..Self::start(scene, backend, fields, state.clock)? };
        if let Some(detail) = &mut simulation.stepper.detail {
            detail.set_named(&tiling, &state.fields)?;
        }
        simulation.stepper.expansions.fitted =
            expansion::from_named(&state.fields, &simulation.stepper.domain)?;
        simulation.statistics.max_divergence = state.max_divergence;
        simulation.runaway.note_driver(simulation.stepper.fluid.top_speeds()?.max_element());
        match outside {
            Some(packed) => simulation.rasterizer.set_outside(packed)?,
            // Format version 1 lacks it. One long step is exact for a steady wind.
            // `start` has blown the last step already.
            None => {
                let time = state.clock.time();
                let until = state.clock.last_step().map_or(time, |[from, _]| from);
                let age = (until + scene.animation().preroll) as f32;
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
        let mut rasterizer = Rasterizer::new(
            scene,
            domain,
            Arc::clone(&fields.tiling),
            last_step.map_or(clock.time(), |step| step[0]),
        )?;
        rasterizer.ambient_wind_at(scene, clock.time())?;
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
            stepper: Stepper { fluid, detail, domain, settings, expansions: Expansions::default() },
            rasterizer,
            swarms: Swarm::all_of(scene)?,
            clock,
            runaway: RunawayCheck::default(),
            statistics: Statistics::default(),
            reserve: Reserve { bytes: Self::bytes_needed(scene) as f64, ..Reserve::default() },
            _memory: ReleaseOnDrop,
        })
    }

    /// A step is refused if it does not fit beside this. At first it is the solver's own grids.
    pub(crate) fn set_reserve(&mut self, reserve: Reserve) {
        self.reserve = reserve;
    }

    /// The memory of a box's grids on the CPU. A step's [`Load`] comes on top, and has all the air
    /// that has no box.
    pub(crate) fn bytes_needed(scene: &Scene) -> u64 {
        let bytes = |domain: &Domain| {
            let patches = domain.bounds.coarsened(PATCH_SIDE);
            let has_rim = domain.extent().map(|cells| i32::from(cells % PATCH_SIDE == 0));
            let faces = 1.0 + (has_rim.as_dvec3() / patches.size().as_dvec3()).element_sum() / 3.0;
            (patches.count() * bytes_per_patch(scene, faces)) as u64
        };
        scene.domain().filter(|domain| domain.is_box()).map_or(0, bytes)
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
        tasks::on_a_worker(|| self.step_toward(frame))
            .map_err(|cause| SolverError::InFrame { frame, cause: Box::new(cause) })
    }

    fn step_toward(&mut self, frame: i32) -> Result<(), SolverError> {
        let steps_left = if self.scene.has_air() { self.steps_left()? } else { 1.0 };
        let mut clock = self.clock;
        let step = clock.tick(self.scene.animation(), steps_left);
        let voxels = self.stepper.detail.as_ref().map_or(0.0, Detail::voxels_held);
        let load = Load::of_step(&self.scene, &self.swarms, voxels, step)?;
        self.follow_smoke(load, step)?;
        self.clock = clock;
        arena::shrink();
        if !self.scene.has_air() {
            self.statistics.steps += 1;
            self.statistics.cell_steps += 1;
            return self.move_particles(step).map(drop);
        }
        for (part, times) in parts(self.stepper.settings.advection, step) {
            self.take_part(frame, part, times)?;
        }
        Ok(())
    }

    /// Gives a step the air that it needs, if there is memory for that and for its load.
    fn follow_smoke(&mut self, load: Load, step: [f64; 2]) -> Result<(), SolverError> {
        let Stepper { fluid, domain, settings, .. } = &mut self.stepper;
        let Some(envelope) = domain.envelope else { return Ok(load.require_memory(self.reserve)?) };
        let (speeds, times) = (
            fluid.speeds()?,
            Vec::from_iter(parts(settings.advection, step).into_iter().map(|it| it.1)),
        );
        let fields = fluid.fields(&self.scene.scalars())?;
        let reached = Reached::new(&self.scene, (domain, envelope), (fields, &speeds), &times)?;
        self.make_air(reached, load)
    }

    fn make_air(&mut self, reached: Reached, load: Load) -> Result<(), SolverError> {
        let require = |patches: f64, faces: f64| {
            load.with_air(&self.scene, patches, faces).require_memory(self.reserve)
        };
        let fluid = &mut self.stepper.fluid;
        let fields = fluid.fields(&self.scene.scalars())?;
        require(reached.fewest_patches(), 1.0)?;
        let tiling = reached.tiling(&fields.tiling);
        let faces: usize = (0..3).map(|axis| tiling.places_at(Site::Face(axis)).len()).sum();
        require(
            tiling.places.len() as f64,
            faces as f64 / (3 * tiling.places.len()).max(1) as f64,
        )?;
        let has_strays =
            fields.scalars.values().flat_map(|it| it.places()).any(|it| !tiling.contains(it));
        if tiling != *fields.tiling || has_strays {
            let tiling = Arc::new(tiling);
            fluid.retile(&tiling, self.rasterizer.outside())?;
            self.rasterizer.retile(tiling);
        }
        Ok(())
    }

    /// The cells along each axis of the least box that holds its air.
    pub(crate) fn extent(&self) -> [usize; 3] {
        self.tiling().hull().map_or([0; 3], |hull| hull.size().as_usizevec3().into())
    }

    /// The patches that have air.
    pub(super) fn tiling(&self) -> &Tiling {
        &self.obstacles().tiling
    }

    pub(super) fn obstacles(&self) -> &Obstacles {
        self.rasterizer.obstacles()
    }

    fn take_part(&mut self, frame: i32, part: Part, times: [f64; 2]) -> Result<(), SolverError> {
        let sources = self.rasterizer.sources(&self.scene, part, times)?;
        let solve = self.stepper.step(&sources, (times[1] - times[0]) as f32)?;
        let cells = self.tiling().cell_count();
        self.statistics.steps += 1;
        self.statistics.cell_steps += cells;
        self.statistics.most_cells = self.statistics.most_cells.max(cells);
        self.statistics.pressure_iterations += u64::from(solve.iterations);
        self.statistics.max_divergence = self.statistics.max_divergence.max(solve.divergence);

        let speeds = self.stepper.fluid.top_speeds()?;
        if !speeds.is_finite() {
            return Err(SolverError::BlewUp);
        }
        let (speed, domain) = (speeds.max_element(), self.stepper.domain);
        let cells_per_speed = self.scene.animation().frame_seconds() as f32 / domain.cell_size;
        if sources.designed_velocity.is_none() && self.runaway.suspects(speed, cells_per_speed) {
            let fields = self.stepper.fluid.fields(&self.every_channel())?;
            self.runaway.judge(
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
        let cells = self.extent().into_iter().max().unwrap_or(0);
        let Stepper { fluid, domain, settings, .. } = &mut self.stepper;
        let (now, then) = (self.scene.physics_at(time)?, self.scene.physics_at(end)?);
        let drivers =
            Drivers::new([&now, &then], [time, end], (fluid.as_mut(), self.scene.middle()))?;
        self.runaway.note_driver(drivers.speed_to_expect(cells as f32 * domain.cell_size));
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
        let ambient = self.rasterizer.outside().ambient.as_ref();
        let air = Air::new(
            (&self.stepper.domain, &fields.tiling),
            &fields.velocity,
            &fields.scalars,
            ambient,
        );
        let (mut trails, mut fine_trails) = (Vec::new(), Vec::new());
        for swarm in &mut self.swarms {
            let lists = swarm.advance(&self.scene, self.scene.has_air().then_some(&air), times)?;
            let mut stamps = lists.iter().map(|list| Stamp::of_trail(list, &self.scene.scalars()));
            let in_cells = stamps.next().filter(|stamp| !stamp.cells.is_empty());
            trails.extend(in_cells.map(|stamp| (Arc::new(stamp), 0.0)));
            fine_trails.extend(stamps);
        }
        drop(air);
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
        if self.stepper.detail.is_some() {
            // The frame and its picture take the room of the detail's next values.
            arena::release();
        }
        let time = self.clock.time();
        let fields =
            self.stepper.fluid.fields(&export::channels_for(&self.scene.scalars(), grids))?;
        let smoke = self.stepper.detail.as_ref().map_or((&fields.scalars, 1), Detail::smoke);
        let particles = self.swarms.iter().map(Swarm::particles).collect();
        Ok(Frame { particles, ..export::frame(fields, smoke, &self.stepper.domain, time, grids)? })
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
        Ok(Measures { detail, ..Measures::of(fields, &self.stepper.domain)? })
    }

    pub(crate) fn inspect(&mut self, quantity: Quantity) -> Result<Inspection, SolverError> {
        let fields = self.stepper.fluid.fields(&self.every_channel())?;
        Ok(Inspection::of(
            quantity,
            fields,
            &self.stepper.domain,
            &self.rasterizer.obstacles().solid,
        )?)
    }

    /// The scene's forces at a time, with their shadows, as they would act on its initial state in
    /// the patches that have air now.
    pub(crate) fn forces_at(&self, time: f64) -> Result<Inspection, SolverError> {
        let (scene, domain, tiling) =
            (&self.scene, &self.stepper.domain, &self.rasterizer.obstacles().tiling);
        let (fields, physics) = (initial_fields(scene, domain, tiling)?, scene.physics_at(time)?);
        let obstacles = Obstacles::at_rest(domain, Arc::clone(tiling), &physics.colliders);
        let forces = Forces::new(&physics, scene.animation().frame_seconds() as f32);
        let accelerations = cpu::accelerations(domain, &fields, &obstacles, &forces.fields)?;
        Ok(Inspection::new(accelerations.into(), &fields, &obstacles.solid))
    }

    pub(crate) fn state(&mut self) -> Result<State, SolverError> {
        let mut fields = self.stepper.fluid.fields(&self.every_channel())?.to_named();
        fields.extend(self.swarms.iter().map(Swarm::to_named));
        fields.extend(self.stepper.detail.iter().flat_map(|it| it.to_named(self.tiling())));
        fields.extend(expansion::to_named(&self.stepper.expansions.fitted));
        fields.push((OutsideAir::NAME.into(), self.rasterizer.outside().to_packed()));
        Ok(State { clock: self.clock, max_divergence: self.statistics.max_divergence, fields })
    }

    pub(crate) fn statistics(&self) -> Statistics {
        let detail = self.stepper.detail.as_ref().map(|detail| detail.work).unwrap_or_default();
        Statistics { stages: self.stepper.fluid.stages(), detail, ..self.statistics }
    }

    /// The tasks of each stage, if its steps were taken while a graph was being recorded.
    pub(super) fn graphs(&self) -> Stages<Graph> {
        self.stepper.fluid.graphs()
    }

    pub(crate) fn adapter(&self) -> Option<&str> {
        self.stepper.fluid.adapter()
    }

    pub(crate) fn warnings(&self) -> Vec<String> {
        self.stepper.fluid.warnings().into_iter().chain(self.runaway.warning.clone()).collect()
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
        BackendKind::Cpu => Ok(Box::new(Cpu::new(domain, fields, crate::simd::level()))),
        BackendKind::Gpu if !domain.is_box() => Err(SolverError::Gpu(NEEDS_A_BOX.into())),
        #[cfg(feature = "gpu")]
        BackendKind::Gpu => {
            let dense = super::dense_fields::DenseFields::of(&{ fields })?;
            Ok(Box::new(super::gpu::Gpu::new(domain, dense)?))
        }
        #[cfg(not(feature = "gpu"))]
        BackendKind::Gpu => Err(SolverError::Gpu(
            "this build has no GPU solver; build with `--features gpu`, or use `--backend cpu`"
                .into(),
        )),
    }
}

fn checked_domain(scene: &Scene) -> Result<Domain, SolverError> {
    let domain = *scene.domain().ok_or(SolverError::NoDomain)?;
    if domain.is_box() && i32::try_from(Layout::new(domain.cells()).len()).is_err() {
        return Err(SolverError::TooManyCells(domain.cell_count() as u64));
    }
    Ok(domain)
}

fn initial_fields(
    scene: &Scene,
    domain: &Domain,
    tiling: &Arc<Tiling>,
) -> Result<Fields, SolverError> {
    let mut fields = Fields::new(Arc::clone(tiling), &scene.scalars());
    let initial = scene.initial();
    for (&channel, grid) in &mut fields.scalars {
        if let Some(given) = initial.of(channel) {
            *grid = evaluated(domain, given)?;
        }
    }
    if let Some(velocity) = &initial.velocity {
        fields.set_velocity(domain, velocity)?;
    }
    Ok(fields)
}
