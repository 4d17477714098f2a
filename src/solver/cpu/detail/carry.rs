//! One advection of the fine smoke, a patch at a time, by the solver's own kernels.
//!
//! It is semi-Lagrangian with the monotone cubic, whatever the solver's scheme. That is one pass, and
//! MacCormack's way back would need the eddies a second time.

use std::collections::BTreeSet;
use std::io;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3};

use super::ways::{CoarseFlow, Ways};
use crate::grid::Interpolation;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, PATCH_SIDE, Place};
use crate::grid::dense::{Beyond, LANES};
use crate::grid::patches::{PATCH_PACKETS, Patch, Patches, occupied};
use crate::grid::window::{Ghosts, Window};
use crate::solver::cpu::guard::guard;
use crate::solver::cpu::lanes::{
    ACROSS, LANE_NUMBERS, Largest, Packet, load, packet_starts, splat,
};
use crate::solver::cpu::sample::Stretch;
use crate::solver::cpu::traces::{Traces, fade, resample_in_range};
use crate::solver::cpu::voxels::Voxels;
use crate::solver::mask::CellMask;
use crate::tasks;

/// Each task makes a work space, which some patches must share to pay for it.
const PATCHES_IN_A_TASK: usize = 8;

pub(super) struct Carry<'a> {
    pub level: Level,
    pub voxels: Voxels,
    pub flow: &'a CoarseFlow,
    /// When the step began.
    pub solid: &'a CellMask,
    /// Each scalar, with the share of it that outlasts the step.
    pub smoke: Vec<(&'a Patches, f32)>,
    /// No air goes farther, in voxels.
    pub farthest: f32,
}

/// What a patch holds after the step.
pub(super) struct CarriedPatch {
    pub place: Place,
    pub scalars: Vec<Option<PatchBox>>,
    /// The most voxels that its air moved along any axis.
    pub moved: f32,
}

struct Workspace {
    ways: Ways,
    traces: Traces,
    ranges: Vec<[Packet; 2]>,
}

impl Carry<'_> {
    /// Every patch that was worked on, in order.
    pub fn run(&self) -> io::Result<Vec<CarriedPatch>> {
        let occupied = occupied(self.smoke.iter().map(|it| it.0), 0.0);
        let is_occupied = |voxels: Block| {
            let mut near = voxels.places().filter_map(|place| occupied.get(&place));
            near.any(|smoke| !smoke.within(voxels).is_empty())
        };
        let margin = self.farthest.ceil() as i32 + 1;
        let reached =
            occupied.values().map(|smoke| smoke.grown(margin).within(self.voxels.block()));
        let near: BTreeSet<_> = reached.flat_map(Block::places).collect();
        let mut places = Vec::from_iter(near);
        let mut are_reached =
            tasks::light(&mut places, &|_, place| is_occupied(self.flow.upstream(*place)))
                .into_iter();
        places.retain(|_| are_reached.next() == Some(true));
        let patches = tasks::map(&Vec::from_iter(places.chunks(PATCHES_IN_A_TASK)), |places| {
            let (ways, traces) = Default::default();
            let mut workspace =
                Workspace { ways, traces, ranges: vec![Default::default(); PATCH_PACKETS] };
            Vec::from_iter(places.iter().map(|&place| self.patch(place, &mut workspace)))
        });
        patches.into_iter().flatten().collect()
    }

    fn patch(&self, place: Place, workspace: &mut Workspace) -> io::Result<CarriedPatch> {
        let Self { level, voxels, solid, .. } = *self;
        let (Workspace { ways, traces, ranges }, own) = (workspace, place.block());
        self.flow.find_ways(level, place, ways);
        let inside = voxels.block().shifted(-own.low);
        let (read, moved) = dispatch!(level, simd => confine_ways(simd, inside, &mut ways.by_axis));
        let read = read.shifted(own.low);

        // The guard walks each trace from its start. Otherwise the window's ghosts can serve as ends.
        let is_guarded = voxels.touches(solid, read.with(own));
        let held = match is_guarded {
            true => read.with(own),
            false => Block { low: read.low + 1, high: (read.high - 1).max(read.low + 2) },
        };
        let solid = is_guarded.then(|| voxels.solid_in(solid, held.grown(2)));
        let corner = (own.low - held.low).max(IVec3::ZERO);

        let (mut scalars, mut is_traced) = (Vec::new(), false);
        for &(smoke, kept) in &self.smoke {
            if !held.grown(3).places().any(|place| smoke.0.contains_key(&place)) {
                scalars.push(None);
                continue;
            }
            // Clean air comes in at the open sides.
            let window = Window::of(
                smoke,
                held,
                Ghosts::ALL,
                (voxels.block(), Beyond { zero: voxels.coarse.open }),
            )?;
            if !std::mem::replace(&mut is_traced, true) {
                let (layout, rows) = (window.layout(), PATCH_SIDE as usize);
                let planes = (0..PATCH_SIDE).map(|z| Stretch {
                    layout,
                    first: corner + IVec3::Z * z,
                    across: ACROSS,
                    rows,
                });
                let ways = ways.by_axis.each_ref().map(|ways| &ways.packets()[..]);
                let shift = (own.low - held.low - corner).as_vec3();
                dispatch!(level, simd => traces.follow(simd, planes, ways, shift));
            }
            let mut patch = PatchBox::clear();
            let values = patch.packets_mut();
            dispatch!(level, simd => {
                resample_in_range(simd, &window, Interpolation::Cubic, traces, values, ranges);
            });
            if let Some(solid) = &solid {
                guard(solid, packet_starts(own), &window, traces, (values, ranges));
            }
            dispatch!(level, simd => fade(simd, kept, values));
            patch.clip(place, voxels.block());
            scalars.push((!patch.is_clear()).then_some(patch));
        }
        Ok(CarriedPatch { place, scalars, moved })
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
