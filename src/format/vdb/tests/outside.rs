//! Our files as OpenVDB itself reads them.

use std::process::Command;

use glam::{DVec3, IVec3};

use super::round_trip::random_frame;
use crate::format::vdb::{Precision, encode, round_frame};
use crate::grid::sparse::SparseGrid;
use crate::grid::voxel::Voxel;

#[derive(serde::Deserialize)]
struct Listed {
    class: String,
    /// The index, the world position and the components of every active voxel.
    voxels: Vec<(IVec3, DVec3, Vec<f32>)>,
}

fn assert_same<T: Voxel>(listed: &Listed, grid: &SparseGrid<T>) {
    let values = grid.bricks().iter().flat_map(|brick| *brick.values);
    assert_eq!(listed.voxels.len(), values.filter(|&value| value != T::default()).count());
    for (index, world, value) in &listed.voxels {
        assert_eq!(value, bytemuck::cast_slice::<T, f32>(&[grid.get(*index)]), "at {index}");
        assert!(world.abs_diff_eq(grid.index_to_world().transform_point3(index.as_dvec3()), 1e-9));
    }
}

#[test]
fn openvdb_finds_every_voxel_with_its_value_at_its_place() {
    let Some(python) = std::env::var_os("PLUMETRACE_PYTHON") else {
        let is_required = std::env::var("PLUMETRACE_REQUIRE_OUTSIDE").is_ok_and(|flag| flag == "1");
        assert!(!is_required, "PLUMETRACE_PYTHON is not set");
        return eprintln!("skipped: PLUMETRACE_PYTHON is not set");
    };
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outside/list_voxels.py"));
    let frames = [Precision::Half, Precision::Half, Precision::Float, Precision::Float];
    let frames = (0..).zip(frames).map(|(seed, precision)| {
        let (mut frame, path) = (random_frame(seed), folder.path().join(format!("{seed}.vdb")));
        std::fs::write(&path, encode(&frame, precision, "a stamp")).unwrap();
        command.arg(&path);
        round_frame(&mut frame, precision);
        (frame, path.with_extension("json"))
    });
    let frames: Vec<_> = frames.collect();
    assert!(command.status().unwrap().success());
    for (frame, listing) in frames {
        let grids: std::collections::HashMap<String, Listed> =
            serde_json::from_slice(&std::fs::read(listing).unwrap()).unwrap();
        assert_eq!(grids["density"].class, "fog volume");
        assert_same(&grids["density"], &frame.density);
        assert_same(&grids["temperature"], &frame.scalars["temperature"]);
        assert_same(&grids["vel"], &frame.velocity.unwrap());
        assert_same(&grids["color"], &frame.color.unwrap());
    }
}
