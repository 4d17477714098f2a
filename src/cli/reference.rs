//! `completions`, `man` and `schema`: descriptions of plumetrace for shells, `man` and editors.

use std::fs;
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::{Arguments, Console};
use crate::pipeline::Failure;
use crate::scene;

pub(super) fn completions(shell: Shell, console: &Console) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "plumetrace", &mut script);
    let script = String::from_utf8_lossy(&script);
    console.result(script.trim_end(), &json!({ "script": script }))
}

/// Prints the main page, or writes it and one for each command into `folder`.
pub(super) fn man(folder: Option<&Path>, console: &Console) -> Result<(), Failure> {
    let command = Arguments::command().disable_help_subcommand(true);
    let Some(folder) = folder else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page).map_err(Failure::work)?;
        let page = String::from_utf8_lossy(&page);
        return console.result(page.trim_end(), &json!({ "page": page }));
    };
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(command, folder))
        .map_err(|cause| Failure::file("write to", folder, cause))?;
    let text = format!("wrote the manual pages in {}", folder.display());
    console.result(text, &json!({ "folder": folder.to_string_lossy() }))
}

pub(super) fn schema(console: &Console) -> Result<(), Failure> {
    console.print(format_args!("{:#}", scene::json_schema()))
}
