//! The passes of advection over whole grids.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use glam::IVec3;

use super::advect_rows::{Stretch, Traces, correct, fade, resample, resample_bounded, trace};
use super::guard::guard;
use super::lanes::{Packet, packet_count, packets_mut};
use super::reach::Reach;
use super::slabs::map_planes;
use super::{Cpu, budgets, stamps};
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::grid::dense::{Beyond, DenseGrid, LANES, Layout, Site};
use crate::solver::SolverError;
use crate::solver::advection::{BATCH, Carrier, Flow, Transport};
use crate::solver::backend::ADVECT;
use crate::solver::conservation::{Budget, Nodes};

/// The next values are in the first three scratch grids. Between `carry` and `correct`, the other
/// three hold the traces' origins.
impl Carrier for Cpu {
    fn carry(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError> {
        self.timed(ADVECT, |cpu| cpu.carry_batch(batch, transport));
        Ok(())
    }

    fn correct(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError> {
        self.timed(ADVECT, |cpu| cpu.correct_batch(batch, transport));
        Ok(())
    }

    fn follow_colliders(&mut self, batch: &[Channel]) -> Result<(), SolverError> {
        self.timed(ADVECT, |Self { fields, scratch, obstacles, .. }| {
            let Some(sweep) = &obstacles.sweep else { return };
            for (&channel, next) in batch.iter().zip(scratch) {
                let before = &fields[channel];
                sweep
                    .refills
                    .iter()
                    .for_each(|&[cell, source]| *next.at_mut(cell) = before.at(source));
                stamps::clear_solids(next, obstacles);
            }
        });
        Ok(())
    }

    fn tally(
        &mut self,
        batch: &[Channel],
        transport: &Transport,
    ) -> Result<(Nodes, Vec<Vec<Budget>>), SolverError> {
        Ok(self.timed(
            ADVECT,
            |Self { level, domain, fields, scratch, obstacles, reach, .. }| {
                let next = &mut scratch[..batch.len()];
                next.iter_mut().for_each(|grid| grid.fill_ghosts(Site::Center, Beyond::NEAREST));
                let cells_per_speed = transport.dt / domain.cell_size;
                let tally = budgets::Tally {
                    tracer: Tracer {
                        level: *level,
                        flow: &fields.velocity,
                        cells_per_speed,
                        reach,
                    },
                    open: domain.open,
                    solid: &obstacles.solid,
                    before: batch.iter().map(|&channel| &fields[channel]).collect(),
                    after: next,
                };
                tally.run()
            },
        ))
    }

    fn restore(&mut self, batch: &[Channel], shares: &[Vec<f32>]) -> Result<(), SolverError> {
        self.timed(ADVECT, |Self { level, scratch, reach, obstacles, .. }| {
            let (next, spare) = scratch.split_at_mut(BATCH);
            let (next, restored) = (&mut next[..batch.len()], &mut spare[..batch.len()]);
            budgets::restore(*level, (reach, &obstacles.solid), next, shares, restored);
            next.swap_with_slice(restored);
        });
        Ok(())
    }

    fn accept(&mut self, batch: &[Channel], kept: &[f32]) -> Result<(), SolverError> {
        self.timed(ADVECT, |cpu| cpu.accept_batch(batch, kept));
        Ok(())
    }
}

fn is_scalar(batch: &[Channel]) -> bool {
    batch[0].site() == Site::Center
}

fn flow<'a>(
    transport: &Transport,
    velocity: &'a [DenseGrid; 3],
    blended: &'a Option<[DenseGrid; 3]>,
) -> &'a [DenseGrid; 3] {
    match transport.flow {
        Flow::Velocity => velocity,
        Flow::Blended => blended.as_ref().expect("a flow was blended"),
    }
}

impl Cpu {
    fn carry_batch(&mut self, batch: &[Channel], transport: &Transport) {
        let cells_per_speed = transport.dt / self.domain.cell_size;
        let farthest = self.speeds() * cells_per_speed;
        let Self { level, domain, fields, scratch, blended, obstacles, reach, .. } = self;
        *reach = Reach::Everywhere;
        if is_scalar(batch) {
            // Clean air comes in at the open sides.
            let beyond = Beyond { zero: domain.open };
            batch.iter().for_each(|&channel| fields[channel].fill_ghosts(Site::Center, beyond));
            let grids: Vec<_> = batch.iter().map(|&channel| &fields[channel]).collect();
            let refilled = obstacles.sweep.as_ref().map_or(IVec3::ZERO, |sweep| sweep.farthest());
            *reach = Reach::around(&grids, farthest.max(refilled.as_vec3()));
        }

        let (level, layout, interpolation) = (*level, fields.layout, transport.interpolation);
        let tracer = Tracer {
            level,
            flow: flow(transport, &fields.velocity, blended),
            cells_per_speed: -cells_per_speed,
            reach,
        };
        let (next, origins) = scratch.split_at_mut(BATCH);
        let origins = &mut origins[..if transport.is_corrected { batch.len() } else { 0 }];
        let grids = next[..batch.len()].iter_mut().chain(origins);
        map_planes(grids, layout, layout.cells.z + 1, |z, planes| {
            let (next, origins) = planes.split_at_mut(batch.len());
            tracer.each_row(batch, z, |index, row, traces| {
                let (source, values) = (&fields[batch[index]], row.alone_in(next[index]));
                let mut origins = origins.get_mut(index).map(|plane| row.alone_in(plane));
                origins.iter_mut().for_each(|origins| traces.keep_origins(origins));
                if is_scalar(batch) && interpolation == Interpolation::Cubic {
                    dispatch!(level, simd => resample_bounded(simd, layout, source, traces, values));
                } else {
                    dispatch!(level, simd => resample(simd, layout, source, interpolation, traces, values));
                }
                if is_scalar(batch) && obstacles.solid_before().bounds().is_some() {
                    let first_of = |packet| row.stretch.first + IVec3::X * (packet * LANES) as i32;
 guard(obstacles.solid_before(), first_of, source, traces, values, origins);
                }
            });
            // Air that has left is unknown, and not clean: the way back must not find it empty.
            for (plane, channel) in next.iter_mut().zip(batch).filter(|_| transport.is_corrected) {
                layout.fill_plane_ghosts(plane, layout.extent(channel.site()), Beyond::NEAREST);
            }
        });
    }

    fn correct_batch(&mut self, batch: &[Channel], transport: &Transport) {
        let cells_per_speed = transport.dt / self.domain.cell_size;
        let Self { level, fields, scratch, blended, reach, .. } = self;
        let (level, layout, interpolation) = (*level, fields.layout, transport.interpolation);
        let tracer = Tracer {
            level,
            flow: flow(transport, &fields.velocity, blended),
            cells_per_speed,
            reach,
        };
        let (next, corrected) = scratch.split_at_mut(BATCH);
        for (grid, channel) in next.iter_mut().zip(batch) {
            grid.fill_ghost_planes(channel.site(), Beyond::NEAREST);
        }
        map_planes(&mut corrected[..batch.len()], layout, layout.cells.z + 1, |z, planes| {
            let mut returned = vec![Packet::default(); layout.row / LANES];
            tracer.each_row(batch, z, |index, row, traces| {
                let (source, carried): (&[f32], &[f32]) = (&fields[batch[index]], &next[index]);
                let results = row.within(planes[index]);
                dispatch!(level, simd => {
                    resample(simd, layout, carried, interpolation, traces, &mut returned);
                    correct(simd, &row.stretch, source, carried, &returned, results);
                });
            });
        });
        next.swap_with_slice(corrected);
    }

    fn accept_batch(&mut self, batch: &[Channel], kept: &[f32]) {
        let Self { level, fields, scratch, reach, .. } = self;
        let (layout, next) = (fields.layout, &mut scratch[..batch.len()]);
        if is_scalar(batch) {
            map_planes(&mut *next, layout, layout.cells.z, |z, planes| {
                for (plane, &kept) in planes.iter_mut().zip(kept) {
                    for y in 0..layout.cells.y {
                        let values = Row::new(layout, Site::Center, y, z, reach).within(plane);
                        dispatch!(*level, simd => fade(simd, kept, values));
                    }
                }
            });
        } else {
            self.top_speeds = None;
        }
        for (&channel, next) in batch.iter().zip(next) {
            std::mem::swap(&mut fields[channel], next);
        }
    }
}

/// Follows a flow from the samples that need work.
pub(super) struct Tracer<'a> {
    pub level: Level,
    /// With its ghosts filled.
    pub flow: &'a [DenseGrid; 3],
    /// dt over the cell's size, negative to go back in time.
    pub cells_per_speed: f32,
    pub reach: &'a Reach,
}

impl Tracer<'_> {
    /// Visits each channel's rows in a plane, with their traces.
    fn each_row(&self, batch: &[Channel], z: i32, mut visit: impl FnMut(usize, &Row, &Traces)) {
        let layout = self.flow[0].layout();
        let mut traces = Traces::default();
        for y in 0..=layout.cells.y {
            let mut traced = None;
            for (index, site) in batch.iter().map(|channel| channel.site()).enumerate() {
                let extent = layout.extent(site);
                if y >= extent.y || z >= extent.z {
                    continue;
                }
                let row = Row::new(layout, site, y, z, self.reach);
                // Grids that share a site share their traces.
                if traced.replace(site) != Some(site) {
                    self.trace(&row, site, &mut traces);
                }
                visit(index, &row, &traces);
            }
        }
    }

    pub(super) fn trace(&self, row: &Row, site: Site, traces: &mut Traces) {
        let flow = self.flow.each_ref().map(|grid| &grid[..]);
        traces.reset(row.packets.len(), self.cells_per_speed);
        dispatch!(self.level, simd => trace(simd, &row.stretch, &flow, site, traces));
    }
}

/// The part of a row that needs work.
pub(super) struct Row {
    pub stretch: Stretch,
    pub packets: Range<usize>,
    whole: usize,
}

impl Row {
    pub(super) fn new(layout: Layout, site: Site, y: i32, z: i32, reach: &Reach) -> Self {
        let (reach, whole) = (reach.packets(y, z), packet_count(layout.extent(site).x));
        let packets = reach.start.min(whole)..reach.end.min(whole);
        let first = IVec3::new((packets.start * LANES) as i32, y, z);
        Self { stretch: Stretch { layout, first }, packets, whole }
    }

    /// Only the packets from the first to the last for which `is_needed`, counted from x = 0.
    pub(super) fn narrowed(&self, is_needed: impl Fn(usize) -> bool) -> Self {
        let mut needed = self.packets.clone().filter(|&packet| is_needed(packet));
        let start = needed.next();
        let packets = start.map_or(0..0, |start| start..needed.next_back().unwrap_or(start) + 1);
        let first = self.stretch.first.with_x((packets.start * LANES) as i32);
        Self { stretch: Stretch { first, ..self.stretch }, packets, whole: self.whole }
    }

    fn whole_in<'a>(&self, plane: &'a mut [f32]) -> &'a mut [Packet] {
        packets_mut(plane, self.stretch.layout.row_start(self.stretch.first.y), self.whole)
    }

    pub(super) fn within<'a>(&self, plane: &'a mut [f32]) -> &'a mut [Packet] {
        &mut self.whole_in(plane)[self.packets.clone()]
    }

    /// That part in a plane, after the rest of the row has been emptied.
    pub(super) fn alone_in<'a>(&self, plane: &'a mut [f32]) -> &'a mut [Packet] {
        let row = self.whole_in(plane);
        row[..self.packets.start].fill([0.0; LANES]);
        row[self.packets.end..].fill([0.0; LANES]);
        &mut row[self.packets.clone()]
    }
}
