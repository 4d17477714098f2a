//! `info`: what an OpenVDB, glTF or mesh file holds.

use std::path::PathBuf;

use glam::Vec3;
use serde_json::{Value, json};

use super::Console;
use super::numbers::figure;
use super::table::table;
use crate::format::gltf::{self, Document};
use crate::format::vdb::{self, GridSummary};
use crate::format::{mesh, unread};
use crate::pipeline::Failure;
use crate::scene::open_gltf;
use crate::shape::{Indexed, bounds_of};

const DIGITS: usize = 6;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// An OpenVDB, glTF, OBJ, STL or PLY file
    file: PathBuf,
}

/// For people, and for programs.
type Listing = (String, Value);

pub(super) fn run(Arguments { file }: Arguments, console: &Console) -> Result<(), Failure> {
    let bytes = || std::fs::read(&file).map_err(|cause| cause.to_string());
    let listing = unread::refuse(&file).and_then(|()| match unread::extension(&file).as_str() {
        _ if gltf::is_named(&file) => of_gltf(&open_gltf(&file)?.0),
        "obj" | "stl" | "ply" => mesh::decode(&file, &bytes()?).map(|mesh| of_mesh(&mesh)),
        _ => of_volume(&bytes()?),
    });
    let (text, json) = listing.map_err(|cause| Failure::file("read", &file, cause))?;
    console.result(text, &json)
}

fn of_volume(bytes: &[u8]) -> Result<Listing, String> {
    let grids = vdb::summarize(bytes).map_err(|cause| cause.0)?;
    let text = match grids.as_slice() {
        [] => "no grids".to_owned(),
        grids => grids.iter().map(describe).collect::<Vec<_>>().join("\n\n"),
    };
    Ok((text, json!({ "grids": grids })))
}

fn of_mesh(mesh: &Indexed) -> Listing {
    let bounds = bounds_of(mesh.vertices.iter().copied());
    let (size, triangles) = (bounds.map(|(min, max)| max - min), mesh.faces.len());
    let figures = |vector: Vec3| vector.to_array().map(|part| figure(part.into(), 4));
    let mut rows = vec![vec!["triangles".to_owned(), triangles.to_string()]];
    if let Some((min, max)) = bounds {
        let corners = [min, max].map(|corner| format!("[{}]", figures(corner).join(", ")));
        rows.push(vec!["size".to_owned(), format!("{} m", figures(max - min).join(" × "))]);
        rows.push(vec!["bounds".to_owned(), corners.join(" to ")]);
    }
    (table(&rows, 2), json!({ "triangles": triangles, "size": size, "bounds": bounds }))
}

/// Its size is that of all its objects, when its clip begins.
fn of_gltf(document: &Document) -> Result<Listing, String> {
    let (objects, clips, cameras) = (document.objects()?, document.clips()?, document.cameras());
    let whole = document.figure(None, None)?;
    let (mut text, mut json) =
        of_mesh(&whole.mesh_at(whole.span().map_or(0.0, |[start, _]| start)));
    let mut list = |title: &str, items: Vec<(&String, String, Value)>| {
        let rows = Vec::from_iter(
            items.iter().map(|(name, fact, _)| vec![format!("  {name}"), fact.clone()]),
        );
        text += &if rows.is_empty() {
            format!("\n\nno {title}")
        } else {
            format!("\n\n{title}\n{}", table(&rows, 2))
        };
        json[title] = items.into_iter().map(|(_, _, json)| json).collect();
    };
    list(
        "objects",
        Vec::from_iter(objects.iter().map(|(name, triangles)| {
            (
                name,
                format!("{triangles} triangles"),
                json!({ "name": name, "triangles": triangles }),
            )
        })),
    );
    list(
        "clips",
        Vec::from_iter(clips.iter().map(|(name, [start, end])| {
            let span = format!("{} to {} s", figure(*start, 4), figure(*end, 4));
            (name, span, json!({ "name": name, "start": start, "end": end }))
        })),
    );
    list(
        "cameras",
        cameras.iter().map(|name| (name, String::new(), json!({ "name": name }))).collect(),
    );
    Ok((text, json))
}

fn describe(grid: &GridSummary) -> String {
    let figures = |numbers: [f64; 3]| numbers.map(|number| figure(number, DIGITS));
    let mut kind = vec![grid.kind.as_str()];
    kind.extend(grid.class.as_deref());
    kind.extend(grid.half.then_some("half precision"));
    let values = match (grid.sum, grid.min.zip(grid.max)) {
        (None, _) => Some("skipped: plumetrace does not read this type".to_owned()),
        (Some(_), None) => None,
        (Some(sum), Some((min, max))) => {
            let [min, max, sum] = figures([min, max, sum]);
            Some(format!("{min} to {max}, sum {sum}"))
        }
    };
    let bounds = grid.bounds.map(|corners| {
        corners.map(|corner| format!("[{}]", figures(corner.to_array()).join(", "))).join(" to ")
    });
    let voxel_size = match grid.voxel_size {
        Some(size) => figures(size).join(" × "),
        None => "varies: a frustum, which plumetrace does not render".to_owned(),
    };
    let facts = [
        ("active voxels", grid.active_voxels.map(|count| count.to_string())),
        ("values", values),
        ("voxel size", Some(voxel_size)),
        ("bounds", bounds),
    ];
    let rows =
        facts.into_iter().filter_map(|(label, fact)| Some(vec![format!("  {label}"), fact?]));
    format!("{}: {}\n{}", grid.name, kind.join(", "), table(&rows.collect::<Vec<_>>(), 2))
}
