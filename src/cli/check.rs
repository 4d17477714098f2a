//! `check`: finds a scene's mistakes and says what running it would take, writing nothing.

use indicatif::{HumanBytes, HumanCount};
use serde_json::json;

use super::Console;
use super::numbers::rounded;
use super::request::Request;
use crate::cancellation::Cancellation;
use crate::pipeline::{self, Failure, Forecast, Job, Needs, Work};
use crate::scene::physics::Domain;

const MIB: u64 = 1 << 20;

pub(super) fn run(
    request: &Request,
    cancellation: &Cancellation,
    console: &Console,
) -> Result<(), Failure> {
    let job = Job { cancellation: cancellation.clone(), ..request.job(Work::Run)? };
    let (scene, animation) = (&job.scene, job.scene.animation());
    scene.warnings().iter().for_each(|warning| console.warn(warning));
    let frames = job.source_frames()?;
    let needs = Needs::with_source_frames(&job, &frames)?;
    needs.require_memory()?;
    pipeline::check_outputs(&job)?;
    for &frame in &frames {
        Failure::if_cancelled(cancellation)?;
        scene.check_frame(frame)?;
    }
    let Forecast { needs, cells, simulate_seconds, render_seconds } =
        Forecast::of(&job, &frames, needs)?;
    // It is only foreseen, and a run that outgrows memory keeps what it has done.
    let shortage = needs.require_memory().err().map(|failure| failure.to_string());
    shortage.iter().for_each(|warning| console.warn(warning));

    let settings = scene.look(job.frames[0])?.settings;
    let (count, first, last) = (job.frames.len(), job.frames[0], job.frames[job.frames.len() - 1]);
    let mut json = json!({
        "frames": count,
        "pixels": [settings.width, settings.height],
        "memory_mib": needs.memory().div_ceil(MIB),
        "disk_mib": needs.disk().div_ceil(MIB),
        "seconds": simulate_seconds + render_seconds,
        "warnings": Vec::from_iter(scene.warnings().iter().chain(&shortage)),
    });
    let mut lines = vec![format!("{} is valid", request.scene.display())];
    if let Some(domain) = scene.domain().filter(|_| scene.has_air()) {
        let size = rounded(domain.cell_size.into(), 3);
        json["cell_size"] = json!(domain.cell_size);
        json["most_cells"] = json!(cells as u64);
        let across = |domain: &Domain| domain.cells().map(|count| count.to_string()).join("×");
        if domain.is_box() {
            lines.push(format!("cells    {} = {cells}, each {size} m", across(domain)));
            json["cells"] = json!(domain.cells());
        } else {
            lines.push(format!(
                "cells    up to about {}, each {size} m, with no box",
                HumanCount(rounded(cells, 2) as u64)
            ));
        }
        if let Some(fine) = scene.detail().map(|detail| domain.refined(detail.scale)) {
            let voxels = if fine.is_box() { across(&fine) } else { "voxels".to_owned() };
            lines.push(format!(
                "detail   {voxels}, each {} m, kept only where there is smoke",
                rounded(fine.cell_size.into(), 3)
            ));
        }
    }
    let besides = if scene.volumes().is_empty() { "" } else { ", besides the volume's grids" };
    lines.extend([
        format!("frames   {count}, from {first} to {last}, at {} a second", animation.fps),
        format!("picture  {}×{}, samples = {}", settings.width, settings.height, settings.samples),
        format!("memory   about {}{besides}", HumanBytes(needs.memory())),
        format!(
            "disk     about {}: {} of cache and {} of pictures",
            HumanBytes(needs.disk()),
            HumanBytes(needs.cache_disk),
            HumanBytes(needs.picture_disk)
        ),
        format!(
            "seconds  about {} on this machine: {} to simulate and {} to render",
            rounded(simulate_seconds + render_seconds, 2),
            rounded(simulate_seconds, 2),
            rounded(render_seconds, 2)
        ),
    ]);
    console.result(lines.join("\n"), &json)
}
