//! Vector grids whose components lie on the faces of their voxels.

use glam::{IVec3, Vec3};

use crate::grid::resample::{Voxels, place_in_brick};
use crate::grid::sparse::{Brick, SparseGrid};
use crate::tasks;

/// A staggered grid holds each component on its voxel's low face. Tiles are even, and stay.
pub(super) fn faces_to_centres(faces: &SparseGrid<Vec3>) -> SparseGrid<Vec3> {
    let voxels = Voxels::of(faces);
    let bricks = tasks::map(faces.bricks(), |Brick { origin, values }| {
        let mut readers = [(); 3].map(|()| voxels.reader());
        let centred = std::array::from_fn(|offset| {
            let index = origin + place_in_brick(offset);
            let high = [0, 1, 2].map(|axis| readers[axis](index + IVec3::AXES[axis])[axis]);
            values[offset].midpoint(high.into())
        });
        Brick { origin: *origin, values: Box::new(centred) }
    });
    SparseGrid::new(faces.index_to_world(), bricks, faces.tiles().to_vec())
}
