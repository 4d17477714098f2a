//! `completions`, `man` and `schema`: descriptions of plumetrace for shells, `man` and editors.

use std::path::Path;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use serde_json::json;

use super::{Arguments, Console};
use crate::cache::{Fingerprint, stamp, store};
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
    let mut command = Arguments::command().disable_help_subcommand(true);
    let Some(folder) = folder else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command).render(&mut page).map_err(Failure::work)?;
        let page = String::from_utf8_lossy(&page);
        return console.result(page.trim_end(), &json!({ "page": page }));
    };
    command.build();
    for command in command.get_subcommands().chain([&command]) {
        write_page(command, folder)?.inspect(|warning| console.warn(warning));
    }
    let text = format!("wrote the manual pages in {}", folder.display());
    console.result(text, &json!({ "folder": folder.to_string_lossy() }))
}

/// Returns a warning if another file had to make way.
fn write_page(command: &Command, folder: &Path) -> Result<Option<String>, Failure> {
    let man = clap_mangen::Man::new(command.clone());
    let comment = format!(".\\\" {}\n", stamp::blank(Fingerprint::of_bytes(&[])));
    let mut page = comment.into_bytes();
    man.render(&mut page).map_err(Failure::work)?;
    stamp::seal(&mut page, &[]);
    Ok(store::write_document(&folder.join(man.get_filename()), &page)?)
}

pub(super) fn schema(console: &Console) -> Result<(), Failure> {
    console.print(format_args!("{:#}", scene::json_schema()))
}
