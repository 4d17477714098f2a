//! Formats that are not read, each with what to do instead.

use std::path::Path;

const EXPORT: &str = "export glTF (.glb) for an object or a camera, an OBJ or PLY sequence for a mesh \
                      whose faces change, and OpenVDB for a volume";

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Goes by the file's name alone.
pub(crate) fn refuse(path: &Path) -> Result<(), String> {
    let format = match extension(path).as_str() {
        "abc" => "Alembic",
        "usd" | "usda" | "usdc" | "usdz" => "USD",
        "fbx" => "FBX",
        "blend" => "Blender's own format",
        "bgeo" | "sc" => "Houdini's own format",
        "drc" => "Draco",
        "gz" | "zip" | "bz2" | "xz" | "zst" | "7z" => {
            return Err("it is compressed; unpack it first".to_owned());
        }
        _ => return Ok(()),
    };
    Err(format!("plumetrace does not read {format}; {EXPORT}"))
}
