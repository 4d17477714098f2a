//! Small files that are put together here, and the poses that they must give.

mod faults;
mod outside;
mod poses;

use base64::prelude::{BASE64_STANDARD, Engine};
use glam::Vec3;
use serde_json::{Value, json};

use super::*;
use crate::shape::Indexed;

pub(crate) struct Builder {
    pub json: Value,
    pub buffer: Vec<u8>,
}

impl Builder {
    pub fn new() -> Self {
        Self { json: json!({ "asset": { "version": "2.0" } }), buffer: Vec::new() }
    }

    /// Adds to one of the file's lists, and returns the item's number.
    pub fn add(&mut self, list: &str, item: Value) -> usize {
        let items = self.json.as_object_mut().unwrap().entry(list).or_insert(json!([]));
        items.as_array_mut().unwrap().push(item);
        items.as_array().unwrap().len() - 1
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let view =
            json!({ "buffer": 0, "byteOffset": self.buffer.len(), "byteLength": bytes.len() });
        self.buffer.extend(bytes);
        self.add("bufferViews", view)
    }

    fn accessor<T: bytemuck::Pod>(&mut self, numbers: &[T], width: usize, kind: u32) -> usize {
        let shape = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(width - 1).unwrap_or(&"MAT4");
        let (view, count) = (self.view(bytemuck::cast_slice(numbers)), numbers.len() / width);
        self.add(
            "accessors",
            json!({ "bufferView": view, "componentType": kind, "type": shape, "count": count }),
        )
    }

    pub fn floats(&mut self, numbers: &[f32], width: usize) -> usize {
        self.accessor(numbers, width, 5126)
    }

    pub fn vectors(&mut self, vectors: &[Vec3]) -> usize {
        self.floats(bytemuck::cast_slice(vectors), 3)
    }

    /// A node with a mesh of its own.
    pub fn object(&mut self, name: &str, mesh: &Indexed) -> usize {
        let (places, corners) =
            (self.vectors(&mesh.vertices), self.accessor(mesh.faces.as_flattened(), 1, 5125));
        let mesh = self.add(
            "meshes",
            json!({ "primitives": [{ "attributes": { "POSITION": places }, "indices": corners }] }),
        );
        self.add("nodes", json!({ "name": name, "mesh": mesh }))
    }

    /// A clip of one curve.
    pub fn clip(
        &mut self,
        name: &str,
        (node, path): (usize, &str),
        how: &str,
        times: &[f32],
        values: &[f32],
    ) {
        let width = match path {
            "weights" => 1,
            "rotation" => 4,
            _ => 3,
        };
        let sampler = json!({ "input": self.floats(times, 1), "output": self.floats(values, width), "interpolation": how });
        let channel = json!({ "sampler": 0, "target": { "node": node, "path": path } });
        self.add(
            "animations",
            json!({ "name": name, "samplers": [sampler], "channels": [channel] }),
        );
    }

    pub fn with_uri(&self, uri: &str) -> String {
        let mut json = self.json.clone();
        json["buffers"] = json!([{ "byteLength": self.buffer.len(), "uri": uri }]);
        json.to_string()
    }

    pub fn gltf(&self) -> String {
        self.with_uri(&format!(
            "data:application/octet-stream;base64,{}",
            BASE64_STANDARD.encode(&self.buffer)
        ))
    }

    pub fn glb(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        json["buffers"] = json!([{ "byteLength": self.buffer.len() }]);
        let chunk = |kind: &[u8], mut bytes: Vec<u8>, padding: u8| {
            bytes.resize(bytes.len().next_multiple_of(4), padding);
            [&(bytes.len() as u32).to_le_bytes(), kind, &bytes].concat()
        };
        let chunks = [
            chunk(b"JSON", json.to_string().into(), b' '),
            chunk(b"BIN\0", self.buffer.clone(), 0),
        ]
        .concat();
        [b"glTF", &2u32.to_le_bytes()[..], &(12 + chunks.len() as u32).to_le_bytes(), &chunks]
            .concat()
    }

    fn document(&self) -> Document {
        open(&self.glb()).unwrap()
    }
}

fn open(bytes: &[u8]) -> Result<Document, String> {
    Document::decode(bytes, &mut |path| Err(format!("asked for {}", path.display())))
}

fn triangle() -> Indexed {
    Indexed::of_corners(&[[Vec3::ZERO, Vec3::X, Vec3::Y]])
}

/// The objects `one` and `two`, each with a camera, and the clips `one` and `two`, which move both.
pub(crate) fn two_of_everything(size: f32) -> Builder {
    let mut file = Builder::new();
    let lens = file.add(
        "cameras",
        json!({ "type": "perspective", "perspective": { "yfov": 0.6, "znear": 0.1 } }),
    );
    for (name, depth) in [("one", 0.3), ("two", 0.6)] {
        let sheet = [Vec3::ZERO, Vec3::X, Vec3::Y].map(|corner| size * corner + Vec3::Z * depth);
        let node = file.object(name, &Indexed::of_corners(&[sheet]));
        let eye =
            file.add("nodes", json!({ "camera": lens, "translation": [0.5, 0.5, 3.0 + depth] }));
        file.json["nodes"][node]["children"] = json!([eye]);
    }
    let root = file.add("nodes", json!({ "children": [0, 2] }));
    for (name, way) in [("one", 1.0), ("two", -1.0)] {
        file.clip(
            name,
            (root, "translation"),
            "LINEAR",
            &[0.0, 1.0],
            &[0.0, 0.0, 0.0, way, 0.0, 0.0],
        );
    }
    file
}
