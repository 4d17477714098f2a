//! The memory and disk that a job will take, reckoned before it starts.

use super::{Failure, Job, memory};
use crate::format::vdb::Precision;
use crate::frame::{GridSet, Particle};
use crate::render;
use crate::scene::Format;
use crate::solver::Simulation;

/// The program itself, with its threads' stacks.
const PROGRAM_BYTES: f64 = 16e6;
/// The share of a domain that smoke is taken to reach, over an animation.
const SMOKY_SHARE: f64 = 0.25;
/// The share that is taken to lie in bricks with any smoke, in the fullest frame. Only those are held.
const BRICKED_SHARE: f64 = 0.6;
/// Three of velocity, density, temperature and pressure.
const STATE_FIELDS: f64 = 6.0;
/// A picture is being rendered, the one before is being encoded, and the encoder has its copy.
const PICTURES_AT_ONCE: f64 = 3.0;

/// In bytes. They are estimates, since they depend on how far the smoke will spread.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    /// What grows with the domain: the solver, its frames, and the renderer's copy of them.
    pub domain_memory: u64,
    pub picture_memory: u64,
    pub cache_disk: u64,
    pub picture_disk: u64,
    particles: u64,
    cells: [usize; 3],
    picture_size: [u32; 2],
}

impl Needs {
    pub fn of(job: &Job) -> Result<Self, Failure> {
        let mut needs = Self { particles: job.scene.most_particles(), ..Self::default() };
        if let Some(domain) = job.scene.domain().filter(|_| job.simulates()) {
            needs.cells = domain.cells;
            needs.add_simulation(job);
        }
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
                Format::Html => pixels * 4.0 / 3.0,
                Format::Gif => pixels / 3.0,
                Format::Mp4 => pixels / 30.0,
            };
            let formats = shot.still_formats().into_iter().chain(shot.movie_formats());
            let disk = formats.map(file_bytes).sum::<f64>() * job.frames.len() as f64;
            needs.picture_disk = needs.picture_disk.saturating_add(disk as u64);
            needs.picture_memory =
                needs.picture_memory.saturating_add((bytes * PICTURES_AT_ONCE) as u64);
            needs.picture_size = needs.picture_size.max([width, height]);
        }
        let smoke = needs.cell_count() * BRICKED_SHARE * f64::from(voxel_bytes);
        needs.domain_memory = needs.domain_memory.saturating_add(smoke as u64);
        Ok(needs)
    }

    pub fn memory(&self) -> u64 {
        self.domain_memory.saturating_add(self.picture_memory).saturating_add(PROGRAM_BYTES as u64)
    }

    pub fn disk(&self) -> u64 {
        self.cache_disk.saturating_add(self.picture_disk)
    }

    /// Names whichever of the domain and the picture takes more.
    pub fn require_memory(&self) -> Result<(), Failure> {
        memory::require_particle_memory(self.particles)?;
        let ([x, y, z], [width, height]) = (self.cells, self.picture_size);
        let (purpose, advice) = if self.domain_memory > self.picture_memory {
            (format!("a domain of {x}×{y}×{z} cells"), "lower domain.resolution")
        } else {
            (
                format!("a picture of {width}×{height} pixels"),
                "lower render.width and render.height",
            )
        };
        memory::require_memory(self.memory(), &purpose, advice)
    }

    fn cell_count(&self) -> f64 {
        self.cells.iter().map(|&count| count as f64).product()
    }

    fn add_simulation(&mut self, job: &Job) {
        let cells = self.cell_count();
        let (settings, colors) = (job.scene.cache(), 3 * u8::from(job.scene.is_colored()));
        let mut memory = Simulation::bytes_needed(&job.scene) as f64;
        memory += self.particles as f64 * memory::PARTICLE_BYTES as f64;
        if job.cache.is_some() {
            let GridSet { scalars, velocity } = &settings.grids;
            let components = 1 + colors + scalars.len() as u8 + 3 * u8::from(*velocity);
            let frame_values = cells * f64::from(components);
            let value_bytes = if settings.precision == Precision::Half { 2.0 } else { 4.0 };
            let checkpoint = cells * (STATE_FIELDS + f64::from(colors)) * 4.0;
            let frames =
                job.frames[job.frames.len() - 1].abs_diff(job.scene.animation().first_frame) + 1;
            memory += checkpoint + BRICKED_SHARE * frame_values * (4.0 + value_bytes);
            let particles =
                self.particles as f64 * size_of::<Particle>() as f64 * f64::from(frames + 1);
            let grids = SMOKY_SHARE * frame_values * value_bytes * f64::from(frames);
            self.cache_disk = (checkpoint + particles + grids) as u64;
        }
        self.domain_memory = memory as u64;
    }
}
