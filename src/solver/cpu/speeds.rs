//! How fast the air is in each patch, which bounds how far it goes in a step.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3};

use super::lanes::{Largest, larger, load, splat};
use crate::grid::block::{Block, Place, PlaceMap};
use crate::grid::patches::{Patch, Patches};

/// In cells. It is farther than any domain is wide.
const FARTHEST: f32 = 4e6;

pub(in crate::solver) struct Speeds {
    /// The least and the greatest of each component, with zero between them.
    ranges: PlaceMap<[Vec3; 2]>,
    /// The greatest size of each component; not finite if any sample is not.
    pub top: Vec3,
}

/// The least and the greatest way that some air goes, in cells by axis.
#[derive(Clone, Copy)]
pub(in crate::solver) struct Reach(pub [Vec3; 2]);

impl Speeds {
    pub(in crate::solver) fn of(level: Level, velocity: &[Patches; 3]) -> Self {
        let mut speeds = Self { ranges: PlaceMap::default(), top: Vec3::ZERO };
        for (axis, grid) in velocity.iter().enumerate() {
            let patches = grid.map(|_, patch| dispatch!(level, simd => extremes(simd, patch)));
            for (place, [least, most, size]) in grid.places().zip(patches) {
                let range = speeds.ranges.entry(place).or_default();
                (range[0][axis], range[1][axis]) = (least, most);
                speeds.top[axis] = larger(speeds.top[axis], size);
            }
        }
        speeds
    }

    /// Of air that keeps a velocity which it has in one patch.
    pub(in crate::solver) fn reach_in(&self, place: Place, cells_per_speed: f32) -> Reach {
        Reach::of(self.ranges.get(&place).copied().unwrap_or_default(), cells_per_speed)
    }

    /// Of the air at the centres and the faces of some cells, by the midpoint rule.
    pub(in crate::solver) fn reach(
        &self,
        cells: Block,
        bounds: Block,
        cells_per_speed: f32,
    ) -> Reach {
        let within = |samples: Block| {
            let ranges =
                samples.within(bounds.grown(1)).places().filter_map(|it| self.ranges.get(&it));
            let range =
                ranges.fold([Vec3::ZERO; 2], |all, it| [all[0].min(it[0]), all[1].max(it[1])]);
            Reach::of(range, cells_per_speed)
        };
        let Reach(at_start) = within(cells.grown(1));
        within(Reach(at_start.map(|way| 0.5 * way)).ends(cells.grown(2)))
    }
}

impl Reach {
    fn of(velocities: [Vec3; 2], cells_per_speed: f32) -> Self {
        let [one, other] = velocities.map(|it| {
            (it * cells_per_speed).min(Vec3::splat(FARTHEST)).max(Vec3::splat(-FARTHEST))
        });
        Self([one.min(other), one.max(other)])
    }

    /// The cells that the air of some goes to.
    pub(in crate::solver) fn ends(self, cells: Block) -> Block {
        let Self([least, most]) = self;
        Block {
            low: cells.low + least.floor().as_ivec3(),
            high: cells.high + most.ceil().as_ivec3(),
        }
    }

    pub(super) fn reversed(self) -> Self {
        Self([-self.0[1], -self.0[0]])
    }

    /// The cells of a window in which traces from some samples stay between samples -1 and n. Half
    /// a cell is for the step from one site to another.
    pub(super) fn window(self, samples: Block) -> Block {
        let Self([least, most]) = self;
        let ends = Self([least.min(0.5 * least - 0.5), most.max(0.5 * most + 0.5)]).ends(samples);
        Block { low: ends.low + IVec3::ONE, high: ends.high - IVec3::ONE }
    }
}

/// The least value, the greatest, and the greatest size.
#[simd]
fn extremes<S: Simd>(simd: S, patch: &Patch) -> [f32; 3] {
    let (mut least, mut most, mut largest) =
        (splat(simd, 0.0), splat(simd, 0.0), Largest::new(simd));
    for packet in patch.packets() {
        let values = load(simd, packet);
        (least, most) = (least.min(values), most.max(values));
        largest.include(values);
    }
    [least.reduce_min(), most.reduce_max(), largest.value()]
}
