//! Reading what other programs write.

use glam::{DAffine3, DVec3, IVec3, Vec3};

use super::built::{Built, file};
use super::everything;
use crate::format::vdb::values::{ACTIVE_ONLY, ZIP};
use crate::format::vdb::{Selection, decode, summarize};
use crate::frame::Frame;
use crate::grid::sparse::SparseGrid;

const FIRST: IVec3 = IVec3::new(1, 2, 3);

fn frame(grids: &[Built]) -> Frame {
    decode(&file(224, true, grids), &everything()).unwrap().0
}

fn refusal(file: &[u8]) -> String {
    decode(file, &everything()).unwrap_err().0
}

fn named(name: &'static str, value_type: &'static str) -> Built {
    Built { name, value_type, ..Built::default() }
}

fn placed(size: f64, x: f64) -> Built {
    let transform =
        DAffine3::from_translation(DVec3::X * x) * DAffine3::from_scale(DVec3::splat(size));
    Built { transform: Some(transform), ..Built::default() }
}

fn total(grid: &SparseGrid<f32>) -> f32 {
    grid.bricks().iter().flat_map(|brick| *brick.values).sum()
}

#[test]
fn every_type_and_packing_gives_the_same_voxels_and_tiles() {
    let packings = [0, ZIP, ACTIVE_ONLY, ZIP | ACTIVE_ONLY].into_iter();
    let packings = packings.flat_map(|compression| [(compression, false), (compression, true)]);
    for (nth, (compression, as_half)) in packings.enumerate() {
        let tiles = [Some(3.0), Some(4.0), Some(5.0)];
        let built = |name, kind| Built { compression, as_half, tiles, ..named(name, kind) };
        for (scalar, vector) in [("float", "vec3s"), ("double", "vec3d"), ("half", "vec3s")] {
            let grids = [built("density", scalar), built("v", vector)];
            let file = file(222 + nth as u32 % 4, nth % 3 > 0, &grids);
            let (frame, warnings) = decode(&file, &everything()).unwrap();
            let (density, velocity) = (frame.density, frame.velocity.unwrap());
            let places = [FIRST, IVec3::ZERO, IVec3::Z * 15, IVec3::Z * 255, IVec3::Z * 8191];
            for (place, value) in places.into_iter().zip([0.5, 0.0, 3.0, 4.0, 5.0]) {
                assert_eq!(density.get(place), value);
                assert_eq!(velocity.get(place), value * Vec3::new(1.0, 2.0, 3.0));
            }
            assert_eq!((density.bricks().len(), density.tiles().len(), warnings.len()), (1, 3, 0));

            let [small, medium, large] = [8.0, 128.0, 4096f64].map(|side| side * side * side);
            let sum = 2.5 + 3.0 * small + 4.0 * medium + 5.0 * large;
            let summaries = summarize(&file).unwrap();
            assert_eq!(summaries[0].active_voxels, Some((2.0 + small + medium + large) as u64));
            assert_eq!([summaries[0].sum, summaries[1].sum], [Some(sum), Some(6.0 * sum)]);
            assert_eq!([summaries[1].min, summaries[1].max], [Some(0.5), Some(15.0)]);
        }
    }
}

#[test]
fn a_level_set_is_fog_inside_however_its_inactive_values_are_packed() {
    // Whether inactive voxels with an even and with an odd z are inside, by scheme.
    let insides = [[0, 0], [1, 1], [1, 1], [1, 0], [1, 0], [1, 0], [0, 0]];
    for (scheme, inside) in (0..).zip(insides) {
        let voxels = vec![(FIRST, 0.0), (IVec3::new(2, 2, 3), -0.25), (IVec3::new(3, 2, 3), 1.0)];
        let fog = Built { scheme, background: 3.0, voxels, ..Built::default() };
        let density = frame(&[Built { class: "level set", ..fog.clone() }]).density;
        assert_eq!([1, 2, 3].map(|x| density.get(IVec3::new(x, 2, 3))), [0.5, 0.75, 0.0]);
        assert_eq!([4, 5].map(|z| density.get(IVec3::Z * z) as i32), inside, "scheme {scheme}");

        let (frame, warnings) = decode(&file(224, true, &[fog]), &everything()).unwrap();
        assert_eq!(total(&frame.density), 0.75, "inactive fog is empty");
        assert_eq!(warnings, ["grid `density` has a background value, which is taken as 0"]);
    }
}

#[test]
fn bounds_enclose_the_whole_of_each_active_voxel() {
    let summary = &summarize(&file(224, true, &[placed(2.0, 10.0)])).unwrap()[0];
    assert_eq!(summary.bounds, Some([DVec3::new(11.0, -1.0, 5.0), DVec3::new(19.0, 5.0, 15.0)]));
    assert_eq!(summary.index_to_world.unwrap()[0], [2.0, 0.0, 0.0, 10.0]);
}

#[test]
fn grids_of_one_name_are_summed_where_each_lies() {
    let tiled = Built { tiles: [Some(1.0), None, None], ..placed(0.1, 2.0) };
    let density = frame(&[placed(0.1, 0.0), placed(0.1, 0.0), tiled]).density;
    assert_eq!([0, 20].map(|x| density.get(FIRST + IVec3::X * x)), [1.0, 0.5]);
    assert_eq!(total(&density), 3.0 * 2.5 + 512.0);
}

#[test]
fn a_sum_takes_the_finest_voxels_and_keeps_the_mass() {
    let density = frame(&[placed(2.0, 30.3), placed(1.0, 0.0)]).density;
    assert_eq!(density.index_to_world(), DAffine3::IDENTITY);
    assert!((total(&density) - 2.5 * (8.0 + 1.0)).abs() < 1e-4, "{}", total(&density));
}

#[test]
fn a_sum_that_would_fill_memory_is_refused() {
    let vast = Built { tiles: [None, None, Some(1.0)], ..Built::default() };
    assert!(refusal(&file(224, true, &[vast, Built::default()])).contains("too much memory"));
    let apart = [placed(1.0, 0.0), placed(1.0, 1e11)];
    assert!(refusal(&file(224, true, &apart)).contains("too many voxels apart"));
}

#[test]
fn staggered_velocity_is_brought_to_the_centres_and_turns_with_the_volume() {
    let voxels = vec![(FIRST, 1.0), (FIRST + IVec3::X, 3.0)];
    let grids =
        [Built::default(), Built { class: "staggered", voxels, ..named("velocity", "vec3s") }];
    assert_eq!(frame(&grids).velocity.unwrap().get(FIRST), Vec3::new(2.0, 1.0, 1.5));

    let placement = DAffine3::from_rotation_x(-std::f64::consts::FRAC_PI_2);
    let turned =
        decode(&file(224, true, &grids), &Selection { placement, ..everything() }).unwrap().0;
    assert!(turned.velocity.unwrap().get(FIRST).abs_diff_eq(Vec3::new(2.0, 1.5, -1.0), 1e-6));
    assert_eq!(turned.density.index_to_world(), placement);
}

#[test]
fn a_vector_is_gathered_from_float_grids_that_each_have_their_own_voxels() {
    for [x, y] in [["vel.x", "vel.y"], ["velocity_x", "velocity_y"]] {
        let on_faces = Built { name: y, ..placed(1.0, -0.5) };
        let velocity = frame(&[Built::default(), named(x, "float"), on_faces]).velocity.unwrap();
        assert_eq!(velocity.get(FIRST), Vec3::new(0.5, 0.25, 0.0));
    }
    let grids = [Built::default(), Built { voxels: vec![], ..named("v", "vec3s") }];
    let file = file(224, true, &[&grids[..], &[named("wind.z", "float")]].concat());
    let (chosen, _) = decode(&file, &Selection { velocity: Some("wind"), ..everything() }).unwrap();
    assert_eq!(chosen.velocity.unwrap().get(FIRST), Vec3::Z * 0.5);
}

#[test]
fn inactive_colour_is_white_and_active_black_stays_black() {
    let voxels = vec![(FIRST, 0.25), (FIRST + IVec3::X, 0.0)];
    let near = Built { voxels, tiles: [Some(0.0), None, None], ..named("Cd", "vec3s") };
    let far = Built { transform: placed(1.0, 1000.0).transform, ..near.clone() };
    for grids in [&[Built::default(), near.clone()][..], &[Built::default(), near, far]] {
        let color = frame(grids).color.unwrap();
        assert_eq!(color.get(FIRST), Vec3::new(0.25, 0.5, 0.75));
        assert_eq!([FIRST + IVec3::X, IVec3::Z * 9].map(|at| color.get(at)), [Vec3::ZERO; 2]);
        assert_eq!([IVec3::ZERO, IVec3::Y * 99].map(|at| color.get(at)), [Vec3::ONE; 2]);
    }
}

#[test]
fn a_grid_of_another_type_is_listed_and_the_rest_still_read() {
    let grids = [named("ids", "int32"), named("heat", "float"), Built::default()];
    assert_eq!(frame(&grids).scalars["temperature"].get(FIRST), 0.5);
    let summaries = summarize(&file(224, true, &grids)).unwrap();
    assert_eq!((summaries[0].kind.as_str(), summaries[0].sum), ("Int32Grid", None));
}

#[test]
fn a_wrong_name_takes_the_only_float_grid_or_lists_the_choices() {
    let (fog, flame) = (named("fog", "float"), named("flame\x1b", "float"));
    assert_eq!(frame(&[fog.clone(), named("v", "vec3s")]).density.get(FIRST), 0.5);
    assert_eq!(frame(&[named("wind", "vec3s")]).density.get(FIRST), 3.5f32.sqrt());
    assert_eq!(
        refusal(&file(224, true, &[fog, flame, named("density", "int32")])),
        "it has no float grid named `density`; it has `fog` (FloatGrid), `flame\u{fffd}` \
         (FloatGrid), `density` (Int32Grid). Choose one with `volume.grid`"
    );
}

#[test]
fn a_file_with_no_voxels_is_a_frame_with_no_smoke() {
    let empty = Built { voxels: Vec::new(), ..Built::default() };
    for grids in [&[][..], &[empty.clone(), empty]] {
        assert_eq!(frame(grids).density.bricks(), []);
    }
}

#[test]
fn a_frustum_is_listed_and_is_refused_only_when_it_is_to_be_shown() {
    let frustum = Built { transform: None, ..Built::default() };
    for has_offsets in [true, false] {
        let beside = [Built { name: "other", ..frustum.clone() }, Built::default()];
        let beside = file(224, has_offsets, &beside);
        let summary = &summarize(&beside).unwrap()[0];
        assert_eq!((summary.sum, summary.voxel_size, summary.bounds), (Some(2.5), None, None));
        assert_eq!(decode(&beside, &everything()).unwrap().0.density.get(FIRST), 0.5);
    }
    assert!(refusal(&file(224, true, &[frustum])).contains("`density` has a frustum transform"));
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    for (file, cause) in [
        (file(224, true, &[placed(0.0, 0.0)]), "the transform gives voxels no size"),
        (file(224, true, &[placed(1.0, f64::NAN)]), "no finite place (in grid `density`)"),
        (file(224, false, &[named("ids", "int32")]), "written as a stream"),
        (file(221, true, &[]), "version is 221, and plumetrace reads 222 to 225"),
        (file(226, true, &[]), "version is 226"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "Git LFS pointer"),
        (b"NanoVDB0\0\0\0\0".to_vec(), "a NanoVDB file"),
        (b"[domain]\n".to_vec(), "not an OpenVDB file"),
        (Vec::new(), "it is empty"),
    ] {
        assert!(refusal(&file).contains(cause), "{}", refusal(&file));
        assert!(summarize(&file).unwrap_err().0.contains(cause));
    }
}
