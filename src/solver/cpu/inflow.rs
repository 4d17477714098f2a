//! Air that comes in through an open side.

use glam::IVec3;

use crate::grid::dense::{DenseGrid, indices};
use crate::solver::sources::Side;

/// Air that enters at c cells a step fills the first c samples of its column, and part of the next.
/// `cells_per_speed` is dt over the cell's size.
///
/// Below c = 1 that slows the side's own face as the pressure of −½u² would, with which air from
/// rest reaches an opening. Unlike that pressure, it is stable at any step.
pub(super) fn admit(velocity: &mut [DenseGrid; 3], side: &Side, cells_per_speed: f32) {
    let (axis, cells) = (side.axis, velocity[0].layout().cells);
    let (along, inward) = (IVec3::AXES[axis], if side.is_high { -1 } else { 1 });
    let to_side = along * cells * i32::from(side.is_high);
    // The component across the side comes last, since the others go by it.
    for component in [(axis + 1) % 3, (axis + 2) % 3, axis] {
        let across = if component == axis { IVec3::ZERO } else { IVec3::AXES[component] };
        let length = cells[axis] + i32::from(component == axis);
        let first = along * (length - 1) * i32::from(side.is_high);
        for column in indices(IVec3::ZERO, side.extent + across) {
            let beside =
                [column - across, column].map(|cell| cell.clamp(IVec3::ZERO, side.extent - 1));
            let speed = 0.5
                * (velocity[axis].at(to_side + beside[0]) + velocity[axis].at(to_side + beside[1]));
            let entered = speed * inward as f32 * cells_per_speed;
            for depth in (0..length).take_while(|&depth| (depth as f32) < entered) {
                let outside = 0.5 * (side.at(component, beside[0]) + side.at(component, beside[1]));
                let sample = velocity[component].at_mut(first + column + along * inward * depth);
                *sample += (entered - depth as f32).min(1.0) * (outside - *sample);
            }
        }
    }
}
