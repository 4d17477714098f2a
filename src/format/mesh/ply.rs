//! PLY meshes, as text or binary. Only positions and faces are read.

use std::fmt;
use std::io::ErrorKind;

use glam::Vec3;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::MOST_CORNERS;
use crate::shape::{Indexed, Polygons};

#[derive(Default)]
struct File {
    vertex: Vec<Vertex>,
    face: Vec<Face>,
}

/// The crate can pass over an element only as rows of something.
#[derive(Deserialize)]
struct Other {}

impl<'de> Visitor<'de> for File {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("elements")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut elements: A) -> Result<Self, A::Error> {
        while let Some(name) = elements.next_key::<String>()? {
            match name.as_str() {
                "vertex" => self.vertex = elements.next_value()?,
                "face" => self.face = elements.next_value()?,
                _ => drop(elements.next_value::<Vec<Other>>()?),
            }
        }
        Ok(self)
    }
}

impl<'de> Deserialize<'de> for File {
    fn deserialize<D: Deserializer<'de>>(file: D) -> Result<Self, D::Error> {
        file.deserialize_map(Self::default())
    }
}

#[derive(Deserialize)]
struct Vertex {
    x: f64,
    y: f64,
    z: f64,
}

#[derive(Deserialize)]
struct Face {
    #[serde(alias = "vertex_index")]
    vertex_indices: Vec<u32>,
}

pub(super) fn decode(bytes: &[u8]) -> Result<Indexed, String> {
    if !bytes.starts_with(b"ply") {
        return Err("it does not begin with `ply`".to_owned());
    }
    // A row with no properties takes no bytes, so no end of the file would stop a count of them.
    if let Some((name, count)) = elements(bytes).find(|(_, count)| *count > bytes.len()) {
        return Err(format!("it is cut short: its header counts {count} of `{name:.40}`"));
    }
    let File { vertex, face } =
        serde_ply::from_bytes(bytes).map_err(|cause| match cause.0.kind() {
            ErrorKind::UnexpectedEof => "it is cut short".to_owned(),
            _ => cause.0.to_string(),
        })?;
    let place = |&Vertex { x, y, z }: &Vertex| Vec3::new(x as f32, y as f32, z as f32);
    let mut polygons = Polygons::among(vertex.iter().map(place).collect());
    for (number, Face { vertex_indices: corners }) in face.iter().enumerate() {
        if let Some(index) = corners.iter().find(|&&index| index as usize >= vertex.len()) {
            return Err(format!("face {number} names vertex {index}, but it has {}", vertex.len()));
        } else if corners.len() > MOST_CORNERS {
            return Err(format!("face {number} is over the limit of {MOST_CORNERS} corners"));
        }
        polygons.add(corners);
    }
    Ok(polygons.finish())
}

/// As if each face were a quad.
pub(super) fn count_triangles(bytes: &[u8]) -> usize {
    elements(bytes).find(|(name, _)| *name == "face").map_or(0, |it| 2 * it.1.min(bytes.len()))
}

/// The name and the count of each.
fn elements(bytes: &[u8]) -> impl Iterator<Item = (&str, usize)> {
    let lines = bytes.split(|&byte| byte == b'\n').filter_map(|line| str::from_utf8(line).ok());
    lines.take_while(|line| line.trim() != "end_header").filter_map(|line| {
        let mut words = line.trim().strip_prefix("element")?.split_whitespace();
        Some((words.next()?, words.next()?.parse().ok()?))
    })
}
