//! Mesh files, as bare triangles.

mod obj;
mod stl;
#[cfg(test)]
mod tests;

use std::path::Path;

use glam::Vec3;

use super::text;

pub(crate) const MOST_BYTES: u64 = 256 << 20;
const LARGEST_COORDINATE: f32 = 1e9;

/// At least one triangle, each with some area. The extension of `path` tells the format.
pub(crate) fn decode(path: &Path, bytes: Vec<u8>) -> Result<Vec<[Vec3; 3]>, String> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let mut triangles =
        match extension.to_str() {
            _ if bytes.is_empty() => return Err("the file is empty".to_owned()),
            Some("obj") => obj::decode(&bytes)
                .map_err(|cause| format!("it is not a sound OBJ file: {cause}"))?,
            Some("stl") => stl::decode(&bytes)
                .map_err(|cause| format!("it is not a whole STL file: {cause}"))?,
            _ => return Err("a mesh must be an .obj or .stl file".to_owned()),
        };
    let is_sound = |corner: &&Vec3| corner.abs().cmple(Vec3::splat(LARGEST_COORDINATE)).all();
    if let Some(corner) = triangles.as_flattened().iter().find(|corner| !is_sound(corner)) {
        return Err(format!("it has a vertex at {corner}, which is not within ±1e9"));
    }
    triangles.retain(|[a, b, c]| (b - a).cross(c - a) != Vec3::ZERO);
    if triangles.is_empty() {
        Err("the mesh is empty: it has no faces".to_owned())
    } else {
        Ok(triangles)
    }
}

/// About how many triangles [`decode`] would give, found without holding any.
pub(crate) fn count_triangles(path: &Path, bytes: &[u8]) -> usize {
    let is_obj = path.extension().is_some_and(|found| found.eq_ignore_ascii_case("obj"));
    if is_obj { obj::count_triangles(bytes) } else { stl::count_triangles(bytes) }
}

/// The first three words as a point. The error is worded to follow "line 12".
fn vertex<'a>(mut words: impl Iterator<Item = &'a str>) -> Result<Vec3, String> {
    let mut next = || text::number(words.next().ok_or("has a vertex of fewer than three numbers")?);
    Ok(Vec3::new(next()?, next()?, next()?))
}
