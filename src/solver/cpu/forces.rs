//! Accelerations at the cell centres, averaged onto the faces.
//!
//! Three passes follow one another through each slab: the curl, the forces, and the faces. Each
//! treats a plane as one long row, padding and all.

use std::io;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::force_fields::FieldForces;
use super::lanes::{Packet, load, packets, packets_mut, splat};
use super::slabs::{Ring, Slab, Workspace};
use crate::channel::Channel;
use crate::expr::NonFinite;
use crate::grid::dense::{Beyond, DenseGrid, LANES, Layout};
use crate::solver::backend::{CONFINED_FROM, FLAT_VORTICITY};
use crate::solver::fields::Fields;
use crate::solver::sources::Forces;

/// Three for the curl, one for its length, and three for the acceleration.
const RINGS: usize = 7;

pub(super) fn workspace(layout: Layout) -> io::Result<Workspace> {
    Workspace::new(layout, layout.cells.z + 1, RINGS, 2)
}

/// One step's forces on the air. The velocity's ghosts are filled.
pub(super) struct Push<'a> {
    pub level: Level,
    pub fields: &'a Fields,
    pub forces: &'a Forces,
    pub field_forces: FieldForces<'a>,
    pub dt: f32,
}

impl Push<'_> {
    /// Leaves the new velocity in `results`.
    pub(super) fn apply(
        &self,
        workspace: &mut Workspace,
        results: &mut [DenseGrid],
    ) -> Result<(), NonFinite> {
        let layout = self.fields.layout;
        let slabs = Slab::cut(results, layout, layout.cells.z + 1, workspace.thickness);
        let slabs = slabs.into_par_iter().zip(workspace.rings());
        let outcomes: Vec<_> =
            slabs.map(|(slab, mut rings)| self.apply_to_slab(slab, &mut rings)).collect();
        outcomes.into_iter().collect()
    }

    fn apply_to_slab(&self, mut slab: Slab, rings: &mut [Ring]) -> Result<(), NonFinite> {
        let Self { level, fields, forces, dt, .. } = *self;
        let layout = fields.layout;
        let nearest = |z: i32| z.clamp(0, layout.cells.z - 1);
        let (curl, acceleration) = rings.split_at_mut(4);
        let planes = slab.planes.clone();
        for z in planes.start - 3..planes.end {
            if forces.vorticity != 0.0 && nearest(z + 1) == z + 1 {
                let mut planes: Vec<_> =
                    curl.iter_mut().map(|ring| ring.plane_mut(z + 1)).collect();
                dispatch!(level, simd => curl_plane(simd, fields, z + 1, &mut planes));
                layout.fill_plane_ghosts(planes[3], layout.cells, Beyond::NEAREST);
            }
            if z >= planes.start - 1 && nearest(z) == z {
                let mut planes: Vec<_> =
                    acceleration.iter_mut().map(|ring| ring.plane_mut(z)).collect();
                let spin = Spin {
                    curl: [0, 1, 2].map(|axis| curl[axis].plane(z)),
                    length: [z - 1, z, z + 1].map(|z| curl[3].plane(nearest(z))),
                };
                dispatch!(level, simd => accelerate_plane(simd, fields, forces, z, spin, &mut planes));
                self.field_forces.add_to_plane(z, &mut planes)?;
                for plane in &mut planes[..2] {
                    layout.fill_plane_ghosts(plane, layout.cells, Beyond::NEAREST);
                }
            }
            if z >= planes.start {
                for (axis, ring) in acceleration.iter().enumerate() {
                    let (start, count) =
                        (layout.row_start(0), packets_in_rows(layout, layout.cells.y + 1));
                    let above = packets(ring.plane(nearest(z)), start, count);
                    let below = match axis {
                        2 => packets(ring.plane(nearest(z - 1)), start, count),
                        _ => packets(ring.plane(nearest(z)), start - layout.stride(axis), count),
                    };
                    let velocity = packets(fields.velocity[axis].plane(z), start, count);
                    let result = packets_mut(slab.plane(axis, z), start, count);
                    dispatch!(level, simd => push_faces(simd, velocity, [below, above], dt, result));
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn packets_in_rows(layout: Layout, rows: i32) -> usize {
    layout.row / LANES * rows as usize
}

/// The curl times the cell's size, by central differences, and then its length.
#[simd]
pub(super) fn curl_plane<S: Simd>(simd: S, fields: &Fields, z: i32, planes: &mut [&mut [f32]]) {
    let layout = fields.layout;
    let (start, count) = (layout.row_start(0), packets_in_rows(layout, layout.cells.y));
    let first = layout.plane_start(z) + start;
    let faces = |component, along| faces_along(fields, (component, along), first, count);
    let (curl, length) = planes.split_at_mut(3);
    for (axis, curl) in curl.iter_mut().enumerate() {
        let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
        let (plus, minus) = (faces(last, next), faces(next, last));
        for (index, curl) in packets_mut(curl, start, count).iter_mut().enumerate() {
            ((change(simd, &plus, index) - change(simd, &minus, index)) * 0.25).store_array(curl);
        }
    }
    let [x, y, z] = [
        packets(curl[0], start, count),
        packets(curl[1], start, count),
        packets(curl[2], start, count),
    ];
    for (index, length) in packets_mut(length[0], start, count).iter_mut().enumerate() {
        let (x, y, z) = (load(simd, &x[index]), load(simd, &y[index]), load(simd, &z[index]));
        x.mul_add(x, y.mul_add(y, z * z)).sqrt().store_array(length);
    }
}

/// For `count` packets of cells from the sample `first` on: the four faces whose signed sum is 4 × the
/// change of a component per cell along an axis.
#[inline(always)]
pub(super) fn faces_along(
    fields: &Fields,
    (component, along): (usize, usize),
    first: usize,
    count: usize,
) -> [&[Packet]; 4] {
    let (across, along) = (fields.layout.stride(component), fields.layout.stride(along));
    [first + along, first + along + across, first - along, first - along + across]
        .map(|first| packets(&fields.velocity[component], first, count))
}

#[inline(always)]
pub(super) fn change<S: Simd>(
    simd: S,
    faces: &[&[Packet]; 4],
    index: usize,
) -> fearless_simd::f32x8<S> {
    (load(simd, &faces[0][index]) + load(simd, &faces[1][index]))
        - (load(simd, &faces[2][index]) + load(simd, &faces[3][index]))
}

/// The curl in one plane, and its length in that plane and the two beside it.
#[derive(Clone, Copy)]
struct Spin<'a> {
    curl: [&'a [f32]; 3],
    length: [&'a [f32]; 3],
}

/// Buoyancy, weight, and vorticity confinement: ε·h·(N × ω), where N points up the slope of |ω|.
#[simd]
fn accelerate_plane<S: Simd>(
    simd: S,
    fields: &Fields,
    forces: &Forces,
    z: i32,
    spin: Spin,
    planes: &mut [&mut [f32]],
) {
    let layout = fields.layout;
    let (start, count) = (layout.row_start(0), packets_in_rows(layout, layout.cells.y));
    let [along_x, along_y, along_z] = planes else { unreachable!("there are three axes") };
    let results = [
        packets_mut(along_x, start, count),
        packets_mut(along_y, start, count),
        packets_mut(along_z, start, count),
    ];
    let density = packets(fields[Channel::Density].plane(z), start, count);
    let temperature = packets(fields[Channel::Temperature].plane(z), start, count);
    let curl = [
        packets(spin.curl[0], start, count),
        packets(spin.curl[1], start, count),
        packets(spin.curl[2], start, count),
    ];
    let [behind, own, ahead] = spin.length;
    let length = packets(own, start, count);
    let below = [
        packets(own, start - 1, count),
        packets(own, start - layout.row, count),
        packets(behind, start, count),
    ];
    let above = [
        packets(own, start + 1, count),
        packets(own, start + layout.row, count),
        packets(ahead, start, count),
    ];
    for index in 0..count {
        let mut acceleration = [splat(simd, 0.0); 3];
        if forces.vorticity != 0.0 {
            let mut slope = acceleration;
            let flat = load(simd, &length[index]) * (2.0 * FLAT_VORTICITY);
            let mut squared = flat.mul_add(flat, f32::MIN_POSITIVE);
            for axis in 0..3 {
                slope[axis] = load(simd, &above[axis][index]) - load(simd, &below[axis][index]);
                squared = slope[axis].mul_add(slope[axis], squared);
            }
            let smoke = load(simd, &density[index]).max(load(simd, &temperature[index]).abs());
            let strength =
                (smoke * CONFINED_FROM.recip()).min(1.0) * forces.vorticity / squared.sqrt();
            for (axis, acceleration) in acceleration.iter_mut().enumerate() {
                let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
                let cross = slope[next] * load(simd, &curl[last][index])
                    - slope[last] * load(simd, &curl[next][index]);
                *acceleration = cross * strength;
            }
        }
        let lift = load(simd, &temperature[index]).mul_add(forces.buoyancy, acceleration[1]);
        acceleration[1] = load(simd, &density[index]).mul_add(-forces.weight, lift);
        for axis in 0..3 {
            acceleration[axis].store_array(&mut results[axis][index]);
        }
    }
}

#[simd]
fn push_faces<S: Simd>(
    simd: S,
    velocity: &[Packet],
    sides: [&[Packet]; 2],
    dt: f32,
    results: &mut [Packet],
) {
    for (((result, velocity), below), above) in
        results.iter_mut().zip(velocity).zip(sides[0]).zip(sides[1])
    {
        (load(simd, below) + load(simd, above))
            .mul_add(0.5 * dt, load(simd, velocity))
            .store_array(result);
    }
}
