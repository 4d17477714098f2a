//! The memory and disk that a job will take, reckoned before it starts.

use super::{Failure, Job};
use crate::format::vdb::Precision;
use crate::frame::{Frame, GridSet, Particle};
use crate::grid::sparse::BRICK_VOXELS;
use crate::memory::{self, Footprint, PROGRAM_BYTES};
use crate::render;
use crate::scene::Format;
use crate::scene::physics::Domain;
use crate::solver::{
    BackendKind, Load, NEEDS_A_BOX, Rehearsal, Reserve, Simulation, TO_KEEP_LESS_AIR,
};

/// The share of a domain that smoke is taken to reach, over an animation.
const SMOKY_SHARE: f64 = 0.25;
/// The share that is taken to lie in bricks with any smoke, in the fullest frame, unless emitters
/// cover more. Only those are held.
const BRICKED_SHARE: f64 = 0.6;
/// The share of the fullest frame's voxels of detail that a frame is taken to have smoke in.
const MEAN_FULLNESS: f64 = 0.5;
/// What a voxel of detail spares the renderer, whose light has fewer cells than such voxels.
const SPARED_LIGHT_BYTES: f64 = 8.0;
/// Three of velocity, density, temperature and pressure.
const STATE_FIELDS: f64 = 6.0;
/// Two sets of texture coordinates, and the strength.
const EDDY_FIELDS: f64 = 7.0;
/// A picture is being rendered, the one before is being encoded, and the encoder has its copy.
const PICTURES_AT_ONCE: f64 = 3.0;
const PARTICLE_BYTES: f64 = size_of::<Particle>() as f64;
/// A particle's place in the order of drawing.
const DRAWING_BYTES: f64 = size_of::<[u32; 2]>() as f64;

/// For each voxel of each grid: the frames that are held, their carried copies, and the sum.
const RETIMING_BYTES: u32 = 28;

/// In bytes. They are estimates, since they depend on how far the smoke will spread.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    pub cache_disk: u64,
    pub picture_disk: u64,
    /// The solver's grids, and their copy in a checkpoint.
    grids: f64,
    /// In the bricks of the fullest frame. With detail, the load has them instead.
    voxels: f64,
    /// For the frame that is being cached, and for the renderer.
    per_voxel: f64,
    /// For the copy of the detail in a checkpoint.
    per_fine_voxel: f64,
    /// Beside the solver's own.
    per_particle: f64,
    load: Load,
    triangles: Footprint,
    pictures: f64,
    /// For the copy in a checkpoint of each cell that has no box.
    per_cell: f64,
    /// In a frame's bricks, for each of those cells. With detail, the load has them instead.
    voxels_per_cell: f64,
    /// Of a box.
    cells: [usize; 3],
    picture_size: [u32; 2],
    /// The last that is simulated.
    last_frame: i32,
}

impl Needs {
    pub fn of(job: &Job) -> Result<Self, Failure> {
        Self::with_source_frames(job, &job.source_frames()?)
    }

    /// For a caller that has the [`Job::source_frames`] already.
    pub fn with_source_frames(job: &Job, frames: &[i32]) -> Result<Self, Failure> {
        let (triangles, last_frame) = (job.scene.meshes_footprint(), frames[frames.len() - 1]);
        let mut needs = Self { triangles, last_frame, ..Self::default() };
        match job.scene.domain().filter(|_| job.simulates()) {
            Some(domain) => needs.add_simulation(job, domain)?,
            None => {
                needs.load.particles =
                    job.scene.most_particles().iter().copied().fold(0, u64::saturating_add);
                // The file's bytes, and what they decode to.
                needs.per_particle = 2.0 * PARTICLE_BYTES;
            }
        }
        needs.add_pictures(job)?;
        Ok(needs)
    }

    /// With as much air, where there is no box, as a rehearsal has foreseen.
    pub fn rehearsed(mut self, job: &Job, Rehearsal { cells, voxels, .. }: &Rehearsal) -> Self {
        if job.scene.domain().is_some_and(|domain| !domain.is_box()) {
            (self.load.cells, self.load.voxels) = (cells.most, voxels.most);
            self.cache_disk =
                self.cache_bytes(job, cells.most, [cells.mean, MEAN_FULLNESS * voxels.mean]);
        }
        self
    }

    /// For a tool that keeps grids of its own.
    pub fn with_more_for_each_cell(self, bytes: u64) -> Self {
        Self {
            grids: self.grids + bytes as f64 * self.cell_count(),
            per_cell: self.per_cell + bytes as f64,
            ..self
        }
    }

    /// Meshes are built before any other work.
    pub fn memory(&self) -> u64 {
        let working = self.reserve().bytes + self.load.bytes(self.reserve());
        working.max(PROGRAM_BYTES + self.triangles.peak()) as u64
    }

    pub fn disk(&self) -> u64 {
        self.cache_disk.saturating_add(self.picture_disk)
    }

    /// What each of the solver's steps must leave room for.
    pub(super) fn reserve(&self) -> Reserve {
        let bytes = PROGRAM_BYTES + self.triangles.held + self.domain_memory() + self.pictures;
        Reserve {
            bytes,
            per_particle: self.per_particle,
            per_voxel: self.per_voxel + self.per_fine_voxel,
            per_cell: self.per_cell + self.voxels_per_cell * self.per_voxel,
        }
    }

    /// Names the part that takes the most.
    pub fn require_memory(&self) -> Result<(), Failure> {
        let ([x, y, z], [width, height], load) = (self.cells, self.picture_size, &self.load);
        let particles = load.particle_bytes + load.particles as f64 * self.per_particle;
        let room = memory::allowed() as f64 - (self.memory() as f64 - particles);
        let most_particles = (room / particles * load.particles as f64) as u64;
        let fewer = self.fewer_cells();
        let parts = [
            (
                load.air_bytes(self.reserve()),
                format!("a scene whose smoke takes some {:.0} cells of air", load.cells),
                TO_KEEP_LESS_AIR.to_owned(),
            ),
            (self.domain_memory(), format!("a domain of {x}×{y}×{z} cells"), fewer.to_owned()),
            (
                load.detail_bytes(self.reserve()),
                format!("a scene with some {:.0} voxels of detail", load.voxels),
                format!("lower detail.scale, or {fewer}"),
            ),
            (
                self.pictures,
                format!("a picture of {width}×{height} pixels"),
                "lower render.width and render.height".to_owned(),
            ),
            (
                load.stamps.peak(),
                format!("a scene with emitters over {:.0} cells", load.emitted_cells),
                format!("make them smaller, or {fewer}"),
            ),
            (
                self.triangles.and(load.meshes).peak(),
                "a scene with these meshes".to_owned(),
                format!("use coarser ones, or {fewer}"),
            ),
            (
                particles,
                format!("a scene of {} particles", load.particles),
                format!(
                    "the limit is {most_particles} particles: lower `count`, `rate` or `lifetime`"
                ),
            ),
        ];
        let largest = parts.iter().max_by(|one, other| one.0.total_cmp(&other.0));
        let (_, purpose, advice) = largest.expect("there are parts");
        Ok(memory::require(self.memory(), purpose, advice)?)
    }

    /// For a simulated frame, whose smoke may have spread further than was foreseen.
    pub fn require_memory_to_render(&self, number: i32, smoke: &Frame) -> Result<(), Failure> {
        let voxels = (smoke.density.bricks().len() * BRICK_VOXELS) as f64;
        let particles = smoke.particles.iter().map(|system| system.len() as u64).sum();
        let load = Load { particles, ..self.load };
        let bytes = match load.voxels > 0.0 {
            true => Self { load: Load { voxels, ..load }, ..self.clone() }.memory(),
            false => Self { voxels, load, ..self.clone() }.memory(),
        };
        let purpose = format!("frame {number}, with {voxels} voxels and {particles} particles,");
        let advice = format!("{}, or run the same command with more memory", self.fewer_cells());
        memory::require(bytes, &purpose, &advice).map_err(Failure::work)
    }

    fn fewer_cells(&self) -> &'static str {
        if self.cell_count() > 0.0 { "lower domain.resolution" } else { "raise domain.cell_size" }
    }

    fn domain_memory(&self) -> f64 {
        self.grids + self.voxels * self.per_voxel
    }

    fn cell_count(&self) -> f64 {
        self.cells.iter().map(|&count| count as f64).product()
    }

    fn add_simulation(&mut self, job: &Job, domain: &Domain) -> Result<(), Failure> {
        if job.backend == BackendKind::Gpu && !domain.is_box() {
            return Err(Failure::usage(NEEDS_A_BOX));
        }
        self.cells = if domain.is_box() { domain.cells() } else { [0; 3] };
        self.load = Load::foreseen(&job.scene, self.last_frame)?;
        let (cells, is_detailed) = (self.cell_count(), job.scene.detail().is_some());
        self.grids = Simulation::bytes_needed(&job.scene) as f64;
        if !is_detailed {
            self.voxels = self.load.emitted_cells.clamp(BRICKED_SHARE * cells, cells);
            self.voxels_per_cell = BRICKED_SHARE;
        }
        let Some(stored) = Stored::of(job) else { return Ok(()) };
        self.per_cell = stored.state_bytes;
        self.per_fine_voxel = job.scene.scalars().len() as f64 * 4.0;
        self.grids += cells * stored.state_bytes;
        // Velocity stays on the solver's cells, which are few beside the detail's voxels.
        let components = stored.scalars + if is_detailed { 0.0 } else { stored.velocity };
        self.per_voxel += components * (4.0 + stored.value_bytes);
        // The solver goes on from a copy while a frame or a checkpoint is written.
        self.per_particle += PARTICLE_BYTES;
        self.cache_disk = self.cache_bytes(job, cells, [cells, MEAN_FULLNESS * self.load.voxels]);
        Ok(())
    }

    /// Given the most cells, and the mean cells and voxels of detail in a frame.
    fn cache_bytes(&self, job: &Job, most_cells: f64, [cells, voxels]: [f64; 2]) -> u64 {
        let Some(stored) = Stored::of(job) else { return 0 };
        let frames = f64::from(self.last_frame.abs_diff(job.scene.animation().first_frame) + 1);
        let particles = self.load.particles as f64 * PARTICLE_BYTES * (frames + 1.0);
        let smoky = if job.scene.detail().is_some() { voxels } else { SMOKY_SHARE * cells };
        let values = smoky * stored.scalars + SMOKY_SHARE * cells * stored.velocity;
        let checkpoint = most_cells * stored.state_bytes + self.load.voxels * self.per_fine_voxel;
        (checkpoint + particles + values * stored.value_bytes * frames) as u64
    }

    fn add_pictures(&mut self, job: &Job) -> Result<(), Failure> {
        let mut voxel_bytes = 0;
        for shot in job.shots_to_render() {
            let look = shot.scene.look(job.frames[0])?;
            voxel_bytes = voxel_bytes.max(render::bytes_per_voxel(&look));
            let (width, height) = (look.settings.width, look.settings.height);
            let bytes = render::bytes_needed(&look) as f64;
            let pixels = f64::from(width) * f64::from(height);
            // Typical of smoke on a plain background.
            let file_bytes = |format| match format {
                Format::Exr => bytes / 8.0,
                Format::Png => pixels,
                Format::Deep | Format::Atlas => pixels * 12.0,
                Format::Html => pixels * 4.0 / 3.0,
                Format::Gif => pixels / 3.0,
                Format::Mp4 => pixels / 30.0,
            };
            let formats = shot.still_formats().into_iter().chain(shot.movie_formats());
            let disk = formats.map(file_bytes).sum::<f64>() * job.frames.len() as f64;
            self.picture_disk = self.picture_disk.saturating_add(disk as u64);
            self.pictures += bytes * PICTURES_AT_ONCE + look.sky_bytes() as f64;
            self.picture_size = self.picture_size.max([width, height]);
        }
        if job.scene.has_playback() && voxel_bytes > 0 {
            let grids =
                1 + job.shown_grids().scalars.len() as u32 + 4 * u32::from(job.scene.is_colored());
            voxel_bytes += grids * RETIMING_BYTES;
        }
        // The renderer works between steps, in the room of the detail's next values and its checkpoint.
        let idle = self.load.per_voxel / 2.0 + self.per_fine_voxel + SPARED_LIGHT_BYTES;
        let idle = if self.load.voxels > 0.0 { idle } else { 0.0 };
        self.per_voxel += (f64::from(voxel_bytes) - idle).max(0.0);
        if !job.shots_to_render().is_empty() {
            self.per_particle += DRAWING_BYTES;
        }
        Ok(())
    }
}

/// What a job's cache keeps.
struct Stored {
    /// Numbers for each voxel of a frame.
    scalars: f64,
    velocity: f64,
    value_bytes: f64,
    /// For each cell of a checkpoint.
    state_bytes: f64,
}

impl Stored {
    fn of(job: &Job) -> Option<Self> {
        let (settings, colors) = (job.scene.cache(), 3.0 * f64::from(job.scene.is_colored()));
        let GridSet { scalars, velocity } = &settings.grids;
        let eddies = if job.scene.detail().is_some() { EDDY_FIELDS } else { 0.0 };
        job.cache.as_ref().map(|_| Self {
            scalars: 1.0 + colors + scalars.len() as f64,
            velocity: 3.0 * f64::from(*velocity),
            value_bytes: if settings.precision == Precision::Half { 2.0 } else { 4.0 },
            state_bytes: (STATE_FIELDS + eddies + colors) * 4.0,
        })
    }
}
