//! The fields on the device, and their way to and from the host.

use glam::IVec3;
use wgpu::{Buffer, BufferUsages};

use super::commands::Commands;
use super::device::Device;
use super::grid::{Grid, groups};
use super::kernels::{FILL_GHOSTS, SAMPLE_TILE};
use crate::channel::Channel;
use crate::grid::dense::{DenseGrid, Site};
use crate::grid::patches::Patches;
use crate::scene::physics::Domain;
use crate::solver::SolverError;
use crate::solver::dense_fields::DenseFields;
use crate::solver::fields::Fields;
use crate::tasks;

/// Bytes that come back at a time. Memory that both sides can see is slow to allocate.
const TRANSFER_BYTES: usize = 16 << 20;
/// Samples that one thread looks at or copies at a time.
const CHUNK: usize = 1 << 17;

pub(super) type DeviceFields = DenseFields<Buffer>;

impl DeviceFields {
    pub(super) fn upload(device: &Device, fields: &DenseFields) -> Result<Self, SolverError> {
        let upload = |grid: &DenseGrid| {
            let buffer = device.storage(size_of_val::<[f32]>(grid));
            // A new buffer is zero already, as most scenes' fields are at the start.
            let is_set =
                |chunk: &[f32]| chunk.iter().fold(0, |bits, value| bits | value.to_bits()) != 0;
            if tasks::map(grid.chunks(CHUNK), is_set).contains(&true) {
                device.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(grid));
                device.queue.submit([]);
                // That frees the copy on its way. The device keeps a failure for the check below.
                _ = device.wait();
            }
            buffer
        };
        Self::from_fn(fields.layout, fields.scalars.keys().copied(), |channel| {
            let buffer = upload(&fields[channel]);
            device.check().map(|()| buffer)
        })
    }

    pub(super) fn fill_velocity_ghosts(&self, commands: &mut Commands, grid: &Grid) {
        for (axis, component) in self.velocity.iter().enumerate() {
            fill_ghosts(commands, grid, component, Site::Face(axis));
        }
    }
}

/// With the nearest sample.
pub(super) fn fill_ghosts(commands: &mut Commands, grid: &Grid, buffer: &Buffer, site: Site) {
    fill(commands, grid, buffer, site.step().as_vec3().extend(0.0).to_array());
}

/// The same for a scalar, but with clean air past the open sides.
pub(super) fn fill_clean_ghosts(commands: &mut Commands, grid: &Grid, buffer: &Buffer) {
    fill(commands, grid, buffer, [0.0, 0.0, 0.0, 1.0]);
}

fn fill(commands: &mut Commands, grid: &Grid, buffer: &Buffer, numbers: [f32; 4]) {
    let IVec3 { x, y, z } = grid.layout.cells + 5;
    let layers = groups(IVec3::new(x.max(y), y.max(z), 15), SAMPLE_TILE, 1);
    commands.launch(&FILL_GHOSTS, grid).given(numbers).writing([buffer]).over(layers);
}

/// The host's copy of the fields. Each comes back when it is wanted, and once per step at most.
pub(super) struct Mirror {
    /// What comes back passes through this.
    dense: DenseFields,
    fields: Fields,
    current: Vec<Channel>,
    pub readable: Buffer,
}

impl Mirror {
    pub(super) fn new(device: &Device, domain: &Domain, dense: DenseFields) -> Self {
        let bytes = size_of_val::<[f32]>(&dense.pressure).min(TRANSFER_BYTES);
        let (velocity, pressure) = Default::default();
        let scalars = dense.scalars.keys().map(|&channel| (channel, Patches::default())).collect();
        let fields = Fields { tiling: domain.tiling(), velocity, pressure, scalars };
        Self {
            dense,
            fields,
            current: Vec::new(),
            readable: device.buffer(bytes, BufferUsages::MAP_READ),
        }
    }

    pub(super) fn invalidate(&mut self) {
        self.current.clear();
    }

    pub(super) fn refresh(
        &mut self,
        commands: &mut Commands,
        source: &DeviceFields,
        wanted: &[Channel],
    ) -> Result<&Fields, SolverError> {
        let stale: Vec<_> = wanted.iter().filter(|wanted| !self.current.contains(wanted)).collect();
        commands.submit();
        for &channel in stale {
            download(&commands.device, &source[channel], &self.readable, &mut self.dense[channel])?;
            self.fields[channel] = self.dense.patches(channel);
            self.current.push(channel);
        }
        Ok(&self.fields)
    }
}

/// Copies a buffer to the host, through as much of it as `readable` holds at a time.
pub(super) fn download(
    device: &Device,
    source: &Buffer,
    readable: &Buffer,
    copy: &mut [f32],
) -> Result<(), SolverError> {
    let offsets = (0..).step_by(readable.size() as usize);
    for (part, offset) in copy.chunks_mut(readable.size() as usize / size_of::<f32>()).zip(offsets)
    {
        let mut encoder =
            device.handle.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        encoder.copy_buffer_to_buffer(source, offset, readable, 0, size_of_val(part) as u64);
        device.queue.submit([encoder.finish()]);
        device.read(readable, |bytes| {
            let samples: &[f32] = bytemuck::cast_slice(&bytes[..size_of_val(part)]);
            let chunks = part.chunks_mut(CHUNK).zip(samples.chunks(CHUNK));
            tasks::each(chunks, |(copy, source)| copy.copy_from_slice(source));
        })?;
    }
    Ok(())
}
