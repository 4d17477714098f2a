//! The fastest air.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::Vec3;

use super::lanes::{Largest, Packet, larger, load, packets};
use super::slabs::map_planes;
use crate::grid::dense::{Beyond, DenseGrid, LANES, Site};

/// The largest magnitude of each component. It fills their ghosts on the way, so that rows can be
/// read through their padding.
pub(super) fn top_speeds(level: Level, velocity: &mut [DenseGrid; 3]) -> Vec3 {
    Vec3::from(std::array::from_fn(|axis| {
        let grid = &mut velocity[axis];
        let layout = grid.layout();
        let extent = layout.extent(Site::Face(axis));
        let planes = map_planes([&mut *grid], layout, extent.z, |_, planes| {
            layout.fill_plane_ghosts(planes[0], extent, Beyond::NEAREST);
            let rows =
                packets(planes[0], layout.row_start(0), layout.row / LANES * extent.y as usize);
            dispatch!(level, simd => largest(simd, rows))
        });
        grid.fill_ghost_planes(Site::Face(axis), Beyond::NEAREST);
        planes.into_iter().fold(0.0, larger)
    }))
}

#[simd]
fn largest<S: Simd>(simd: S, packets: &[Packet]) -> f32 {
    let mut largest = Largest::new(simd);
    for packet in packets {
        largest.include(load(simd, packet));
    }
    largest.value()
}
