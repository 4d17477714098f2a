//! Meshes as programs export them, and as they get damaged.

use std::fs;

use super::*;

const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";

fn triangles(name: &str, bytes: &[u8]) -> Result<Vec<[Vec3; 3]>, String> {
    let mesh = refuse_empty(decode(Path::new(name), bytes)?)?;
    Ok(mesh.faces_with_area().map(|face| mesh.corners(face)).collect())
}

fn area(name: &str, bytes: impl Into<Vec<u8>>) -> Result<f32, String> {
    let triangles = triangles(name, &bytes.into())?;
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
    let bytes = [header.as_bytes(), &1u32.to_le_bytes(), numbers.as_flattened(), &[0, 0]].concat();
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
        ("a.dae", SQUARE.to_owned(), ".obj or .stl"),
    ] {
        let message = area(name, text.clone()).expect_err(&text);
        assert!(message.contains(cause), "{message}");
    }
}

fn sample(name: &str) -> Vec<u8> {
    fs::read(format!("{}/tests/inputs/meshes/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn triangles_in(name: &str) -> Result<Vec<[Vec3; 3]>, String> {
    triangles(name, &sample(name))
}

#[test]
fn a_cube_is_the_same_however_it_was_saved() {
    for (clean, others) in [
        ("ref.obj", &["backslash_comment.obj", "cr.obj", "utf16.obj"][..]),
        ("ref.stl", &["upper.stl", "nan_normal.stl", "padded.stl", "cr.stl", "utf16.stl"]),
    ] {
        assert!((area(clean, sample(clean)).unwrap() - 6.0 * 0.2 * 0.2).abs() < 1e-6);
        for other in others {
            assert_eq!(triangles_in(other), triangles_in(clean), "{other}");
        }
    }
}

#[test]
fn only_a_vertex_or_a_face_goes_on_after_a_backslash() {
    for line in [r"mtllib C:\models\", r"o part\", r"v 9 9 9 # from C:\"] {
        assert_eq!(area("a.obj", format!("{line}\n{SQUARE}f\\\n-4 -3 \\ \n-2 -1")), Ok(1.0));
    }
}

#[test]
fn a_face_may_come_before_its_vertices() {
    assert_eq!(area("a.obj", format!("f 1 2 3 4\n{SQUARE}")), Ok(1.0));
}

#[test]
fn an_stl_that_is_cut_anywhere_is_said_to_be() {
    assert!(triangles_in("cut.stl").unwrap_err().contains("cut short: it ends at line 29"));
    let (text, binary) = (sample("ref.stl"), sample("padded.stl"));
    let last_word = text.windows(8).position(|word| word == b"endsolid").unwrap();
    let cuts = ("solid".len()..last_word + 8).map(|length| &text[..length]);
    for cut in cuts.chain((100..84 + 12 * 50).map(|length| &binary[..length])) {
        let message = area("a.stl", cut).unwrap_err();
        assert!(message.contains("cut short"), "at {}: {message}", cut.len());
    }
}

#[test]
fn padding_after_an_stl_is_dropped_but_uncounted_triangles_are_not() {
    let (text, mut binary) = (sample("ref.stl"), sample("padded.stl"));
    for (bytes, padding) in [(&text, 0), (&text, 0x1a), (&binary, 0), (&binary, b' ')] {
        let padded = [&bytes[..], &[padding; 512]].concat();
        assert_eq!(triangles("a.stl", &padded), triangles_in("ref.stl"));
    }
    binary[80] = 4;
    assert!(area("a.stl", binary).unwrap_err().contains("counts 4 triangles, but it has 12"));
}

#[test]
fn a_fault_in_a_text_mesh_is_named_with_its_line() {
    let stl = String::from_utf8(sample("ref.stl")).unwrap();
    let obj = String::from_utf8(sample("comma.obj")).unwrap();
    for (name, text, cause) in [
        ("a.obj", obj, "line 1 has `-0,1`; numbers take a decimal point"),
        ("a.obj", format!("{SQUARE}\r\rv 1 2"), "line 7 has a vertex of fewer than three"),
        ("a.obj", format!("{SQUARE}f 1 2 9"), "line 5 names vertex 9, but they run from 1 to 4"),
        ("a.obj", format!("{SQUARE}f 1 2 x"), "line 5 has `x` where a number belongs"),
        ("a.obj", "<!DOCTYPE html>\n".to_owned(), "it begins with `<!DOCTYPE html>`"),
        ("a.stl", "<!DOCTYPE html>\n".to_owned(), "line 1 has `<!DOCTYPE html>` where `facet`"),
        ("a.stl", stl.replace('.', ","), "line 4 has `-0,1`; numbers take a decimal point"),
        ("a.stl", stl.replacen("endloop", "vertex 0 0 0", 1), "line 7 has `vertex 0 0 0` where"),
    ] {
        let message = area(name, text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

/// A square and a triangle, with colours and edges that are not read.
fn ply(format: &str, number: fn(f32, &str) -> Vec<u8>, end: &[u8]) -> Vec<u8> {
    let mut bytes = format!(
        "ply\nformat {format} 1.0\ncomment Créé ici\nobj_info none\nelement vertex 5\nproperty float x\n\
         property float y\nproperty double z\nproperty uchar red\nelement face 2\n\
         property list uchar int vertex_indices\nproperty uchar flags\nelement edge 1\n\
         property int vertex1\nproperty int vertex2\nend_header\n"
    )
    .into_bytes();
    let vertices = [[0., 0.], [2., 0.], [2., 2.], [0., 2.], [1., 3.]]
        .map(|[x, y]| (vec![x, y, 0.5, 9.], "ffdb"));
    let others = [
        (vec![4., 0., 1., 2., 3., 0.], "biiiib"),
        (vec![3., 3., 2., 4., 0.], "biiib"),
        (vec![0., 1.], "ii"),
    ];
    for (row, kinds) in vertices.into_iter().chain(others) {
        bytes.extend(row.iter().enumerate().flat_map(|(nth, &it)| number(it, &kinds[nth..=nth])));
        bytes.extend(end);
    }
    bytes
}

fn little_endian(value: f32, kind: &str) -> Vec<u8> {
    match kind {
        "f" => value.to_le_bytes().into(),
        "d" => f64::from(value).to_le_bytes().into(),
        "i" => (value as i32).to_le_bytes().into(),
        _ => vec![value as u8],
    }
}

#[test]
fn a_ply_is_the_same_as_text_and_in_either_byte_order() {
    let text = ply("ascii", |value, _| format!("{value} ").into(), b"\n");
    let windows = String::from_utf8(text.clone())
        .unwrap()
        .replace('\n', "\r\n")
        .replace("_indices", "_index");
    let big = ply(
        "binary_big_endian",
        |it, kind| little_endian(it, kind).into_iter().rev().collect(),
        b"",
    );
    for bytes in [text, windows.into(), ply("binary_little_endian", little_endian, b""), big] {
        assert_eq!(area("a.PLY", bytes), Ok(5.0));
    }
}

#[test]
fn a_damaged_ply_is_refused_with_its_cause() {
    let binary = ply("binary_little_endian", little_endian, b"");
    for length in 1..binary.len() {
        assert!(
            area("a.ply", &binary[..length]).unwrap_err().contains("not a sound PLY"),
            "{length}"
        );
    }
    let text =
        String::from_utf8(ply("ascii", |value, _| format!("{value} ").into(), b"\n")).unwrap();
    for (from, to, cause) in [
        ("3 3 2 4", "3 3 2 5", "face 1 names vertex 5, but it has 5"),
        ("vertex 5", "vertex 99999999999", "cut short"),
        ("element face 2", "element dots 2", "no faces"),
        ("float x", "float u", "`x`"),
    ] {
        let message = area("a.ply", text.replace(from, to)).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    assert!(area("a.ply", &binary[..binary.len() - 20]).unwrap_err().contains("cut short"));
    assert!(area("a.obj", b"\x1f\x8b\x08\x00").unwrap_err().contains("gzip; unpack it"));
}

#[test]
fn poses_of_a_mesh_have_one_topology_however_their_faces_are_cut() {
    let read = |text: String| decode(Path::new("a.obj"), text.as_bytes()).unwrap();
    let flat = read(format!("{SQUARE}f 1 2 3 4"));
    let dented = read(format!("{}f 1 2 3 4", SQUARE.replace("v 0 0 0", "v 0.8 0.8 0")));
    assert_ne!(flat.faces, dented.faces);
    assert_eq!(flat.topology, dented.topology);
    assert_ne!(flat.topology, read(format!("{SQUARE}f 1 2 3\nf 1 3 4")).topology);
}
