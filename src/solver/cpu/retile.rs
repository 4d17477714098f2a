//! Moves the fields to other patches, as the smoke goes.

use std::sync::Arc;

use crate::expr::NonFinite;
use crate::grid::arena::PatchBox;
use crate::grid::dense::Site;
use crate::grid::patches::{Patches, patch_offset};
use crate::grid::tiling::Tiling;
use crate::scene::physics::Domain;
use crate::solver::fields::Fields;
use crate::solver::sources::OutsideAir;
use crate::tasks;

/// New air is clean, has no pressure, and moves as the air outside does.
pub(super) fn retile(
    fields: &mut Fields,
    tiling: &Arc<Tiling>,
    (domain, outside): (&Domain, &OutsideAir),
) -> Result<(), NonFinite> {
    let before = std::mem::replace(&mut fields.tiling, Arc::clone(tiling));
    for grid in fields.scalars.values_mut() {
        grid.0.retain(|&place, _| tiling.contains(place));
    }
    refit(&mut fields.pressure, tiling, Site::Center);
    for (axis, grid) in fields.velocity.iter_mut().enumerate() {
        let site = Site::Face(axis);
        refit(grid, tiling, site);
        let outcomes = tasks::light(&mut Vec::from_iter(&mut grid.0), &|_, (place, patch)| {
            let [known, samples] = [&before, tiling].map(|it| it.samples(**place, site));
            if known != samples {
                let ambient = outside.in_patch(domain, **place)?;
                for face in samples.indices().filter(|&face| !known.contains(face)) {
                    patch[patch_offset(face)] = ambient(face.as_vec3() + site.offset())[axis];
                }
                patch.clip(**place, samples);
            }
            Ok(())
        });
        outcomes.into_iter().collect::<Result<(), _>>()?;
    }
    Ok(())
}

/// Gives a grid a tiling's patches and no others. Those that it gains are clear.
pub(super) fn refit(grid: &mut Patches, tiling: &Tiling, site: Site) {
    let mut places = tiling.places_at(site);
    grid.0.retain(|place, _| places.binary_search(place).is_ok());
    places.retain(|place| !grid.0.contains_key(place));
    grid.0.extend(tasks::light(&mut places, &|_, &mut place| (place, PatchBox::clear())));
}
