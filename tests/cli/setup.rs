//! `new`, `completions`, `man` and `schema`.

use std::fs;
use std::path::Path;

use crate::support::Folder;

#[test]
fn every_shipped_scene_is_a_template_that_stands_alone() {
    let listed = Folder::new().json("new");
    let templates = listed["templates"].as_array().unwrap();
    let shipped = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("scenes")).unwrap();
    let scenes = shipped.filter(|entry| {
        entry.as_ref().unwrap().path().extension().is_some_and(|kind| kind == "toml")
    });
    assert_eq!(templates.len(), scenes.count());
    for template in templates {
        let (folder, name) = (Folder::new(), template["name"].as_str().unwrap());
        assert_ne!(template["description"], "", "{name} opens with no comment");
        folder.run(&format!("new {name}")).succeeds();
        assert_eq!(folder.run(&format!("check {name}.toml")).succeeds().stderr, "");
    }
}

#[test]
fn new_never_writes_over_a_file() {
    let folder = Folder::new();
    folder.write("plume.toml", "mine");
    folder.run("new plume").exits(1).says("plume.toml already exists");
    folder.run("new plum").exits(2).says("plume");
    assert_eq!(folder.list("."), ["plume.toml"]);
    assert_eq!(folder.read("plume.toml"), b"mine");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Folder::new().run(&format!("completions {shell}")).succeeds().stdout;
        assert!(script.contains("simulate") && script.contains("no-cache"), "{shell}");
    }
}

#[test]
fn each_command_has_a_manual_page() {
    let folder = Folder::new();
    assert!(folder.run("man").succeeds().stdout.contains(".TH plumetrace 1"));
    folder.run("man --out man1").succeeds();
    let page = String::from_utf8(folder.read("man1/plumetrace-render.1")).unwrap();
    assert!(page.contains(r"\-\-save\-scene"));
}

#[test]
fn the_schema_gives_keys_with_their_defaults() {
    let schema = Folder::new().run("schema").succeeds().json();
    assert_eq!(schema["properties"]["render"]["properties"]["samples"]["default"], 4);
}
