//! `info`: what an OpenVDB file holds.

use std::path::PathBuf;

use super::Console;
use super::table::{figure, table};
use crate::format::vdb::{self, GridSummary};
use crate::pipeline::Failure;

const DIGITS: usize = 6;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// An OpenVDB file
    #[arg(value_name = "FILE.vdb")]
    file: PathBuf,
}

pub(super) fn run(Arguments { file }: Arguments, console: &Console) -> Result<(), Failure> {
    let bytes = std::fs::read(&file).map_err(|cause| Failure::file("read", &file, cause))?;
    let grids = vdb::summarize(&bytes).map_err(|cause| Failure::file("read", &file, cause))?;
    let text = match grids.as_slice() {
        [] => "no grids".to_owned(),
        grids => grids.iter().map(describe).collect::<Vec<_>>().join("\n\n"),
    };
    console.result(text, &serde_json::json!({ "grids": grids }))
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
