//! One advection of the fine smoke, a patch at a time, by the solver's own kernels.
//!
//! It is semi-Lagrangian with the monotone cubic, whatever the solver's scheme. That is one pass, and
//! MacCormack's way back would need the eddies a second time.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::voxels::{Voxels, window};
use super::ways::{Flow, Ways};
use crate::grid::dense::{Beyond, DenseGrid, LANES, rows};
use crate::grid::patches::{Block, PATCH_SIDE, Patch, Patches, Place, empty_patch, occupied_block};
use crate::solver::cpu::advect_rows::{Stretch, Traces, fade, resample_bounded};
use crate::solver::cpu::guard::guard;
use crate::solver::cpu::lanes::{LANE_NUMBERS, Largest, load, splat};
use crate::solver::mask::CellMask;

/// Packets in a patch's row.
pub(super) const ACROSS: usize = PATCH_SIDE as usize / LANES;
/// Each task makes a work space, which some patches must share to pay for it.
pub(super) const PATCHES_IN_A_TASK: usize = 8;

pub(super) struct Carry<'a> {
    pub level: Level,
    pub voxels: Voxels,
    pub flow: &'a Flow,
    /// When the step began.
    pub solid: &'a CellMask,
    /// Each scalar, with the share of it that outlasts the step.
    pub smoke: Vec<(&'a Patches, f32)>,
    /// No air goes farther, in voxels.
    pub farthest: f32,
}

/// What a patch holds after the step.
pub(super) struct Carried {
    pub place: Place,
    pub scalars: Vec<Option<Box<Patch>>>,
    /// The most voxels that its air moved along any axis.
    pub moved: f32,
}

struct Workspace {
    ways: Ways,
    traces: Traces,
    window: DenseGrid,
}

impl Carry<'_> {
    /// Every patch that was worked on, in order.
    pub fn run(&self) -> io::Result<Vec<Carried>> {
        let occupied = self.occupied();
        let is_occupied = |voxels: Block| {
            let mut near = voxels.places().filter_map(|place| occupied.get(&place));
            near.any(|smoke| !smoke.within(voxels).is_empty())
        };
        let margin = self.farthest.ceil() as i32 + 1;
        let reached =
            occupied.values().map(|smoke| smoke.grown(margin).within(self.voxels.block()));
        let near: BTreeSet<_> = reached.flat_map(Block::places).collect();
        let places: Vec<_> =
            near.into_par_iter().filter(|&place| is_occupied(self.flow.upstream(place))).collect();
        let workspace = || {
            Ok(Workspace { ways: Ways::default(), traces: Traces::default(), window: window()? })
        };
        (places.into_par_iter().with_min_len(PATCHES_IN_A_TASK))
            .map_init(workspace, |workspace: &mut io::Result<_>, place| {
                self.patch(place, workspace.as_mut().map_err(|cause| cause.kind())?)
            })
            .collect()
    }

    /// For each patch, the block that holds any of the scalars.
    fn occupied(&self) -> BTreeMap<Place, Block> {
        let all = self.smoke.par_iter().flat_map(|(patches, _)| &patches.0);
        let blocks = all.filter_map(|(&place, patch)| {
            Some((place, occupied_block(patch)?.shifted(place.block().low)))
        });
        let mut occupied = BTreeMap::new();
        for (place, block) in blocks.collect::<Vec<_>>() {
            occupied
                .entry(place)
                .and_modify(|it: &mut Block| *it = it.with(block))
                .or_insert(block);
        }
        occupied
    }

    fn patch(&self, place: Place, workspace: &mut Workspace) -> io::Result<Carried> {
        let Self { level, voxels, solid, .. } = *self;
        let (Workspace { ways, traces, window }, own) = (workspace, place.block());
        self.flow.find_ways(level, place, ways);
        let inside = voxels.block().shifted(-own.low);
        let (read, moved) = dispatch!(level, simd => confine_ways(simd, inside, &mut ways.by_axis));
        let read = read.shifted(own.low);

        // The guard walks each trace from its start. Otherwise the window's ghosts can serve as ends.
        let is_guarded = voxels.may_touch(solid, read.with(own));
        let held = match is_guarded {
            true => read.with(own),
            false => Block { low: read.low + 1, high: (read.high - 1).max(read.low + 2) },
        };
        let solid = is_guarded.then(|| voxels.solid_in(solid, held));
        let corner = (own.low - held.low).max(IVec3::ZERO);
        let first_of = |packet: usize| {
            let (x, row) = (packet % ACROSS * LANES, (packet / ACROSS) as i32);
            corner + IVec3::new(x as i32, row % PATCH_SIDE, row / PATCH_SIDE)
        };

        let (mut scalars, mut is_traced) = (Vec::new(), false);
        for &(smoke, kept) in &self.smoke {
            // Clean air comes in at the open sides.
            if !voxels.gather(smoke, (held, Beyond { zero: voxels.coarse.open }), window)? {
                scalars.push(None);
                continue;
            }
            let layout = window.layout();
            if !std::mem::replace(&mut is_traced, true) {
                let rows = rows(own.size())
                    .map(|(y, z)| Stretch { layout, first: corner + IVec3::new(0, y, z) });
                let ways = ways.by_axis.each_ref().map(|ways| ways.as_chunks().0);
                let shift = (own.low - held.low - corner).as_vec3();
                dispatch!(level, simd => traces.follow(simd, rows, ACROSS, ways, shift));
            }
            let mut patch = empty_patch();
            let values = patch.as_chunks_mut().0;
            dispatch!(level, simd => resample_bounded(simd, layout, window, traces, values));
            if let Some(solid) = &solid {
                guard(solid, first_of, window, traces, values, None);
            }
            dispatch!(level, simd => fade(simd, kept, values));
            voxels.clip(place, &mut patch);
            scalars.push(patch.iter().any(|&value| value != 0.0).then_some(patch));
        }
        Ok(Carried { place, scalars, moved })
    }
}

/// Ends a patch's ways at most one voxel out of the domain, which is given from the patch's corner.
/// Gives the voxels that lie around their ends, and the longest way along any axis.
#[simd]
fn confine_ways<S: Simd>(simd: S, inside: Block, ways: &mut [Patch; 3]) -> (Block, f32) {
    let (mut ends, mut longest) = ([Vec3::ZERO; 2], Largest::new(simd));
    for (axis, ways) in ways.iter_mut().enumerate() {
        let (mut least, mut most) = (splat(simd, f32::MAX), splat(simd, f32::MIN));
        let (low, high) = ((inside.low[axis] - 1) as f32, inside.high[axis] as f32);
        for (packet, ways) in ways.as_chunks_mut().0.iter_mut().enumerate() {
            let row = packet / ACROSS;
            let own = match axis {
                0 => f32x8::load_array(simd, LANE_NUMBERS) + (packet % ACROSS * LANES) as f32,
                1 => splat(simd, (row % PATCH_SIDE as usize) as f32),
                _ => splat(simd, (row / PATCH_SIDE as usize) as f32),
            };
            longest.include(load(simd, ways));
            let way = load(simd, ways).max(-own + low).min(-own + high);
            way.store_array(ways);
            (least, most) = (least.min(own + way), most.max(own + way));
        }
        ends[0][axis] = least.to_array().into_iter().fold(f32::MAX, f32::min);
        ends[1][axis] = most.to_array().into_iter().fold(f32::MIN, f32::max);
    }
    (
        Block { low: ends[0].floor().as_ivec3(), high: ends[1].ceil().as_ivec3() + 1 },
        longest.value(),
    )
}
