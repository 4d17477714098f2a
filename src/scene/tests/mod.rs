//! Scenes as users write them, and what comes of them.

mod files;
mod inputs;
mod manual;
mod messages;
mod paths;
mod values;

use std::path::Path;

use super::{Scene, SceneError};

const PLUME: &str = "\
[domain]
min = [0, 0, 0]
max = [1, 1.5, 1]

[[emitter]]
name = \"chimney\"
shape.sphere = { center = [0.5, 0.2, 0.5], radius = 0.1 }
";

/// [`PLUME`], with `more` after it: bare keys there belong to its emitter.
fn try_plume(more: &str, overrides: &[&str]) -> Result<Scene, SceneError> {
    let overrides: Vec<String> = overrides.iter().map(|text| text.to_string()).collect();
    Scene::parse_at(Path::new("plume.toml"), &format!("{PLUME}{more}\n"), &overrides)
}

#[track_caller]
fn plume(more: &str, overrides: &[&str]) -> Scene {
    try_plume(more, overrides).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn refusal(more: &str, overrides: &[&str]) -> String {
    try_plume(more, overrides).expect_err(&format!("{more} {overrides:?}")).to_string()
}

#[track_caller]
fn assert_says(message: &str, words: &str) {
    assert!(message.contains(words), "no {words:?} in:\n{message}");
}
