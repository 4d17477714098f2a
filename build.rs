//! Lists the files of `scenes/`, which the program carries as the templates of `plumetrace new`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=scenes");
    let mut entries = Vec::new();
    list(Path::new("scenes"), "", &mut entries)?;
    entries.sort();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    fs::write(out.join("scenes.rs"), format!("&[{}]", entries.join(",\n")))
}

fn list(folder: &Path, prefix: &str, entries: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.file_type()?.is_dir() {
            list(&entry.path(), &format!("{name}/"), entries)?;
        } else if ["toml", "obj", "glb"].iter().any(|kind| name.ends_with(kind)) {
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/", {name:?})"#);
            entries.push(format!("({name:?}, include_bytes!({path}))"));
        }
    }
    Ok(())
}
