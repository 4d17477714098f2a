//! Several frames as one, on the voxels of the finest.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3;

use super::ComposeError;
use super::weighted::{means, pigment, weighted};
use crate::frame::Frame;
use crate::grid::resample;
use crate::grid::sparse::{BRICK_SIDE, Brick, HugeTiles, SparseGrid, cleaned, cube};
use crate::scene::look::EdgeFade;
use crate::tasks;

/// Where there is no smoke, a glow moves at its own speed. Where there is, the smoke's counts most.
const GLOW_WEIGHT: f32 = 1e-4;

/// Densities and other scalars add. Colour and velocity mix by density. The time is the first's.
pub(crate) fn merged(frames: &[&Frame]) -> Result<Frame, ComposeError> {
    let sum = |grids: Vec<&SparseGrid<f32>>| {
        resample::sum(grids.into_iter().map(|grid| grid.map(cleaned)).collect())
    };
    let names: BTreeSet<_> = frames.iter().flat_map(|frame| frame.scalars.keys()).collect();
    let mut scalars = BTreeMap::new();
    for name in names {
        let grids = frames.iter().filter_map(|frame| frame.scalars.get(name));
        scalars.extend(sum(grids.collect())?.map(|grid| (name.clone(), grid)));
    }

    let (mut colors, mut velocities) = (Vec::new(), Vec::new());
    for frame in frames {
        if frames.iter().any(|frame| frame.color.is_some()) {
            colors.push(pigment(&frame.density, frame.color.as_ref())?);
        }
        if frames.iter().any(|frame| frame.velocity.is_some()) {
            let held = |velocity: Vec3| if velocity.is_finite() { velocity } else { Vec3::ZERO };
            let glows = frame.scalars.values().map(|grid| (grid, GLOW_WEIGHT));
            for (amounts, weight) in glows.chain([(&frame.density, 1.0)]) {
                velocities.push(weighted(
                    amounts,
                    weight,
                    frame.velocity.as_ref(),
                    Vec3::ZERO,
                    held,
                )?);
            }
        }
    }
    Ok(Frame {
        time: frames[0].time,
        density: sum(frames.iter().map(|frame| &frame.density).collect())?
            .expect("there are frames"),
        scalars,
        velocity: resample::sum(velocities)?.as_ref().map(means),
        color: resample::sum(colors)?.as_ref().map(means),
        particles: frames.iter().flat_map(|frame| frame.particles.clone()).collect(),
    })
}

/// A simulated frame that thins toward its domain's open sides. Other smoke must not, so this
/// comes before it is merged with any.
pub(crate) fn faded(frame: &Frame, fade: &EdgeFade) -> Result<Frame, ComposeError> {
    let thinned = |grid: &SparseGrid<f32>| {
        let (to_world, bricks) = (grid.index_to_world(), grid.all_bricks(&|it| it > 0.0)?);
        let thin = |mut brick: Brick<f32>| {
            for (value, voxel) in brick.values.iter_mut().zip(cube(BRICK_SIDE)) {
                *value *= fade
                    .kept(to_world.transform_point3((brick.origin + voxel).as_dvec3()).as_vec3());
            }
            brick
        };
        let bricks = tasks::map(bricks, |brick| thin(brick.into_owned()));
        Ok::<_, HugeTiles>(SparseGrid::new(to_world, bricks, Vec::new()))
    };
    let scalars = frame.scalars.iter().map(|(name, grid)| Ok((name.clone(), thinned(grid)?)));
    Ok(Frame {
        time: frame.time,
        density: thinned(&frame.density)?,
        scalars: scalars.collect::<Result<_, HugeTiles>>()?,
        velocity: frame.velocity.clone(),
        color: frame.color.clone(),
        particles: frame.particles.clone(),
    })
}
