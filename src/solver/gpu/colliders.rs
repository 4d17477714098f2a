//! The colliders and the domain's walls on the device.

use std::sync::Arc;

use glam::{Affine3A, IVec3, Mat4, Vec4};
use wgpu::{Buffer, BufferUsages};

use super::commands::Commands;
use super::device::Device;
use super::grid::Grid;
use super::lists::{List, Runs};
use crate::grid::block::{PATCH_SIDE, Place};
use crate::grid::dense::{Layout, Site, rows};
use crate::scene::physics::Domain;
use crate::solver::mask::{CellMask, Run, row_of};
use crate::solver::sources::{Obstacles, Span};

pub(super) struct Colliders {
    /// `Solids` of `solids.wgsl`.
    pub solids: Buffer,
    /// The same when the step began.
    pub solids_before: Buffer,
    /// `refills` of `refill.wgsl`, if they moved in this step.
    pub refills: Option<List>,
    placed: Option<Arc<Obstacles>>,
    bodies: Vec<DeviceBody>,
    /// By axis: the faces on the sides that are closed.
    walls: [Runs; 3],
}

struct DeviceBody {
    cells: Runs,
    motion: Affine3A,
    /// The same cells, with what deforming adds to the velocity along each axis.
    deforming: Option<[Runs; 3]>,
}

impl Colliders {
    /// The walls alone.
    pub(super) fn new(device: &Device, domain: &Domain, cells: IVec3) -> Self {
        let walls = [0, 1, 2].map(|axis| {
            let step = IVec3::AXES[axis];
            let extent = cells * (IVec3::ONE - step) + step;
            let wall = |side: i32| {
                let run = move |(y, z)| Run {
                    first: side * step * cells + IVec3::new(0, y, z),
                    length: extent.x,
                };
                rows(extent).map(run)
            };
            Runs::upload(
                device,
                (0..2).filter(|&side| !domain.open[axis][side as usize]).flat_map(wall),
            )
        });
        let solids = upload_mask(device, &CellMask::empty(domain.bounds));
        Self {
            solids_before: solids.clone(),
            solids,
            refills: None,
            placed: None,
            bodies: Vec::new(),
            walls,
        }
    }

    /// Returns whether other cells are solid now.
    pub(super) fn place(
        &mut self,
        device: &Device,
        layout: Layout,
        obstacles: &Arc<Obstacles>,
    ) -> bool {
        let has_changed = match self.placed.replace(Arc::clone(obstacles)) {
            Some(before) if Arc::ptr_eq(&before, obstacles) => return false,
            Some(before) => before.solid != obstacles.solid,
            None => obstacles.solid.bounds().is_some(),
        };
        let bodies = obstacles.bodies.iter().map(|body| {
            let along = |axis: usize| {
                let spans = body.moving_runs().map(|(run, added)| Span { run, value: added[axis] });
                Runs::upload_spans(device, spans)
            };
            DeviceBody {
                cells: Runs::upload(device, body.runs.iter().copied()),
                motion: body.motion,
                deforming: (!body.deforming.is_empty()).then(|| [0, 1, 2].map(along)),
            }
        });
        self.bodies = bodies.collect();
        if has_changed {
            self.solids = upload_mask(device, &obstacles.solid);
        }
        let sweep = obstacles.sweep.as_ref();
        self.solids_before =
            sweep.map_or_else(|| self.solids.clone(), |sweep| upload_mask(device, &sweep.before));
        self.refills = sweep.map(|sweep| {
            let refills =
                sweep.refills.iter().map(|cells| cells.map(|cell| layout.index(cell) as u32));
            List::upload(device, refills, 1)
        });
        has_changed
    }

    pub(super) fn placed(&self, domain: &Domain) -> Arc<Obstacles> {
        self.placed.clone().unwrap_or_else(|| Arc::new(Obstacles::new(domain, &[], &[], 1.0)))
    }

    pub(super) fn clear(&self, commands: &mut Commands, grid: &Grid, buffer: &Buffer) {
        for body in &self.bodies {
            body.cells.set(commands, grid, buffer, IVec3::ZERO, Vec4::ZERO);
        }
    }

    /// Gives each face of a solid its collider's velocity along `axis`, and then each wall zero.
    pub(super) fn hold(
        &self,
        commands: &mut Commands,
        grid: &Grid,
        component: &Buffer,
        axis: usize,
    ) {
        let from_face = Affine3A::from_translation(Site::Face(axis).offset());
        let velocities = self.bodies.iter().map(|body| {
            let runs = body.deforming.as_ref().map_or(&body.cells, |runs| &runs[axis]);
            (runs, Mat4::from(body.motion * from_face).row(axis))
        });
        self.set_held(commands, grid, component, axis, velocities, Vec4::ZERO);
    }

    /// Sets a buffer to 1 at the faces that [`Self::hold`] sets, and to 0 elsewhere.
    pub(super) fn mark_held(
        &self,
        commands: &mut Commands,
        grid: &Grid,
        marks: &Buffer,
        axis: usize,
    ) {
        commands.clear(marks);
        let ones = self.bodies.iter().map(|body| (&body.cells, Vec4::W));
        self.set_held(commands, grid, marks, axis, ones, Vec4::W);
    }

    fn set_held<'a>(
        &self,
        commands: &mut Commands,
        grid: &Grid,
        buffer: &Buffer,
        axis: usize,
        on_bodies: impl Iterator<Item = (&'a Runs, Vec4)>,
        on_wall: Vec4,
    ) {
        for (runs, affine) in on_bodies {
            for shift in [IVec3::ZERO, IVec3::AXES[axis]] {
                runs.set(commands, grid, buffer, shift, affine);
            }
        }
        self.walls[axis].set(commands, grid, buffer, IVec3::ZERO, on_wall);
    }
}

fn upload_mask(device: &Device, mask: &CellMask) -> Buffer {
    let words_in_row = (mask.cells().high.x + 31) / 32;
    let (low, high) = mask.bounds().unwrap_or((IVec3::ZERO, IVec3::NEG_ONE));
    let header = [low.x, low.y, low.z, words_in_row, high.x, high.y, high.z];
    let mut bytes = bytemuck::cast_slice(&header).to_vec();
    for first in mask.cells().row_starts() {
        for x in (0..mask.cells().high.x).step_by(PATCH_SIDE as usize) {
            let bits =
                mask.patch(Place::of_sample(first.with_x(x))).map_or(0, |bits| bits[row_of(first)]);
            bytes.extend(bits.to_le_bytes());
        }
        bytes.resize(bytes.len().next_multiple_of(size_of::<u32>()), 0);
    }
    device.upload(&bytes, BufferUsages::STORAGE)
}
