//! The solver's dense fields as a frame's sparse grids.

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
    let is_read = |&channel: &Channel| {
        channel == Channel::Density || channel.is_tint() || wanted.scalars.contains(channel.name())
    };
    let velocity = Channel::VELOCITY.into_iter().filter(|_| wanted.velocity);
    scalars.iter().copied().filter(is_read).chain(velocity).collect()
}

/// It has velocity only in the bricks with smoke and their neighbours.
pub(super) fn frame(fields: &Fields, domain: &Domain, time: f64, wanted: &GridSet) -> Frame {
    let placement = DAffine3::from_translation(domain.min.as_dvec3())
        * DAffine3::from_scale(DVec3::splat(domain.cell_size.into()))
        * DAffine3::from_translation(DVec3::splat(0.5));
    let cells = fields.layout.cells;
    let density = &fields[Channel::Density];
    let smoky = occupied_bricks(density);
    let scalar = |grid: &DenseGrid, origins: &[IVec3]| {
        gather(placement, cells, origins, |first, row: &mut [f32]| {
            row.copy_from_slice(&grid[fields.layout.index(first)..][..row.len()]);
        })
    };
    let velocity = || {
        gather(placement, cells, &with_neighbours(&smoky, cells), |first, row: &mut [Vec3]| {
            for (axis, grid) in fields.velocity.iter().enumerate() {
                let [low, high] = [first, first + IVec3::AXES[axis]]
                    .map(|face| &grid[fields.layout.index(face)..][..row.len()]);
                for (value, (low, high)) in row.iter_mut().zip(low.iter().zip(high)) {
                    value[axis] = 0.5 * (low + high);
                }
            }
        })
    };
    let color = || {
        let pigment = Channel::PIGMENT.map(|channel| &fields[channel]);
        gather(placement, cells, &smoky, |first, row: &mut [Vec3]| {
            for (value, x) in row.iter_mut().zip(first.x..) {
                let density = density.at(first.with_x(x));
                if density > 0.0 {
                    let amount = Vec3::from(pigment.map(|grid| grid.at(first.with_x(x))));
                    // The four grids are limited separately, so the ratio can stray.
                    *value = (amount / density).clamp(Vec3::ZERO, Vec3::ONE);
                }
            }
        })
    };
    let others =
        fields.scalars.iter().filter(|(channel, _)| wanted.scalars.contains(channel.name()));
    Frame {
        time,
        particles: Vec::new(),
        density: scalar(density, &smoky),
        scalars: others
            .map(|(channel, grid)| (channel.name().into(), scalar(grid, &occupied_bricks(grid))))
            .collect(),
        velocity: wanted.velocity.then(velocity),
        color: fields.scalars.contains_key(&Channel::PIGMENT[0]).then(color),
    }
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

fn with_neighbours(origins: &[IVec3], cells: IVec3) -> Vec<IVec3> {
    let around = |&origin: &IVec3| {
        indices(IVec3::NEG_ONE, IVec3::splat(2)).map(move |step| origin + step * BRICK_SIDE)
    };
    let near: HashSet<_> = origins.iter().flat_map(around).collect();
    let all = indices(IVec3::ZERO, (cells + BRICK_SIDE - 1) / BRICK_SIDE);
    all.map(|brick| brick * BRICK_SIDE).filter(|origin| near.contains(origin)).collect()
}

/// `read_row` fills a brick's row, or the part of it inside the domain, from its first cell on.
fn gather<T: Copy + Default + Send>(
    placement: DAffine3,
    cells: IVec3,
    origins: &[IVec3],
    read_row: impl Fn(IVec3, &mut [T]) + Sync,
) -> SparseGrid<T> {
    let brick = |&origin: &IVec3| {
        let mut values = Box::new([T::default(); BRICK_VOXELS]);
        let inside = (cells - origin).min(IVec3::splat(BRICK_SIDE));
        for (y, z) in rows(inside) {
            let first = origin + IVec3::new(0, y, z);
            read_row(first, &mut values[brick_offset(first)..][..inside.x as usize]);
        }
        Brick { origin, values }
    };
    SparseGrid::new(placement, origins.par_iter().map(brick).collect(), Vec::new())
}
