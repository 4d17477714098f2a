//! Burning, in the solver's cells or the detail's voxels. `plain/combustion.rs` is the plain twin.

use std::collections::BTreeSet;
use std::io;

use fearless_simd::{Level, dispatch, f32x8, i32x8, prelude::*};
use fearless_simd_macros::simd;
use glam::IVec3;

use super::lanes::{Packet, load, splat};
use super::voxels::Voxels;
use crate::channel::Channel;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, PATCH_SIDE, Place};
use crate::grid::dense::Beyond;
use crate::grid::patches::{Patches, patch_offset};
use crate::grid::tiling::Tiling;
use crate::grid::window::{Ghosts, Window};
use crate::solver::combustion::{Front, LEAST_GROWTH, Reaction};
use crate::solver::fields::{FlowWindow, Scalars};
use crate::solver::sources::Span;
use crate::tasks;

/// Thins each voxel's fuel by as much as the air of its cell will grow in `dt`.
pub(super) fn dilute(
    voxels: Voxels,
    (tiling, velocity): (&Tiling, &[Patches; 3]),
    dt: f32,
    fuel: &mut Patches,
) -> io::Result<()> {
    let cells_per_speed = dt / voxels.coarse.cell_size;
    let outcomes = tasks::heavy(&mut Vec::from_iter(&mut fuel.0), &|_, (place, patch)| {
        let Some(occupied) = patch.occupied_block(0.0) else { return Ok(()) };
        let occupied = occupied.shifted(place.block().low);
        let under = voxels.cells_under(occupied);
        for owner in under.places().filter(|&owner| tiling.contains(owner)) {
            let cells = under.within(owner.block());
            let flow = FlowWindow::new(tiling, velocity, owner, cells, Ghosts::BESIDE)?;
            for first in cells.row_starts() {
                let mut growths = [0.0; PATCH_SIDE as usize];
                for axis in 0..3 {
                    let faces = flow.faces(axis, first, cells.size().x);
                    growths.iter_mut().zip(faces).for_each(|(sum, [low, high])| *sum += high - low);
                }
                let growths =
                    growths.map(|outflow| (1.0 + outflow * cells_per_speed).max(LEAST_GROWTH));
                let own =
                    voxels.of_cells(cells.layer(1, first.y).layer(2, first.z)).within(occupied);
                for row in own.row_starts() {
                    for (fuel, x) in patch
                        .row_mut(row, own.size().x)
                        .iter_mut()
                        .zip(row.x - first.x * voxels.scale..)
                    {
                        *fuel /= growths[(x / voxels.scale) as usize];
                    }
                }
            }
        }
        Ok(())
    });
    outcomes.into_iter().collect()
}

/// `bounds` are those of the grids.
pub(super) fn spread(bounds: Block, front: Front, scalars: &mut Scalars) -> io::Result<()> {
    if front.passes == 0 {
        return Ok(());
    }
    let cold = scalars[&Channel::Fuel].map(|place, fuel| {
        let voxels = fuel.iter().zip(scalars[&Channel::Temperature].patch(place).iter());
        voxels.fold(false, |any, (&fuel, &heat)| any | front.may_light(fuel, heat)).then_some(place)
    });
    let mut places = Vec::from_iter(cold.into_iter().flatten());
    let cold = BTreeSet::from_iter(places.iter().copied());
    for _ in 0..front.passes {
        let patches = tasks::map(&places, |&place| warmed(&front, scalars, place, bounds));
        let patches = patches.into_iter().collect::<io::Result<Vec<_>>>()?;
        // The next pass can change only what lies near a change.
        let changed = places.iter().zip(&patches).filter(|(_, changes)| !changes.is_empty());
        let near =
            BTreeSet::from_iter(changed.flat_map(|(place, _)| place.block().grown(1).places()));
        places = near.intersection(&cold).copied().collect();
        let changes = patches.concat();
        let temperature = scalars.get_mut(&Channel::Temperature).expect("all air has one");
        temperature.update(
            &changes,
            |it| it.0,
            |_, range, patch| {
                changes[range]
                    .iter()
                    .for_each(|&(voxel, warmed)| patch[patch_offset(voxel)] = warmed);
            },
        );
    }
    Ok(())
}

/// The voxels of a patch that a pass warms, with their temperatures.
fn warmed(
    front: &Front,
    scalars: &Scalars,
    place: Place,
    bounds: Block,
) -> io::Result<Vec<(IVec3, f32)>> {
    let (own, mut changes) = (place.block().within(bounds), Vec::new());
    let [fuel, temperature] = [Channel::Fuel, Channel::Temperature]
        .map(|it| Window::of(&scalars[&it], own, Ghosts::ALL, (bounds, Beyond::ZERO)));
    let (fuel, temperature) = (fuel?, temperature?);
    let (grids, layout) = ([&fuel[..], &temperature[..]], fuel.layout());
    for first in own.row_starts() {
        for (x, index) in (first.x..own.high.x).zip(fuel.index(first)..) {
            if front.may_light(grids[0][index], grids[1][index]) {
                let warmed = front.warmed(grids, [1, layout.row, layout.plane], index);
                changes.extend((warmed > grids[1][index]).then_some((first.with_x(x), warmed)));
            }
        }
    }
    Ok(changes)
}

/// Gives the fuel that has burnt, if it `reports`.
pub(super) fn burn(
    level: Level,
    reaction: &Reaction,
    scalars: &mut Scalars,
    reports: bool,
) -> Vec<Span> {
    let mut channels: Vec<_> = scalars.keys().copied().collect();
    channels.sort_by_key(|channel| channel.place_in_reaction());
    let active = &channels[..if reaction.radiated > 0.0 { 3 } else { 2 }];
    let places: BTreeSet<_> = active.iter().flat_map(|it| scalars[it].places()).collect();
    let mut take = |place: Place| {
        let each = channels.iter().map(|it| scalars.get_mut(it).and_then(|it| it.0.remove(&place)));
        (place, each.collect::<Vec<_>>())
    };
    let mut taken: Vec<_> = places.into_iter().map(&mut take).collect();

    let spans =
        tasks::heavy(&mut taken, &|_, (place, patches): &mut (Place, Vec<Option<PatchBox>>)| {
            let (burns, mut burnt) = (patches[..2].iter().any(Option::is_some), PatchBox::any());
            // A patch that is missing is stood in for by a clear one, which is kept if it gains anything.
            let were_missing = Vec::from_iter(patches.iter().map(Option::is_none));
            let rows = patches.iter_mut().map(|own| own.get_or_insert_with(PatchBox::clear));
            let mut rows = Vec::from_iter(rows.map(|patch| &mut patch.packets_mut()[..]));
            dispatch!(level, simd => react(simd, reaction, &mut rows, burnt.packets_mut()));
            for (own, was_missing) in patches.iter_mut().zip(were_missing) {
                own.take_if(|patch| was_missing && (!burns || patch.is_clear()));
            }
            let rows = place.block().row_starts().take_while(|_| reports && burns);
            Vec::from_iter(rows.flat_map(|first| Span::of_row(first, burnt.row(first, PATCH_SIDE))))
        });
    for (place, patches) in taken {
        for (channel, patch) in channels.iter().zip(patches) {
            scalars.entry(*channel).or_default().0.extend(patch.map(|patch| (place, patch)));
        }
    }
    spans.concat()
}

/// `scalars` are in the order of [`Channel::place_in_reaction`].
#[simd]
fn react<S: Simd>(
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
