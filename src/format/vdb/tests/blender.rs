//! Caches that Blender 3.4 baked, each in a domain of 40³ cells and 2 m unless it says otherwise.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use glam::{DVec3, IVec3, Vec3};

use super::everything;
use crate::format::blender_cache::config_of;
use crate::format::vdb::{BlenderDomain, Selection, decode};
use crate::frame::Frame;
use crate::grid::sparse::{BRICK_SIDE, cube};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faults/imports").join(name)
}

fn config(name: &str) -> Vec<u8> {
    fs::read(config_of(&path(name)).unwrap()).unwrap()
}

fn selection(name: &str) -> Selection<'static> {
    Selection { blender: Some(BlenderDomain::decode(&config(name)).unwrap()), ..everything() }
}

fn placed(name: &str) -> Frame {
    let (frame, warnings) = decode(&fs::read(path(name)).unwrap(), &selection(name)).unwrap();
    assert_eq!(warnings, [""; 0]);
    frame
}

/// The index and the place of each voxel with smoke.
fn smoky(frame: &Frame) -> impl Iterator<Item = (IVec3, DVec3)> {
    let bricks = frame.density.bricks().iter();
    let indices = bricks.flat_map(|brick| cube(BRICK_SIDE).map(|step| brick.origin + step));
    (indices.filter(|&index| frame.density.get(index) > 0.0))
        .map(|index| (index, frame.density.index_to_world().transform_point3(index.as_dvec3())))
}

/// Weighted by density, over the voxels that have a value.
fn mean(frame: &Frame, value: impl Fn(IVec3, DVec3) -> Option<DVec3>) -> DVec3 {
    let weighted = smoky(frame).filter_map(|(index, place)| {
        Some(value(index, place)?.extend(1.0) * f64::from(frame.density.get(index)))
    });
    let sum: glam::DVec4 = weighted.sum();
    sum.truncate() / sum.w
}

fn centroid(frame: &Frame) -> DVec3 {
    mean(frame, |_, place| Some(place))
}

#[test]
fn an_adaptive_domain_keeps_its_voxel_size_and_its_source_in_every_frame() {
    let source = DVec3::new(0.0, 0.0, 0.35);
    for number in ["0002", "0012", "0024"] {
        let frame = placed(&format!("blender_adaptive/data/fluid_data_{number}.vdb"));
        let matrix = frame.density.index_to_world().matrix3;
        assert!(matrix.abs_diff_eq(glam::DMat3::IDENTITY * 0.05, 1e-9), "{matrix}");
        // The plume rises from the source, so only what is level with it tells its place.
        let level = mean(&frame, |_, place| (place.z < 0.45).then_some(place));
        assert!(level.distance(source) < 0.025, "frame {number} has it at {level}");
    }
}

/// The domain is a cube of 2 m at (3, −1, 2), scaled by (1, 0.8, 1.5) and turned by (0.3, 0.2, 0.8)
/// radians, with Adaptive Domain and Noise.
#[test]
fn a_turned_and_stretched_domain_lies_where_blender_has_it_at_both_resolutions() {
    // Two corners of the box that Blender draws, and the centre of the source.
    let corners = [DVec3::new(2.8352, -1.8691, 0.9946), DVec3::new(3.4456, -0.0302, 2.4091)];
    let source = DVec3::new(3.2, -0.9, 1.7);
    for (name, factor) in [("data/fluid_data", 1.0), ("noise/fluid_noise", 2.0)] {
        let frame = placed(&format!("blender_turned/{name}_0001.vdb"));
        let cells = [DVec3::ZERO, DVec3::new(15.0, 14.0, 15.0)];
        for (cell, corner) in cells.into_iter().zip(corners) {
            let found = frame.density.index_to_world().transform_point3(cell * factor - 0.5);
            assert!(found.distance(corner) < 1e-3, "{name}: {found} is not {corner}");
        }
        assert!(centroid(&frame).distance(source) < 0.047, "{name}: over half a cell off");
        assert_eq!(frame.color, None, "the first frame's colours are empty");
    }
}

/// The domain has 24³ cells and Adaptive Domain, and has moved by (0.53, 0.1, 0) since the bake began.
#[test]
fn smoke_stays_over_its_source_while_the_domain_moves() {
    let found = centroid(&placed("blender_moving/data/fluid_data_0012.vdb"));
    // The domain slides by whole cells of 0.083 m, and its config holds the rest: here 0.03 m.
    assert!(found.truncate().distance(glam::DVec2::new(0.2, 0.0)) < 0.01, "{found}");
}

#[test]
fn a_puff_has_the_velocity_that_carries_it_from_frame_to_frame() {
    let [before, after] =
        ["0012", "0013"].map(|it| placed(&format!("blender_puff/data/fluid_data_{it}.vdb")));
    let rise = (centroid(&after) - centroid(&before)).z * 24.0;
    assert!((0.6..0.8).contains(&rise), "{rise}");

    // The air is faster than that, since Blender's straight traces lag behind a vortex ring. So the
    // unit is held by tracing as it does: a fifth more or less fits the next frame worse.
    let misfit = |seconds: f32| -> f32 {
        let at_voxel = |(index, _): (IVec3, DVec3)| {
            let way = before.velocity.as_ref().unwrap().get(index) * seconds / 0.05;
            let origin = index.as_vec3() - way;
            let corner = |step: IVec3| {
                let corner = origin.floor() + step.as_vec3();
                (1.0 - (origin - corner).abs()).element_product()
                    * before.density.get(corner.as_ivec3())
            };
            (cube(2).map(corner).sum::<f32>() - after.density.get(index)).abs()
        };
        smoky(&before).map(at_voxel).sum()
    };
    let [slower, stored, faster] = [0.8, 1.0, 1.2].map(|share| misfit(share / 24.0));
    assert!(stored < slower.min(faster), "{slower}, {stored} and {faster}");
}

#[test]
fn one_source_is_red_and_the_other_blue_at_both_resolutions() {
    // Σ colour over Σ density in each half, as OpenVDB reads the grids. The finer density is up to 2.
    for (name, [red, blue]) in [
        ("data/fluid_data", [[0.769, 0.0, 0.0], [0.0, 0.003, 0.765]]),
        ("noise/fluid_noise", [[0.389, 0.0, 0.001], [0.003, 0.117, 0.283]]),
    ] {
        let frame = placed(&format!("blender_color/{name}_0008.vdb"));
        let color = |index| frame.color.as_ref().unwrap().get(index).as_dvec3();
        for (is_right, expected) in [(false, red), (true, blue)] {
            let found = mean(&frame, |i, at| ((at.x > 0.2) == is_right).then(|| color(i)));
            assert!(found.abs_diff_eq(expected.into(), 0.005), "{name}: {found}");
        }
        // Thin smoke is as red as thick.
        let is_thin = |index| (0.01..0.1).contains(&frame.density.get(index));
        let thin = mean(&frame, |i, at| (at.x < 0.2 && is_thin(i)).then(|| color(i)));
        assert!(thin.x > 0.7 * red[0], "{name}: {thin}");
    }
}

#[test]
fn a_grid_shown_in_place_of_the_smoke_does_not_take_its_colours() {
    let name = "blender_color/data/fluid_data_0008.vdb";
    let heat = Selection { density: "temperature", ..selection(name) };
    assert_eq!(decode(&fs::read(path(name)).unwrap(), &heat).unwrap().0.color, None);
    assert_ne!(placed(name).color.unwrap().get(IVec3::new(19, 19, 8)), Vec3::ONE);
}

#[test]
fn a_config_that_is_damaged_or_of_another_bake_is_refused() {
    let name = "blender_adaptive/data/fluid_data_0002.vdb";
    let whole = config(name);
    for length in 0..whole.len() {
        assert!(BlenderDomain::decode(&whole[..length]).unwrap_err().0.contains("damaged"));
    }
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(&whole[..]).read_to_end(&mut plain).unwrap();
    let base_res = 148..160;
    plain[base_res].fill(0);
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(&plain).unwrap();
    assert!(BlenderDomain::decode(&zipped.finish().unwrap()).unwrap_err().0.contains("no size"));

    let other = selection("blender_puff/data/fluid_data_0012.vdb");
    let refusal = decode(&fs::read(path(name)).unwrap(), &other).unwrap_err().0;
    assert!(refusal.contains("different bakes"), "{refusal}");
}
