//! Air that comes in through the open sides.

use std::sync::Arc;

use glam::IVec3;
use wgpu::{Buffer, BufferUsages};

use super::commands::Commands;
use super::device::Device;
use super::fields::DeviceFields;
use super::grid::{Grid, groups};
use super::kernels::{ADMIT, SAMPLE_TILE};
use crate::solver::sources::{OutsideAir, Side};

/// It stays on the device for as long as no wind changes it.
pub(super) struct DeviceOutside {
    pub source: Arc<OutsideAir>,
    sides: Vec<[Buffer; 3]>,
}

impl DeviceOutside {
    pub(super) fn upload(device: &Device, air: &Arc<OutsideAir>) -> Self {
        let upload = |side: &Side| {
            let components = side.velocity.each_ref().map(|values| bytemuck::cast_slice(values));
            components.map(|bytes| device.upload(bytes, BufferUsages::STORAGE))
        };
        Self { source: Arc::clone(air), sides: air.sides.iter().map(upload).collect() }
    }

    /// `cells_per_speed` is the step's seconds over the cell's size.
    pub(super) fn admit(
        &self,
        commands: &mut Commands,
        grid: &Grid,
        fields: &DeviceFields,
        cells_per_speed: f32,
    ) {
        for (&Side { axis, is_high, extent, .. }, buffers) in
            self.source.sides.iter().zip(&self.sides)
        {
            let [next, last] = [1, 2].map(|more| (axis + more) % 3);
            let columns = IVec3::new(extent[next] + 1, extent[last] + 1, 1);
            // The component across the side comes last, since the others go by it.
            for component in [next, last, axis] {
                // No buffer may be both read and written.
                let normal =
                    if component == axis { &fields.pressure } else { &fields.velocity[axis] };
                (commands.launch(&ADMIT, grid))
                    .given([axis as f32, component as f32, is_high.into(), cells_per_speed])
                    .reading([&buffers[component], normal])
                    .writing([&fields.velocity[component]])
                    .over(groups(columns, SAMPLE_TILE, 1));
            }
        }
    }
}
