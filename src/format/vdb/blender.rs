//! Where the voxels of Blender's fluid caches lie.
//!
//! Their OpenVDB files hold no position, and with Adaptive Domain a wrong voxel size. The truth is
//! in a `config_####.uni` for each frame: 204 gzipped bytes, as Blender 3.4 writes them.

use std::io::Read;

use flate2::read::GzDecoder;
use glam::{DAffine3, DMat3, DVec3, IVec3, Mat4, Vec3};

use super::archive::{Grid, is_sound};
use super::cursor::Cursor;
use crate::format::FormatError;

/// Ends the name of each grid of the finer smoke, as in `density_noise`.
pub(super) const NOISE_SUFFIX: &str = "_noise";
/// The warning for a cache that is read as any other file.
pub(super) const UNPLACED: &str = "the volume is a Blender cache, and is shown as its files stand. \
    Only the bake's `config` folder tells its position, its rotation, the size of its voxels with \
    Adaptive Domain, and so its speed: velocity is in cells per 0.4 s. Keep that folder beside \
    `data`, and set `volume.placement` to \"blender\"";

/// A grid's metadata has its count of voxels along each axis under this name.
const RESOLUTION_KEY: &str = "file_base_resolution";
/// Blender's solver takes a frame at 25 a second for 0.1 of its unit of time.
const SECONDS_PER_UNIT: f64 = 0.4;

/// The start of a config file, with Blender's names.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Config {
    _fields: i32,
    /// The cells in this frame.
    res: IVec3,
    _dx_and_dt: [f32; 2],
    /// The corners of the whole domain, in the object's space.
    p0: Vec3,
    p1: Vec3,
    _dp0_and_shifts: [u32; 9],
    /// Columns first.
    object_matrix: [f32; 16],
    /// The cells in the whole domain.
    base_res: IVec3,
    /// The first of those that this frame has.
    res_min: IVec3,
}

/// A fluid domain in one frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlenderDomain {
    cells: IVec3,
    /// From cells, with zero at the low corner of this frame's first, to Blender's world.
    cells_to_world: DAffine3,
}

pub(super) fn is_from_cache(grid: &Grid) -> bool {
    grid.metadata.get(RESOLUTION_KEY).is_some()
}

impl BlenderDomain {
    pub(crate) fn decode(file: &[u8]) -> Result<Self, FormatError> {
        /// Room for fields that a later version may add. Reading to the end checks gzip's sum.
        const MOST_BYTES: u64 = 4096;
        let damaged = |cause: &str| {
            FormatError(format!("it is damaged, or is no config of a Blender cache: {cause}"))
        };
        let mut bytes = Vec::new();
        let unpacked = GzDecoder::new(file).take(MOST_BYTES).read_to_end(&mut bytes);
        unpacked.map_err(|cause| damaged(&cause.to_string()))?;
        let start = bytes.get(..size_of::<Config>()).ok_or_else(|| damaged("it is too short"))?;
        let config: Config = bytemuck::pod_read_unaligned(start);

        let cell = (config.p1.as_dvec3() - config.p0.as_dvec3()) / config.base_res.as_dvec3();
        let corner = config.p0.as_dvec3() + config.res_min.as_dvec3() * cell;
        let object = DAffine3::from_mat4(Mat4::from_cols_array(&config.object_matrix).as_dmat4());
        let cells_to_world =
            object * DAffine3 { matrix3: DMat3::from_diagonal(cell), translation: corner };
        if !is_sound(cells_to_world) {
            return Err(damaged("it gives voxels no size, or no finite place"));
        }
        Ok(Self { cells: config.res, cells_to_world })
    }

    pub(super) fn index_to_world(&self, grid: &Grid) -> Result<DAffine3, FormatError> {
        let voxel = f64::from(self.voxels_per_cell(grid)?).recip();
        let to_cells = DAffine3::from_scale(DVec3::splat(voxel))
            * DAffine3::from_translation(DVec3::splat(0.5));
        Ok(self.cells_to_world * to_cells)
    }

    /// From the file's velocity, which is along the domain's axes, to m/s in Blender's world.
    pub(super) fn velocity_to_world(&self) -> DMat3 {
        self.cells_to_world.matrix3 / SECONDS_PER_UNIT
    }

    /// Along an edge: 1, or for the finer smoke Blender's Upres Factor.
    fn voxels_per_cell(&self, grid: &Grid) -> Result<i32, FormatError> {
        let (name, cells) = (&grid.name, self.cells);
        let Some(voxels) = grid.metadata.get(RESOLUTION_KEY) else {
            if name.ends_with(NOISE_SUFFIX) {
                return Err(FormatError(format!("grid `{name}` does not say how fine it is")));
            }
            return Ok(1);
        };
        let voxels = Cursor::new(voxels).index()?;
        let factor = voxels.x / cells.x.max(1);
        if factor > 0 && cells.saturating_mul(IVec3::splat(factor)) == voxels {
            Ok(factor)
        } else {
            Err(FormatError(format!(
                "grid `{name}` has {voxels} voxels and its config {cells} cells, so they are of \
                 different bakes"
            )))
        }
    }
}
