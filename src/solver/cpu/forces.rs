//! Accelerations at the cell centres, averaged onto the faces.

use std::io;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use super::force_fields::FieldForces;
use super::lanes::{
    Packet, in_packets, load, load_at, packet_of, packet_starts, packets, packets_mut, splat,
};
use crate::channel::Channel;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, Place};
use crate::grid::dense::{Beyond, LANES, Site};
use crate::grid::patches::{Patch, Patches};
use crate::grid::tiling::Tiling;
use crate::grid::window::{Ghosts, Window};
use crate::scene::physics::Domain;
use crate::solver::SolverError;
use crate::solver::backend::{CONFINED_FROM, FLAT_VORTICITY};
use crate::solver::fields::{Fields, FlowWindow};
use crate::solver::sources::{ForceField, Forces, Obstacles};
use crate::tasks;

/// One step's forces on the air.
pub(super) struct Push<'a> {
    pub level: Level,
    pub fields: &'a Fields,
    pub forces: &'a Forces,
    pub field_forces: FieldForces<'a>,
}

/// The sum of some forces at every cell's centre, by axis.
pub(in crate::solver) fn accelerations(
    domain: &Domain,
    fields: &Fields,
    obstacles: &Obstacles,
    forces: &[ForceField],
) -> Result<[Patches; 3], SolverError> {
    let field_forces = FieldForces::new(domain, fields, obstacles, forces);
    let forces = &Forces { fields: forces.to_vec(), ..Forces::default() };
    Push { level: crate::simd::level(), fields, forces, field_forces }.accelerations()
}

impl Push<'_> {
    /// By axis. They have patches only where some force acts.
    pub(super) fn accelerations(&self) -> Result<[Patches; 3], SolverError> {
        let places = &self.fields.tiling.places;
        Patches::of_each(places, tasks::map(places, |&place| self.in_patch(place)))
    }

    fn in_patch(&self, place: Place) -> Result<Vec<PatchBox>, SolverError> {
        let Self { level, fields, forces, .. } = *self;
        let smoke = [Channel::Density, Channel::Temperature].map(|it| fields[it].0.get(&place));
        let smoky =
            smoke.iter().flatten().filter_map(|it| it.occupied_block(0.0)).reduce(Block::with);
        if smoky.is_none() && forces.fields.is_empty() {
            return Ok(Vec::new());
        }
        let mut results = PatchBox::many(3);
        let cells =
            smoky.map_or(Block::of_size(glam::IVec3::ZERO), in_packets).shifted(place.block().low);
        if smoky.is_some() {
            let spin = (forces.vorticity != 0.0).then(|| -> io::Result<_> {
                let bounds = fields.tiling.bounds;
                let mut spin =
                    curl(level, &fields.flow_around(place, cells.grown(1).within(bounds))?)?;
                let wanted = spin[3].with(Ghosts::BESIDE);
                spin[3].fill_beyond(wanted, bounds, Beyond::NEAREST);
                Ok(spin)
            });
            let (spin, smoke) = (
                spin.transpose()?,
                [Channel::Density, Channel::Temperature].map(|it| fields[it].patch(place)),
            );
            dispatch!(level, simd => {
                accelerate(simd, forces, (cells, smoke), spin.as_ref(), &mut results);
            });
        }
        results.iter_mut().for_each(|patch| patch.clip(place, cells.within(fields.tiling.bounds)));
        self.field_forces.add_to_patch(place, &mut results)?;
        Ok(results)
    }
}

/// Adds to each face the mean of its two cells' accelerations, for `dt` seconds.
pub(super) fn push_faces(
    tiling: &Tiling,
    (axis, velocity): (usize, &mut Patches),
    acceleration: &Patches,
    dt: f32,
) -> io::Result<()> {
    let (site, mut patches) = (Site::Face(axis), Vec::from_iter(&mut velocity.0));
    let outcomes = tasks::light(&mut patches, &|_, (place, patch)| {
        let (place, below) = (**place, place.beside(axis, 0));
        if ![place, below].iter().any(|it| acceleration.0.contains_key(it)) {
            return Ok(());
        }
        let (faces, owner) =
            (tiling.samples(place, site), if tiling.contains(place) { place } else { below });
        let cells = Block { low: faces.low - site.step(), ..faces };
        let window = tiling.window((acceleration, Site::Center), owner, cells, Ghosts::NONE)?;
        for first in faces.row_starts() {
            let [below, above] =
                [first - site.step(), first].map(|it| window.row(it, faces.size().x));
            for (velocity, (below, above)) in
                patch.row_mut(first, faces.size().x).iter_mut().zip(below.iter().zip(above))
            {
                *velocity += (below + above) * (0.5 * dt);
            }
        }
        Ok(())
    });
    outcomes.into_iter().collect()
}

/// In a flow's cells: the curl times the cell's size, by central differences, and then its length.
pub(super) fn curl(level: Level, flow: &FlowWindow) -> io::Result<[Window; 4]> {
    let [x, y, z, length] = [(); 4].map(|()| Window::new(flow.0[0].cells));
    let mut spin = [x?, y?, z?, length?];
    dispatch!(level, simd => find_curl(simd, flow, &mut spin));
    Ok(spin)
}

/// It treats a plane as one long row, padding and all.
#[simd]
fn find_curl<S: Simd>(simd: S, flow: &FlowWindow, spin: &mut [Window; 4]) {
    let (layout, cells) = (flow.0[0].layout(), flow.0[0].cells);
    let count = layout.row / LANES * layout.cells.y as usize;
    let [curl @ .., length] = spin;
    for start in (cells.low.z..cells.high.z).map(|z| flow.0[0].index(cells.low.with_z(z))) {
        for (axis, curl) in curl.iter_mut().enumerate() {
            let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
            let [plus, minus] =
                [(last, next), (next, last)].map(|axes| faces_along(flow, axes, start, count));
            for (index, curl) in packets_mut(curl, start, count).iter_mut().enumerate() {
                ((change(simd, &plus, index) - change(simd, &minus, index)) * 0.25)
                    .store_array(curl);
            }
        }
        let [x, y, z] = curl.each_ref().map(|curl| packets(curl, start, count));
        for (index, length) in packets_mut(length, start, count).iter_mut().enumerate() {
            let (x, y, z) = (load(simd, &x[index]), load(simd, &y[index]), load(simd, &z[index]));
            x.mul_add(x, y.mul_add(y, z * z)).sqrt().store_array(length);
        }
    }
}

/// For `count` packets of cells from the sample `first` on: the four faces whose signed sum is 4 × the
/// change of a component per cell along an axis.
#[inline(always)]
pub(super) fn faces_along(
    flow: &FlowWindow,
    (component, along): (usize, usize),
    first: usize,
    count: usize,
) -> [&[Packet]; 4] {
    let (layout, faces) = (flow.0[0].layout(), &flow.0[component][..]);
    let (across, along) = (layout.stride(component), layout.stride(along));
    [first + along, first + along + across, first - along, first - along + across]
        .map(|first| packets(faces, first, count))
}

#[inline(always)]
pub(super) fn change<S: Simd>(simd: S, faces: &[&[Packet]; 4], index: usize) -> f32x8<S> {
    (load(simd, &faces[0][index]) + load(simd, &faces[1][index]))
        - (load(simd, &faces[2][index]) + load(simd, &faces[3][index]))
}

/// Buoyancy, weight, and vorticity confinement: ε·h·(N × ω), where N points up the slope of |ω|.
#[simd]
fn accelerate<S: Simd>(
    simd: S,
    forces: &Forces,
    (cells, [density, temperature]): (Block, [&Patch; 2]),
    spin: Option<&[Window; 4]>,
    results: &mut [PatchBox],
) {
    let spin =
        spin.map(|spin| (spin[0].layout(), spin[0].cells, spin.each_ref().map(|it| &it[..])));
    for first in packet_starts(cells) {
        let packet = packet_of(first);
        let (density, temperature) =
            (load(simd, &density.packets()[packet]), load(simd, &temperature.packets()[packet]));
        let mut acceleration = [splat(simd, 0.0); 3];
        if let Some((layout, held, [curl @ .., length])) = spin {
            let (start, mut slope) = (layout.index(first - held.low), acceleration);
            let flat = load_at(simd, length, start) * (2.0 * FLAT_VORTICITY);
            let mut squared = flat.mul_add(flat, f32::MIN_POSITIVE);
            for (slope, apart) in slope.iter_mut().zip([1, layout.row, layout.plane]) {
                *slope =
                    load_at(simd, length, start + apart) - load_at(simd, length, start - apart);
                squared = slope.mul_add(*slope, squared);
            }
            let smoke = density.max(temperature.abs());
            let strength =
                (smoke * CONFINED_FROM.recip()).min(1.0) * forces.vorticity / squared.sqrt();
            for (axis, acceleration) in acceleration.iter_mut().enumerate() {
                let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
                let cross = slope[next] * load_at(simd, curl[last], start)
                    - slope[last] * load_at(simd, curl[next], start);
                *acceleration = cross * strength;
            }
        }
        let lift = temperature.mul_add(forces.buoyancy, acceleration[1]);
        acceleration[1] = density.mul_add(-forces.weight, lift);
        for (acceleration, result) in acceleration.iter().zip(results.iter_mut()) {
            acceleration.store_array(&mut result.packets_mut()[packet]);
        }
    }
}
