//! A quick run on coarse cells, which tells where a shot's smoke will go and what it will cost.

use std::collections::BTreeMap;
use std::time::Instant;

use glam::{IVec3, Vec3};
use rustc_hash::FxHashSet;

use super::pace::CELLS_PER_ADVECTION;
use super::{BackendKind, Simulation, SolverError};
use crate::cancellation::Cancellation;
use crate::channel::Channel;
use crate::frame::Frame;
use crate::grid::block::{Block, PATCH_SIDE};
use crate::grid::sparse::{BRICK_SIDE, brick_offset, cube};
use crate::scene::Scene;
use crate::scene::physics::{Domain, Envelope};

/// Its cells, across the widest emitter of a scene without a box, and in all of a box.
const CELLS_ACROSS_EMITTER: f32 = 3.0;
const CELLS_IN_A_BOX: f64 = 20_000.0;
/// It stops after this much work, and takes the frames that are left to be like its last. One without
/// a box goes further, since the camera depends on it.
const MOST_CELL_STEPS: [f64; 2] = [1e8, 1e7];
/// What a step costs beside its cells, as a count of them.
const STEP_CELLS: f64 = 10_000.0;
/// Frames whose smoke it looks at, evenly spread.
const FRAMES_SEEN: u32 = 24;
/// Of the highest value so far: what will be seen in a picture, and what will keep air alive on
/// cells that blur it less.
const SEEN_SHARE: f32 = 0.05;
const LASTING_SHARE: f32 = 0.02;
/// Finer cells have faster cores.
const FINE_SPEED: f32 = 1.3;
/// The bounds are rounded out to this share of their size, so that rounding in the solver, which
/// differs between processors, seldom changes them.
const BOUNDS_STEP: f32 = 1.0 / 16.0;

#[derive(Default)]
pub(crate) struct Rehearsal {
    /// Of all the smoke that will be seen, and of the emitters.
    pub bounds: (Vec3, Vec3),
    /// The solver's cells, and the detail's voxels.
    pub cells: Work,
    pub voxels: Work,
    /// For each cell and step, on this machine.
    pub cell_seconds: f64,
    /// For all that does not grow with the cells, such as particles.
    pub other_seconds: f64,
    /// One from the second half of the shot, with its number.
    pub frame: Option<(i32, Frame)>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Work {
    pub most: f64,
    pub mean: f64,
    /// Summed over the steps.
    pub steps: f64,
}

impl Work {
    fn add(&mut self, count: f64, steps: f64, share_of_shot: f64) {
        self.most = self.most.max(count);
        self.mean += count * share_of_shot;
        self.steps += count * steps;
    }
}

impl Rehearsal {
    /// A step that fails ends it early, and is left for the real run to report.
    /// Cancelling ends it too.
    pub(crate) fn of(scene: &Scene, domain: &Domain, cancellation: &Cancellation) -> Self {
        let mut rehearsal =
            Self { bounds: (Vec3::INFINITY, Vec3::NEG_INFINITY), ..Self::default() };
        _ = rehearsal.play(scene, domain, cancellation);
        let animation = scene.animation();
        let stride = animation.frames.div_ceil(FRAMES_SEEN) as usize;
        for time in (animation.first_frame..=animation.last_frame())
            .step_by(stride)
            .map(|it| animation.time_of(it))
        {
            let emitters = scene.outline_at(time).map(|it| it.emitters).unwrap_or_default();
            let on = emitters.iter().filter(|it| (it.start..it.end).contains(&time));
            on.for_each(|emitter| rehearsal.enclose(emitter.shape.bounds()));
        }
        if !rehearsal.bounds.0.is_finite() {
            rehearsal.enclose((
                scene.middle() - scene.smoke_width(),
                scene.middle() + scene.smoke_width(),
            ));
        }
        let (min, max) = rehearsal.bounds;
        let step =
            ((max - min).max_element().max(domain.cell_size) * BOUNDS_STEP).log2().floor().exp2();
        rehearsal.bounds =
            (((min / step).floor() * step).max(domain.min()), (max / step).ceil() * step);
        rehearsal
    }

    fn enclose(&mut self, (min, max): (Vec3, Vec3)) {
        self.bounds = (self.bounds.0.min(min), self.bounds.1.max(max));
    }

    fn play(
        &mut self,
        scene: &Scene,
        domain: &Domain,
        cancellation: &Cancellation,
    ) -> Result<(), SolverError> {
        let (coarse, animation) = (coarsened(scene, domain), scene.animation());
        let mut simulation = Simulation::new(&scene.on(coarse), BackendKind::Cpu)?;
        let particles = scene.most_particles().iter().map(|&count| count as f64).sum::<f64>();
        let (stride, mut peaks) = (animation.frames.div_ceil(FRAMES_SEEN), BTreeMap::new());
        let (frames, mut done, mut seconds) = (f64::from(animation.frames), 0, 0.0);
        while done < animation.frames && !cancellation.is_cancelled() {
            let (started, earlier, mut is_spent) =
                (Instant::now(), simulation.statistics().steps, false);
            let until = animation.frames.min(done.saturating_add(stride));
            while simulation.frames_done() < until && !is_spent && !cancellation.is_cancelled() {
                simulation.step()?;
                let counts = simulation.statistics();
                let work =
                    counts.cell_steps as f64 + counts.steps as f64 * (STEP_CELLS + particles);
                is_spent = work > MOST_CELL_STEPS[usize::from(domain.is_box())];
            }
            seconds += started.elapsed().as_secs_f64();
            let (counts, frame) = (simulation.statistics(), simulation.whole_frame()?);
            let played = f64::from((simulation.frames_done() - done).max(1));
            let standing_for = f64::from(if is_spent { animation.frames } else { until } - done);

            let speed = simulation.measures()?.top_speed.unwrap_or(0.0) * FINE_SPEED;
            let advections = f64::from(speed / (CELLS_PER_ADVECTION * domain.cell_size))
                * animation.frame_seconds();
            let is_automatic = scene.solver().steps_per_frame.is_none() && scene.has_air();
            let own_steps = (counts.steps - earlier) as f64 / played;
            let steps = standing_for
                * if is_automatic { own_steps.max(advections + 0.5) } else { own_steps };
            let [cells, voxels] = self.look_at(&frame, &mut peaks, scene, [domain, &coarse]);
            self.cells.add(cells, steps, standing_for / frames);
            self.voxels.add(voxels, steps, standing_for / frames);

            let solving = counts.stages.advect + counts.stages.forces + counts.stages.project;
            self.cell_seconds = solving / counts.cell_steps.max(1) as f64;
            self.other_seconds =
                (seconds - solving) * frames / f64::from(simulation.frames_done().max(1));
            if self.frame.is_none() && (is_spent || f64::from(until) >= 0.6 * frames) {
                self.frame =
                    Some((animation.first_frame.saturating_add_unsigned(until - 1), frame));
            }
            done = if is_spent { animation.frames } else { until };
        }
        Ok(())
    }

    /// Takes a frame's smoke into the bounds, and gives the cells and the voxels that it would need.
    fn look_at(
        &mut self,
        frame: &Frame,
        peaks: &mut BTreeMap<Channel, f32>,
        scene: &Scene,
        [domain, coarse]: [&Domain; 2],
    ) -> [f64; 2] {
        let mut lasting = FxHashSet::default();
        for channel in scene.scalars().into_iter().filter(|it| !it.is_tint()) {
            let bricks = frame.scalars.get(channel.name()).unwrap_or(&frame.density).bricks();
            let peak = peaks.entry(channel).or_default();
            *peak = bricks.iter().flat_map(|brick| *brick.values).fold(*peak, f32::max);
            let is_seen = matches!(channel, Channel::Density | Channel::Flame);
            for (brick, offset) in
                bricks.iter().flat_map(|brick| cube(BRICK_SIDE).map(move |it| (brick, it)))
            {
                let (cell, value) = (brick.origin + offset, brick.values[brick_offset(offset)]);
                if is_seen && value > *peak * SEEN_SHARE {
                    let center = coarse.cell_center(cell);
                    self.enclose((center - coarse.cell_size, center + coarse.cell_size));
                }
                lasting.extend((value > *peak * LASTING_SHARE).then_some(cell));
            }
        }
        // The samples of all the patches within some samples of those cells.
        let covered = |size: f32, margin: f32| {
            let side = (PATCH_SIDE as f32 * size / coarse.cell_size).max(1.0);
            let (margin, mut patches) = (margin * size / coarse.cell_size, FxHashSet::default());
            for cell in &lasting {
                let [low, high] =
                    [-margin, 1.0 + margin].map(|more| (cell.as_vec3() + more) / side);
                let near = Block { low: low.floor().as_ivec3(), high: high.ceil().as_ivec3() };
                patches.extend(near.indices().filter(|it| it.y >= 0 || coarse.open[1][0]));
            }
            patches.len() as f64 * f64::from(side * coarse.cell_size / size).powi(3)
        };
        let cells = match domain.envelope {
            Some(Envelope { margin, .. }) => {
                covered(domain.cell_size, margin as f32 + CELLS_PER_ADVECTION)
            }
            None => domain.bounds.count(),
        };
        [cells, scene.detail().map_or(0.0, |it| covered(domain.cell_size / it.scale as f32, 0.0))]
    }
}

fn coarsened(scene: &Scene, domain: &Domain) -> Domain {
    let Some(envelope) = domain.envelope else {
        let factor = (domain.bounds.count() / CELLS_IN_A_BOX).cbrt().max(1.0) as f32;
        let cells = (domain.extent().as_vec3() / factor).round().as_ivec3().max(IVec3::ONE);
        return Domain {
            cell_size: domain.cell_size * factor,
            bounds: Block::of_size(cells),
            ..*domain
        };
    };
    let cell_size = domain.cell_size.max(scene.smoke_width() / CELLS_ACROSS_EMITTER);
    let margin = (envelope.margin as f32 * domain.cell_size / cell_size).ceil() as i32;
    Domain { cell_size, envelope: Some(Envelope { margin: margin.max(2), ..envelope }), ..*domain }
}
