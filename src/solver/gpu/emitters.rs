//! Writing emitters into the fields.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

use super::Gpu;
use super::device::Device;
use super::kernels::{EMIT_PIGMENT, EMIT_SMOKE, GRIP};
use super::lists::List;
use crate::grid::dense::Layout;
use crate::solver::sources::Stamp;

/// A stamp stays on the device for as long as its emitter does not change.
pub(super) struct DeviceStamp {
    source: Arc<Stamp>,
    cells: List,
    faces: [List; 3],
}

/// `Emitted` of `emitted.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Emitted {
    index: u32,
    density: f32,
    temperature: f32,
    density_rate: f32,
    color: Vec3,
}

/// `Gripped` of `grip.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Gripped {
    index: u32,
    grip: f32,
    velocity: f32,
}

impl DeviceStamp {
    fn upload(device: &Device, layout: Layout, stamp: &Arc<Stamp>) -> Self {
        let cells = stamp.cells.iter().map(|emitted| Emitted {
            index: layout.index(emitted.cell) as u32,
            density: emitted.density,
            temperature: emitted.temperature,
            density_rate: emitted.density_rate,
            color: emitted.color,
        });
        let faces = stamp.faces.each_ref().map(|faces| {
            let faces = faces.iter().map(|emitted| Gripped {
                index: layout.index(emitted.face) as u32,
                grip: emitted.grip,
                velocity: emitted.velocity,
            });
            List::upload(device, faces, 1)
        });
        Self { source: Arc::clone(stamp), cells: List::upload(device, cells, 1), faces }
    }
}

impl Gpu {
    pub(super) fn apply_stamps(&mut self, stamps: &[(Arc<Stamp>, f32)]) {
        let mut earlier = std::mem::take(&mut self.stamps);
        for (stamp, seconds) in stamps {
            let stamp = match earlier.iter().position(|kept| Arc::ptr_eq(&kept.source, stamp)) {
                Some(index) => earlier.swap_remove(index),
                None => DeviceStamp::upload(&self.commands.device, self.grid.layout, stamp),
            };
            self.apply_stamp(&stamp, *seconds);
            self.stamps.push(stamp);
        }
    }

    fn apply_stamp(&mut self, stamp: &DeviceStamp, seconds: f32) {
        let Self { commands, grid, fields, .. } = self;
        for (cells, groups) in &stamp.cells.0 {
            // The colour comes first, since it needs the density as it was.
            for (channel, pigment) in fields.pigment.iter().flatten().enumerate() {
                (commands.launch(&EMIT_PIGMENT, grid).given([seconds, channel as f32]))
                    .reading([cells, &fields.density])
                    .writing([pigment])
                    .over(*groups);
            }
            (commands.launch(&EMIT_SMOKE, grid).given([seconds]))
                .reading([cells])
                .writing([&fields.density, &fields.temperature])
                .over(*groups);
        }
        for (component, faces) in fields.velocity.iter().zip(&stamp.faces) {
            for (faces, groups) in &faces.0 {
                commands.launch(&GRIP, grid).reading([faces]).writing([component]).over(*groups);
            }
        }
    }
}
