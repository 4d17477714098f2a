//! All that the library promises: load a scene, step it or read a frame, look into that, and render it.

use std::fmt::Display;
use std::path::Path;

use bytemuck::Pod;
use glam::{DAffine3, IVec3};

use crate::cancellation::Cancellation;
use crate::channel::Channel;
use crate::format::{Image, vdb};
use crate::frame::GridSet;
use crate::grid::sparse::{BRICK_SIDE, SparseGrid, brick_offset, cube};
use crate::pipeline::{Failure, Job, Needs, Work};
use crate::scene::{Position, SceneError};
use crate::solver::{BackendKind, SolverError};
use crate::{frame, memory, pipeline, render, scene, solver};

/// Why a call failed, worded for the person who wrote the scene.
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    position: Option<Box<Position>>,
}

impl Error {
    fn new(cause: impl Display) -> Self {
        Self { message: cause.to_string(), position: None }
    }

    fn in_scene(cause: SceneError) -> Self {
        Self { message: cause.to_string(), position: cause.position }
    }

    /// An animated value may be found wrong only when its time comes.
    fn in_solver(cause: SolverError) -> Self {
        Self { position: cause.in_scene().and_then(|it| it.position.clone()), ..Self::new(cause) }
    }

    fn if_cancelled(cancellation: &Cancellation) -> Result<(), Self> {
        if cancellation.is_cancelled() { Err(Self::new("it was cancelled")) } else { Ok(()) }
    }

    /// Where in the scene the mistake lies, if the cause is one of its values.
    pub fn position(&self) -> Option<&Position> {
        self.position.as_deref()
    }
}

/// The same as the message, whose lines would be unreadable if they were escaped.
impl std::fmt::Debug for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// A scene file, checked.
#[derive(Clone)]
pub struct Scene(scene::Scene);

impl Scene {
    /// Reads a scene file. Paths in it are relative to that file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::load_with(path, &[])
    }

    /// The same, with overrides such as `"render.samples=64"`, as `--set` takes them.
    pub fn load_with(path: impl AsRef<Path>, overrides: &[&str]) -> Result<Self, Error> {
        scene::Scene::load(path, &owned(overrides)).map(Self).map_err(Error::in_scene)
    }

    /// Reads a scene from text. `name` stands for the file in messages.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Self::parse_with(name, text, &[])
    }

    /// The same, with overrides.
    pub fn parse_with(name: &str, text: &str, overrides: &[&str]) -> Result<Self, Error> {
        scene::Scene::parse_at(Path::new(name), text, &owned(overrides))
            .map(Self)
            .map_err(Error::in_scene)
    }

    /// How many frames the animation has.
    pub fn frame_count(&self) -> u32 {
        self.0.animation().frames
    }

    /// Renders a frame with this scene's camera, lights and `[smoke]`, which need not be those of
    /// the scene that was simulated. The picture is the one that the command would make.
    pub fn render(&self, frame: &Frame) -> Result<Image, Error> {
        self.render_until(frame, &Cancellation::default())
    }

    /// The same, but it fails soon after it is cancelled.
    pub fn render_until(&self, frame: &Frame, cancellation: &Cancellation) -> Result<Image, Error> {
        let look = self.0.picture_of_frame(frame.number).map_err(Error::in_scene)?;
        memory::require(render::bytes_needed(&look), "the picture", "make it smaller")
            .map_err(Error::new)?;
        let stage = pipeline::stage_of(&self.0, cancellation);
        Error::if_cancelled(cancellation)?;
        let stage = stage.map_err(Error::new)?;
        let smoke =
            pipeline::as_cached(&frame.grids, self.0.cache().precision, &self.0.shown_grids());
        // Without a domain, the scene's volumes are what the frame stands in for.
        let volumes = self.0.domain().map(|_| pipeline::read_volumes(&self.0, frame.number));
        let volumes = volumes.transpose().map_err(Error::new)?.unwrap_or_default();
        render::render_all((Some(&smoke), &volumes), &look, &stage, cancellation)
            .map(|rendered| rendered.image)
            .map_err(Error::new)
    }
}

fn owned(overrides: &[&str]) -> Vec<String> {
    overrides.iter().copied().map(str::to_owned).collect()
}

/// The air of a scene's `[domain]`, stepped a frame at a time on rayon's threads.
pub struct Simulation {
    solver: solver::Simulation,
    first_frame: i32,
}

impl Simulation {
    /// Fails if the scene has no `[domain]`, or one that is too big for memory.
    pub fn new(scene: &Scene) -> Result<Self, Error> {
        if scene.0.domain().is_none() {
            return Err(Error::new("there is nothing to simulate: the scene has no [domain]"));
        }
        let job =
            Job { work: Work::Simulate, cache: None, ..Job::new(scene.0.clone(), "", "".into()) };
        Needs::of(&job).and_then(|needs| needs.require_memory()).map_err(Error::new)?;
        let solver =
            solver::Simulation::new(&scene.0, BackendKind::Cpu).map_err(Error::in_solver)?;
        Ok(Self { solver, first_frame: scene.0.animation().first_frame })
    }

    /// Simulates the next frame. The first call includes the pre-roll.
    pub fn step(&mut self) -> Result<(), Error> {
        self.step_until(&Cancellation::default())
    }

    /// The same, but it fails soon after it is cancelled. Another call goes on to the same frame.
    pub fn step_until(&mut self, cancellation: &Cancellation) -> Result<(), Error> {
        let frames_done = self.solver.frames_done();
        while self.solver.frames_done() == frames_done {
            Error::if_cancelled(cancellation)?;
            self.solver.step().map_err(Error::in_solver)?;
        }
        Ok(())
    }

    /// A copy of the grids as the last step left them.
    pub fn frame(&mut self) -> Result<Frame, Error> {
        let number =
            self.first_frame.saturating_add_unsigned(self.solver.frames_done()).saturating_sub(1);
        let grids = self.solver.whole_frame();
        Ok(Frame { number, grids: grids.map_err(Error::new)? })
    }
}

/// The smoke at one moment.
#[derive(Clone, Debug)]
pub struct Frame {
    number: i32,
    grids: frame::Frame,
}

impl Frame {
    /// Reads an OpenVDB file, such as one of a cache, as the frame with this number. Its grids lie where
    /// the file puts them.
    pub fn read(path: impl AsRef<Path>, number: i32) -> Result<Self, Error> {
        let scalars =
            [Channel::Temperature, Channel::Fuel, Channel::Flame].map(|it| it.name().to_owned());
        let wanted = vdb::Selection::of(&GridSet { scalars: scalars.into(), velocity: true });
        let bytes = pipeline::read_file(path.as_ref()).map_err(Error::new)?;
        let decoded =
            vdb::decode(&bytes, &wanted).map_err(|it| Failure::file("read", path.as_ref(), it));
        Ok(Self { number, grids: decoded.map_err(Error::new)?.0 })
    }

    /// As in file names.
    pub fn number(&self) -> i32 {
        self.number
    }

    /// In seconds.
    pub fn time(&self) -> f64 {
        self.grids.time
    }

    /// How much smoke there is. Emitters give about 1.
    pub fn density(&self) -> Grid<'_, 1> {
        Grid(&self.grids.density)
    }

    /// Unitless; ambient is 0.
    pub fn temperature(&self) -> Option<Grid<'_, 1>> {
        self.scalar(Channel::Temperature)
    }

    /// What has yet to burn, in a scene with fire.
    pub fn fuel(&self) -> Option<Grid<'_, 1>> {
        self.scalar(Channel::Fuel)
    }

    /// From 0 to 1, in a scene with fire. It is what glows.
    pub fn flame(&self) -> Option<Grid<'_, 1>> {
        self.scalar(Channel::Flame)
    }

    fn scalar(&self, channel: Channel) -> Option<Grid<'_, 1>> {
        self.grids.scalars.get(channel.name()).map(|grid| Grid(grid))
    }

    /// In m/s along the world's axes. It is kept only in and around the smoke.
    pub fn velocity(&self) -> Option<Grid<'_, 3>> {
        self.grids.velocity.as_ref().map(|grid| Grid(grid))
    }

    /// What multiplies the albedo, in a scene with coloured smoke.
    pub fn color(&self) -> Option<Grid<'_, 3>> {
        self.grids.color.as_ref().map(|grid| Grid(grid))
    }
}

/// A view of one quantity, with `N` numbers at the centre of each cell. Index `[0, 0, 0]` is the
/// cell at a box's lowest corner; without one it is at the origin, or on the floor below that, and
/// indices may be negative. With `[detail]`, all but velocity are on its finer cells.
#[derive(Clone, Copy)]
pub struct Grid<'a, const N: usize>(&'a dyn Voxels<N>);

impl<const N: usize> Grid<'_, N> {
    /// A cell's value. It is zero outside the domain.
    pub fn get(&self, index: [i32; 3]) -> [f32; N] {
        self.0.value(index.into())
    }

    /// The centre of a cell, in metres.
    pub fn position(&self, index: [i32; 3]) -> [f64; 3] {
        self.0.to_world().transform_point3(IVec3::from(index).as_dvec3()).into()
    }

    /// The index and value of every cell that is not zero, in no promised order.
    pub fn cells(&self) -> impl Iterator<Item = ([i32; 3], [f32; N])> {
        self.0.stored().filter(|(_, value)| *value != [0.0; N])
    }
}

/// Hides how a grid is stored, and the vector type that it holds.
trait Voxels<const N: usize>: Sync {
    fn value(&self, index: IVec3) -> [f32; N];
    fn to_world(&self) -> DAffine3;
    fn stored(&self) -> Box<dyn Iterator<Item = ([i32; 3], [f32; N])> + '_>;
}

impl<T: Pod + Default + Sync, const N: usize> Voxels<N> for SparseGrid<T>
where
    [f32; N]: Pod,
{
    fn value(&self, index: IVec3) -> [f32; N] {
        bytemuck::cast(self.get(index))
    }

    fn to_world(&self) -> DAffine3 {
        self.index_to_world()
    }

    fn stored(&self) -> Box<dyn Iterator<Item = ([i32; 3], [f32; N])> + '_> {
        let in_bricks = self.bricks().iter().flat_map(|brick| {
            cube(BRICK_SIDE)
                .map(|offset| (brick.origin + offset, brick.values[brick_offset(offset)]))
        });
        let in_tiles = self
            .tiles()
            .iter()
            .flat_map(|tile| cube(tile.side).map(|offset| (tile.origin + offset, tile.value)));
        Box::new(
            in_bricks.chain(in_tiles).map(|(index, value)| (index.into(), bytemuck::cast(value))),
        )
    }
}
