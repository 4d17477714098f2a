//! A grid's shape as the kernels see it, and the workgroups that cover it.

use glam::{IVec3, UVec3};
use wgpu::{Buffer, BufferUsages};

use super::device::Device;
use super::kernels::{QUAD_TILE, SAMPLE_TILE};
use crate::grid::dense::Layout;
use crate::scene::physics::Domain;

/// Going through several planes finds their neighbours in the cache, and spreads the cost of a
/// workgroup's sum.
const MOST_LAYERS: i32 = 4;
/// But a small grid needs all the invocations that it can get.
const FEWEST_SLABS: i32 = 64;

pub(super) struct Grid {
    pub layout: Layout,
    /// `Grid` of `shaders/shared/grid.wgsl`.
    pub uniform: Buffer,
    /// Planes that one invocation goes through.
    layers: i32,
}

/// The domain's cells, merged `width` to a side.
pub(super) fn merged(domain: &Domain, width: usize) -> Layout {
    Layout::new(domain.cells().map(|count| count.div_ceil(width)))
}

impl Grid {
    pub(super) fn new(device: &Device, domain: &Domain, width: usize) -> Self {
        let (layout, coarser) = (merged(domain, width), merged(domain, 2 * width));
        let open = |side: usize| IVec3::from(domain.open.map(|sides| sides[side].into()));
        let strides = |layout: Layout| {
            IVec3::from(
                [layout.row, layout.plane, layout.index(IVec3::ZERO)].map(|count| count as i32),
            )
        };
        let layers = (layout.cells.z / FEWEST_SLABS).clamp(1, MOST_LAYERS);
        let own = strides(layout);
        let words = [
            layout.cells.extend(own.x),
            open(0).extend(own.y),
            open(1).extend(own.z),
            merged(domain, 1).cells.extend(width as i32),
            strides(coarser).extend(layout.len() as i32),
            IVec3::splat(layers).extend(0),
        ];
        Self {
            layout,
            uniform: device.upload(bytemuck::cast_slice(&words), BufferUsages::UNIFORM),
            layers,
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.layout.len() * size_of::<f32>()
    }

    /// For `each_sample.wgsl`, with `more` samples than cells.
    pub(super) fn sample_groups(&self, more: IVec3) -> UVec3 {
        groups(self.layout.cells + more, SAMPLE_TILE, self.layers)
    }

    /// For `each_quad.wgsl`.
    pub(super) fn quad_groups(&self) -> UVec3 {
        let [x, y] = QUAD_TILE;
        groups(self.layout.cells, [4 * x, y], self.layers)
    }
}

/// The workgroups that cover an extent, if each takes a tile in `layers` planes.
pub(super) fn groups(extent: IVec3, [x, y]: [u32; 2], layers: i32) -> UVec3 {
    let size = UVec3::new(x, y, layers as u32);
    (extent.as_uvec3() + size - 1) / size
}
