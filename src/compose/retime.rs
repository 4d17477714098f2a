//! A frame for a moment between two others: each is carried there by the flow, and they are blended.

use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec3, Vec3};

use super::ComposeError;
use super::between_particles::particles_between;
use super::blend::{End, blended};
use super::sharpness::{sharpened, sharpness};
use super::warp::{Flow, Warp};
use super::weighted::{means, pigment};
use crate::frame::Frame;
use crate::grid::resample::{self, known_velocity};
use crate::grid::sparse::{SparseGrid, cleaned};

/// The smoke `share` of the way through the `seconds` from one frame to the next. With no frame
/// before, it is traced back from the one after. Without velocities, it is a cross-fade.
pub(crate) fn between(
    before: Option<&Frame>,
    after: &Frame,
    share: f32,
    seconds: f32,
) -> Result<Frame, ComposeError> {
    let velocities = [before.unwrap_or(after), after].map(|frame| frame.velocity.as_ref());
    let flow = Flow { velocities, seconds };
    let ends = match before {
        Some(before) => vec![(before, 0.0, 1.0 - share), (after, 1.0, share)],
        None => vec![(after, 1.0, 1.0)],
    };
    let warps = ends
        .iter()
        .map(|&(frame, moment, weight)| (frame, Warp { flow, from: moment, to: share }, weight));
    let warps = Vec::from_iter(warps);
    let scalar = |grid_of: &dyn Fn(&Frame) -> Option<&SparseGrid<f32>>| -> Result<_, ComposeError> {
        let (mut ends, mut wanted) = (Vec::new(), 0.0);
        for (frame, warp, weight) in &warps {
            let Some(still) = grid_of(frame).map(|grid| grid.map(cleaned)) else { continue };
            wanted += f64::from(*weight) * sharpness(&still);
            ends.push(End { carried: warp.carry(&still, 1.0)?, still, weight: *weight });
        }
        Ok(blended(&ends)?.map(|sum| sharpened(sum, wanted)))
    };

    let names = BTreeSet::from_iter(ends.iter().flat_map(|(frame, ..)| frame.scalars.keys()));
    let mut scalars = BTreeMap::new();
    for name in names {
        scalars.extend(scalar(&|frame| frame.scalars.get(name))?.map(|grid| (name.clone(), grid)));
    }
    let mut pigments = Vec::new();
    for (frame, warp, weight) in warps.iter().filter(|_| ends.iter().any(|it| it.0.color.is_some()))
    {
        pigments.push(warp.carry(&pigment(&frame.density, frame.color.as_ref())?, *weight)?);
    }
    let in_range = |color: Vec3| color.clamp(Vec3::ZERO, Vec3::ONE);
    let particles = (0..after.particles.len()).map(|system| {
        let before = before.and_then(|it| it.particles.get(system)).map_or(&[][..], |it| it);
        particles_between(before, &after.particles[system], share, seconds).into()
    });
    Ok(Frame {
        time: after.time - f64::from((1.0 - share) * seconds),
        density: scalar(&|frame| Some(&frame.density))?.expect("every frame has a density"),
        scalars,
        velocity: mean_velocity(
            ends.iter().filter_map(|(frame, _, weight)| Some((frame.velocity.as_ref()?, *weight))),
        )?,
        color: resample::sum(pigments)?.map(|sums| means(&sums).map(in_range)),
        particles: particles.collect(),
    })
}

/// Of grids with weights, over those that know the velocity at each voxel.
fn mean_velocity<'a>(
    grids: impl Iterator<Item = (&'a SparseGrid<Vec3>, f32)>,
) -> Result<Option<SparseGrid<Vec3>>, ComposeError> {
    // A read at a voxel's centre takes that voxel alone.
    let known = |velocity: Vec3| known_velocity(&mut |_| velocity, DVec3::ZERO);
    let weighted = grids.map(|(grid, weight)| grid.map(|it| known(it) * weight));
    Ok(resample::sum(weighted.collect())?.as_ref().map(means))
}
