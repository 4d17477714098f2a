//! Volumes as other programs make them: sparse, tiled, turned, and of any size and density.

use super::*;
use crate::cancellation::Cancellation;
use crate::render::RenderError;
use crate::render::world::Medium;

fn moved(grid: &SparseGrid<f32>, shift: IVec3) -> impl Iterator<Item = Brick<f32>> {
    grid.bricks().iter().map(move |brick| Brick { origin: brick.origin + shift, ..brick.clone() })
}

fn two_puffs(shift: IVec3) -> Shot {
    let one = grid(24, puff);
    Shot::puff().of(SparseGrid::new(
        one.index_to_world(),
        moved(&one, IVec3::ZERO).chain(moved(&one, shift)).collect(),
        Vec::new(),
    ))
}

#[test]
fn two_puffs_far_apart_cost_two_puffs() {
    let bytes = |shot: Shot| {
        Medium::new(&shot.frame, &shot.look, &shot.stage(), &Cancellation::default())
            .unwrap()
            .density
            .bytes()
    };
    let (one, two) = (bytes(Shot::puff()), bytes(two_puffs(IVec3::splat(20_000))));
    // The tree's extra levels are the difference.
    assert!(two < 2 * one + 400_000, "{two} bytes against {one}");
}

#[test]
fn a_far_puff_does_not_change_the_picture_of_a_near_one() {
    for way in WAYS {
        let picture = |shot: Shot| {
            shot.sized(8).bouncing(8).pair(way, if way == Way::Cached { 64 } else { 256 })
        };
        let bias = bias(&picture(two_puffs(IVec3::splat(-20_000))), &picture(Shot::puff()));
        assert!(bias < 0.02, "{way:?}: {bias}");
    }
}

#[test]
fn tiles_look_like_the_bricks_they_stand_for() {
    let bricks = grid(16, |_| 0.5);
    let tile = SparseGrid::new(
        bricks.index_to_world(),
        Vec::new(),
        vec![Tile { origin: IVec3::ZERO, side: 16, value: 0.5 }],
    );
    for way in WAYS {
        let picture =
            |grid: &SparseGrid<f32>| Shot::puff().of(grid.clone()).bouncing(4).picture(way, 2);
        assert!(picture(&tile) == picture(&bricks), "{way:?}");
    }
}

#[test]
fn a_sheared_and_turned_grid_shows_the_same_smoke() {
    let skew = glam::Mat3::from_rotation_z(0.5)
        * glam::Mat3::from_cols_array(&[1.2, 0.0, 0.0, 0.3, -1.6, 0.0, 0.0, 0.2, 1.1]);
    let local = grid(48, |point| puff(skew * point));
    let skewed = SparseGrid::new(
        DAffine3::from_mat3(skew.as_dmat3()) * local.index_to_world(),
        local.bricks().to_vec(),
        Vec::new(),
    );
    let truth = Shot::puff().of(grid(48, puff)).sized(8).bouncing(8).pair(Way::Path, 1024);
    for (way, samples) in [(Way::Cached, 64), (Way::Path, 1024)] {
        let bias =
            bias(&Shot::puff().of(skewed.clone()).sized(8).bouncing(8).pair(way, samples), &truth);
        assert!(bias < 0.025, "{way:?}: {bias}");
    }
}

#[test]
fn a_voxel_shows_at_its_centre() {
    let speck =
        grid(8, |point| f32::from(point.distance(Vec3::new(0.1875, -0.0625, 0.0625)) < 0.01));
    let image = Shot::puff()
        .of(speck)
        .seen_from([0.1875, -0.0625, 50.0], [0.1875, -0.0625, 0.0], 0.5)
        .picture(Way::Cached, 16);
    let moment = |(offset, pixel): (usize, &[f32; 4])| {
        Vec3::new((offset % 16) as f32, (offset / 16) as f32, 1.0) * pixel[3]
    };
    let sums: Vec3 = image.pixels.iter().enumerate().map(moment).sum();
    assert!((sums / sums.z).abs_diff_eq(Vec3::new(7.5, 7.5, 1.0), 0.02), "{}", sums / sums.z);
}

#[test]
fn an_empty_grid_is_a_clear_picture() {
    for way in WAYS {
        let shot = Shot::puff()
            .of(SparseGrid::new(DAffine3::IDENTITY, Vec::new(), Vec::new()))
            .bouncing(4);
        let rendered = shot.with(|look| look.camera = None).by(way, 2).render();
        assert!(mean(&rendered.image) == Vec4::ZERO && !rendered.has_smoke);
    }
}

#[test]
fn the_automatic_picture_is_framed_and_exposed_at_any_scale_and_density() {
    for (scale, density) in [(1.0, 1.0), (3e-4, 2e4), (5e4, 1e-5)] {
        let unit = grid(24, |point| density * puff(point));
        let placement = DAffine3::from_translation(DVec3::new(30.0, -7.0, 2.0) * scale)
            * DAffine3::from_scale(DVec3::splat(scale));
        let shot = Shot::puff().of(SparseGrid::new(
            placement * unit.index_to_world(),
            unit.bricks().to_vec(),
            Vec::new(),
        ));
        let image = shot
            .with(|look| {
                (look.camera, look.lights, look.smoke.extinction) = (None, Vec::new(), None)
            })
            .picture(Way::Cached, 4);
        let rim = (0..16).flat_map(|along| [(along, 0), (along, 15), (0, along), (15, along)]);
        assert!(rim.map(|(x, y)| pixel(&image, x, y).w).sum::<f32>() == 0.0);
        let (alpha, brightness) = (mean(&image).w, mean(&image).y / mean(&image).w);
        assert!(
            alpha > 0.15 && (0.15..0.7).contains(&brightness),
            "at {scale}: {alpha}, {brightness}"
        );
    }
}

#[test]
fn volumes_that_cannot_be_rendered_are_refused_by_name() {
    let error = |shot: Shot| {
        render(&shot.frame, &shot.look, &shot.stage(), &Cancellation::default()).unwrap_err()
    };
    let tile = |side| vec![Tile { origin: IVec3::ZERO, side, value: 1.0 }];
    let flat =
        SparseGrid::new(DAffine3::from_scale(DVec3::new(1.0, 0.0, 1.0)), Vec::new(), tile(8));
    assert_eq!(error(Shot::puff().of(flat)), RenderError::FlatTransform);
    let huge = SparseGrid::new(DAffine3::IDENTITY, Vec::new(), tile(4096));
    assert!(matches!(error(Shot::puff().of(huge)), RenderError::Tiles(_)));
    assert!(matches!(error(two_puffs(IVec3::X << 30)), RenderError::TooWide { .. }));
}
