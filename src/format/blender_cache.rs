//! The folders of a Blender fluid cache: `data`, `noise` and `config`, side by side.

use std::path::{Path, PathBuf};

const DATA_PREFIX: &str = "fluid_data_";
const NOISE_PREFIX: &str = "fluid_noise_";

/// Whether a file or sequence is named as Blender names them, and has a `config` folder.
pub(crate) fn is_found(file: &Path) -> bool {
    [DATA_PREFIX, NOISE_PREFIX].iter().any(|prefix| after(prefix, file).is_some())
        && beside(file, "config").is_dir()
}

/// The config for one frame's file, if its name ends in the frame's number.
pub(crate) fn config_of(file: &Path) -> Option<PathBuf> {
    let stem = file.file_stem()?.to_str()?;
    let number = stem.rsplit(['_', '.']).next()?.parse::<i32>().ok()?;
    Some(beside(file, "config").join(format!("config_{number:04}.uni")))
}

/// The finer smoke's name for a file or sequence of `data`. It need not exist.
pub(crate) fn noise_of(file: &Path) -> Option<PathBuf> {
    Some(beside(file, "noise").join(format!("{NOISE_PREFIX}{}", after(DATA_PREFIX, file)?)))
}

fn after<'a>(prefix: &str, file: &'a Path) -> Option<&'a str> {
    file.file_name()?.to_str()?.strip_prefix(prefix)
}

/// A folder beside the one that holds `file`.
fn beside(file: &Path, name: &str) -> PathBuf {
    let folder = file.parent().unwrap_or(file);
    // From a folder that is a link, `..` would lead somewhere else.
    match folder.file_name() {
        Some(_) => folder.with_file_name(name),
        None => folder.join("..").join(name),
    }
}
