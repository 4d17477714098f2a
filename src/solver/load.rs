//! The memory that a step takes beside the grids, which changes as a scene plays.

use glam::{IVec3, Vec3};

use super::SolverError;
use super::cpu::{self, Detail};
use super::geometry::cells_near;
use super::sources::{Cover, EmittedFace, Span};
use crate::expr::Field;
use crate::frame::Particle;
use crate::grid::arena::CHUNK_BYTES;
use crate::grid::patches::PATCH_SAMPLES;
use crate::memory::{self, Footprint, Shortage};
use crate::particles::{Deposit, Swarm, birthplace_cell_size, trail_cells};
use crate::scene::particles::{Attraction, Inertia, Motion, Reach, System};
use crate::scene::physics::{DetailSettings, Domain, Emitter, Physics};
use crate::scene::{Scene, SceneError};
use crate::shape::PlacedShape;

/// Longer shots are foreseen at this many frames, evenly spread.
const MOST_FRAMES_FORESEEN: f64 = 250.0;
/// The share of a domain that trails are taken to touch in one step, however many they are.
const TRAILED_SHARE: f64 = 0.5;
/// The share of a domain that the detail's patches are foreseen to fill, unless more is sure to be.
const DETAILED_SHARE: f64 = 0.15;
/// Without a box, a component of the velocity has about this many patches for each with air.
const FACES_IN_OPEN_AIR: f64 = 1.25;
pub(crate) const TO_KEEP_LESS_AIR: &str =
    "raise `domain.cell_size`, `domain.cutoff` or `solver.dissipation`";
/// Attraction within a radius keeps a sorted copy, its order, the buckets and two accelerations.
const NEIGHBOR_SEARCH_BYTES: usize = size_of::<(Particle, [u32; 2], [Vec3; 2])>();

/// The bytes that the process needs for all but a step's [`Load`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reserve {
    pub bytes: f64,
    /// For the copies of it that are written and drawn.
    pub per_particle: f64,
    /// The same for each voxel of the detail.
    pub per_voxel: f64,
    /// And for each cell of air that has no box.
    pub per_cell: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Load {
    /// Of air that has no box, and the bytes that the solver takes for each.
    pub cells: f64,
    pub per_cell: f64,
    /// The samples that a component of its velocity has for each.
    pub faces: f64,
    /// The cells that emitters cover, and what those give them.
    pub emitted_cells: f64,
    pub stamps: Footprint,
    pub particles: u64,
    /// Of the particles themselves, their search for neighbours and their trails.
    pub particle_bytes: f64,
    /// In the detail's patches, and the bytes that the solver takes for each.
    pub voxels: f64,
    pub per_voxel: f64,
    /// The meshes' distance grids.
    pub meshes: Footprint,
}

impl Load {
    /// The most of each part, from the pre-roll to the end of `last_frame`.
    pub(crate) fn foreseen(scene: &Scene, last_frame: i32) -> Result<Self, SceneError> {
        let animation = scene.animation();
        let (begin, finish) = (-animation.preroll, animation.time_of(last_frame));
        let dt = animation.frame_seconds();
        let count = ((finish - begin) / dt).round().clamp(1.0, MOST_FRAMES_FORESEEN);
        let mut ends: Vec<_> = (1..=count as u32)
            .map(|nth| begin + (finish - begin) * f64::from(nth) / count)
            .collect();
        // A blast may be over before the next of those.
        let emitters = scene.outline_at(finish)?.emitters;
        let starts = emitters.iter().map(|emitter| emitter.start.max(begin));
        ends.extend(starts.filter(|start| *start < finish).map(|start| start + 0.5 * dt));
        ends.sort_by(f64::total_cmp);
        ends.dedup();
        // The solver finds a fault in a value, if it ever reads that very moment.
        let each = ends
            .into_iter()
            .flat_map(|end| Self::of_emitters(scene, Scene::outline_at, [end - dt, end]));
        let most = each.max_by(|one, other| one.stamps.peak().total_cmp(&other.stamps.peak()));
        let mut most = most.unwrap_or_default();
        if let Some((domain, detail)) = scene.domain().filter(|it| it.is_box()).zip(scene.detail())
        {
            let cells = domain.cell_count() as f64;
            let fills = |it: &Field| it.constant().is_some_and(|level| level != Vec3::ZERO);
            let share =
                if scene.initial().scalars.values().any(fills) { 1.0 } else { DETAILED_SHARE };
            most.voxels = most.emitted_cells.clamp(share * cells, cells) * voxels_in_a_cell(detail);
        }
        if scene.domain().is_some_and(|domain| !domain.is_box()) {
            // How far the smoke will spread is for a rehearsal to tell.
            most.cells = most.emitted_cells;
            most.voxels = most.cells * scene.detail().map_or(0.0, voxels_in_a_cell);
        }
        most.with_meshes_and_particles(scene, scene.most_particles(), finish)
    }

    /// Of the step that is about to be taken.
    pub(super) fn of_step(
        scene: &Scene,
        swarms: &[Swarm],
        voxels: f64,
        times: [f64; 2],
    ) -> Result<Self, SolverError> {
        let counts = swarms.iter().map(|swarm| swarm.most_alive(scene, times));
        let counts = counts.collect::<Result<Vec<_>, _>>()?;
        Ok(Self { voxels, ..Self::of_emitters(scene, Scene::physics_at, times)? }
            .with_meshes_and_particles(scene, &counts, times[1])?)
    }

    /// With some patches of air that has no box, and `faces` as many for a component of its velocity.
    pub(super) fn with_air(self, scene: &Scene, patches: f64, faces: f64) -> Self {
        let samples = PATCH_SAMPLES as f64;
        let per_cell = bytes_per_patch(scene, faces) / samples;
        Self { cells: patches * samples, per_cell, faces, ..self }
    }

    /// A mesh is voxelised before the stamps that need it are made.
    pub(crate) fn bytes(&self, reserve: Reserve) -> f64 {
        self.stamps.and(self.meshes).peak()
            + self.particle_bytes
            + self.particles as f64 * reserve.per_particle
            + self.detail_bytes(reserve)
            + self.air_bytes(reserve)
    }

    pub(crate) fn air_bytes(&self, reserve: Reserve) -> f64 {
        // Patches are taken a chunk at a time, and the last may be all but empty.
        let spare = if self.cells > 0.0 { CHUNK_BYTES as f64 } else { 0.0 };
        spare + self.cells * (self.per_cell + self.faces * reserve.per_cell)
    }

    pub(crate) fn detail_bytes(&self, reserve: Reserve) -> f64 {
        self.voxels * (self.per_voxel + reserve.per_voxel)
    }

    /// Names whichever of the air, the detail, the particles and the emitters takes most.
    pub(super) fn require_memory(&self, reserve: Reserve) -> Result<(), Shortage> {
        let others = self.particle_bytes.max(self.stamps.peak());
        let (purpose, advice) = if self.air_bytes(reserve) > self.detail_bytes(reserve).max(others)
        {
            (
                format!("the smoke has spread, and a step with {:.0} cells of air", self.cells),
                TO_KEEP_LESS_AIR,
            )
        } else if self.detail_bytes(reserve) > others {
            (format!("a step with {} voxels of detail", self.voxels), "lower `detail.scale`")
        } else if self.particle_bytes > self.stamps.peak() {
            (format!("a step with {} particles", self.particles), "lower `rate` or `lifetime`")
        } else {
            let cells = self.emitted_cells;
            (format!("a step with emitters over {cells:.0} cells"), "make them smaller")
        };
        let advice = format!("{advice}, or run the same command with more memory");
        memory::require((reserve.bytes + self.bytes(reserve)) as u64, &purpose, &advice)
    }

    fn of_emitters(
        scene: &Scene,
        at: fn(&Scene, f64) -> Result<Physics, SceneError>,
        [start, end]: [f64; 2],
    ) -> Result<Self, SceneError> {
        let mut load = Self::default();
        let Some(domain) = scene.domain().filter(|_| scene.has_air()) else { return Ok(load) };
        let (before, after) = (at(scene, start)?, at(scene, end)?);
        for (before, emitter) in before.emitters.iter().zip(&after.emitters) {
            if emitter.start < end && start < emitter.end {
                load.add_emitter(scene, domain, emitter, [&before.shape, &emitter.shape]);
            }
        }
        Ok(load)
    }

    /// Of the fog with which the air starts.
    pub(super) fn of_initial(scene: &Scene, fog: &Emitter) -> Self {
        let mut load = Self::default();
        scene.domain().inspect(|domain| load.add_emitter(scene, domain, fog, [&fog.shape; 2]));
        load
    }

    fn add_emitter(
        &mut self,
        scene: &Scene,
        domain: &Domain,
        emitter: &Emitter,
        path: [&PlacedShape; 2],
    ) {
        let covered = cells_reached(domain, path);
        let held = covered * stamp_bytes_per_cell(scene, emitter);
        // It is made patch by patch, and then joined.
        self.stamps = self.stamps.and(Footprint { held, temporary: held });
        self.emitted_cells += covered;
        let fine = scene.detail().map(|detail| domain.refined(detail.scale));
        if emitter.shape.deforms() {
            let finest = fine.unwrap_or(*domain);
            let scan = emitter.shape.prepared_footprint(finest.cell_size);
            let temporary = scan.temporary + scan.held * f64::from(Cover::count(&finest, path));
            self.stamps = self.stamps.and(Footprint { held: 0.0, temporary });
        }
        if let Some(fine) = fine {
            let covered = cells_reached(&fine, path);
            let held = covered * scalar_stamp_bytes(scene);
            self.stamps = self.stamps.and(Footprint { held, temporary: held });
        }
    }

    /// Adds the meshes, and `counts` of each system's particles.
    fn with_meshes_and_particles(
        mut self,
        scene: &Scene,
        counts: &[u64],
        time: f64,
    ) -> Result<Self, SceneError> {
        let Some(domain) = scene.domain() else { return Ok(self) };
        // Each scalar has its values and its next ones, or else one scalar has its two rooms.
        self.per_voxel = (2 * scene.scalars().len() * size_of::<f32>()) as f64;
        self = self.with_air(scene, self.cells / PATCH_SAMPLES as f64, FACES_IN_OPEN_AIR);
        if scene.has_air() {
            let physics = scene.physics_at(time)?;
            for shape in physics.emitters.iter().map(|it| &it.shape).chain(&physics.colliders) {
                self.meshes = self.meshes.and(shape.prepared_footprint(domain.cell_size));
            }
        }
        for (index, &count) in counts.iter().enumerate() {
            let system = scene.system_at(index, time)?;
            if let Some(shape) = &system.shape {
                self.meshes =
                    self.meshes.and(shape.prepared_footprint(birthplace_cell_size(shape)));
            }
            self.particles = self.particles.saturating_add(count);
            self.particle_bytes += system_bytes(scene, domain, &system, count as f64);
        }
        Ok(self)
    }
}

/// `faces` is the patches that a component of the velocity has for each with air.
pub(super) fn bytes_per_patch(scene: &Scene, faces: f64) -> f64 {
    cpu::bytes_per_patch(faces, scene.scalars().len(), scene.solver().advection)
        + scene.detail().map_or(0.0, Detail::bytes_per_patch)
}

/// About how many cells a shape covers on its path.
fn cells_reached(domain: &Domain, [from, to]: [&PlacedShape; 2]) -> f64 {
    let ((from_min, from_max), (min, max)) = (from.bounds(), to.bounds());
    let bounding = cells_near(domain, (min.min(from_min), max.max(from_max)), 1.0).count();
    // Cells that are partly covered lie half a cell out, all round.
    let size = (max - min).as_dvec3() / f64::from(domain.cell_size) + 1.0;
    let fullness = f64::from(to.volume() / (max - min).element_product()).min(1.0);
    let copies = 1.0 + f64::from(from.travel(to) / domain.cell_size) / size.max_element();
    (fullness * size.element_product() * copies).min(bounding)
}

fn stamp_bytes_per_cell(scene: &Scene, emitter: &Emitter) -> f64 {
    let faces = if emitter.velocity.is_some() { size_of::<[EmittedFace; 3]>() } else { 0 };
    // The rasterizer and the step's constraints each have a copy of the spans.
    let expands = emitter.expansion.constant() != Some(Vec3::ZERO);
    let spans = if expands { size_of::<[Span; 3]>() } else { 0 };
    scalar_stamp_bytes(scene) + (faces + spans) as f64
}

fn scalar_stamp_bytes(scene: &Scene) -> f64 {
    (size_of::<IVec3>() + scene.scalars().len() * size_of::<[f32; 2]>()) as f64
}

fn voxels_in_a_cell(detail: DetailSettings) -> f64 {
    detail.scale.pow(3).into()
}

fn system_bytes(scene: &Scene, domain: &Domain, system: &System, count: f64) -> f64 {
    let search = match &system.motion {
        Motion::Inertial(Inertia {
            attraction: Some(Attraction { reach: Reach::Within { .. }, .. }),
            ..
        }) => NEIGHBOR_SEARCH_BYTES,
        _ => 0,
    };
    let touched = system.trail.as_ref().map_or(0.0, |trail| {
        (count * trail_cells(trail, domain)).min(TRAILED_SHARE * domain.bounds.count())
    });
    let touched = touched * (1.0 + scene.detail().map_or(0.0, voxels_in_a_cell));
    let stamped = size_of::<Deposit>() as f64 + scalar_stamp_bytes(scene);
    count * (size_of::<Particle>() + search) as f64 + touched * stamped
}
