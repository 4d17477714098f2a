//! `bench`: its arguments, and its table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::Console;
use super::numbers::{count, figure};
use super::request::{Backend, Request};
use super::table::table;
use crate::cancellation::Cancellation;
use crate::format::FrameRanges;
use crate::pipeline::{Failure, Job, Work};
use crate::scene::Scene;
use crate::tools::bench::{BUILT_IN_SCENE, Benchmark, Spread, Timing};

const BUILT_IN_NAME: &str = "built-in plume";
const DIGITS: usize = 3;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// A scene file or an OpenVDB file [default: a built-in plume]
    scene: Option<PathBuf>,

    /// Override a scene key, as in domain.resolution=192 (repeatable)
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    /// Render these frames, and simulate as far as the last of them [default: the last frame]
    #[arg(long, value_name = "RANGES", allow_hyphen_values = true)]
    frames: Option<FrameRanges>,

    /// Timed runs, after one to warm up
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,

    /// A result that --json saved, to print the ratios to
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,

    /// Where the solver runs
    #[arg(long, value_enum, default_value = "cpu")]
    backend: Backend,
}

/// `threads` is the list that `--threads` gave, which may be empty.
pub(super) fn run(
    arguments: Arguments,
    threads: &[u16],
    cancellation: &Cancellation,
    console: &Console,
) -> Result<(), Failure> {
    let baseline = arguments.baseline.as_deref().map(read_baseline).transpose()?;
    let (runs, backend) = (arguments.runs, arguments.backend);
    let job = Job { cancellation: cancellation.clone(), ..job(arguments)? };
    job.scene.warnings().iter().for_each(|warning| console.warn(warning));
    let mut threads: Vec<usize> = threads.iter().map(|&count| count.into()).collect();
    threads.extend(threads.is_empty().then(rayon::current_num_threads));
    let benchmark = Benchmark::measure(&job, &threads, runs, &|news| console.note(news))?;

    let mut json = json!(benchmark);
    json["backend"] = json!(backend);
    if let Some(baseline) = &baseline {
        if baseline.workload != benchmark.workload {
            console.warn("the baseline timed another scene, other values or other frames");
        }
        for (nth, timing) in benchmark.results.iter().enumerate() {
            json["results"][nth]["speed_against_baseline"] =
                json!(speeds(timing, baseline.nearest(timing.threads)));
        }
    }
    console.result(describe(&benchmark, baseline.as_ref()), &json)
}

fn read_baseline(path: &Path) -> Result<Benchmark, Failure> {
    let saved = std::fs::read(path).map_err(|cause| cause.to_string());
    let parsed = saved.and_then(|json| Benchmark::parse(&json));
    parsed.map_err(|cause| {
        Failure::Usage(format!("cannot use the baseline {}: {cause}", path.display()))
    })
}

fn job(Arguments { scene, set, frames, backend, .. }: Arguments) -> Result<Job, Failure> {
    let (is_built_in, renders_last_only) = (scene.is_none(), frames.is_none());
    let scene = scene.unwrap_or_else(|| BUILT_IN_NAME.into());
    let request = Request {
        scene,
        set,
        frames,
        backend,
        out: None,
        cache: None,
        no_cache: true,
        preview: false,
    };
    let request = request.without_playback();
    let scene = if is_built_in {
        Scene::parse_at(&request.scene, BUILT_IN_SCENE, &request.set)?
    } else {
        request.load(&[])?
    };
    let mut job = request.job_for(scene, Work::Run)?;
    if renders_last_only {
        job.frames.drain(..job.frames.len() - 1);
    }
    Ok(job)
}

/// How many times faster each row of `timing` is than that of `other`.
fn speeds(timing: &Timing, other: &Timing) -> BTreeMap<String, f64> {
    let others: BTreeMap<_, _> = other.rows().into_iter().collect();
    let speeds = timing.rows().into_iter().filter_map(|(name, spread)| {
        let speed = others.get(&name)?.median / spread.median;
        speed.is_finite().then_some((name, speed))
    });
    speeds.collect()
}

fn describe(benchmark: &Benchmark, baseline: Option<&Benchmark>) -> String {
    let mut work = Vec::new();
    if let Some([x, y, z]) = benchmark.cells {
        work.push(format!("{} of {x}×{y}×{z} cells", count(benchmark.steps, "step")));
    }
    work.push(format!("{} rendered", count(benchmark.frames_rendered as u64, "frame")));
    work.push(format!("median of {}", count(benchmark.runs.into(), "run")));
    let mut machine = Vec::from_iter(benchmark.cpu.clone());
    machine.push(benchmark.simd.clone());
    machine.extend(benchmark.adapter.clone());
    machine.extend(benchmark.peak_mib.map(|mib| format!("peak memory {mib} MiB")));

    let mut text = format!("{}: {}\n{}", benchmark.scene, work.join(", "), machine.join(", "));
    for (nth, timing) in benchmark.results.iter().enumerate() {
        let first = &benchmark.results[0];
        let mut others =
            Vec::from_iter((nth > 0).then(|| (count(first.threads as u64, "thread"), first)));
        others.extend(baseline.map(|baseline| match baseline.nearest(timing.threads) {
            same if same.threads == timing.threads => ("baseline".to_owned(), same),
            other => (format!("baseline's {}", count(other.threads as u64, "thread")), other),
        }));
        text += &format!("\n\n{}\n{}", timing_table(timing, &others), rates(timing));
    }
    text
}

/// Each of `others` adds a column of ratios.
fn timing_table(timing: &Timing, others: &[(String, &Timing)]) -> String {
    let mut heading =
        vec![count(timing.threads as u64, "thread"), "seconds".to_owned(), "spread".to_owned()];
    heading.extend(others.iter().map(|(name, _)| format!("speed against {name}")));
    let ratios: Vec<_> = others.iter().map(|(_, other)| speeds(timing, other)).collect();
    let rows = timing.rows().into_iter().map(|(name, Spread { median, min, max })| {
        let label = name.split_once('.').map_or(name.clone(), |(_, stage)| format!("  {stage}"));
        let spread = 50.0 * (max - min) / median.max(f64::MIN_POSITIVE);
        let mut row = vec![label, format!("{median:.4}"), format!("±{spread:.1}%")];
        row.extend(
            ratios
                .iter()
                .map(|ratios| ratios.get(&name).map_or_else(String::new, |it| format!("{it:.2}×"))),
        );
        row
    });
    table(&std::iter::once(heading).chain(rows).collect::<Vec<_>>(), 1)
}

fn rates(timing: &Timing) -> String {
    let millions = |rate: f64, what| format!("{} million {what}/s", figure(rate / 1e6, DIGITS));
    let mut rates = Vec::from_iter(timing.cells_per_second.map(|rate| millions(rate, "cells")));
    rates.push(millions(timing.samples_per_second, "samples"));
    rates.extend(
        timing
            .memory_gb_per_second
            .map(|rate| format!("memory bandwidth {} GB/s", figure(rate, DIGITS))),
    );
    rates.join(", ")
}
