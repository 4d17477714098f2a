//! Writing emitters into the fields.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::commands::Commands;
use super::device::Device;
use super::fields::DeviceFields;
use super::grid::Grid;
use super::kernels::{EMIT, GRIP};
use super::lists::List;
use crate::channel::{Channel, Emission};
use crate::grid::dense::Layout;
use crate::solver::sources::Stamp;

/// Those of the last step. A stamp stays on the device for as long as its emitter does not change.
#[derive(Default)]
pub(super) struct Stamps(Vec<DeviceStamp>);

struct DeviceStamp {
    source: Arc<Stamp>,
    /// In the order to emit them.
    scalars: Vec<(Channel, List)>,
    faces: [List; 3],
}

/// `Emitted` of `emit.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Emitted {
    index: u32,
    given: [f32; 2],
    density: [f32; 2],
}

/// `Gripped` of `grip.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Gripped {
    index: u32,
    grip: f32,
    velocity: f32,
}

impl Stamps {
    /// Each for so many seconds.
    pub(super) fn apply(
        &mut self,
        commands: &mut Commands,
        grid: &Grid,
        fields: &DeviceFields,
        stamps: &[(Arc<Stamp>, f32)],
    ) {
        let mut earlier = std::mem::take(&mut self.0);
        for (stamp, seconds) in stamps {
            let stamp = match earlier.iter().position(|kept| Arc::ptr_eq(&kept.source, stamp)) {
                Some(index) => earlier.swap_remove(index),
                None => DeviceStamp::upload(&commands.device, grid.layout, stamp),
            };
            stamp.apply(commands, grid, fields, *seconds);
            self.0.push(stamp);
        }
    }
}

impl DeviceStamp {
    fn upload(device: &Device, layout: Layout, stamp: &Arc<Stamp>) -> Self {
        let list = |channel: Channel| {
            let cells = stamp.cells.iter().enumerate().map(|(place, &cell)| Emitted {
                index: layout.index(cell) as u32,
                given: stamp.scalars[&channel][place],
                density: stamp.scalars[&Channel::Density][place],
            });
            (channel, List::upload(device, cells, 1))
        };
        let scalars = stamp.channels().into_iter().map(list).collect();
        let faces = stamp.faces.each_ref().map(|faces| {
            let faces = faces.iter().map(|emitted| Gripped {
                index: layout.index(emitted.face) as u32,
                grip: emitted.grip,
                velocity: emitted.velocity,
            });
            List::upload(device, faces, 1)
        });
        Self { source: Arc::clone(stamp), scalars, faces }
    }

    fn apply(&self, commands: &mut Commands, grid: &Grid, fields: &DeviceFields, seconds: f32) {
        for (channel, list) in &self.scalars {
            let rule = channel.row().emission;
            let flags =
                [Emission::Signed, Emission::Tint].map(|which| f32::from(rule == Some(which)));
            // Only a tint reads the density, and no buffer may be both read and written.
            let density = if channel.is_tint() { Channel::Density } else { Channel::Pressure };
            for (cells, groups) in &list.0 {
                (commands.launch(&EMIT, grid).given([seconds]).given(flags))
                    .reading([cells, &fields[density]])
                    .writing([&fields[*channel]])
                    .over(*groups);
            }
        }
        for (component, faces) in fields.velocity.iter().zip(&self.faces) {
            for (faces, groups) in &faces.0 {
                commands.launch(&GRIP, grid).reading([faces]).writing([component]).over(*groups);
            }
        }
    }
}
