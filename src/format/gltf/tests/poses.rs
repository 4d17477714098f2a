//! Each way in which a file may move a vertex.

use std::f32::consts::FRAC_1_SQRT_2 as HALF_ROOT;

use super::*;

const QUARTER_TURN: [f32; 8] = [0.0, 0.0, 0.0, 1.0, 0.0, 0.0, HALF_ROOT, HALF_ROOT];

/// Where the triangle's second corner, which rests at +X, is at some times.
#[track_caller]
fn assert_corner(file: &Builder, expected: &[(f64, [f32; 3])]) {
    let figure = file.document().figure(None, None).unwrap();
    for &(seconds, place) in expected {
        let found = figure.vertices_at(seconds)[1];
        assert!(found.abs_diff_eq(place.into(), 1e-5), "{found} at {seconds}");
    }
}

fn moved(path: &str, how: &str, values: &[f32]) -> Builder {
    let mut file = Builder::new();
    let node = file.object("thing", &triangle());
    file.clip("clip", (node, path), how, &[1.0, 3.0], values);
    file
}

#[test]
fn keys_are_held_blended_and_splined_as_the_format_says() {
    let rise = [0.0, 0.0, 0.0, 0.0, 4.0, 0.0];
    let ends = [(0.0, [1.0, 0.0, 0.0]), (3.0, [1.0, 4.0, 0.0]), (9.0, [1.0, 4.0, 0.0])];
    assert_corner(
        &moved("translation", "LINEAR", &rise),
        &[&ends[..], &[(1.5, [1.0, 1.0, 0.0])]].concat(),
    );
    assert_corner(
        &moved("translation", "STEP", &rise),
        &[&ends[..], &[(2.9, [1.0, 0.0, 0.0])]].concat(),
    );
    // y = t³ has slopes 3 and 27 at these keys. The outer slopes play no part.
    let cubic = [99.0, 1.0, 3.0, 27.0, 27.0, 99.0].map(|y| [0.0, y, 0.0]);
    assert_corner(
        &moved("translation", "CUBICSPLINE", cubic.as_flattened()),
        &[(1.5, [1.0, 3.375, 0.0])],
    );
    assert_corner(
        &moved("scale", "LINEAR", &[1.0, 1.0, 1.0, 3.0, 1.0, 1.0]),
        &[(2.0, [2.0, 0.0, 0.0])],
    );
    let (sine, cosine) = 22.5f32.to_radians().sin_cos();
    assert_corner(&moved("rotation", "LINEAR", &QUARTER_TURN), &[(1.5, [cosine, sine, 0.0])]);
}

#[test]
fn a_node_is_placed_by_its_ancestors() {
    let mut file = moved("rotation", "LINEAR", &QUARTER_TURN);
    let parent =
        file.add("nodes", json!({ "children": [0], "scale": [1, 2, 1], "translation": [0, 0, 5] }));
    file.add(
        "nodes",
        json!({ "children": [parent], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 7, 0, 0, 1] }),
    );
    assert_corner(&file, &[(1.0, [8.0, 0.0, 5.0]), (3.0, [7.0, 2.0, 5.0])]);
}

/// The corner hangs half on a still joint and half, by a second set, on one that turns about (−1, 0, 0).
/// A sparse target moves it to (3, 0, 0).
pub(super) fn skinned_and_morphed() -> Builder {
    let mut file = moved("weights", "LINEAR", &[0.0, 0.0, 0.0, 1.0]);
    file.json["nodes"][0]["translation"] = json!([50, 50, 50]);
    let joints =
        [json!({}), json!({ "translation": [-1, 0, 0] })].map(|node| file.add("nodes", node));
    file.clip("bend", (joints[1], "rotation"), "LINEAR", &[3.0, 4.0], &QUARTER_TURN);
    let unbind = [Vec3::ZERO, Vec3::X].map(|way| glam::Mat4::from_translation(way).to_cols_array());
    let skin =
        json!({ "joints": joints, "inverseBindMatrices": file.floats(unbind.as_flattened(), 16) });
    file.json["nodes"][0]["skin"] = file.add("skins", skin).into();
    for set in 0..2u8 {
        let bones = file.accessor(&[set, 0, 0, 0].repeat(3), 4, 5121);
        let weights = file.accessor(&[0x7fffu16, 0, 0, 0].repeat(3), 4, 5123);
        file.json["accessors"][weights]["normalized"] = true.into();
        let attributes = &mut file.json["meshes"][0]["primitives"][0]["attributes"];
        attributes[format!("JOINTS_{set}")] = bones.into();
        attributes[format!("WEIGHTS_{set}")] = weights.into();
    }
    let [places, values] =
        [&[1u8][..], bytemuck::bytes_of(&(Vec3::X * 2.0))].map(|bytes| file.view(bytes));
    let sparse = json!({ "count": 1, "indices": { "bufferView": places, "componentType": 5121 }, "values": { "bufferView": values } });
    let target = file.add(
        "accessors",
        json!({ "componentType": 5126, "type": "VEC3", "count": 3, "sparse": sparse }),
    );
    file.json["meshes"][0]["primitives"][0]["targets"] = json!([{}, { "POSITION": target }]);
    file
}

#[test]
fn a_vertex_is_morphed_and_then_skinned() {
    assert_corner(
        &skinned_and_morphed(),
        &[(1.0, [1.0, 0.0, 0.0]), (2.0, [2.0, 0.0, 0.0]), (4.0, [1.0, 2.0, 0.0])],
    );
}

#[test]
fn interleaved_strips_and_fans_are_read_and_lines_are_not() {
    let mut file = Builder::new();
    let square =
        [[0.0, 0.0, 0.0, 9.0], [1.0, 0.0, 0.0, 9.0], [0.0, 1.0, 0.0, 9.0], [1.0, 1.0, 0.0, 9.0f32]];
    let view = file.view(bytemuck::cast_slice(&square));
    file.json["bufferViews"][view]["byteStride"] = 16.into();
    let places = file.add(
        "accessors",
        json!({ "bufferView": view, "componentType": 5126, "type": "VEC3", "count": 4 }),
    );
    let primitives =
        [5, 1, 6].map(|mode| json!({ "attributes": { "POSITION": places }, "mode": mode }));
    let mesh = file.add("meshes", json!({ "name": "square", "primitives": primitives }));
    file.add("nodes", json!({ "mesh": mesh }));
    let found = file.document().figure(Some("square"), None).unwrap().mesh_at(0.0);
    assert_eq!(found.faces, [[0, 1, 2], [1, 2, 3], [4, 5, 6], [4, 6, 7]]);
    assert_eq!(found.vertices[3], Vec3::new(1.0, 1.0, 0.0));
    assert_eq!(file.document().objects(), Ok(vec![("square".to_owned(), 4)]));
}

#[test]
fn an_object_and_a_clip_are_chosen_by_name() {
    let document = two_of_everything(1.0).document();
    let at_end = |object, clip| document.figure(object, clip).map(|figure| figure.vertices_at(1.0));
    assert_eq!(at_end(None, None).unwrap().len(), 6);
    assert_eq!(at_end(Some("two"), None).unwrap()[0], Vec3::new(1.0, 0.0, 0.6));
    assert_eq!(at_end(Some("one"), Some("two")).unwrap()[0], Vec3::new(-1.0, 0.0, 0.3));
    assert_eq!(
        at_end(Some("three"), None).unwrap_err(),
        "it has no object named `three`; it has `one`, `two`"
    );
    assert_eq!(
        at_end(None, Some("Run")).unwrap_err(),
        "it has no clip named `Run`; it has `one`, `two`"
    );
    let camera = document.camera(Some("two"), Some("two")).unwrap();
    assert!(camera.to_world(0.5).translation.abs_diff_eq([0.0, 0.5, 3.6].into(), 1e-6));
}

#[test]
fn what_is_not_in_the_files_scene_is_left_out() {
    let mut file = moved("scale", "STEP", &[1.0; 6]);
    let shown = file.object("shown", &triangle());
    file.add("scenes", json!({ "nodes": [shown] }));
    let figure = file.document().figure(None, None).unwrap();
    assert_eq!((figure.vertices_at(0.0).len(), figure.span()), (3, None));
}

#[test]
fn a_file_is_the_same_however_it_was_saved() {
    let mut file = skinned_and_morphed();
    let pose = |document: Document| document.figure(None, None).unwrap().vertices_at(3.3);
    let expected = pose(file.document());
    assert_eq!(pose(open(format!("\u{feff}{}\r\n", file.gltf()).as_bytes()).unwrap()), expected);
    assert_eq!(pose(open(&[file.glb(), vec![0; 100]].concat()).unwrap()), expected);
    let beside =
        Document::decode(file.with_uri("./data/fum%C3%A9e%20noire.bin").as_bytes(), &mut |path| {
            assert!(path.ends_with("data/fumée noire.bin"));
            Ok(file.buffer.clone())
        });
    assert_eq!(pose(beside.unwrap()), expected);

    // Nothing about its look can refuse it.
    file.json["materials"] = json!([{ "alphaMode": 7 }]);
    file.json["images"] = json!([{ "uri": "missing.png" }]);
    file.json["extensionsRequired"] = json!(["KHR_texture_basisu", "KHR_mesh_quantization"]);
    let pointer = json!({ "sampler": 0, "target": { "path": "pointer" } });
    file.json["animations"][0]["channels"].as_array_mut().unwrap().push(pointer);
    assert_eq!(pose(file.document()), expected);
}
