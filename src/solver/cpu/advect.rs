//! Advection of whole grids: semi-Lagrangian (Stam 1999), and MacCormack on top of it.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use glam::{IVec3, Vec3};

use super::advect_rows::{Stretch, Traces, confine, correct, fade, resample, trace};
use super::guard::guard;
use super::lanes::{Packet, packet_count, packets_mut};
use super::slabs::map_planes;
use crate::grid::Interpolation;
use crate::grid::dense::{Beyond, DenseGrid, LANES, Layout, Site, rows};
use crate::grid::sparse::BRICK_SIDE;
use crate::scene::physics::Advection;
use crate::solver::backend::Transport;
use crate::solver::export::occupied_bricks;
use crate::solver::mask::CellMask;

/// A grid to carry, with its ghosts filled.
pub(super) struct Cargo<'a> {
    pub grid: &'a DenseGrid,
    pub site: Site,
    /// The share of a scalar that outlasts the step; `None` for a velocity.
    pub kept: Option<f32>,
}

/// One step's flow, and how things are carried along it.
pub(super) struct Flow<'a> {
    pub level: Level,
    /// With its ghosts filled.
    pub velocity: &'a [DenseGrid; 3],
    /// dt over the cell's size.
    pub cells_per_speed: f32,
    pub transport: &'a Transport,
    pub solid: &'a CellMask,
}

impl Flow<'_> {
    /// Leaves each cargo's new values in `results`, using as many of `spares` on the way.
    /// Outside `reach`, they are zero.
    pub(super) fn carry(
        &self,
        cargoes: &[Cargo],
        beyond: Beyond,
        reach: &Reach,
        results: &mut [DenseGrid],
        spares: &mut [DenseGrid],
    ) {
        let layout = self.velocity[0].layout();
        let (results, spares) = (&mut results[..cargoes.len()], &mut spares[..cargoes.len()]);
        let depth = layout.cells.z + 1;
        if self.transport.scheme == Advection::SemiLagrangian {
            map_planes(results, layout, depth, |z, planes| {
                self.each_row(cargoes, reach, z, -1.0, |index, row, traces| {
                    let values = row.within(planes[index]);
                    self.fetch(&cargoes[index], row, traces, values, None);
                    self.fade(&cargoes[index], values);
                });
            });
            return;
        }

        map_planes(spares.iter_mut().chain(&mut *results), layout, depth, |z, planes| {
            let (values, origins) = planes.split_at_mut(cargoes.len());
            self.each_row(cargoes, reach, z, -1.0, |index, row, traces| {
                let (values, origins) = (row.within(values[index]), row.within(origins[index]));
                traces.keep_origins(origins);
                self.fetch(&cargoes[index], row, traces, values, Some(origins));
            });
            for (plane, cargo) in values.iter_mut().zip(cargoes) {
                layout.fill_plane_ghosts(plane, layout.extent(cargo.site), beyond);
            }
        });
        spares
            .iter_mut()
            .zip(cargoes)
            .for_each(|(grid, cargo)| grid.fill_ghost_planes(cargo.site, beyond));
        let interpolation = self.transport.interpolation;
        map_planes(results, layout, depth, |z, planes| {
            let mut returned = vec![Packet::default(); layout.row / LANES];
            self.each_row(cargoes, reach, z, 1.0, |index, row, traces| {
                let (source, carried): (&[f32], &[f32]) = (cargoes[index].grid, &spares[index]);
                let results = row.within(planes[index]);
                dispatch!(self.level, simd => {
                    resample(simd, layout, carried, interpolation, traces, &mut returned);
                    correct(simd, &row.stretch, source, carried, &returned, results);
                });
                self.fade(&cargoes[index], results);
            });
        });
    }

    /// Visits each cargo's rows in a plane, with their traces forward or back in time.
    fn each_row(
        &self,
        cargoes: &[Cargo],
        reach: &Reach,
        z: i32,
        direction: f32,
        mut visit: impl FnMut(usize, &Row, &Traces),
    ) {
        let layout = self.velocity[0].layout();
        let velocity = self.velocity.each_ref().map(|grid| &grid[..]);
        let mut traces = Traces::default();
        for y in 0..=layout.cells.y {
            let mut traced = None;
            for (index, &Cargo { site, .. }) in cargoes.iter().enumerate() {
                let extent = layout.extent(site);
                if y >= extent.y || z >= extent.z {
                    continue;
                }
                let row = Row::new(layout, y, z, reach.packets(y, z), packet_count(extent.x));
                // Grids that share a site share their traces.
                if traced.replace(site) != Some(site) {
                    traces.reset(row.packets.len(), direction * self.cells_per_speed);
                    dispatch!(self.level, simd => trace(simd, &row.stretch, &velocity, site, &mut traces));
                }
                visit(index, &row, &traces);
            }
        }
    }

    /// The semi-Lagrangian value: what is now where this air came from.
    fn fetch(
        &self,
        cargo: &Cargo,
        row: &Row,
        traces: &Traces,
        values: &mut [Packet],
        origins: Option<&mut [Packet]>,
    ) {
        let (layout, source, interpolation) =
            (row.stretch.layout, cargo.grid, self.transport.interpolation);
        dispatch!(self.level, simd => resample(simd, layout, source, interpolation, traces, values));
        if cargo.kept.is_none() {
            return;
        }
        if interpolation == Interpolation::Cubic {
            dispatch!(self.level, simd => confine(simd, layout, source, traces, values));
        }
        if self.solid.bounds().is_some() {
            guard(self.solid, row.stretch, source, traces, values, origins);
        }
    }

    fn fade(&self, cargo: &Cargo, values: &mut [Packet]) {
        if let Some(kept) = cargo.kept {
            dispatch!(self.level, simd => fade(simd, kept, values));
        }
    }
}

/// The part of a row that needs work.
struct Row {
    stretch: Stretch,
    packets: Range<usize>,
    whole: usize,
}

impl Row {
    fn new(layout: Layout, y: i32, z: i32, reach: Range<usize>, whole: usize) -> Self {
        let packets = reach.start.min(whole)..reach.end.min(whole);
        let first = IVec3::new((packets.start * LANES) as i32, y, z);
        Self { stretch: Stretch { layout, first }, packets, whole }
    }

    /// That part in a plane, after the rest of the row has been emptied.
    fn within<'a>(&self, plane: &'a mut [f32]) -> &'a mut [Packet] {
        let row =
            packets_mut(plane, self.stretch.layout.row_start(self.stretch.first.y), self.whole);
        row[..self.packets.start].fill([0.0; LANES]);
        row[self.packets.end..].fill([0.0; LANES]);
        &mut row[self.packets.clone()]
    }
}

/// Where a step can leave anything but zero.
pub(super) enum Reach {
    Everywhere,
    /// The packets for each row of bricks, with `across` rows along y.
    Bricks {
        across: i32,
        packets: Vec<Range<usize>>,
    },
}

impl Reach {
    /// Around what the grids hold now, if no air moves more than `farthest` cells.
    pub(super) fn around(grids: &[&DenseGrid], farthest: Vec3) -> Self {
        const { assert!(BRICK_SIDE as usize == LANES) };
        let bricks = (grids[0].layout().cells + BRICK_SIDE - 1) / BRICK_SIDE;
        let row = |brick: IVec3| (brick.z * bricks.y + brick.y) as usize;
        let widen = |range: &mut Range<usize>, by: Range<usize>| {
            *range =
                if range.end == 0 { by } else { range.start.min(by.start)..range.end.max(by.end) };
        };
        // One more cell for the interpolation.
        let margin = ((farthest + 1.0) / BRICK_SIDE as f32).ceil().min(bricks.as_vec3()).as_ivec3();
        let mut occupied = vec![0..0; (bricks.y * bricks.z) as usize];
        for brick in
            grids.iter().flat_map(|grid| occupied_bricks(grid)).map(|origin| origin / BRICK_SIDE)
        {
            let xs = (brick.x - margin.x).max(0) as usize..(brick.x + margin.x + 1) as usize;
            widen(&mut occupied[row(brick)], xs);
        }
        let mut packets = vec![0..0; occupied.len()];
        for ((y, z), xs) in rows(bricks).zip(occupied).filter(|(_, xs)| xs.end > 0) {
            let low = (IVec3::new(0, y, z) - margin).max(IVec3::ZERO);
            let high = (IVec3::new(0, y, z) + margin + 1).min(bricks);
            for (y, z) in rows(high - low) {
                widen(&mut packets[row(low + IVec3::new(0, y, z))], xs.clone());
            }
        }
        Self::Bricks { across: bricks.y, packets }
    }

    fn packets(&self, y: i32, z: i32) -> Range<usize> {
        match self {
            Self::Everywhere => 0..usize::MAX,
            Self::Bricks { across, packets } => {
                packets[(z / BRICK_SIDE * across + y / BRICK_SIDE) as usize].clone()
            }
        }
    }
}
