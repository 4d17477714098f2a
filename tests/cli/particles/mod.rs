//! Particles, as their PLY files and pictures show them.

mod drawing;
mod files;
mod motion;

use glam::Vec3;

use crate::support::Folder;

/// A vertex of a PLY file.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Vertex {
    position: Vec3,
    velocity: Vec3,
    age: f32,
    lifetime: f32,
    mass: f32,
    flavor: u32,
    id: u32,
}

fn vertices(file: &[u8]) -> Vec<Vertex> {
    let end = file.windows(11).position(|text| text == b"end_header\n").unwrap() + 11;
    let header = str::from_utf8(&file[..end]).unwrap();
    let vertices: Vec<Vertex> =
        file[end..].chunks(size_of::<Vertex>()).map(bytemuck::pod_read_unaligned).collect();
    assert!(header.starts_with("ply\nformat binary_little_endian 1.0\n"));
    assert!(header.contains(&format!("element vertex {}\nproperty float x\n", vertices.len())));
    vertices
}

fn folder_with(scene: &str) -> Folder {
    let folder = Folder::new();
    folder.write("s.toml", scene);
    folder
}

/// The first system of a scene, in its last frame.
fn simulated(scene: &str, flags: &str) -> Vec<Vertex> {
    let folder = folder_with(scene);
    folder.run(&format!("simulate s.toml --cache c {flags}")).succeeds();
    let last = folder.list("c").into_iter().rfind(|name| name.ends_with(".ply")).unwrap();
    vertices(&folder.read(&format!("c/{last}")))
}

#[track_caller]
fn assert_near(found: Vec3, expected: [f32; 3], tolerance: f32) {
    assert!(found.abs_diff_eq(expected.into(), tolerance), "{found} is not {expected:?}");
}
