//! Air that comes in where the air is open: at a box's side, or at the edge of its patches.

use glam::IVec3;

use super::stamps::grip;
use crate::grid::block::{Place, SIDES, in_place};
use crate::grid::dense::Site;
use crate::grid::window::Ghosts;
use crate::scene::physics::Domain;
use crate::solver::SolverError;
use crate::solver::fields::Fields;
use crate::solver::sources::{EmittedFace, OutsideAir};
use crate::tasks;

/// Air that enters at c cells a step fills the first c samples of its column, and part of the next.
///
/// Below c = 1 that slows the side's own face as the pressure of −½u² would, with which air from
/// rest reaches an opening. Unlike that pressure, it is stable at any step.
pub(super) fn admit(
    fields: &mut Fields,
    (domain, outside): (&Domain, &OutsideAir),
    dt: f32,
) -> Result<(), SolverError> {
    for (axis, side) in SIDES {
        let mut open = fields.tiling.places.clone();
        open.retain(|&place| fields.tiling.is_open(place, axis, side));
        let inflow =
            Inflow { fields, domain, outside, axis, side, cells_per_speed: dt / domain.cell_size };
        let patches = tasks::map(&open, |&place| inflow.through(place));
        let patches = patches.into_iter().collect::<Result<Vec<_>, _>>()?;
        for (component, velocity) in fields.velocity.iter_mut().enumerate() {
            let place = |it: &EmittedFace| Place::of_sample(it.face);
            let mut parts = Vec::from_iter(patches.iter().flat_map(|it| &it[component]));
            parts.sort_by_key(|part| place(&part[0]));
            let mut grids = Vec::from_iter(&mut velocity.0);
            grids.retain(|(own, _)| {
                parts.binary_search_by_key(*own, |part| place(&part[0])).is_ok()
            });
            tasks::light(&mut grids, &|_, (own, patch)| {
                let own = in_place(&parts, **own, |part| part[0].face);
                parts[own].iter().for_each(|part| grip(patch, part));
            });
        }
    }
    Ok(())
}

struct Inflow<'a> {
    fields: &'a Fields,
    domain: &'a Domain,
    outside: &'a OutsideAir,
    axis: usize,
    side: usize,
    /// dt over the cell's size.
    cells_per_speed: f32,
}

impl Inflow<'_> {
    /// For each component, the samples that take the air which comes through one side of a patch.
    /// They are in lists that each lie in one patch.
    fn through(&self, place: Place) -> Result<[Vec<Vec<EmittedFace>>; 3], SolverError> {
        let Self { fields, domain, outside, axis, side, cells_per_speed } = *self;
        let (tiling, inward) = (&fields.tiling, 1 - 2 * side as i32);
        let cells = tiling.cells(place);
        let layer = cells.layer(axis, [cells.low, cells.high - 1][side][axis]);
        let speeds = tiling.window(
            (&fields.velocity[axis], Site::Face(axis)),
            place,
            layer,
            Ghosts::BESIDE,
        )?;
        let (to_side, ambient) =
            (IVec3::AXES[axis] * side as i32, outside.in_patch(domain, place)?);
        let own =
            outside.sides.iter().find(|it| (it.axis, usize::from(it.is_high)) == (axis, side));
        let of_component = |component: usize| {
            let site = Site::Face(component);
            let across = if component == axis { IVec3::ZERO } else { site.step() };
            // The next patch along the side has the faces between the two.
            let next = place.beside(component, 1);
            let is_last = !(tiling.contains(next) && tiling.is_open(next, axis, side));
            let columns = if component == axis {
                layer.shifted(to_side)
            } else if is_last {
                layer.at(site)
            } else {
                layer
            };
            let mut faces = Vec::new();
            for column in columns.indices() {
                let cell = if component == axis { column - to_side } else { column };
                let beside = [cell - across, cell];
                let speed = 0.5 * (speeds.at(beside[0] + to_side) + speeds.at(beside[1] + to_side));
                let entered = speed * inward as f32 * cells_per_speed;
                if entered <= 0.0 {
                    continue;
                }
                let velocity = match own {
                    Some(own) => {
                        0.5 * beside
                            .map(|it| own.at(component, it.max(IVec3::ZERO)))
                            .iter()
                            .sum::<f32>()
                    }
                    None => ambient(column.as_vec3() + site.offset())[component],
                };
                for depth in (0..).take_while(|&depth| (depth as f32) < entered) {
                    let face = column + IVec3::AXES[axis] * inward * depth;
                    if depth > 0 && !tiling.samples(Place::of_sample(face), site).contains(face) {
                        break;
                    }
                    faces.push(EmittedFace {
                        face,
                        grip: (entered - depth as f32).min(1.0),
                        velocity,
                    });
                }
            }
            faces.sort_by_key(|it| Place::of_sample(it.face));
            faces
                .chunk_by(|one, next| Place::of_sample(one.face) == Place::of_sample(next.face))
                .map(<[_]>::to_vec)
                .collect()
        };
        Ok([0, 1, 2].map(of_component))
    }
}
