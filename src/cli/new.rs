//! `new`: copies one of the shipped scenes into the working directory.

use std::fs;
use std::path::Path;

use clap::Args;
use clap::builder::PossibleValuesParser;
use serde_json::json;

use super::Console;
use crate::cache::store;
use crate::pipeline::Failure;

/// Every file of `scenes/`, by its path from there.
const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/scenes.rs"));

#[derive(Args)]
pub(super) struct Arguments {
    /// The scene to write, with any mesh that it needs [default: list them]
    #[arg(value_parser = PossibleValuesParser::new(templates().map(|(name, _)| name)))]
    template: Option<String>,
}

pub(super) fn run(arguments: &Arguments, console: &Console) -> Result<(), Failure> {
    let Some((name, text)) =
        templates().find(|(name, _)| Some(*name) == arguments.template.as_deref())
    else {
        return list(console);
    };
    let scene = format!("{name}.toml");
    let mut files = Vec::new();
    for &(path, contents) in
        FILES.iter().filter(|(path, _)| *path == scene || text.contains(&format!("\"{path}\"")))
    {
        // Templates may share a mesh, so one that is there already and unchanged will do.
        if path != scene && fs::read(path).is_ok_and(|there| there == contents) {
            continue;
        }
        if Path::new(path).symlink_metadata().is_ok() {
            return Err(Failure::Work(format!("{path} already exists, so nothing was written")));
        }
        files.push((path, contents));
    }
    for &(path, contents) in &files {
        store::write_new(Path::new(path), contents)?;
    }
    let paths: Vec<_> = files.iter().map(|file| file.0).collect();
    console.result(paths.join("\n"), &json!({ "files": paths }))?;
    console.note(format_args!("try it with: plumetrace run {scene} --preview"));
    Ok(())
}

fn list(console: &Console) -> Result<(), Failure> {
    let width = templates().map(|(name, _)| name.len()).max().unwrap_or(0);
    let (lines, objects): (Vec<_>, Vec<_>) = templates()
        .map(|(name, text)| {
            let about = first_sentence(text);
            (format!("{name:width$}  {about}"), json!({ "name": name, "description": about }))
        })
        .unzip();
    console.result(lines.join("\n"), &json!({ "templates": objects }))
}

/// Each scene's name and text.
fn templates() -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(|(path, bytes)| {
        Some((path.strip_suffix(".toml")?, str::from_utf8(bytes).ok()?))
    })
}

/// Of the comment that a scene opens with.
fn first_sentence(scene: &str) -> String {
    let comment: Vec<_> = scene.lines().map_while(|line| line.strip_prefix("# ")).collect();
    comment.join(" ").split(". ").next().unwrap_or_default().trim_end_matches('.').to_owned()
}
