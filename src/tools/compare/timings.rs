//! What each frame of a comparison cost, kept on disk so that a resumed one reports whole times.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use serde_json::{Value, json};

use crate::cache::{Fingerprint, stamp, store};
use crate::pipeline::{Failure, FrameDone, Job};
use crate::scene::Scene;

pub(super) struct Timings {
    path: PathBuf,
    /// By the fingerprint of a simulation or a look, and then by frame.
    seconds: BTreeMap<String, BTreeMap<i32, f64>>,
}

fn simulation(scene: &Scene) -> Fingerprint {
    Fingerprint::of_inputs(&scene.simulation_inputs(), &[])
}

fn look(scene: &Scene) -> Fingerprint {
    simulation(scene).and(Fingerprint::of_inputs(&scene.look_inputs(), &[]))
}

impl Timings {
    /// Times that cannot be read are only times, so they start again.
    pub(super) fn open(folder: &Path) -> Self {
        let path = folder.join(".compare-times-2.json");
        let read = |path: &Path| serde_json::from_slice::<Value>(&fs::read(path).ok()?).ok();
        // Version 1 is the seconds alone, with no stamp.
        let seconds = read(&path).and_then(|saved| saved.get("seconds").cloned());
        let seconds = seconds.or_else(|| read(&folder.join(".compare-times-1.json")));
        Self { path, seconds: serde_json::from_value(seconds.into()).unwrap_or_default() }
    }

    /// Returns a warning if another file had to make way.
    pub(super) fn record(
        &mut self,
        job: &Job,
        done: &FrameDone,
    ) -> Result<Option<String>, Failure> {
        let rendered = job
            .shots
            .iter()
            .zip(done.render_seconds)
            .map(|(shot, &seconds)| (look(&shot.scene), seconds));
        let spent = rendered.chain([(simulation(&job.scene), done.simulate_seconds)]);
        let spent: Vec<_> = spent.filter(|&(_, seconds)| seconds > 0.0).collect();
        if spent.is_empty() {
            return Ok(None);
        }
        for (work, seconds) in spent {
            self.seconds.entry(work.to_string()).or_default().insert(done.number, seconds);
        }
        let stamp = stamp::blank(Fingerprint::of_bytes(&[]));
        let mut text = json!({ "stamp": stamp, "seconds": self.seconds }).to_string().into_bytes();
        stamp::seal(&mut text, &[]);
        Ok(store::write(&self.path, &[&text])?)
    }

    /// Seconds for each of `frames`, with those of the frames skipped on the way to it.
    pub(super) fn simulating(&self, scene: &Scene, frames: &[i32]) -> Vec<f64> {
        let firsts = iter::once(i32::MIN).chain(frames.iter().map(|before| before + 1));
        self.totals(simulation(scene), firsts.zip(frames).map(|(first, &last)| first..=last))
    }

    /// Seconds for each of `frames`.
    pub(super) fn rendering(&self, scene: &Scene, frames: &[i32]) -> Vec<f64> {
        self.totals(look(scene), frames.iter().map(|&frame| frame..=frame))
    }

    fn totals(
        &self,
        work: Fingerprint,
        spans: impl Iterator<Item = RangeInclusive<i32>>,
    ) -> Vec<f64> {
        let by_frame = self.seconds.get(&work.to_string());
        let total = |span| {
            let within = by_frame.map(|all| all.range(span)).into_iter().flatten();
            within.fold(0.0, |total, (_, seconds)| total + seconds)
        };
        spans.map(total).collect()
    }
}
