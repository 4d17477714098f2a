//! The plain twin of `warp`: each voxel is traced back by itself, and read straight from the grid.

use glam::{DAffine3, DVec3, IVec3, Vec3, Vec4};

use super::warp::{Flow, STEPS, Warp, frame_weights};
use crate::grid::resample::known_velocity;
use crate::grid::sparse::{SparseGrid, Tile, cube};
use crate::render::tests::grid;

/// In m/s, at a point of the world.
fn velocity(flow: Flow, point: DVec3, share: f32) -> DVec3 {
    let mut sum = Vec4::ZERO;
    for (grid, weight) in flow.velocities.into_iter().zip(frame_weights(share)) {
        let Some(grid) = grid else { continue };
        let place = grid.index_to_world().inverse().transform_point3(point);
        sum += known_velocity(&mut |index| grid.get(index), place) * weight;
    }
    (sum.truncate() / sum.w.max(f32::MIN_POSITIVE)).as_dvec3()
}

/// Where the air that ends at a voxel has come from, in voxels, by the midpoint rule.
fn source(warp: &Warp, to_world: DAffine3, voxel: IVec3) -> DVec3 {
    let step = (warp.from - warp.to) / STEPS as f32;
    let seconds = f64::from(step * warp.flow.seconds);
    let mut point = to_world.transform_point3(voxel.as_dvec3());
    for share in (0..STEPS).map(|done| warp.to + step * done as f32) {
        let half_way = point + 0.5 * seconds * velocity(warp.flow, point, share);
        point += seconds * velocity(warp.flow, half_way, share + 0.5 * step);
    }
    to_world.inverse().transform_point3(point)
}

/// Catmull and Rom's cubic, held between the eight nearest values.
fn cubic(grid: &SparseGrid<f32>, place: DVec3) -> f32 {
    let kernel = |distance: f64| match distance.abs() {
        near if near < 1.0 => 1.5 * near.powi(3) - 2.5 * near.powi(2) + 1.0,
        far => -0.5 * far.powi(3) + 2.5 * far.powi(2) - 4.0 * far + 2.0,
    };
    let weighted = |voxel: IVec3| {
        f64::from(grid.get(voxel)) * (place - voxel.as_dvec3()).map(kernel).element_product()
    };
    let cell = place.floor().as_ivec3();
    let sum: f64 = cube(4).map(|step| weighted(cell + step - 1)).sum();
    let nearest = cube(2).map(|step| grid.get(cell + step));
    (sum as f32).clamp(nearest.clone().fold(f32::MAX, f32::min), nearest.fold(f32::MIN, f32::max))
}

/// The flows are linear in space, so interpolating ways between nodes is exact.
#[test]
fn the_warp_matches_its_plain_twin() {
    let scale = |factor: f64| DAffine3::from_scale(DVec3::splat(factor));
    // They span 12 m, on voxels of their own, and carry the smoke by some of its 0.1 m voxels.
    let [first, second] = [
        grid(12, |point| Vec3::new(0.5, 0.2, -0.3) + 3.0 * Vec3::Z.cross(point)),
        grid(9, |point| Vec3::new(0.3, -0.4, 0.2) + 2.0 * Vec3::X.cross(point)),
    ]
    .map(|it| SparseGrid::new(scale(12.0) * it.index_to_world(), it.bricks().to_vec(), Vec::new()));
    for side in [1, 5, 19] {
        let noise =
            grid(side, |point| (1.0 + point.dot(Vec3::new(311.0, 127.0, 743.0))).sin().abs());
        let tile = Tile { origin: IVec3::splat(-8), side: 8, value: 0.5 };
        let smoke = SparseGrid::new(scale(0.1), noise.bricks().to_vec(), vec![tile]);
        for (before, from, to) in [(Some(&first), 0.0, 0.6), (None, 1.0, 0.3)] {
            let flow = Flow { velocities: [before, Some(&second)], seconds: 0.5 };
            let warp = Warp { flow, from, to };
            let (carried, mut filled) = (warp.carry(&smoke, 0.5).unwrap(), 0);
            for voxel in cube(side + 24).map(|voxel| voxel - 16) {
                let place = source(&warp, smoke.index_to_world(), voxel);
                // On a cell's side, rounding decides which eight values are the nearest.
                if (place - place.round()).abs().min_element() < 1e-3 {
                    continue;
                }
                let (found, expected) = (carried.get(voxel), 0.5 * cubic(&smoke, place));
                // Ways in single precision are off by less than a ten-thousandth of a voxel.
                assert!(
                    (found - expected).abs() < 1e-3,
                    "{side}, {voxel}: {found}, not {expected}"
                );
                filled += u32::from(expected > 0.0);
            }
            assert!(filled > 400, "{side}: {filled}");
        }
    }
}
