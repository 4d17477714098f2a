//! The passes of advection, a patch at a time.

use std::io;

use fearless_simd::dispatch;

use super::batch::{Batch, Carried, Task, take_next};
use super::guard::guard;
use super::lanes::{PLANE, Packet, packet_starts};
use super::tracer::Tracer;
use super::traces::{Traces, correct, fade, resample, resample_in_range};
use super::{Cpu, budgets, stamps};
use crate::channel::Channel;
use crate::grid::Interpolation;
use crate::grid::arena::PatchBox;
use crate::grid::block::Place;
use crate::grid::dense::{Beyond, Site};
use crate::grid::patches::{Patches, occupied};
use crate::grid::window::{Ghosts, Window};
use crate::solver::SolverError;
use crate::solver::advection::{Carrier, Flow, Transport};
use crate::solver::backend::Total;
use crate::solver::conservation::{Budget, Nodes};
use crate::tasks;

impl Carrier for Cpu {
    fn carry(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError> {
        Ok(self.timed(Total::Advect, |cpu| cpu.carry_batch(batch, transport))?)
    }

    fn correct(&mut self, batch: &[Channel], transport: &Transport) -> Result<(), SolverError> {
        Ok(self.timed(Total::Advect, |cpu| cpu.correct_batch(batch, transport))?)
    }

    fn follow_colliders(&mut self, batch: &[Channel]) -> Result<(), SolverError> {
        self.timed(
            Total::Advect,
            |Self { fields, batch: Batch { next, .. }, obstacles, .. }| {
                let Some(sweep) = &obstacles.sweep else { return };
                for (&channel, next) in batch.iter().zip(next) {
                    stamps::refill(next, &fields[channel], &sweep.refills);
                    stamps::clear_solids(next, obstacles);
                }
            },
        );
        Ok(())
    }

    fn tally(
        &mut self,
        batch: &[Channel],
        transport: &Transport,
    ) -> Result<(Nodes, Vec<Vec<Budget>>), SolverError> {
        self.timed(Total::Advect, |cpu| {
            cpu.find_speeds(transport.flow);
            let tally = budgets::Tally {
                tracer: Tracer { interpolation: None, ..cpu.tracer(transport, transport.dt) },
                solid: &cpu.obstacles.solid,
                before: batch.iter().map(|&channel| &cpu.fields[channel]).collect(),
                after: &cpu.batch.next,
            };
            let (nodes, budgets, rooms) = tally.run()?;
            cpu.batch.rooms = Some((nodes.clone(), rooms));
            Ok((nodes, budgets))
        })
    }

    fn restore(&mut self, _: &[Channel], shares: &[Vec<f32>]) -> Result<(), SolverError> {
        self.timed(Total::Advect, |Self { level, batch, .. }| {
            let (nodes, rooms) = batch.rooms.take().expect("it follows a tally");
            for ((next, rooms), shares) in batch.next.iter_mut().zip(rooms).zip(shares) {
                budgets::restore(*level, (&nodes, shares), &rooms, next);
            }
        });
        Ok(())
    }

    fn accept(&mut self, batch: &[Channel], kept: &[f32]) -> Result<(), SolverError> {
        self.timed(
            Total::Advect,
            |Self { level, fields, batch: Batch { next, .. }, speeds, .. }| {
                for ((&channel, mut next), &kept) in batch.iter().zip(next.drain(..)).zip(kept) {
                    if channel.site() == Site::Center {
                        let mut patches = Vec::from_iter(next.0);
                        let are_clear = tasks::light(&mut patches, &|_, (_, patch)| {
                            dispatch!(*level, simd => fade(simd, kept, patch.packets_mut()));
                            patch.is_clear()
                        });
                        let mut are_clear = are_clear.into_iter();
                        patches.retain(|_| are_clear.next() == Some(false));
                        // A trail that particles have left outside the air waits for air to come to it.
                        patches.extend(
                            fields
                                .scalars
                                .entry(channel)
                                .or_default()
                                .0
                                .extract_if(.., |&it, _| !fields.tiling.contains(it)),
                        );
                        next = patches.into_iter().collect();
                    } else {
                        *speeds = None;
                    }
                    fields[channel] = next;
                }
            },
        );
        Ok(())
    }
}

fn ghosts(transport: &Transport) -> Ghosts {
    if transport.interpolation == Interpolation::Cubic { Ghosts::ALL } else { Ghosts::LINEAR }
}

impl Cpu {
    /// The speeds are known.
    fn tracer(&self, transport: &Transport, dt: f32) -> Tracer<'_> {
        let (flow, speeds) = match transport.flow {
            Flow::Velocity => (&self.fields.velocity, self.speeds.as_ref()),
            Flow::Blended => (&self.blended.0, self.blended.1.as_ref()),
        };
        Tracer {
            level: self.level,
            tiling: &self.fields.tiling,
            flow,
            speeds: speeds.expect("they were found"),
            cells_per_speed: dt / self.domain.cell_size,
            interpolation: Some(transport.interpolation),
        }
    }

    fn carry_batch(&mut self, batch: &[Channel], transport: &Transport) -> io::Result<()> {
        self.find_speeds(transport.flow);
        let tracer = self.tracer(transport, -transport.dt);
        let is_scalar = batch[0].site() == Site::Center;
        let scalars = batch.iter().filter(|_| is_scalar);
        let occupied = Vec::from_iter(scalars.map(|&it| occupied([&self.fields[it]], 0.0)));
        let tasks = tasks::map(&tracer.tiling.places, |&place| {
            let mut task = match is_scalar {
                true => Task::of_scalars(&tracer, place, &occupied)?,
                false => Task::of_velocity(&tracer, place),
            };
            Some(self.carry_patch(&tracer, batch, transport, &mut task).map(|()| task))
        });
        let mut tasks = tasks.into_iter().flatten().collect::<io::Result<Vec<_>>>()?;
        self.batch = Batch { next: take_next(&mut tasks, batch.len()), tasks, rooms: None };
        Ok(())
    }

    /// A window of one channel's values for traces to read. Scalars are clean where there is no air.
    fn window(
        &self,
        grid: (&Patches, Site),
        place: Place,
        like: &Window,
        ghosts: Ghosts,
        beyond: Beyond,
    ) -> io::Result<Window> {
        let tiling = &self.fields.tiling;
        match grid.1 {
            Site::Center => Window::of(grid.0, like.cells, ghosts, (tiling.bounds, beyond)),
            Site::Face(_) => tiling.window(grid, place, like.cells, ghosts),
        }
    }

    fn carry_patch(
        &self,
        tracer: &Tracer,
        batch: &[Channel],
        transport: &Transport,
        task: &mut Task,
    ) -> io::Result<()> {
        let Transport { interpolation, is_corrected, .. } = *transport;
        let (level, solid, is_scalar) =
            (self.level, self.obstacles.solid_before(), batch[0].site() == Site::Center);
        let carries_itself = !is_scalar && transport.flow == Flow::Velocity;
        let (samples, reach) = task.reach(tracer);
        let flow = tracer.window(
            task.place,
            samples,
            reach,
            if carries_itself { ghosts(transport) } else { Ghosts::LINEAR },
        )?;
        let is_guarded = is_scalar && solid.touches(flow.0[0].with(Ghosts::LINEAR));
        let mut sources = Vec::from_iter(batch.iter().map(|_| None));
        for &Carried { index, .. } in task.pieces.iter().flat_map(|piece| &piece.grids) {
            if !carries_itself && sources[index].is_none() {
                // Clean air comes in at the open sides.
                let (grid, beyond) = (
                    (&self.fields[batch[index]], batch[index].site()),
                    Beyond { zero: self.domain.open },
                );
                sources[index] =
                    Some(self.window(grid, task.place, &flow.0[0], ghosts(transport), beyond)?);
            }
        }

        let is_ranged = is_corrected || is_scalar && interpolation == Interpolation::Cubic;
        let values = &mut [Packet::default(); PLANE];
        let (ranges, mut traces) = (&mut [[Packet::default(); 2]; PLANE], Traces::default());
        for piece in &mut task.pieces {
            for grid in &mut piece.grids {
                grid.range = PatchBox::many(if is_corrected { 3 } else { 1 });
                grid.next = grid.range.pop();
            }
            let read = piece.grids.iter().filter(|_| !carries_itself);
            let read = read.map(|it| &self.fields[batch[it.index]]);
            let upcoming = piece.upcoming(tracer, task.place, read);
            let samples = (piece.samples, piece.site);
            tracer.each_plane(&flow, samples, &upcoming, &mut traces, &mut |plane, traces| {
                for Carried { index, next, range } in &mut piece.grids {
                    let source = sources[*index].as_ref().unwrap_or(&flow.0[*index]);
                    dispatch!(level, simd => if is_ranged {
                        resample_in_range(simd, source, interpolation, traces, values, ranges);
                    } else {
                        resample(simd, source, interpolation, traces, values);
                    });
                    if is_guarded {
                        guard(
                            solid,
                            packet_starts(plane.samples),
                            source,
                            traces,
                            (values, ranges),
                        );
                    }
                    next.iter_mut().for_each(|next| plane.put(&*values, next));
                    for (side, bound) in range.iter_mut().enumerate() {
                        plane.put(ranges.iter().map(|range| &range[side]), bound);
                    }
                }
            });
            let place = piece.place();
            piece
                .grids
                .iter_mut()
                .flat_map(|it| &mut it.next)
                .for_each(|it| it.clip(place, piece.samples));
        }
        Ok(())
    }

    fn correct_batch(&mut self, batch: &[Channel], transport: &Transport) -> io::Result<()> {
        let mut tasks = std::mem::take(&mut self.batch.tasks);
        let tracer = self.tracer(transport, transport.dt);
        let outcomes = tasks::heavy(&mut tasks, &|_, task| {
            self.correct_patch(&tracer, batch, transport, task)
        });
        outcomes.into_iter().collect::<io::Result<()>>()?;
        self.batch.next = take_next(&mut tasks, batch.len());
        Ok(())
    }

    fn correct_patch(
        &self,
        tracer: &Tracer,
        batch: &[Channel],
        transport: &Transport,
        task: &mut Task,
    ) -> io::Result<()> {
        let (samples, reach) = task.reach(tracer);
        let flow = tracer.window(task.place, samples, reach, Ghosts::LINEAR)?;
        let mut windows = Vec::from_iter(batch.iter().map(|_| None));
        let (mut traces, mut returned) = (Traces::default(), [Packet::default(); PLANE]);
        for piece in &mut task.pieces {
            let place = piece.place();
            // The next window then takes the last one's memory, which is still in the cache.
            if windows[piece.grids[0].index].is_none() {
                windows.fill_with(|| None);
            }
            for &Carried { index, .. } in &piece.grids {
                if windows[index].is_none() {
                    // Air that has left is unknown, and not clean: the way back must not find it empty.
                    let grid = (&self.batch.next[index], piece.site);
                    windows[index] = Some(self.window(
                        grid,
                        task.place,
                        &flow.0[0],
                        ghosts(transport),
                        Beyond::NEAREST,
                    )?);
                }
            }
            let patches = |it: &Carried| {
                [&self.fields[batch[it.index]], &self.batch.next[it.index]]
                    .map(|it| it.patch(place))
            };
            let patches = Vec::from_iter(piece.grids.iter().map(patches));
            let read = piece.grids.iter().map(|it| &self.batch.next[it.index]);
            let upcoming = piece.upcoming(tracer, task.place, read);
            tracer.each_plane(
                &flow,
                (piece.samples, piece.site),
                &upcoming,
                &mut traces,
                &mut |plane, traces| {
                    let ((first, step), returned) =
                        (plane.packets(), &mut returned[..plane.stretch.len()]);
                    for (Carried { index, range, .. }, [original, carried]) in
                        piece.grids.iter_mut().zip(&patches)
                    {
                        let (Some(window), [low, high]) = (&windows[*index], &mut range[..]) else {
                            unreachable!("it was carried to be corrected")
                        };
                        let given =
                            [*original, carried, high].map(|patch| &patch.packets()[first..]);
                        dispatch!(self.level, simd => {
                            resample(simd, window, transport.interpolation, traces, returned);
                            correct(simd, given, returned, step, &mut low.packets_mut()[first..]);
                        });
                    }
                },
            );
            for Carried { next, range, .. } in &mut piece.grids {
                range.truncate(1);
                *next = range.pop();
                next.iter_mut().for_each(|next| next.clip(place, piece.samples));
            }
        }
        Ok(())
    }
}
