//! The JSON and the buffers of a .glb or a .gltf.

use std::path::{Component, Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use gltf::json::{Buffer, Root};
use gltf::{Glb, Gltf};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::damaged;
use crate::format::text;

const GLB_HEADER_BYTES: usize = 12;
/// Extensions without which the geometry would be wrong, each with its cause and its way out.
const NOT_READ: [(&str, &str); 4] = [
    ("KHR_draco_mesh_compression", "it is compressed with Draco; export it with compression off"),
    ("EXT_meshopt_compression", MESHOPT),
    ("KHR_meshopt_compression", MESHOPT),
    (INSTANCING, "it has GPU instances; export it with that option off"),
];
const MESHOPT: &str = "it is compressed with meshopt; export it with compression off";
const INSTANCING: &str = "EXT_mesh_gpu_instancing";

pub(super) fn decode(
    bytes: &[u8],
    read: &mut dyn FnMut(&Path) -> Result<Vec<u8>, String>,
) -> Result<(Root, Vec<Vec<u8>>), String> {
    let (json, mut embedded) = match bytes {
        [] => return Err("the file is empty".to_owned()),
        [0x1f, 0x8b, ..] => return Err("it is compressed with gzip; unpack it first".to_owned()),
        [b'g', b'l', b'T', b'F', ..] => split(bytes).map(|glb| (glb.json, glb.bin))?,
        _ => (bytes.into(), None),
    };
    let json = text::decode(&json);
    let mut json: Value = serde_json::from_str(json.trim_end_matches('\0')).map_err(damaged)?;
    refuse_what_is_not_read(&json)?;
    keep_geometry(&mut json);
    let root = Gltf::from_slice_without_validation(json.to_string().as_bytes())
        .map_err(|cause| damaged(cause.to_string().split(" at line").next().unwrap_or_default()))?
        .document
        .into_json();
    let buffer = |(number, buffer): (usize, &Buffer)| match &buffer.uri {
        Some(uri) => fetch(uri, read),
        None => Ok(embedded.take().filter(|_| number == 0).unwrap_or_default().into_owned()),
    };
    let buffers = root.buffers.iter().enumerate().map(buffer).collect::<Result<_, _>>()?;
    Ok((root, buffers))
}

fn split(bytes: &[u8]) -> Result<Glb<'_>, String> {
    let promised = bytes
        .get(8..GLB_HEADER_BYTES)
        .map_or(usize::MAX, |it| bytemuck::pod_read_unaligned::<u32>(it) as usize);
    match bytes.get(..promised).filter(|whole| whole.len() >= GLB_HEADER_BYTES) {
        Some(whole) => Glb::from_slice(whole).map_err(damaged),
        None => Err(damaged(format_args!("it is cut short, at {} bytes", bytes.len()))),
    }
}

fn refuse_what_is_not_read(json: &Value) -> Result<(), String> {
    let Some(version) = json["asset"]["version"].as_str() else {
        return Err(damaged("it has no `asset.version`"));
    };
    if !version.starts_with("2.") {
        return Err(format!("it is glTF {}; export glTF 2.0", text::quoted(version)));
    }
    // Compression that is used but not required comes with a plain copy.
    let lists = |name: &str| {
        let list = if name == INSTANCING { "extensionsUsed" } else { "extensionsRequired" };
        json[list].as_array().is_some_and(|names| names.iter().any(|it| it == name))
    };
    NOT_READ
        .iter()
        .find(|(name, _)| lists(name))
        .map_or(Ok(()), |(name, cause)| Err(format!("{cause} ({name})")))
}

/// Takes out what only colours a mesh, so that no fault or novelty there refuses the file.
fn keep_geometry(json: &mut Value) {
    for key in ["materials", "textures", "images", "samplers", "extensions"] {
        json.as_object_mut().map(|root| root.remove(key));
    }
    for clip in json.get_mut("animations").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(channels) = clip.get_mut("channels").and_then(Value::as_array_mut) {
            channels.retain(|channel| !channel["target"]["node"].is_null());
        }
    }
}

/// Only from the file itself, or from its folder and those below.
fn fetch(
    uri: &str,
    read: &mut dyn FnMut(&Path) -> Result<Vec<u8>, String>,
) -> Result<Vec<u8>, String> {
    if let Some(data) = uri.strip_prefix("data:") {
        let (_, encoded) =
            data.split_once(";base64,").ok_or_else(|| damaged("a buffer is not base64"))?;
        return BASE64_STANDARD.decode(encoded).map_err(|_| damaged("a buffer's base64 is broken"));
    }
    let name = percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
    let is_below = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if name.contains(':') || !Path::new(&name).components().all(is_below) {
        return Err(format!(
            "it names {}, but only files in its own folder or below are read; put the file there and name it so, or export one .glb",
            text::quoted(uri)
        ));
    }
    read(Path::new(&name)).map_err(|cause| {
        format!(
            "its buffer {}: {cause}; keep that file beside it, or export one .glb",
            text::quoted(&name)
        )
    })
}
