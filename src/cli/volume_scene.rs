//! The scene that stands in for an OpenVDB file given on its own.

use std::fs;
use std::path::{self, Path};

use glam::Vec3;
use toml::{Table, Value};

use super::numbers::widened;
use crate::cache::store;
use crate::cancellation::Cancellation;
use crate::format::{FramePattern, blender_cache};
use crate::pipeline::{Failure, find_flames, stage_of};
use crate::render::{self, Stage};
use crate::scene::Scene;
use crate::scene::look::LightKind;

/// The look of a file that has flames, up to the names of its grids.
const FIRE: &str = r#"
[output]
view = "filmic"
[smoke]
albedo = 0.15
[smoke.glow]
range = "auto"
intensity = "auto"
kelvin = [1000, 2400]
"#;

/// NanoVDB counts too, so that the reader can say why it is refused.
pub(super) fn is_volume(path: &Path) -> bool {
    path.extension()
        .is_some_and(|found| ["vdb", "nvdb"].iter().any(|it| found.eq_ignore_ascii_case(it)))
}

pub(super) fn load(path: &Path, overrides: &[String]) -> Result<Scene, Failure> {
    let unreadable = |cause| Failure::file("read", path, cause);
    match FramePattern::parse(path) {
        Some(pattern) if pattern.frames_on_disk().map_err(unreadable)?.is_empty() => {
            return Err(Failure::Work(format!("no file matches {}", path.display())));
        }
        Some(_) => {}
        None => _ = fs::metadata(path).map_err(unreadable)?,
    }
    let mut text = format!("[volume]\nfile = {}\n", Value::from(path.to_string_lossy().as_ref()));
    if blender_cache::is_found(path) {
        text += "placement = \"blender\"\nup_axis = \"z\"\n";
    }
    let parse = |text: &str| Scene::parse_at(Path::new("<command line>"), text, overrides);
    let scene = parse(&text)?;
    let document = scene.document();
    let glow = document.get("smoke").and_then(|smoke| smoke.get("glow"));
    // A glow whose grid is named is left as it is.
    let is_named = glow.is_some_and(|glow| glow.get("grid").is_some());
    let Some((flames, others)) = (!is_named).then(|| find_flames(&scene)).flatten() else {
        return Ok(scene);
    };
    if others.is_empty() {
        // The only grid would be taken as smoke too, and hide itself.
        text += "density_scale = 0\n";
    }
    // Only EmberGen names them so, and its Z is up. A view that is given stays as it is.
    let is_placed = document.contains_key("camera") || document["volume"].get("rotate").is_some();
    if flames == "flames" && !is_placed && !text.contains("\nup_axis") {
        text += "up_axis = \"z\"\n";
    }
    text += &format!("{FIRE}grid = \"{flames}\"\n");
    if others.iter().any(|name| name == "temperature") {
        text += "color_grid = \"temperature\"\n";
    }
    Ok(parse(&text)?)
}

/// Writes a scene file that renders the same pictures, with every automatic choice spelt out.
/// Returns a warning if another file had to make way.
pub(super) fn save(
    scene: &Scene,
    path: &Path,
    replace: bool,
    cancellation: &Cancellation,
) -> Result<Option<String>, Failure> {
    let unwritable = |cause| Failure::file("write", path, cause);
    let mut document = scene.document();
    add_choices(&mut document, scene, &stage_of(scene, cancellation)?)?;
    let folder = path::absolute(path).map_err(unwritable)?.with_file_name("");
    for (_, value) in &mut document {
        move_files(value, &folder);
    }
    let text = format!(
        "# The camera, lights and extinction that plumetrace chose for this volume.\n\n{document}"
    );
    match fs::read(path) {
        Ok(old) if old == text.as_bytes() => Ok(None),
        Ok(_) if !replace => Err(Failure::Usage(format!(
            "{} already exists; choose another name, or replace it with --force",
            path.display()
        ))),
        _ => Ok(store::hand_over(path, text.as_bytes())?),
    }
}

fn add_choices(document: &mut Table, scene: &Scene, stage: &Stage) -> Result<(), Failure> {
    let given = scene.look(scene.animation().first_frame)?;
    let chosen = render::complete(&given, stage);
    let own_glow = document.get("smoke").and_then(|smoke| smoke.get("glow")?.as_table().cloned());
    let mut put = |table: &str, key: &str, value: Value| {
        if let Value::Table(table) = document.entry(table).or_insert(Table::new().into()) {
            table.insert(key.to_owned(), value);
        }
    };
    if let (None, Some(extinction)) = (given.smoke.extinction, chosen.smoke.extinction) {
        put("smoke", "extinction", number(extinction));
    }
    if let (None, Some(camera)) = (given.camera, chosen.camera) {
        put("camera", "position", vector(camera.position));
        put("camera", "look_at", vector(camera.look_at));
        if given.lens.orthographic.is_none() {
            put("camera", "fov", number(camera.fov_degrees));
        }
    }
    if let Some(glow) =
        chosen.smoke.glow.filter(|_| given.smoke.glow.iter().any(|it| it.is_automatic()))
    {
        let mut keys = own_glow.unwrap_or_default();
        let pair = |pair: [f32; 2]| Value::Array(pair.map(number).into());
        keys.extend(glow.range.map(|range| ("range".to_owned(), pair(range))));
        keys.extend(glow.color_range.map(|range| ("color_range".to_owned(), pair(range))));
        keys.extend(glow.intensity.map(|it| ("intensity".to_owned(), number(it))));
        put("smoke", "glow", keys.into());
    }
    if given.lights.is_empty() {
        let quads = chosen.lights.iter().filter_map(|light| {
            let LightKind::Quad(quad) = &light.kind else { return None };
            let keys = [
                ("name", light.name.as_str().into()),
                ("position", vector(quad.position)),
                ("look_at", vector(quad.look_at)),
                ("size", Value::Array(quad.size.map(number).into())),
                ("radiance", vector(quad.radiance)),
            ];
            Some(Value::Table(
                keys.map(|(key, value)| (key.to_owned(), value)).into_iter().collect(),
            ))
        });
        put("light", "quad", Value::Array(quads.collect()));
    }
    Ok(())
}

/// Turns every `file`, `image` and `plate`, which was relative to the working directory, into one that a scene in
/// `folder` finds.
fn move_files(value: &mut Value, folder: &Path) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| move_files(item, folder)),
        Value::Table(table) => {
            for key in ["file", "image", "plate"] {
                if let Some(Value::String(file)) = table.get_mut(key)
                    && let Ok(whole) = path::absolute(&*file)
                {
                    // With /, a scene that was saved on Windows also works on a Linux farm.
                    let kept = whole.strip_prefix(folder).unwrap_or(&whole);
                    *file = kept.display().to_string().replace(path::MAIN_SEPARATOR, "/");
                }
            }
            table.iter_mut().for_each(|(_, item)| move_files(item, folder));
        }
        _ => {}
    }
}

fn number(value: f32) -> Value {
    Value::Float(widened(value))
}

fn vector(value: Vec3) -> Value {
    Value::Array(value.to_array().map(number).into())
}
