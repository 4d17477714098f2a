//! How far the smoke's voxels are rounded off.

use glam::Vec3;

use super::camera::Camera;
use super::stage::{Stage, Survey};
use crate::compose;
use crate::frame::Frame;
use crate::grid::sparse::HugeTiles;
use crate::scene::look::Look;

/// Steps begin to show, and show fully: at this many pixels to a voxel, and this optical depth to
/// a voxel in typical smoke. Between the two the smoothing rises evenly, so that nothing pops.
const PIXELS: [f32; 2] = [1.5, 4.0];
const DEPTH: [f32; 2] = [0.4, 2.0];

/// `None` if the smoke stays as it is.
pub(super) fn apply(smoke: &Frame, look: &Look, stage: &Stage) -> Result<Option<Frame>, HugeTiles> {
    if let Some(amount) = look.smoke.smoothing {
        return (amount > 0.0).then(|| compose::smoothed(smoke, &|_| amount)).transpose();
    }
    let camera =
        Camera::new(&stage.camera(look), look.lens, look.settings.width, look.settings.height);
    let to_world = smoke.density.index_to_world();
    let voxel = to_world.matrix3.determinant().abs().cbrt() as f32;
    let ramp = |value: f32, [low, high]: [f32; 2]| ((value - low) / (high - low)).clamp(0.0, 1.0);
    let closeness =
        |point: Vec3| ramp(voxel / camera.pixel_size_at(camera.toward_eye(point.into()).1), PIXELS);

    let bricks = smoke.density.bricks().iter();
    let mut places =
        bricks.map(|brick| to_world.transform_point3(brick.origin.as_dvec3()).as_vec3());
    if !places.any(|point| closeness(point) > 0.0) {
        return Ok(None);
    }
    let depth = Survey::typical_density(&smoke.density) * stage.extinction(look) * voxel;
    let thickness = ramp(depth, DEPTH);
    (thickness > 0.0)
        .then(|| compose::smoothed(smoke, &|point| thickness * closeness(point)))
        .transpose()
}
