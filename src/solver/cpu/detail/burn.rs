//! Burning in the fine voxels, by the solver's own kernels.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::carry::PATCHES_IN_A_TASK;
use super::voxels::{Voxels, window};
use crate::channel::Channel;
use crate::grid::dense::{Beyond, LANES};
use crate::grid::patches::{
    PATCH_SAMPLES, PATCH_SIDE, Patch, Patches, Place, empty_patch, patch_offset,
};
use crate::solver::combustion::{Front, LEAST_GROWTH, Reaction};
use crate::solver::cpu::burn::{is_clear, react, warm_plane};
use crate::solver::fields::Fields;

type Scalars = BTreeMap<Channel, Patches>;

/// Each voxel's fuel is thinned as that of its cell is.
pub(super) fn dilute(voxels: Voxels, fields: &Fields, dt: f32, fuel: &mut Patches) {
    fuel.0.par_iter_mut().for_each(|(place, patch)| {
        for cell in voxels.cells_under(place.block()).indices() {
            let growth = 1.0 + fields.outflow(cell) * dt / voxels.coarse.cell_size;
            let kept = growth.max(LEAST_GROWTH).recip();
            let own = voxels.of_cell(cell).within(place.block());
            for z in own.low.z..own.high.z {
                for y in own.low.y..own.high.y {
                    let row = &mut patch[patch_offset(own.low.with_y(y).with_z(z))..];
                    row[..own.size().x as usize].iter_mut().for_each(|fuel| *fuel *= kept);
                }
            }
        }
    });
}

pub(super) fn spread(voxels: Voxels, front: Front, scalars: &mut Scalars) -> io::Result<()> {
    let has_cold_fuel = |place: &Place, fuel: &Patch| {
        let temperature = scalars[&Channel::Temperature].0.get(place);
        let voxels = fuel.iter().zip(temperature.map_or(&[0.0; PATCH_SAMPLES], |it| it));
        voxels.fold(false, |any, (&fuel, &temperature)| any | front.may_light(fuel, temperature))
    };
    let patches = scalars[&Channel::Fuel].0.par_iter().filter(|_| front.passes > 0);
    let mut places: Vec<_> = patches
        .filter(|(place, fuel)| has_cold_fuel(place, fuel))
        .map(|(&place, _)| place)
        .collect();
    let cold: BTreeSet<_> = places.iter().copied().collect();
    for _ in 0..front.passes {
        let windows = || Ok([window()?, window()?]);
        let warm = |windows: &mut io::Result<[_; 2]>, place: &Place| {
            let [fuel, temperature] = windows.as_mut().map_err(|cause| cause.kind())?;
            let own = (place.block(), Beyond::ZERO);
            let mut changes = Vec::new();
            if voxels.gather(&scalars[&Channel::Temperature], own, temperature)?
                && voxels.gather(&scalars[&Channel::Fuel], own, fuel)?
            {
                changes.extend(
                    (0..PATCH_SIDE).flat_map(|z| warm_plane(&front, [fuel, temperature], z)),
                );
            }
            Ok((*place, changes))
        };
        let patches = places.par_iter().with_min_len(PATCHES_IN_A_TASK).map_init(windows, warm);
        let patches = patches.collect::<io::Result<Vec<_>>>()?;
        let temperature = scalars.get_mut(&Channel::Temperature).expect("all air has one");
        // The next pass can change only what lies near a change.
        let mut near = BTreeSet::new();
        for (place, changes) in patches.into_iter().filter(|(_, changes)| !changes.is_empty()) {
            let patch = temperature.0.entry(place).or_insert_with(empty_patch);
            changes.into_iter().for_each(|(voxel, warmed)| patch[patch_offset(voxel)] = warmed);
            near.extend(place.block().grown(1).places());
        }
        places = near.intersection(&cold).copied().collect();
    }
    Ok(())
}

pub(super) fn burn(level: Level, reaction: &Reaction, scalars: &mut Scalars) {
    let mut channels: Vec<_> = scalars.keys().copied().collect();
    channels.sort_by_key(|channel| channel.place_in_reaction());
    let active = &channels[..if reaction.radiated > 0.0 { 3 } else { 2 }];
    let places: BTreeSet<_> = active.iter().flat_map(|it| scalars[it].0.keys().copied()).collect();
    let mut take = |place: Place| {
        let each = channels.iter().map(|it| scalars.get_mut(it).and_then(|it| it.0.remove(&place)));
        (place, each.collect::<Vec<_>>())
    };
    let mut taken: Vec<_> = places.into_iter().map(&mut take).collect();

    // A patch that is missing is stood in for by a clear one, which is kept if it gains anything.
    let spares = || (channels.iter().map(|_| empty_patch()).collect::<Vec<_>>(), empty_patch());
    let tasks = taken.par_iter_mut().with_min_len(PATCHES_IN_A_TASK);
    tasks.for_each_init(spares, |(spares, burnt), (_, patches)| {
        let burns = patches[..2].iter().any(Option::is_some);
        let all = patches.iter_mut().zip(spares.iter_mut());
        let mut rows: Vec<_> = all
            .map(|(own, spare)| own.as_mut().unwrap_or(spare).as_chunks_mut::<LANES>().0)
            .collect();
        dispatch!(level, simd => react(simd, reaction, &mut rows, burnt.as_chunks_mut().0));
        for (own, spare) in patches.iter_mut().zip(spares) {
            if burns && own.is_none() && !is_clear(&spare[..]) {
                *own = Some(std::mem::replace(spare, empty_patch()));
            }
        }
    });
    for (place, patches) in taken {
        for (channel, patch) in channels.iter().zip(patches) {
            scalars.entry(*channel).or_default().0.extend(patch.map(|patch| (place, patch)));
        }
    }
}
