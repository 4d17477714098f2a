//! Burning, a row at a time. `plain/combustion.rs` is the plain twin.

use fearless_simd::{Level, dispatch, f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::IVec3;
use rayon::prelude::*;

use super::lanes::{Packet, load, packet_count, packets_mut, splat};
use super::slabs::map_planes;
use crate::channel::Channel;
use crate::grid::dense::{Beyond, DenseGrid, LANES, Site};
use crate::solver::combustion::{Front, LEAST_GROWTH, Reaction};
use crate::solver::fields::Fields;
use crate::solver::sources::Span;

/// Thins the fuel by as much as its air will grow in a step of `cells_per_speed` × the cell's size.
pub(super) fn dilute(fields: &mut Fields, cells_per_speed: f32) {
    let Fields { layout, velocity, scalars, .. } = fields;
    let layout = *layout;
    map_planes(scalars.get_mut(&Channel::Fuel), layout, layout.cells.z, |z, planes| {
        for y in 0..layout.cells.y {
            let fuel = &mut planes[0][layout.row_start(y)..][..layout.cells.x as usize];
            if is_clear(fuel) {
                continue;
            }
            let first = layout.index(IVec3::new(0, y, z));
            let faces = [0, 1, 2].map(|axis| {
                [0, layout.stride(axis)].map(|apart| &velocity[axis][first + apart..][..fuel.len()])
            });
            for (x, fuel) in fuel.iter_mut().enumerate() {
                let outflow: f32 = faces.iter().map(|[low, high]| high[x] - low[x]).sum();
                *fuel /= (1.0 + outflow * cells_per_speed).max(LEAST_GROWTH);
            }
        }
    });
}

pub(super) fn spread(fields: &mut Fields, front: Front) {
    if front.passes == 0 {
        return;
    }
    for channel in [Channel::Fuel, Channel::Temperature] {
        fields[channel].fill_ghosts(Site::Center, Beyond::ZERO);
    }
    let layout = fields.layout;
    for _ in 0..front.passes {
        let grids = [&fields[Channel::Fuel], &fields[Channel::Temperature]];
        let planes = (0..layout.cells.z).into_par_iter().map(|z| warm_plane(&front, grids, z));
        let changes: Vec<_> = planes.flatten_iter().collect();
        if changes.is_empty() {
            return;
        }
        let temperature = &mut fields[Channel::Temperature];
        changes.into_iter().for_each(|(cell, warmed)| *temperature.at_mut(cell) = warmed);
    }
}

/// The cells of a plane that a pass warms, with their temperatures. The ghosts are filled.
pub(super) fn warm_plane(
    front: &Front,
    [fuel, temperature]: [&DenseGrid; 2],
    z: i32,
) -> Vec<(IVec3, f32)> {
    let (layout, mut changes) = (fuel.layout(), Vec::new());
    let (grids, strides) = ([&fuel[..], &temperature[..]], [1, layout.row, layout.plane]);
    for y in 0..layout.cells.y {
        let [fuel, temperature] =
            [fuel, temperature].map(|grid| &grid.row(y, z)[..layout.cells.x as usize]);
        if is_clear(fuel) {
            continue;
        }
        for (x, (&fuel, &temperature)) in (0..).zip(fuel.iter().zip(temperature)) {
            if front.may_light(fuel, temperature) {
                let cell = IVec3::new(x, y, z);
                let warmed = front.warmed(grids, strides, layout.index(cell));
                changes.extend((warmed > temperature).then_some((cell, warmed)));
            }
        }
    }
    changes
}

/// Gives the fuel that has burnt, if that is wanted.
pub(super) fn burn(
    level: Level,
    fields: &mut Fields,
    reaction: &Reaction,
    reports: bool,
) -> Vec<Span> {
    let (layout, count) = (fields.layout, packet_count(fields.layout.cells.x));
    let mut grids: Vec<_> = fields.scalars.iter_mut().collect();
    grids.sort_by_key(|(channel, _)| channel.place_in_reaction());
    let grids = grids.into_iter().map(|(_, grid)| grid);
    let planes = map_planes(grids, layout, layout.cells.z, |z, planes| {
        let (mut burnt, mut spans) = (vec![[0.0; LANES]; count], Vec::new());
        let mut rows = Vec::with_capacity(planes.len());
        let mut planes: Vec<_> =
            planes.iter_mut().map(|it| it[layout.row_start(0)..].chunks_mut(layout.row)).collect();
        for y in 0..layout.cells.y {
            rows.clear();
            rows.extend(
                planes.iter_mut().flat_map(Iterator::next).map(|it| packets_mut(it, 0, count)),
            );
            dispatch!(level, simd => react(simd, reaction, &mut rows, &mut burnt));
            if reports {
                let burnt = &burnt.as_flattened()[..layout.cells.x as usize];
                spans.extend(Span::of_row(IVec3::new(0, y, z), burnt));
            }
        }
        spans
    });
    planes.concat()
}

/// `scalars` are in the order of [`Channel::place_in_reaction`].
#[simd]
pub(super) fn react<S: Simd>(
    simd: S,
    reaction: &Reaction,
    scalars: &mut [&mut [Packet]],
    burnt: &mut [Packet],
) {
    let [fuels, flames, temperatures, smoke @ ..] = scalars else { unreachable!("there is fire") };
    let zero = splat(simd, 0.0);
    for (packet, reported) in burnt.iter_mut().enumerate() {
        let (fuel, flame) = (load(simd, &fuels[packet]), load(simd, &flames[packet]));
        let temperature = load(simd, &temperatures[packet]);
        let is_hot = temperature.simd_ge(reaction.ignition);
        let burnt = is_hot.select(fuel * reaction.burnt_share, zero);
        burnt.store_array(reported);
        let is_idle = (burnt + flame).simd_eq(0.0).all_true();
        if reaction.radiated > 0.0 && !(is_idle && temperature.simd_le(0.0).all_true()) {
            // Half before the heat and half after it is second order (Strang 1968).
            let heated = burnt.mul_add(reaction.heat, radiate(temperature, reaction.radiated));
            radiate(heated, reaction.radiated).store_array(&mut temperatures[packet]);
        } else if !is_idle {
            burnt.mul_add(reaction.heat, temperature).store_array(&mut temperatures[packet]);
        }
        if is_idle {
            continue;
        }
        let lost = (flame + burnt).min(reaction.fading);
        (fuel - burnt).store_array(&mut fuels[packet]);
        (flame + burnt - lost).min(1.0).store_array(&mut flames[packet]);
        for smoke in smoke.iter_mut() {
            lost.mul_add(reaction.soot, load(simd, &smoke[packet])).store_array(&mut smoke[packet]);
        }
    }
}

/// T / ∛(1 + `radiated` × T³), by Newton's method from a third of the exponent.
#[inline(always)]
fn radiate<S: Simd>(temperature: f32x8<S>, radiated: f32) -> f32x8<S> {
    const GUESS: f32 = 0x54a2_1d2a as f32;
    let warmth = temperature.max(0.0);
    let cube = (warmth * warmth * warmth).mul_add(radiated, 1.0).min(1e30);
    let bits: f32x8<S> = cube.bitcast::<i32x8<S>>().to_float();
    let mut root: f32x8<S> = bits.mul_add(-1.0 / 3.0, GUESS).to_int::<i32x8<S>>().bitcast();
    for _ in 0..3 {
        root = (cube * root * root * root - 1.0).mul_add(root * (-1.0 / 3.0), root);
    }
    cube.simd_gt(1.0).select(temperature * root, temperature)
}

pub(super) fn is_clear(values: &[f32]) -> bool {
    values.iter().fold(0, |bits, value| bits | value.to_bits()) == 0
}
