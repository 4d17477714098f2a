//! `compare`: its arguments, and its table.

use super::Console;
use super::numbers::figure;
use super::progress::Progress;
use super::request::Request;
use super::table::table;
use crate::cancellation::Cancellation;
use crate::pipeline::{Failure, Job, Work};
use crate::tools::compare::{Comparison, Outcome, Vary};

const DIGITS: usize = 4;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    request: Request,

    /// The key to vary and its values, as in solver.vorticity=0,2,6; join keys with + [default:
    /// solver.interpolation+smoke.interpolation=linear,cubic]
    #[arg(long, value_name = "KEY=A,B,…")]
    vary: Option<Vary>,

    /// Redo frames that are already up to date
    #[arg(long)]
    force: bool,
}

pub(super) fn run(
    Arguments { request, vary, force }: Arguments,
    cancellation: &Cancellation,
    console: &Console,
) -> Result<(), Failure> {
    let vary = match vary {
        Some(vary) => vary,
        None => Vary::interpolation(request.load(&[])?.domain().is_some()),
    };
    let mut comparison = Comparison::plan(vary, &|overrides| {
        Ok(Job {
            force,
            cancellation: cancellation.clone(),
            ..request.job_for(request.load(overrides)?, Work::Run)?
        })
    })?;
    let outcome = comparison.run(&mut Progress::new(console, comparison.frames_to_do()))?;
    let page = comparison.folder().join("compare.html");
    let state = if outcome.files.is_empty() { "nothing to do: all is up to date; " } else { "" };
    console.note(format_args!("{state}open {}", page.display()));
    console.result(describe(&outcome), &serde_json::json!(outcome))
}

/// A column for each variant, since there are more measures than a terminal has room for.
fn describe(outcome: &Outcome) -> String {
    let number = |number| figure(number, DIGITS);
    let columns = outcome.variants.iter().map(|variant| {
        let measures = variant.measures;
        let range = measures.map(|it| it.density_range.map(|end| number(end.into())).join(" to "));
        [
            (outcome.key.as_str(), Some(variant.value.clone())),
            ("simulate, s", measures.map(|_| format!("{:.2}", variant.simulate_seconds))),
            ("render, s", Some(format!("{:.2}", variant.render_seconds))),
            ("smoke, m³", measures.map(|it| number(it.smoke_m3))),
            ("kinetic energy", measures.map(|it| number(it.kinetic_energy))),
            ("enstrophy", measures.map(|it| number(it.enstrophy))),
            ("sharpness, 1/m²", measures.map(|it| number(it.sharpness))),
            ("density range", range),
            ("image difference", variant.image_difference.map(number)),
        ]
    });
    let columns: Vec<_> = columns.collect();
    let rows = columns[0].iter().enumerate().filter(|(_, (_, cell))| cell.is_some()).map(
        |(row, (label, _))| {
            let cells = columns
                .iter()
                .map(|column| column[row].1.clone().unwrap_or_else(|| "-".to_owned()));
            std::iter::once((*label).to_owned()).chain(cells).collect()
        },
    );
    table(&rows.collect::<Vec<_>>(), 1)
}
