//! Integrals of the fine smoke.

use std::io;

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::carry::PATCHES_IN_A_TASK;
use super::voxels::{Voxels, window};
use crate::grid::dense::{Beyond, DenseGrid, rows};
use crate::grid::patches::{Patches, Place};
use crate::solver::measures::{DetailMeasures, Sums};

pub(super) fn measure(voxels: Voxels, density: &Patches) -> io::Result<DetailMeasures> {
    let places: Vec<_> = density.0.keys().copied().collect();
    let patches = (places.into_par_iter().with_min_len(PATCHES_IN_A_TASK))
        .map_init(window, |window, place| {
            of_patch(voxels, density, place, window.as_mut().map_err(|cause| cause.kind())?)
        })
        .collect::<io::Result<Vec<_>>>()?;
    let sums = patches.iter().fold(Sums::NOTHING, |all, (_, sums)| all.plus(*sums));
    let domain = voxels.domain();
    Ok(DetailMeasures {
        voxels: patches.iter().map(|(count, _)| count).sum(),
        smoke_m3: sums.smoke_m3(&domain),
        centroid_m: sums.centroid_m(&domain),
        sharpness: sums.sharpness(&domain),
    })
}

/// How many of its voxels hold smoke, and its sums.
fn of_patch(
    voxels: Voxels,
    density: &Patches,
    place: Place,
    window: &mut DenseGrid,
) -> io::Result<(u64, Sums)> {
    let own = place.block().within(voxels.block());
    voxels.gather(density, (own, Beyond::NEAREST), window)?;
    let (layout, window, mut count, mut sums) = (window.layout(), &window[..], 0, Sums::NOTHING);
    // A patch counts the steps up to the next voxel, and those down to a patch that is not there.
    let is_alone_below =
        IVec3::AXES.map(|step| !density.0.contains_key(&Place::new(place.index() - step)));
    for (y, z) in rows(own.size()) {
        let (first, [mut amount, mut moment, mut squared, mut slopes]) =
            (IVec3::new(0, y, z), [0.0; 4]);
        for (x, index) in (0..own.size().x).zip(layout.index(first)..) {
            let value = window[index];
            count += u64::from(value > 0.0);
            (amount, moment, squared) =
                (amount + value, moment + value * x as f32, squared + value * value);
            for (axis, place) in [x, y, z].into_iter().enumerate() {
                slopes += (window[index + layout.stride(axis)] - value).powi(2);
                if place == 0 && is_alone_below[axis] {
                    slopes += (window[index - layout.stride(axis)] - value).powi(2);
                }
            }
        }
        sums.density += f64::from(amount);
        sums.moment +=
            (own.low + first).as_dvec3() * f64::from(amount) + DVec3::X * f64::from(moment);
        sums.density_squared += f64::from(squared);
        sums.slope_squared += f64::from(slopes);
    }
    Ok((count, sums))
}
