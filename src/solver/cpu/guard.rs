//! Keeps smoke from being fetched through a solid.

use glam::{IVec3, Vec3};

use super::advect_rows::{Stretch, Traces, UNCORRECTED};
use super::lanes::Packet;
use crate::grid::dense::{DenseGrid, LANES};
use crate::solver::mask::CellMask;

/// Redoes the values of a stretch whose traces come upon a solid.
pub(super) fn guard(
    solid: &CellMask,
    stretch: Stretch,
    source: &DenseGrid,
    traces: &[Traces],
    values: &mut [Packet],
    offsets: &mut [Packet],
) {
    let cells = stretch.layout.cells;
    for (packet, traces) in traces.iter().enumerate() {
        let first = stretch.first + IVec3::X * (packet * LANES) as i32;
        let extreme = |pick: fn(f32, f32) -> f32| {
            Vec3::from(traces.map(|lanes| lanes.into_iter().fold(0.0, pick)))
                .clamp(-cells.as_vec3(), cells.as_vec3())
                .as_ivec3()
        };
        let last = first + IVec3::X * (LANES as i32 - 1);
        if !solid.may_touch(first + extreme(f32::min) - 1, last + extreme(f32::max) + 1) {
            continue;
        }
        for lane in 0..LANES.min((cells.x - first.x) as usize) {
            let cell = first + IVec3::X * lane as i32;
            let trace = Vec3::from(traces.each_ref().map(|lanes| lanes[lane]));
            if let Some(value) = obstructed_value(solid, source, cell, trace) {
                values[packet][lane] = value;
                offsets[packet][lane] = f32::from_bits(UNCORRECTED as u32);
            }
        }
    }
}

/// What a cell fetches along `trace`, if a solid is in the way.
///
/// A trace that runs into a solid stops in the last cell of air. One that ends beside a solid
/// reads linearly, from only those of the eight samples that air connects to its end. A cubic may
/// read a solid in its outer samples: they set its slopes, but never its range.
pub(in crate::solver) fn obstructed_value(
    solid: &CellMask,
    source: &DenseGrid,
    cell: IVec3,
    trace: Vec3,
) -> Option<f32> {
    if solid.contains(cell) {
        return Some(0.0);
    }
    let trace = trace.max((-1 - cell).as_vec3()).min((solid.cells() - cell).as_vec3());
    let walk = solid.walk(cell, trace, 0.0..1.0);
    if walk.blocked_at.is_some() {
        return Some(source.at(walk.last_clear));
    }

    let (lowest, fraction) = (cell + trace.floor().as_ivec3(), trace - trace.floor());
    let step = |corner: i32| IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2);
    let air = (0..8)
        .fold(0u8, |air, corner| air | u8::from(!solid.contains(lowest + step(corner))) << corner);
    if air == u8::MAX {
        return None;
    }
    let end = (walk.last_clear - lowest).clamp(IVec3::ZERO, IVec3::ONE);
    let connected = flood_corners(1 << (end.x + 2 * end.y + 4 * end.z), air);
    let (mut sum, mut total) = (0.0, 0.0);
    for corner in (0..8).filter(|corner| connected >> corner & 1 != 0) {
        let weight = Vec3::select(step(corner).cmpeq(IVec3::ONE), fraction, 1.0 - fraction);
        sum += weight.element_product() * source.at(lowest + step(corner));
        total += weight.element_product();
    }
    // The end is the nearest corner, so its weight is about an eighth at least.
    Some(sum / total)
}

/// The corners of a cube that can be reached from `reached` along its edges, through `air`.
fn flood_corners(mut reached: u8, air: u8) -> u8 {
    loop {
        let along_x = (reached & 0x55) << 1 | (reached & 0xAA) >> 1;
        let along_y = (reached & 0x33) << 2 | (reached & 0xCC) >> 2;
        let grown = reached | (along_x | along_y | reached.rotate_left(4)) & air;
        if grown == reached {
            return reached;
        }
        reached = grown;
    }
}
