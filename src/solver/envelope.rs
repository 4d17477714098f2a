//! Which patches hold air when there is no box: those near the smoke, and near where it is going.

use glam::IVec3;

use super::SolverError;
use super::cpu::Speeds;
use super::fields::Fields;
use super::geometry::cells_near;
use super::pace::emitter_speed;
use super::sources::{Cover, emitter_paths};
use crate::force::AmbientWind;
use crate::grid::block::{Block, PATCH_SIDE, Place};
use crate::grid::patches::occupied;
use crate::grid::tiling::Tiling;
use crate::scene::Scene;
use crate::scene::physics::{Domain, Envelope};
use crate::shape::PlacedShape;
use crate::tasks;

/// A patch is freed only when it is this many cells farther from the smoke than it was made. One
/// that came and went would lose its air's motion each time.
const SLACK: i32 = 4;
/// In cells an advection. Every patch reads its surroundings this far at most.
pub(super) const LONGEST_WAY: f32 = 64.0;

/// The cells that smoke may be in during one step.
pub(super) struct Reached {
    blocks: Vec<Block>,
    margin: i32,
}

impl Reached {
    /// `parts` are the times of the step's advections.
    pub(super) fn new(
        scene: &Scene,
        (domain, Envelope { margin, cutoff }): (&Domain, Envelope),
        (fields, speeds): (&Fields, &Speeds),
        parts: &[[f64; 2]],
    ) -> Result<Self, SolverError> {
        let (start, end) = (parts[0][0], parts[parts.len() - 1][1]);
        let cells_per_speed = (end - start) as f32 / domain.cell_size;
        // The step will refuse air that goes farther.
        let farthest = LONGEST_WAY * parts.len() as f32;
        let smoke =
            occupied(fields.scalars.iter().filter(|it| !it.0.is_tint()).map(|it| it.1), cutoff);
        let moved = |(place, cells): (Place, Block)| {
            speeds.reach_in(place, cells_per_speed).ends(cells).within(cells.grown(farthest as i32))
        };
        let mut blocks = Vec::from_iter(smoke.into_iter().map(moved));

        for (nth, &[from, to]) in parts.iter().enumerate() {
            let physics = [from, from + 0.5 * (to - from), to].map(|time| scene.physics_at(time));
            let [before, middle, after] = physics;
            let (before, middle, after) = (before?, middle?, after?);
            // What it emits moves in the advections that follow.
            let later = (parts.len() - 1 - nth) as f32 / parts.len() as f32;
            let ambient =
                if later > 0.0 { AmbientWind::new(scene, end)? } else { AmbientWind::default() };
            for (index, path, share) in emitter_paths([&before, &middle, &after], [from, to]) {
                let wind = ambient.at(&[path[1].center()])?[0].length();
                let speed = emitter_speed(
                    &middle.emitters[index],
                    path.each_ref(),
                    f64::from(share) * (to - from),
                );
                let way = (speed + wind) * cells_per_speed * later;
                // A cell beside the shape is partly covered, and has a face beyond that.
                let near = 2.0 + way.min(farthest);
                blocks.extend(
                    Cover::poses(domain, &path).map(|it| cells_near(domain, it.bounds(), near)),
                );
            }
        }
        blocks.retain(|block| !block.is_empty());
        Ok(Self { blocks, margin })
    }

    /// Where a shape is, before there is any smoke.
    pub(super) fn around(shape: &PlacedShape, domain: &Domain, envelope: Envelope) -> Self {
        let cells = Some(cells_near(domain, shape.bounds(), 2.0)).filter(|it| !it.is_empty());
        Self { blocks: Vec::from_iter(cells), margin: envelope.margin }
    }

    /// The patches that the largest part takes, which can be told without making a list of them.
    pub(super) fn fewest_patches(&self) -> f64 {
        self.blocks.iter().map(|it| it.grown(self.margin).count()).fold(0.0, f64::max)
            / f64::from(PATCH_SIDE.pow(3))
    }

    /// The tiling that follows one.
    pub(super) fn tiling(mut self, last: &Tiling) -> Tiling {
        let margin = self.margin;
        let places = tasks::light(&mut self.blocks, &|_, &mut cells| {
            let is_near = |place: &Place| {
                let own = place.block();
                // In cells between the two, so that the margin has round corners.
                let gap = (own.low - cells.high).max(cells.low - own.high).max(IVec3::ZERO);
                let reach = if last.contains(*place) { margin + SLACK } else { margin };
                gap.as_vec3().length() < reach as f32
            };
            Vec::from_iter(cells.grown(margin + SLACK).within(last.bounds).places().filter(is_near))
        });
        let places = rustc_hash::FxHashSet::from_iter(places.into_iter().flatten());
        Tiling::new(last.bounds, last.open, places.into_iter().collect())
    }
}
