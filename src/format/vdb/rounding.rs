//! What of a frame a file keeps: values at its precision, and velocity only near smoke.

use std::borrow::Cow;
use std::collections::HashSet;

use glam::IVec3;

use crate::format::halves;
use crate::frame::Frame;
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, Brick, SparseGrid, cube};
use crate::grid::voxel::Voxel;
use crate::tasks;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Precision {
    /// 16 bits, which saturate at 65504.
    #[default]
    Half,
    Float,
}

/// The bricks of a grid that go into a file.
pub(super) struct Kept<'a, T: Clone> {
    pub grid: &'a SparseGrid<T>,
    pub bricks: Vec<Cow<'a, Brick<T>>>,
}

impl<'a, T: Voxel> Kept<'a, T> {
    /// Those that do not round to nothing. Tiles become bricks.
    pub(super) fn of(grid: &'a SparseGrid<T>, precision: Precision) -> Self {
        Self::among(grid, precision, &|_| true)
    }

    /// Those that also lie in or beside one that holds any of `smoke`'s, which may be finer.
    pub(super) fn near(grid: &'a SparseGrid<T>, precision: Precision, smoke: &Kept<f32>) -> Self {
        let to_own = grid.index_to_world().inverse() * smoke.grid.index_to_world();
        let under = |origin: IVec3| {
            let center = to_own.transform_point3((origin + BRICK_SIDE / 2).as_dvec3());
            center.round().as_ivec3() & -BRICK_SIDE
        };
        let mut near: HashSet<IVec3> =
            smoke.bricks.iter().map(|brick| under(brick.origin)).collect();
        for step in IVec3::AXES.map(|axis| axis * BRICK_SIDE) {
            let beside: Vec<_> =
                near.iter().flat_map(|origin| [origin - step, origin + step]).collect();
            near.extend(beside);
        }
        Self::among(grid, precision, &|origin| near.contains(&origin))
    }

    fn among(
        grid: &'a SparseGrid<T>,
        precision: Precision,
        is_wanted: &dyn Fn(IVec3) -> bool,
    ) -> Self {
        /// Half of the smallest half, which ties to zero.
        const ROUNDS_TO_ZERO: f32 = 1.0 / (1 << 25) as f32;
        let from_tiles = grid.tiles().iter().flat_map(|tile| {
            cube(tile.side / BRICK_SIDE).map(|place| {
                let values = Box::new([tile.value; BRICK_VOXELS]);
                Cow::Owned(Brick { origin: tile.origin + place * BRICK_SIDE, values })
            })
        });
        let bricks = grid.bricks().iter().map(Cow::Borrowed).chain(from_tiles).filter(|brick| {
            let mut numbers = bytemuck::cast_slice::<T, f32>(&brick.values[..]).iter();
            is_wanted(brick.origin)
                && match precision {
                    Precision::Half => numbers.any(|number| number.abs() > ROUNDS_TO_ZERO),
                    Precision::Float => numbers.any(|&number| number != 0.0),
                }
        });
        Self { grid, bricks: bricks.collect() }
    }

    fn rounded(self, precision: Precision) -> SparseGrid<T> {
        let bricks = tasks::map(self.bricks, |brick| {
            let mut brick = brick.into_owned();
            let numbers: &mut [f32] = bytemuck::cast_slice_mut(&mut brick.values[..]);
            match precision {
                Precision::Half => halves::round(numbers),
                Precision::Float => {
                    numbers.iter_mut().for_each(|number| *number = unsigned_zero(*number))
                }
            }
            brick
        });
        SparseGrid::new(self.grid.index_to_world(), bricks, Vec::new())
    }
}

/// A zero is stored as an inactive voxel, which has no sign.
pub(super) fn unsigned_zero(number: f32) -> f32 {
    number + 0.0
}

/// Makes a frame equal, bit for bit, to what writing it and reading it back gives.
pub(crate) fn round_frame(frame: &mut Frame, precision: Precision) {
    let smoke = Kept::of(&frame.density, precision);
    *frame = Frame {
        time: frame.time,
        particles: std::mem::take(&mut frame.particles),
        scalars: (frame.scalars.iter())
            .map(|(name, grid)| (name.clone(), Kept::of(grid, precision).rounded(precision)))
            .collect(),
        velocity: frame
            .velocity
            .as_ref()
            .map(|grid| Kept::near(grid, precision, &smoke).rounded(precision)),
        color: frame.color.as_ref().map(|grid| Kept::of(grid, precision).rounded(precision)),
        density: smoke.rounded(precision),
    };
}
