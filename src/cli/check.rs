//! `check`: finds a scene's mistakes and says what running it would take, writing nothing.

use indicatif::HumanBytes;
use serde_json::json;

use super::Console;
use super::request::Request;
use crate::cancellation::Cancellation;
use crate::pipeline::{Failure, Needs, Work, stage_of};

const MIB: u64 = 1 << 20;

pub(super) fn run(
    request: &Request,
    cancellation: &Cancellation,
    console: &Console,
) -> Result<(), Failure> {
    let job = request.job(Work::Run)?;
    let (scene, animation) = (&job.scene, job.scene.animation());
    scene.warnings().iter().for_each(|warning| console.warn(warning));
    let needs = Needs::of(&job)?;
    needs.require_memory()?;
    // For a volume this reads its files, and so finds a wrong grid name.
    stage_of(scene, cancellation)?;
    // An animated value can be sound on the first frame and wrong on a later one.
    for &frame in &job.frames {
        Failure::if_cancelled(cancellation)?;
        scene.look(frame)?;
        scene.physics_at(animation.time_of(frame))?;
    }

    let settings = scene.look(job.frames[0])?.settings;
    let (count, first, last) = (job.frames.len(), job.frames[0], job.frames[job.frames.len() - 1]);
    let mut json = json!({
        "frames": count,
        "pixels": [settings.width, settings.height],
        "memory_mib": needs.memory().div_ceil(MIB),
        "disk_mib": needs.disk().div_ceil(MIB),
        "warnings": scene.warnings(),
    });
    let mut lines = vec![format!("{} is valid", request.scene.display())];
    if let Some(domain) = scene.domain().filter(|_| scene.has_air()) {
        let ([x, y, z], size) = (domain.cells, domain.cell_size);
        lines.push(format!("cells    {x}×{y}×{z} = {}, each {size} m", domain.cell_count()));
        json["cells"] = json!(domain.cells);
        if let Some(fine) = scene.detail().map(|detail| domain.refined(detail.scale)) {
            let ([x, y, z], size) = (fine.cells, fine.cell_size);
            lines.push(format!(
                "detail   {x}×{y}×{z}, each {size} m, kept only where there is smoke"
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
    ]);
    console.result(lines.join("\n"), &json)
}
