//! Air that comes in through the open sides.

use std::sync::Arc;

use glam::IVec3;
use wgpu::{Buffer, BufferUsages};

use super::Gpu;
use super::grid::groups;
use super::kernels::{ADMIT, SAMPLE_TILE};
use crate::solver::sources::{OutsideAir, Side};

/// It stays on the device for as long as no wind changes it.
pub(super) struct DeviceOutside {
    source: Arc<OutsideAir>,
    sides: Vec<[Buffer; 3]>,
}

impl Gpu {
    pub(super) fn admit_outside_air(&mut self, air: &Arc<OutsideAir>, dt: f32) {
        let Self { commands, grid, fields, outside, domain, .. } = self;
        let upload = |side: &Side| {
            let components = side.velocity.each_ref().map(|values| bytemuck::cast_slice(values));
            components.map(|bytes| commands.device.upload(bytes, BufferUsages::STORAGE))
        };
        outside.take_if(|kept| !Arc::ptr_eq(&kept.source, air));
        let outside = outside.get_or_insert_with(|| DeviceOutside {
            source: Arc::clone(air),
            sides: air.sides.iter().map(upload).collect(),
        });
        for (&Side { axis, is_high, extent, .. }, buffers) in air.sides.iter().zip(&outside.sides) {
            let [next, last] = [1, 2].map(|more| (axis + more) % 3);
            let columns = IVec3::new(extent[next] + 1, extent[last] + 1, 1);
            // The component across the side comes last, since the others go by it.
            for component in [next, last, axis] {
                // No buffer may be both read and written.
                let normal =
                    if component == axis { &fields.pressure } else { &fields.velocity[axis] };
                (commands.launch(&ADMIT, grid))
                    .given([axis as f32, component as f32, is_high.into(), dt / domain.cell_size])
                    .reading([&buffers[component], normal])
                    .writing([&fields.velocity[component]])
                    .over(groups(columns, SAMPLE_TILE, 1));
            }
        }
    }
}
