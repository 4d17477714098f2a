//! OBJ and STL files, as bare triangles.

use std::io::Cursor;
use std::path::Path;

use glam::Vec3;

use crate::shape::triangulate;

pub(crate) const MOST_BYTES: u64 = 256 << 20;
const MOST_CORNERS: usize = 10_000;
const LARGEST_COORDINATE: f32 = 1e9;

/// At least one triangle, each with some area. The extension of `path` tells the format.
pub(crate) fn decode(path: &Path, bytes: Vec<u8>) -> Result<Vec<[Vec3; 3]>, String> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let mut triangles = match extension.to_str() {
        _ if bytes.is_empty() => return Err("the file is empty".to_owned()),
        Some("obj") => decode_obj(&bytes)?,
        Some("stl") => {
            decode_stl(bytes).map_err(|cause| format!("it is not a whole STL file: {cause}"))?
        }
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

fn decode_obj(bytes: &[u8]) -> Result<Vec<[Vec3; 3]>, String> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}').replace("\\\r\n", " ").replace("\\\n", " ");
    // Only positions and faces matter, so no fault in colours or materials can refuse a mesh.
    let mut geometry = String::new();
    for line in text.lines() {
        let words = line.split('#').next().unwrap_or_default().split_whitespace();
        let kept = match words.clone().next() {
            Some("v") => 4,
            Some("f") => usize::MAX,
            _ => continue,
        };
        geometry.extend(words.take(kept).flat_map(|word| [word, " "]).chain(["\n"]));
    }
    // The library would cut faces into fans, which spill outside a concave one.
    let options =
        tobj::LoadOptions { ignore_lines: true, ignore_points: true, ..Default::default() };
    let no_materials = |_: &Path| Err(tobj::LoadError::OpenFileFailed);
    let (objects, _) = tobj::load_obj_buf(&mut geometry.as_bytes(), &options, no_materials)
        .map_err(|cause| format!("it is not a sound OBJ file: {cause}"))?;
    let mut triangles = Vec::new();
    for tobj::Model { mesh, .. } in objects {
        let corner = |index: &u32| Vec3::from_slice(&mesh.positions[*index as usize * 3..]);
        let mut corners = mesh.indices.iter().map(corner);
        // No counts are listed for an object that is all triangles.
        let mut counts = mesh.face_arities.iter().map(|count| *count as usize);
        while corners.len() > 0 {
            let face: Vec<Vec3> = corners.by_ref().take(counts.next().unwrap_or(3)).collect();
            if face.len() > MOST_CORNERS {
                return Err(format!("a face is over the limit of {MOST_CORNERS} corners"));
            }
            triangulate(face, &mut triangles);
        }
    }
    Ok(triangles)
}

fn decode_stl(mut bytes: Vec<u8>) -> std::io::Result<Vec<[Vec3; 3]>> {
    const HEADER: usize = 80;
    const BYTES_PER_TRIANGLE: u64 = 50;
    // Some programs begin a binary file with "solid", as a text one does, so go by the length.
    let is_binary =
        bytes.get(HEADER..).and_then(<[u8]>::split_first_chunk).is_some_and(|(count, rest)| {
            u64::from(u32::from_le_bytes(*count)) * BYTES_PER_TRIANGLE == rest.len() as u64
        });
    if is_binary {
        bytes[..HEADER].fill(0);
    } else if bytes.contains(&0) {
        return Err(std::io::Error::other("its length does not fit its count of triangles"));
    } else {
        // The library stops at the end of the first solid, and wants it named.
        let text = String::from_utf8_lossy(&bytes);
        let facets = text.lines().filter(|line| !line.contains("solid") && !line.trim().is_empty());
        let lines: Vec<_> =
            ["solid all"].into_iter().chain(facets).chain(["endsolid all"]).collect();
        bytes = lines.join("\n").into_bytes();
    }
    stl_io::create_stl_reader(&mut Cursor::new(bytes))?
        .map(|triangle| Ok(triangle?.vertices.map(|vertex| Vec3::from(vertex.0))))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";

    fn area(name: &str, bytes: impl Into<Vec<u8>>) -> Result<f32, String> {
        let triangles = decode(Path::new(name), bytes.into())?;
        Ok(triangles.iter().map(|[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum())
    }

    #[test]
    fn an_obj_reads_as_modelling_programs_export_it() {
        let text = format!(
            "\u{feff}mtllib gone.mtl\no one\n{SQUARE}vt 0 0\nvn 0 0 1\nusemtl steel\ns off\n\
             f 1/1/1 2/1/1 3/1/1 4/1/1\nl 1 2\no two\n{SQUARE}f -4//1 -3//1 \\\n-2//1\n\
             g three\nv 0.5 2 0 1 1 1\nf 1 2 3\nf 1 2 3 9 4\n"
        );
        assert_eq!(area("a.OBJ", text.replace('\n', "\r\n")), Ok(1.0 + 0.5 + 0.5 + 1.5));
    }

    #[test]
    fn every_solid_of_a_text_stl_is_read() {
        let solid = "solid\nfacet normal 0 0 0\nouter loop\nvertex 0 0 0\nvertex 2 0 0\n\
                     vertex 0 1.0e+00 0\nendloop\nendfacet\nendsolid\n";
        assert_eq!(area("a.stl", solid.repeat(2)), Ok(2.0));
    }

    #[test]
    fn a_binary_stl_may_begin_with_solid_but_not_be_cut_short() {
        let numbers = [0., 0., 0., 0., 0., 0., 2., 0., 0., 0., 3., 0f32].map(f32::to_le_bytes);
        let header = format!("{:80}", "solid part");
        let bytes =
            [header.as_bytes(), &1u32.to_le_bytes(), numbers.as_flattened(), &[0, 0]].concat();
        assert_eq!(area("a.stl", bytes.clone()), Ok(3.0));
        assert!(area("a.stl", &bytes[..120]).unwrap_err().contains("not a whole STL file"));
    }

    #[test]
    fn a_damaged_mesh_is_refused_with_its_cause() {
        for (name, text, cause) in [
            ("a.obj", String::new(), "empty"),
            ("a.obj", SQUARE.to_owned(), "no faces"),
            ("a.obj", format!("{SQUARE}f 1 1 2\n"), "no faces"),
            ("a.obj", format!("{SQUARE}f 1 2 9\n"), "not a sound OBJ"),
            ("a.obj", format!("{SQUARE}f 1 2 -9\n"), "not a sound OBJ"),
            ("a.obj", format!("{SQUARE}f 0 1 2\n"), "not a sound OBJ"),
            ("a.obj", format!("{SQUARE}v nan 0 0\nf 1 2 5\n"), "NaN"),
            ("a.fbx", SQUARE.to_owned(), ".obj or .stl"),
        ] {
            let message = area(name, text.clone()).expect_err(&text);
            assert!(message.contains(cause), "{message}");
        }
    }
}
