//! `slice`: its arguments, and the list of what it wrote.

use std::time::Instant;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::Console;
use super::numbers::figure;
use super::progress::Progress;
use super::request::Request;
use super::table::table;
use crate::cancellation::Cancellation;
use crate::pipeline::{Failure, Job, Work};
use crate::tools::slice::{Cuts, Places, Sliced, Subject, slice};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    request: Request,

    /// What to show; force needs no simulation
    #[arg(long, value_enum, value_name = "NAME")]
    field: Subject,

    /// The axis that the cuts lie across
    #[arg(long, value_enum, default_value = "z")]
    axis: Axis,

    /// How many cuts, evenly spread
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    slices: u16,

    /// Cut at these places along the axis, in metres
    #[arg(long, value_name = "A,B,…", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(conflicts_with = "slices")]
    at: Vec<f32>,

    /// The ends of the colour bar [default: those of each frame]
    #[arg(long, value_name = "MIN,MAX", value_parser = parse_range, allow_hyphen_values = true)]
    range: Option<[f32; 2]>,
}

#[derive(Clone, Copy, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Axis {
    X,
    Y,
    Z,
}

fn parse_range(text: &str) -> Result<[f32; 2], &'static str> {
    let ends: Result<Vec<f32>, _> = text.split(',').map(|end| end.trim().parse()).collect();
    match ends.as_deref() {
        Ok(&[low, high]) if low < high && (high - low).is_normal() => Ok([low, high]),
        _ => Err("it takes two numbers that rise, as in 0,2.5"),
    }
}

pub(super) fn run(
    arguments: Arguments,
    cancellation: &Cancellation,
    console: &Console,
) -> Result<(), Failure> {
    let Arguments { request, field, axis, slices, at, range } = arguments;
    let (started, job) = (Instant::now(), request.without_playback().job(Work::Run)?);
    let job = Job { cancellation: cancellation.clone(), ..job };
    job.scene.warnings().iter().for_each(|warning| console.warn(warning));
    let cuts = Cuts {
        subject: field,
        axis: axis as usize,
        places: if at.is_empty() { Places::Spread(slices.into()) } else { Places::At(at) },
        range,
        folder: job.shots[0].out.clone(),
    };
    let written = slice(&job, &cuts, &mut Progress::new(console, job.frames.len()))?;

    let row = |Sliced { file, range: [least, most], unit, .. }: &Sliced| {
        let [least, most] = [least, most].map(|end| figure(f64::from(*end), 3));
        vec![file.clone(), format!("{least} to {most} ({unit})")]
    };
    let json = json!({
        "seconds": started.elapsed().as_secs_f64(),
        "files": written.iter().map(|sliced| &sliced.file).collect::<Vec<_>>(),
        "field": field,
        "axis": axis,
        "slices": written,
    });
    console.result(table(&written.iter().map(row).collect::<Vec<_>>(), 2), &json)
}
