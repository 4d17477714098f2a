//! The layout of the voxels around a mesh.

use glam::{IVec3, Vec3};

/// Cubic voxels about the origin, x fastest.
pub(super) struct Lattice {
    pub size: IVec3,
    pub voxel: f32,
    /// The centre of the last voxel. That of the first is its negation.
    pub reach: Vec3,
}

impl Lattice {
    /// Clear voxels on every side, so that a flood from one corner gets all the way round.
    pub const MARGIN: f32 = 2.0;

    /// Covers a box that reaches `half` each way.
    pub fn around(half: Vec3, voxel: f32) -> Self {
        let steps = (half / voxel).ceil() + Self::MARGIN;
        Self { size: steps.as_ivec3() * 2 + 1, voxel, reach: steps * voxel }
    }

    pub fn len(&self) -> usize {
        self.size.as_i64vec3().element_product() as usize
    }

    pub fn cell(&self, index: usize) -> IVec3 {
        let (index, size) = (index as i32, self.size);
        IVec3::new(index % size.x, index / size.x % size.y, index / (size.x * size.y))
    }

    pub fn center(&self, cell: IVec3) -> Vec3 {
        cell.as_vec3() * self.voxel - self.reach
    }

    /// `None` off the edge.
    pub fn index(&self, cell: IVec3) -> Option<usize> {
        (cell.cmpge(IVec3::ZERO).all() && cell.cmplt(self.size).all()).then(|| self.flatten(cell))
    }

    #[inline]
    pub fn index_nearest(&self, point: Vec3) -> usize {
        let cell = ((point + self.reach) / self.voxel + 0.5).as_ivec3();
        self.flatten(cell.clamp(IVec3::ZERO, self.size - 1))
    }

    #[inline]
    fn flatten(&self, cell: IVec3) -> usize {
        (cell.x + self.size.x * (cell.y + self.size.y * cell.z)) as usize
    }
}
