//! Queues kernels on the device, and keeps the time that each stage took there.

use std::sync::Arc;
use std::time::Instant;

use glam::UVec3;
use wgpu::{Buffer, BufferUsages};

use super::device::Device;
use super::grid::Grid;
use super::kernels::Kernel;
use super::pipelines::{FIRST_READ, FIRST_WRITE, Pipeline};
use crate::solver::SolverError;
use crate::solver::backend::{Stages, Total};

/// Bytes for one kernel's numbers: no device aligns a uniform binding more coarsely.
const SLOT: usize = 256;
/// The most kernels in one submission.
const SLOTS: usize = 256;
/// Submissions whose times can wait on the device before they must be read.
const TIMED_SUBMISSIONS: usize = 2048;
const TIMESTAMP_PAIR: usize = 2 * size_of::<u64>();
/// Room for the figures of one [`Commands::read`].
const FIGURE_BYTES: usize = 64;

pub(super) struct Commands {
    pub device: Arc<Device>,
    /// Applies to all that is queued until the next submission.
    pub stage: Total,
    pub stages: Stages,
    /// These are zeroed before the dispatches run.
    clears: Vec<Buffer>,
    dispatches: Vec<(Arc<Pipeline>, wgpu::BindGroup, UVec3)>,
    /// A slot for each dispatch.
    numbers: Vec<u8>,
    number_buffer: Buffer,
    /// Absent if the device has no timestamp queries.
    clock: Option<Clock>,
    /// Figures, and after them timestamps.
    readable: Buffer,
}

struct Clock {
    queries: wgpu::QuerySet,
    resolved: Buffer,
    /// The stage of each submission since the last reading.
    stages: Vec<Total>,
}

/// One run of a kernel, while it is being described.
#[must_use]
pub(super) struct Launch<'a> {
    commands: &'a mut Commands,
    kernel: &'a Kernel,
    grid: &'a Grid,
    definitions: &'a str,
    numbers: Vec<f32>,
    reads: Vec<&'a Buffer>,
    writes: Vec<&'a Buffer>,
}

impl Commands {
    pub(super) fn new(device: Arc<Device>) -> Self {
        let timestamp_bytes = TIMED_SUBMISSIONS * TIMESTAMP_PAIR;
        let clock =
            device.handle.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Clock {
                queries: device.handle.create_query_set(&wgpu::QuerySetDescriptor {
                    label: None,
                    ty: wgpu::QueryType::Timestamp,
                    count: 2 * TIMED_SUBMISSIONS as u32,
                }),
                resolved: device
                    .buffer(timestamp_bytes, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
                stages: Vec::new(),
            });
        Self {
            stage: Total::Project,
            stages: Stages::default(),
            clears: Vec::new(),
            dispatches: Vec::new(),
            numbers: Vec::new(),
            number_buffer: device.buffer(SLOTS * SLOT, BufferUsages::UNIFORM),
            clock,
            readable: device.buffer(FIGURE_BYTES + timestamp_bytes, BufferUsages::MAP_READ),
            device,
        }
    }

    pub(super) fn launch<'a>(&'a mut self, kernel: &'a Kernel, grid: &'a Grid) -> Launch<'a> {
        Launch {
            commands: self,
            kernel,
            grid,
            definitions: "",
            numbers: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
        }
    }

    pub(super) fn clear(&mut self, buffer: &Buffer) {
        if !self.dispatches.is_empty() {
            self.submit();
        }
        self.clears.push(buffer.clone());
    }

    /// Starts the device on what has been queued. A failure shows at the next [`Self::read`].
    pub(super) fn submit(&mut self) {
        if self.dispatches.is_empty() && self.clears.is_empty() {
            return;
        }
        let started = Instant::now();
        let Device { handle, queue, .. } = &*self.device;
        let mut encoder = handle.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        self.clears.drain(..).for_each(|buffer| encoder.clear_buffer(&buffer, 0, None));
        let timestamp_writes = self.clock.as_ref().map(|clock| wgpu::ComputePassTimestampWrites {
            query_set: &clock.queries,
            beginning_of_pass_write_index: Some(2 * clock.stages.len() as u32),
            end_of_pass_write_index: Some(2 * clock.stages.len() as u32 + 1),
        });
        let mut pass = encoder
            .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        for (pipeline, buffers, groups) in self.dispatches.drain(..) {
            pass.set_pipeline(&pipeline.compiled);
            pass.set_bind_group(0, &buffers, &[]);
            pass.dispatch_workgroups(groups.x, groups.y, groups.z);
        }
        drop(pass);
        queue.write_buffer(&self.number_buffer, 0, &std::mem::take(&mut self.numbers));
        queue.submit([encoder.finish()]);

        // The device keeps its failure, so these two can drop it.
        if let Some(clock) = &mut self.clock {
            clock.stages.push(self.stage);
            if clock.stages.len() == TIMED_SUBMISSIONS {
                _ = self.read(&[]);
            }
        } else {
            _ = self.device.wait();
            *self.stages.of(self.stage) += started.elapsed().as_secs_f64();
        }
    }

    /// Waits for all that has been queued, and returns the words of some small buffers in a row.
    pub(super) fn read(&mut self, buffers: &[&Buffer]) -> Result<Vec<u32>, SolverError> {
        self.submit();
        let Device { handle, queue, .. } = &*self.device;
        let mut encoder = handle.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        let mut end = 0;
        for buffer in buffers {
            encoder.copy_buffer_to_buffer(buffer, 0, &self.readable, end, buffer.size());
            end += buffer.size();
        }
        let mut timed = Vec::new();
        if let Some(clock) = self.clock.as_mut().filter(|clock| !clock.stages.is_empty()) {
            timed = std::mem::take(&mut clock.stages);
            encoder.resolve_query_set(
                &clock.queries,
                0..2 * timed.len() as u32,
                &clock.resolved,
                0,
            );
            let bytes = (timed.len() * TIMESTAMP_PAIR) as u64;
            encoder.copy_buffer_to_buffer(
                &clock.resolved,
                0,
                &self.readable,
                FIGURE_BYTES as u64,
                bytes,
            );
        }
        queue.submit([encoder.finish()]);
        self.device.read(&self.readable, |bytes| {
            let seconds_per_tick = 1e-9 * f64::from(queue.get_timestamp_period());
            for (stage, pair) in timed.into_iter().zip(bytes[FIGURE_BYTES..].chunks(TIMESTAMP_PAIR))
            {
                let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(pair);
                *self.stages.of(stage) += end.saturating_sub(start) as f64 * seconds_per_tick;
            }
            bytemuck::cast_slice(&bytes[..end as usize]).to_vec()
        })
    }
}

impl<'a> Launch<'a> {
    /// WGSL that goes before the kernel's own. Each different text is compiled once.
    pub(super) fn defining(self, definitions: &'a str) -> Self {
        Self { definitions, ..self }
    }

    /// Adds to the numbers at binding 1.
    pub(super) fn given(mut self, numbers: impl IntoIterator<Item = f32>) -> Self {
        self.numbers.extend(numbers);
        self
    }

    pub(super) fn reading(mut self, buffers: impl IntoIterator<Item = &'a Buffer>) -> Self {
        self.reads.extend(buffers);
        self
    }

    pub(super) fn writing(mut self, buffers: impl IntoIterator<Item = &'a Buffer>) -> Self {
        self.writes.extend(buffers);
        self
    }

    pub(super) fn over_quads(self) {
        let groups = self.grid.quad_groups();
        self.over(groups);
    }

    /// For `more` samples than cells along each axis.
    pub(super) fn over_samples(self, more: glam::IVec3) {
        let groups = self.grid.sample_groups(more);
        self.over(groups);
    }

    pub(super) fn over(self, groups: UVec3) {
        let Self { commands, kernel, grid, definitions, numbers, reads, writes } = self;
        let Device { handle, pipelines, .. } = &*commands.device;
        let pipeline = pipelines.get(handle, kernel, definitions, reads.len(), writes.len());
        let offset = commands.numbers.len();
        commands.numbers.extend_from_slice(bytemuck::cast_slice(&numbers));
        commands.numbers.resize(offset + SLOT, 0);
        let slot = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
            buffer: &commands.number_buffer,
            offset: offset as u64,
            size: wgpu::BufferSize::new(SLOT as u64),
        });
        let buffers = [(0, &grid.uniform)]
            .into_iter()
            .chain((FIRST_READ..).zip(reads))
            .chain((FIRST_WRITE..).zip(writes));
        let entries: Vec<_> = (buffers
            .map(|(binding, buffer)| (binding, buffer.as_entire_binding())))
        .chain([(1, slot)])
        .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
        .collect();
        let buffers = handle.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(kernel.name),
            layout: &pipeline.layout,
            entries: &entries,
        });
        commands.dispatches.push((pipeline, buffers, groups));
        if commands.dispatches.len() == SLOTS {
            commands.submit();
        }
    }
}
