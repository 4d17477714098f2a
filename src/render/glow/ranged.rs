//! A grid that the glow reads, as shares of a range.

use glam::{IVec3, Vec3A};

use crate::grid::sparse::{BRICK_SIDE, SparseGrid, cube};
use crate::render::RenderError;
use crate::render::volume::Density;
use crate::scene::look::Smoke;
use crate::tasks;

/// A grid, kept as smoke's extinction is, and the line that takes its range to 0 and 1.
pub(in crate::render) struct Ranged {
    pub values: Density,
    pub slope: f32,
    pub offset: f32,
}

impl Ranged {
    pub(super) fn new(
        grid: &SparseGrid<f32>,
        [low, high]: [f32; 2],
        smoke: &Smoke,
    ) -> Result<Self, RenderError> {
        // Extinction is cut at 1,000 to a voxel, which this puts far above the range.
        let voxel = grid.index_to_world().matrix3.determinant().abs().cbrt() as f32;
        let gain = (high * voxel).recip().min(1e30);
        let (values, span) = (Density::new(grid, gain, smoke)?, high - low);
        Ok(Self { values, slope: (gain * span).recip(), offset: -low / span })
    }

    #[inline]
    pub fn share_of(&self, value: f32) -> f32 {
        (value * self.slope + self.offset).clamp(0.0, 1.0)
    }

    /// ∫s² over its cells. A third of the corners' mean and two of the centre is exact for a ramp.
    pub(super) fn light(&self) -> f64 {
        let (values, tree) = (&self.values, &self.values.tree);
        let of_brick = |&index: &IVec3| {
            let entry = tree.find(index - tree.corner);
            let of_cell = |cell: IVec3| {
                let [corner, center] =
                    [values.voxel_of(entry, cell), values.cell_mean(entry, cell)];
                (self.share_of(corner).powi(2) + 2.0 * self.share_of(center).powi(2)) / 3.0
            };
            f64::from(cube(BRICK_SIDE).map(of_cell).sum::<f32>())
        };
        tasks::map(&tree.bricks, of_brick).into_iter().sum()
    }

    #[inline]
    pub(super) fn share_at(&self, point: Vec3A) -> f32 {
        self.share_of(self.values.linear_at(point))
    }
}
