//! Keeps smoke from being fetched through a solid.

use glam::{IVec3, Vec3};

use super::lanes::Packet;
use super::traces::Traces;
use crate::grid::block::Block;
use crate::grid::dense::LANES;
use crate::grid::window::Window;
use crate::solver::mask::{CellMask, corner, flood_corners};

/// Redoes the values whose traces come upon a solid, and leaves them no range to be corrected in.
/// `firsts` has each packet's first cell.
pub(super) fn guard(
    solid: &CellMask,
    firsts: impl Iterator<Item = IVec3>,
    source: &Window,
    traces: &Traces,
    (values, ranges): (&mut [Packet], &mut [[Packet; 2]]),
) {
    let (cells, farthest) = (solid.cells(), source.cells.size().as_vec3() + 1.0);
    for (packet, first) in firsts.enumerate() {
        let traces = traces.displacements(packet);
        let extreme = |pick: fn(f32, f32) -> f32| {
            let ways = Vec3::from(traces.map(|lanes| lanes.into_iter().fold(0.0, pick)));
            ways.clamp(-farthest, farthest).as_ivec3()
        };
        let end = first + IVec3::new(LANES as i32, 1, 1);
        if !solid.touches(Block {
            low: first + extreme(f32::min) - 1,
            high: end + extreme(f32::max) + 1,
        }) {
            continue;
        }
        for (lane, cell) in (0..LANES)
            .map(|it| (it, first + IVec3::X * it as i32))
            .filter(|it| cells.contains(it.1))
        {
            let trace = Vec3::from(traces.each_ref().map(|lanes| lanes[lane]));
            if let Some(value) = obstructed_value(solid, source, cell, trace) {
                (values[packet][lane], ranges[packet][0][lane]) = (value, f32::MAX);
            }
        }
    }
}

/// What a cell fetches along `trace`, if a solid is in the way.
///
/// A trace that runs into a solid stops in the last cell of air. One that ends beside a solid
/// reads linearly, from only those of the eight samples that air connects to its end. A cubic may
/// read a solid in its outer samples: they set its slopes, but never its range.
fn obstructed_value(solid: &CellMask, source: &Window, cell: IVec3, trace: Vec3) -> Option<f32> {
    if solid.contains(cell) {
        return Some(0.0);
    }
    let held = source.cells.within(solid.cells());
    let trace = trace.max((held.low - 1 - cell).as_vec3()).min((held.high - cell).as_vec3());
    let walk = solid.walk(cell, trace, 0.0..1.0);
    if walk.blocked_at.is_some() {
        return Some(source.at(walk.last_clear));
    }

    let (lowest, fraction) = (cell + trace.floor().as_ivec3(), trace - trace.floor());
    let is_air = |index: i32| !solid.contains(lowest + corner(index));
    let air = (0..8).fold(0u8, |air, index| air | u8::from(is_air(index)) << index);
    if air == u8::MAX {
        return None;
    }
    let end = (walk.last_clear - lowest).clamp(IVec3::ZERO, IVec3::ONE);
    let joined = [1, 2, 4].map(|apart| air & air >> apart);
    let connected = flood_corners(1 << (end.x + 2 * end.y + 4 * end.z), joined);
    let (mut sum, mut total) = (0.0, 0.0);
    for step in (0..8).filter(|index| connected >> index & 1 != 0).map(corner) {
        let weight =
            Vec3::select(step.cmpeq(IVec3::ONE), fraction, 1.0 - fraction).element_product();
        sum += weight * source.at(lowest + step);
        total += weight;
    }
    // The end is the nearest corner, so its weight is about an eighth at least.
    Some(sum / total)
}
