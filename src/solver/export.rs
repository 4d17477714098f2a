//! The solver's fields as a frame's sparse grids.

use std::collections::HashSet;

use glam::{DAffine3, DVec3, IVec3, Vec3};
use rayon::prelude::*;

use super::fields::Fields;
use crate::channel::Channel;
use crate::frame::{Frame, GridSet};
use crate::grid::dense::{DenseGrid, indices, rows};
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, Brick, SparseGrid, brick_offset};
use crate::scene::physics::Domain;

/// The channels that [`frame`] reads.
pub(super) fn channels_for(scalars: &[Channel], wanted: &GridSet) -> Vec<Channel> {
    let is_read =
        |&channel: &Channel| channel.is_smoke() || wanted.scalars.contains(channel.name());
    let velocity = Channel::VELOCITY.into_iter().filter(|_| wanted.velocity);
    scalars.iter().copied().filter(is_read).chain(velocity).collect()
}

/// Scalars on voxels of which a whole number fill a cell.
pub(super) trait Smoke: Sync {
    /// Voxels along a cell.
    fn scale(&self) -> i32;

    /// The origins of the bricks in which a scalar is not all zero.
    fn occupied_bricks(&self, channel: Channel) -> Vec<IVec3>;

    fn brick(&self, channel: Channel, origin: IVec3) -> [f32; BRICK_VOXELS];
}

impl Smoke for Fields {
    fn scale(&self) -> i32 {
        1
    }

    fn occupied_bricks(&self, channel: Channel) -> Vec<IVec3> {
        occupied_bricks(&self[channel])
    }

    fn brick(&self, channel: Channel, origin: IVec3) -> [f32; BRICK_VOXELS] {
        let grid = &self[channel][..];
        brick_by_rows(self.layout.cells, origin, |first, row| {
            row.copy_from_slice(&grid[self.layout.index(first)..][..row.len()]);
        })
    }
}

/// It has velocity only in the bricks with smoke and their neighbours.
pub(super) fn frame(
    (fields, smoke): (&Fields, &dyn Smoke),
    domain: &Domain,
    time: f64,
    wanted: &GridSet,
) -> Frame {
    let placement = |scale: i32| {
        DAffine3::from_translation(domain.min.as_dvec3())
            * DAffine3::from_scale(DVec3::splat(f64::from(domain.cell_size) / f64::from(scale)))
            * DAffine3::from_translation(DVec3::splat(0.5))
    };
    let (cells, scale) = (fields.layout.cells, smoke.scale());
    let smoky = smoke.occupied_bricks(Channel::Density);
    let scalar = |channel: Channel, origins: &[IVec3]| {
        gather(placement(scale), origins, |origin| smoke.brick(channel, origin))
    };
    let velocity = || {
        let under: HashSet<_> = smoky.iter().map(|origin| (origin / scale) & -BRICK_SIDE).collect();
        gather(placement(1), &with_neighbours(&under, cells), |origin| velocity(fields, origin))
    };
    let others = fields.scalars.keys().filter(|channel| wanted.scalars.contains(channel.name()));
    Frame {
        time,
        particles: Vec::new(),
        density: scalar(Channel::Density, &smoky),
        scalars: others
            .map(|&channel| {
                (channel.name().into(), scalar(channel, &smoke.occupied_bricks(channel)))
            })
            .collect(),
        velocity: wanted.velocity.then(velocity),
        color: (fields.scalars.contains_key(&Channel::PIGMENT[0]))
            .then(|| gather(placement(scale), &smoky, |origin| color(smoke, origin))),
    }
}

/// At the cells' centres.
fn velocity(fields: &Fields, origin: IVec3) -> [Vec3; BRICK_VOXELS] {
    brick_by_rows(fields.layout.cells, origin, |first, row: &mut [Vec3]| {
        for (axis, grid) in fields.velocity.iter().enumerate() {
            let [low, high] = [first, first + IVec3::AXES[axis]]
                .map(|face| &grid[fields.layout.index(face)..][..row.len()]);
            for (value, (low, high)) in row.iter_mut().zip(low.iter().zip(high)) {
                value[axis] = 0.5 * (low + high);
            }
        }
    })
}

fn color(smoke: &dyn Smoke, origin: IVec3) -> [Vec3; BRICK_VOXELS] {
    let density = smoke.brick(Channel::Density, origin);
    let [red, green, blue] = Channel::PIGMENT.map(|channel| smoke.brick(channel, origin));
    std::array::from_fn(|at| match density[at] > 0.0 {
        // The four grids are limited separately, so the ratio can stray.
        true => {
            (Vec3::new(red[at], green[at], blue[at]) / density[at]).clamp(Vec3::ZERO, Vec3::ONE)
        }
        false => Vec3::ZERO,
    })
}

/// The origins of the bricks in which a grid is not all zero.
pub(super) fn occupied_bricks(grid: &DenseGrid) -> Vec<IVec3> {
    let cells = grid.layout().cells;
    let side = BRICK_SIDE as usize;
    let bricks = (cells + BRICK_SIDE - 1) / BRICK_SIDE;
    let row_of_bricks = |(y, z): (i32, i32)| {
        let first = IVec3::new(0, y, z) * BRICK_SIDE;
        let mut bits = vec![0; cells.x as usize];
        for (y, z) in rows((cells - first).min(IVec3::splat(BRICK_SIDE))) {
            for (bits, value) in bits.iter_mut().zip(grid.row(first.y + y, first.z + z)) {
                *bits |= value.abs().to_bits();
            }
        }
        let is_occupied = |x: &i32| bits[*x as usize..].iter().take(side).any(|&bits| bits != 0);
        let xs = (0..cells.x).step_by(side).filter(is_occupied);
        xs.map(|x| first.with_x(x)).collect::<Vec<_>>()
    };
    rows(bricks).collect::<Vec<_>>().into_par_iter().flat_map_iter(row_of_bricks).collect()
}

fn with_neighbours(origins: &HashSet<IVec3>, cells: IVec3) -> Vec<IVec3> {
    let around = |&origin: &IVec3| {
        indices(IVec3::NEG_ONE, IVec3::splat(2)).map(move |step| origin + step * BRICK_SIDE)
    };
    let near: HashSet<_> = origins.iter().flat_map(around).collect();
    let all = indices(IVec3::ZERO, (cells + BRICK_SIDE - 1) / BRICK_SIDE);
    all.map(|brick| brick * BRICK_SIDE).filter(|origin| near.contains(origin)).collect()
}

/// `read_row` fills a brick's row, or the part of it inside the domain, from its first cell on.
fn brick_by_rows<T: Copy + Default>(
    cells: IVec3,
    origin: IVec3,
    read_row: impl Fn(IVec3, &mut [T]),
) -> [T; BRICK_VOXELS] {
    let mut values = [T::default(); BRICK_VOXELS];
    let inside = (cells - origin).min(IVec3::splat(BRICK_SIDE));
    for (y, z) in rows(inside) {
        let first = origin + IVec3::new(0, y, z);
        read_row(first, &mut values[brick_offset(first)..][..inside.x as usize]);
    }
    values
}

fn gather<T: Copy + Default + Send>(
    placement: DAffine3,
    origins: &[IVec3],
    values: impl Fn(IVec3) -> [T; BRICK_VOXELS] + Sync,
) -> SparseGrid<T> {
    let brick = |&origin: &IVec3| Brick { origin, values: Box::new(values(origin)) };
    SparseGrid::new(placement, origins.par_iter().map(brick).collect(), Vec::new())
}
