//! The part of the domain that smoke can reach in a step.

use std::ops::Range;

use glam::{IVec3, Vec3};

use crate::grid::dense::{DenseGrid, LANES, rows};
use crate::grid::sparse::BRICK_SIDE;
use crate::solver::export::occupied_bricks;

/// Where a step can leave anything but zero.
pub(super) enum Reach {
    Everywhere,
    /// The packets for each row of bricks, with `across` rows along y.
    Bricks {
        across: i32,
        packets: Vec<Range<usize>>,
    },
}

impl Reach {
    /// Around what the grids hold now, if no air moves more than `farthest` cells.
    pub(super) fn around(grids: &[&DenseGrid], farthest: Vec3) -> Self {
        const { assert!(BRICK_SIDE as usize == LANES) };
        let bricks = (grids[0].layout().cells + BRICK_SIDE - 1) / BRICK_SIDE;
        let row = |brick: IVec3| (brick.z * bricks.y + brick.y) as usize;
        let widen = |range: &mut Range<usize>, by: Range<usize>| {
            *range =
                if range.end == 0 { by } else { range.start.min(by.start)..range.end.max(by.end) };
        };
        // One more cell for the interpolation.
        let margin = ((farthest + 1.0) / BRICK_SIDE as f32).ceil().min(bricks.as_vec3()).as_ivec3();
        let mut occupied = vec![0..0; (bricks.y * bricks.z) as usize];
        for brick in
            grids.iter().flat_map(|grid| occupied_bricks(grid)).map(|origin| origin / BRICK_SIDE)
        {
            let xs = (brick.x - margin.x).max(0) as usize..(brick.x + margin.x + 1) as usize;
            widen(&mut occupied[row(brick)], xs);
        }
        let mut packets = vec![0..0; occupied.len()];
        for ((y, z), xs) in rows(bricks).zip(occupied).filter(|(_, xs)| xs.end > 0) {
            let low = (IVec3::new(0, y, z) - margin).max(IVec3::ZERO);
            let high = (IVec3::new(0, y, z) + margin + 1).min(bricks);
            for (y, z) in rows(high - low) {
                widen(&mut packets[row(low + IVec3::new(0, y, z))], xs.clone());
            }
        }
        Self::Bricks { across: bricks.y, packets }
    }

    pub(super) fn packets(&self, y: i32, z: i32) -> Range<usize> {
        match self {
            Self::Everywhere => 0..usize::MAX,
            Self::Bricks { across, packets } => {
                packets[(z / BRICK_SIDE * across + y / BRICK_SIDE) as usize].clone()
            }
        }
    }
}
