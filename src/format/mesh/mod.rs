//! Mesh files, as bare triangles.

mod obj;
mod ply;
mod stl;
#[cfg(test)]
mod tests;

use std::path::Path;

use glam::Vec3;

use super::{text, unread};
use crate::shape::Indexed;

pub(crate) const MOST_BYTES: u64 = 256 << 20;
const MOST_CORNERS: usize = 10_000;
const LARGEST_COORDINATE: f32 = 1e9;
const GZIP: &[u8] = b"\x1f\x8b\x08";

/// The extension of `path` tells the format. There may be no faces, as in a frame of a sequence.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<Indexed, String> {
    let mesh = match unread::extension(path).as_str() {
        _ if bytes.is_empty() => Err("the file is empty".to_owned()),
        _ if bytes.starts_with(GZIP) => {
            Err("it is compressed with gzip; unpack it first".to_owned())
        }
        "obj" => obj::decode(bytes).map_err(|cause| format!("it is not a sound OBJ file: {cause}")),
        "ply" => ply::decode(bytes).map_err(|cause| format!("it is not a sound PLY file: {cause}")),
        "stl" => (stl::decode(bytes).map(|triangles| Indexed::of_corners(&triangles)))
            .map_err(|cause| format!("it is not a whole STL file: {cause}")),
        "vdb" => Err("it is a volume, which `shape.volume` takes".to_owned()),
        _ => Err("a mesh must be a .glb, .gltf, .ply, .obj or .stl file".to_owned()),
    }?;
    refuse_wild_vertices(&mesh.vertices)?;
    Ok(mesh)
}

pub(crate) fn refuse_wild_vertices(vertices: &[Vec3]) -> Result<(), String> {
    let is_sound = |vertex: &&Vec3| vertex.abs().cmple(Vec3::splat(LARGEST_COORDINATE)).all();
    match vertices.iter().find(|vertex| !is_sound(vertex)) {
        Some(vertex) => Err(format!("it has a vertex at {vertex}, which is not within ±1e9")),
        None => Ok(()),
    }
}

pub(crate) fn refuse_empty(mesh: Indexed) -> Result<Indexed, String> {
    let is_empty = mesh.faces_with_area().next().is_none();
    if is_empty { Err("the mesh is empty: it has no faces".to_owned()) } else { Ok(mesh) }
}

/// About how many triangles [`decode`] would give, found without holding any.
pub(crate) fn count_triangles(path: &Path, bytes: &[u8]) -> usize {
    match unread::extension(path).as_str() {
        "obj" => obj::count_triangles(bytes),
        "ply" => ply::count_triangles(bytes),
        _ => stl::count_triangles(bytes),
    }
}

/// The first three words as a point. The error is worded to follow "line 12".
fn vertex<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Vec3, String> {
    let mut next = || text::number(words.next().ok_or("has a vertex of fewer than three numbers")?);
    Ok(Vec3::new(next()?, next()?, next()?))
}
