//! Lists of cells that the host has rasterised, and the kernel that paints runs of them.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, UVec3, Vec4};
use wgpu::{Buffer, BufferUsages};

use super::commands::Commands;
use super::device::Device;
use super::grid::Grid;
use super::kernels::{LIST_GROUP, PAINT, RUN_LANES};
use crate::solver::mask::Run;
use crate::solver::sources::Span;

/// Items in one buffer: few enough for the smallest limits on a binding and on a dispatch.
const PART: usize = 1 << 19;

/// In parts, each with the workgroups that cover it. An empty list has none.
pub(super) struct List(pub Vec<(Buffer, UVec3)>);

impl List {
    /// `lanes` invocations share each item.
    pub(super) fn upload<T: Pod>(
        device: &Device,
        items: impl Iterator<Item = T>,
        lanes: u32,
    ) -> Self {
        let part = |items: &[T]| {
            let groups = (items.len() as u32 * lanes).div_ceil(LIST_GROUP);
            (
                device.upload(bytemuck::cast_slice(items), BufferUsages::STORAGE),
                UVec3::ONE.with_x(groups),
            )
        };
        Self(items.collect::<Vec<_>>().chunks(PART).map(part).collect())
    }
}

/// Runs that do not overlap.
pub(super) struct Runs(List);

/// `Run` of `paint.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct DeviceRun {
    first: IVec3,
    length: i32,
    value: f32,
}

impl Runs {
    pub(super) fn upload(device: &Device, runs: impl Iterator<Item = Run>) -> Self {
        Self::upload_spans(device, runs.map(|run| Span { run, value: 0.0 }))
    }

    pub(super) fn upload_spans(device: &Device, spans: impl Iterator<Item = Span>) -> Self {
        let runs = spans.map(|Span { run, value }| DeviceRun {
            first: run.first,
            length: run.length,
            value,
        });
        Self(List::upload(device, runs, RUN_LANES))
    }

    /// Sets the samples `shift` away from the runs to `affine` · (x, y, z, 1), plus each span's value.
    pub(super) fn set(
        &self,
        commands: &mut Commands,
        grid: &Grid,
        buffer: &Buffer,
        shift: IVec3,
        affine: Vec4,
    ) {
        self.paint(commands, grid, buffer, [affine, shift.as_vec3().extend(0.0)]);
    }

    /// Adds each span's value to its cells.
    pub(super) fn add(&self, commands: &mut Commands, grid: &Grid, buffer: &Buffer) {
        self.paint(commands, grid, buffer, [Vec4::ZERO, Vec4::W]);
    }

    fn paint(&self, commands: &mut Commands, grid: &Grid, buffer: &Buffer, paint: [Vec4; 2]) {
        for (runs, groups) in &self.0.0 {
            let numbers = paint.iter().flat_map(Vec4::to_array);
            commands
                .launch(&PAINT, grid)
                .given(numbers)
                .reading([runs])
                .writing([buffer])
                .over(*groups);
        }
    }
}
