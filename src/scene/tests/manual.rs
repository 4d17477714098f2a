//! The manual and the shipped scenes, held against the loader.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::*;
use crate::format::{gltf, vdb};
use crate::frame::Frame;
use crate::grid::sparse::{Brick, SparseGrid};
use crate::scene::json_schema;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

#[test]
fn every_shipped_scene_loads_without_a_warning() {
    let paths = [files_in("scenes", "toml"), files_in("benches/cases", "toml")].concat();
    assert!(paths.len() > 10);
    for path in paths {
        let scene = Scene::load(&path, &[]).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(scene.warnings(), [""; 0]);
    }
}

/// A snippet that is part of a scene is given a domain, and each file that it names a stand-in.
#[test]
fn every_snippet_in_the_manual_loads() {
    let folder = tempfile::TempDir::new().unwrap();
    let brick = Brick { origin: Default::default(), values: Box::new([1.0; 512]) };
    let (fog, mut count) = (SparseGrid::new(Default::default(), vec![brick], Vec::new()), 0);
    for page in files_in("docs", "md").into_iter().chain(files_in("", "md")) {
        let text = fs::read_to_string(&page).unwrap();
        for snippet in text.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next()) {
            for name in snippet.split("file = \"").skip(1).filter_map(|rest| rest.split('"').next())
            {
                let path = folder.path().join(name.replace('#', "0"));
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                let stand_in = match name.rsplit('.').next() {
                    Some("chan") => "1 0 0 4 0 0 0".into(),
                    Some("vdb") => vdb::encode(&Frame::of(fog.clone()), vdb::Precision::Half, ""),
                    Some("glb") => fs::read(root().join("scenes").join(name))
                        .unwrap_or_else(|_| gltf::tests::two_of_everything(1.0).glb()),
                    _ => "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3".into(),
                };
                fs::write(path, stand_in).unwrap();
            }
            let sky = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\nabc\x7fcba\x7f";
            fs::write(folder.path().join("sunset.hdr"), sky).unwrap();
            if snippet.contains("[dependencies]") {
                continue;
            }
            let is_whole =
                ["[domain]", "[volume]", "edition = 2\n\n[[emitter]]", "edition = 2\n\n[initial]"]
                    .iter()
                    .any(|it| snippet.contains(it));
            let domain = if is_whole { "" } else { "[domain]\nmin = [0, 0, 0]\nmax = [1, 1, 1]" };
            if let Err(error) =
                Scene::parse_at(&folder.path().join("a.toml"), &format!("{snippet}{domain}"), &[])
            {
                panic!("in {}:\n{error}", page.display());
            }
            count += 1;
        }
    }
    assert!(count >= 10, "only {count} snippets were found");
}

/// Every key below a table's schema, with the schema of its own value.
fn keys_below(schema: &Value) -> Vec<(&str, &Value)> {
    let table = schema.get("items").unwrap_or(schema);
    let keys = table["properties"].as_object().into_iter().flatten();
    keys.flat_map(|(name, key)| [vec![(name.as_str(), key)], keys_below(key)].concat()).collect()
}

#[test]
fn the_reference_has_every_key_with_its_default() {
    let (schema, page) = (json_schema(), fs::read_to_string(root().join("docs/scene.md")).unwrap());
    let keys = keys_below(&schema);
    assert!(keys.len() > 150);
    for (name, key) in keys {
        let spelt = key.get("default").map(|default| default.to_string().replace(',', ", "));
        let row =
            format!("| `{name}` | {}", spelt.map_or(String::new(), |text| format!("`{text}`")));
        let is_table = key.get("items").unwrap_or(key)["type"] == "object";
        let is_listed = if is_table { page.contains(name) } else { page.contains(&row) };
        assert!(is_listed, "docs/scene.md has no row that starts: {row}");
    }
}
