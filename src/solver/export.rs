//! The solver's fields as a frame's sparse grids.

use std::io;

use glam::{DAffine3, DVec3, IVec3, Vec3};
use rustc_hash::FxHashSet;

use super::fields::{Fields, Scalars};
use crate::channel::Channel;
use crate::frame::{Frame, GridSet};
use crate::grid::block::{Block, Place};
use crate::grid::dense::indices;
use crate::grid::patches::{Patch, Patches};
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, Brick, SparseGrid, brick_offset, cube};
use crate::scene::physics::Domain;
use crate::tasks;

/// The channels that [`frame`] reads.
pub(super) fn channels_for(scalars: &[Channel], wanted: &GridSet) -> Vec<Channel> {
    let is_read =
        |&channel: &Channel| channel.is_smoke() || wanted.scalars.contains(channel.name());
    let velocity = Channel::VELOCITY.into_iter().filter(|_| wanted.velocity);
    scalars.iter().copied().filter(is_read).chain(velocity).collect()
}

/// `smoke` is on voxels of which `scale` lie along a cell. It has velocity only in the bricks with
/// smoke and their neighbours.
pub(super) fn frame(
    fields: &Fields,
    (smoke, scale): (&Scalars, i32),
    domain: &Domain,
    time: f64,
    wanted: &GridSet,
) -> io::Result<Frame> {
    let placement = |scale: i32| {
        DAffine3::from_translation(domain.origin.as_dvec3())
            * DAffine3::from_scale(DVec3::splat(f64::from(domain.cell_size) / f64::from(scale)))
            * DAffine3::from_translation(DVec3::splat(0.5))
    };
    let scalar = |grid: &Patches| SparseGrid::new(placement(scale), bricks(grid), Vec::new());
    let density = scalar(&smoke[&Channel::Density]);
    let smoky = Vec::from_iter(density.bricks().iter().map(|brick| brick.origin));
    let velocity = || -> io::Result<_> {
        let bricks = tasks::map(&around(fields, &smoky, scale), |&origin| velocity(fields, origin));
        Ok(SparseGrid::new(placement(1), bricks.into_iter().collect::<Result<_, _>>()?, Vec::new()))
    };
    let color = || {
        SparseGrid::new(
            placement(scale),
            tasks::map(density.bricks(), |it| color(smoke, it)),
            Vec::new(),
        )
    };
    let others = smoke.iter().filter(|(channel, _)| wanted.scalars.contains(channel.name()));
    Ok(Frame {
        time,
        particles: Vec::new(),
        scalars: others.map(|(channel, grid)| (channel.name().into(), scalar(grid))).collect(),
        velocity: wanted.velocity.then(velocity).transpose()?,
        color: smoke.contains_key(&Channel::PIGMENT[0]).then(color),
        density,
    })
}

/// Those that are not all zero.
fn bricks(grid: &Patches) -> Vec<Brick<f32>> {
    let of_patch = |place: Place, patch: &Patch| {
        let origins = cube(2).map(|step| place.block().low + step * BRICK_SIDE);
        let all = origins.map(|origin| (origin, brick_of(patch, origin)));
        let occupied = all.filter(|(_, values)| values.iter().any(|&value| value != 0.0));
        Vec::from_iter(occupied.map(|(origin, values)| Brick { origin, values: Box::new(values) }))
    };
    grid.map(of_patch).into_iter().flatten().collect()
}

fn brick_block(origin: IVec3) -> Block {
    Block { low: origin, high: origin + BRICK_SIDE }
}

fn brick_of(patch: &Patch, origin: IVec3) -> [f32; BRICK_VOXELS] {
    let mut brick = [0.0; BRICK_VOXELS];
    for (row, first) in brick.chunks_mut(BRICK_SIDE as usize).zip(brick_block(origin).row_starts())
    {
        row.copy_from_slice(patch.row(first, BRICK_SIDE));
    }
    brick
}

/// At the cells' centres.
fn velocity(fields: &Fields, origin: IVec3) -> io::Result<Brick<Vec3>> {
    let cells = brick_block(origin).within(fields.tiling.bounds);
    let flow = fields.flow_around(Place::of_sample(origin), cells)?;
    let mut values = Box::new([Vec3::ZERO; BRICK_VOXELS]);
    for first in cells.row_starts() {
        for axis in 0..3 {
            let row = values[brick_offset(first)..].iter_mut();
            row.zip(flow.faces(axis, first, cells.size().x))
                .for_each(|(value, [low, high])| value[axis] = 0.5 * (low + high));
        }
    }
    Ok(Brick { origin, values })
}

fn color(smoke: &Scalars, Brick { origin, values: density }: &Brick<f32>) -> Brick<Vec3> {
    let [red, green, blue] =
        Channel::PIGMENT.map(|it| brick_of(smoke[&it].patch(Place::of_sample(*origin)), *origin));
    let values = std::array::from_fn(|at| match density[at] > 0.0 {
        // The four grids are limited separately, so the ratio can stray.
        true => {
            (Vec3::new(red[at], green[at], blue[at]) / density[at]).clamp(Vec3::ZERO, Vec3::ONE)
        }
        false => Vec3::ZERO,
    });
    Brick { origin: *origin, values: Box::new(values) }
}

/// The bricks of air that lie under or beside some bricks of smoke.
fn around(fields: &Fields, smoky: &[IVec3], scale: i32) -> Vec<IVec3> {
    let under = smoky.iter().map(|origin| origin.div_euclid(IVec3::splat(scale)) & -BRICK_SIDE);
    let around = |origin: IVec3| {
        indices(IVec3::NEG_ONE, IVec3::splat(2)).map(move |step| origin + step * BRICK_SIDE)
    };
    let near = FxHashSet::from_iter(FxHashSet::from_iter(under).into_iter().flat_map(around));
    let tiling = &fields.tiling;
    near.into_iter()
        .filter(|&it| tiling.bounds.contains(it) && tiling.contains(Place::of_sample(it)))
        .collect()
}
