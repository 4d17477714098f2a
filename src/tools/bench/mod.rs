//! Times the solver and the renderer, and writes no file.

mod machine;
mod trial;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cache::Fingerprint;
use crate::pipeline::{self, Failure, Job, Needs};
use crate::simd;
use trial::{Timed, Trial};

pub(crate) const BUILT_IN_SCENE: &str = include_str!("scene.toml");
/// Of the JSON, which users keep as baselines.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Benchmark {
    pub version: u32,
    pub scene: String,
    /// Equal for benchmarks of equal work.
    pub workload: String,
    pub cpu: Option<String>,
    pub simd: String,
    /// Of the GPU, if the solver ran on one.
    pub adapter: Option<String>,
    pub cells: Option<[usize; 3]>,
    pub steps: u64,
    pub frames_rendered: usize,
    pub runs: u32,
    pub peak_mib: Option<u64>,
    pub results: Vec<Timing>,
}

/// The runs with one number of threads.
#[derive(Serialize, Deserialize)]
pub(crate) struct Timing {
    pub threads: usize,
    pub simulate: Option<Part>,
    pub render: Part,
    /// Cells times steps, over the solver's median time.
    pub cells_per_second: Option<f64>,
    /// Camera rays, over the renderer's median time.
    pub samples_per_second: f64,
    pub memory_gb_per_second: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Part {
    pub seconds: Spread,
    pub stages: BTreeMap<String, Spread>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    fn of(samples: impl Iterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = samples.collect();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len() - 1;
        Self {
            median: sorted[last / 2].midpoint(sorted[last.div_ceil(2)]),
            min: sorted[0],
            max: sorted[last],
        }
    }
}

impl Part {
    fn of<const STAGES: usize>(names: [&str; STAGES], runs: &[&Timed<STAGES>]) -> Self {
        let stages = names.iter().enumerate().map(|(nth, &name)| {
            (name.to_owned(), Spread::of(runs.iter().map(|run| run.stages[nth])))
        });
        Self { seconds: Spread::of(runs.iter().map(|run| run.whole)), stages: stages.collect() }
    }
}

impl Timing {
    /// Every time by its name, such as `simulate` and then `simulate.advect`, in the order of the work.
    pub(crate) fn rows(&self) -> Vec<(String, Spread)> {
        let parts = [
            ("simulate", self.simulate.as_ref(), &trial::SIMULATE_STAGES[..]),
            ("render", Some(&self.render), &trial::RENDER_STAGES[..]),
        ];
        let mut rows = Vec::new();
        for (name, part, stages) in parts {
            let Some(part) = part else { continue };
            rows.push((name.to_owned(), part.seconds));
            rows.extend(
                stages.iter().filter_map(|&stage| {
                    Some((format!("{name}.{stage}"), *part.stages.get(stage)?))
                }),
            );
        }
        rows
    }
}

impl Benchmark {
    /// Times `runs` runs after one to warm up, with each number of threads. It renders the job's frames.
    pub(crate) fn measure(
        job: &Job,
        threads: &[usize],
        runs: u32,
        note: &dyn Fn(String),
    ) -> Result<Self, Failure> {
        Needs::of(job)?.require_memory()?;
        let (scene, stage) = (&job.scene, pipeline::stage_of(&job.scene, &job.cancellation)?);
        let pool = |count| {
            rayon::ThreadPoolBuilder::new().num_threads(count).build().map_err(Failure::no_thread)
        };
        let pools = threads.iter().map(|&count| pool(count)).collect::<Result<Vec<_>, _>>()?;

        // Thread counts take turns, so that a machine which slows down slows them all alike.
        let mut trials: Vec<Vec<Trial>> = pools.iter().map(|_| Vec::new()).collect();
        for run in 0..=runs {
            note(if run == 0 { "warming up".to_owned() } else { format!("run {run} of {runs}") });
            for (pool, trials) in pools.iter().zip(&mut trials) {
                let trial = pool.install(|| Trial::run(job, &stage))?;
                trials.extend((run > 0).then_some(trial));
            }
        }
        // The test of bandwidth takes more memory than most scenes.
        let peak_mib = crate::memory::peak_mib();
        let cells = scene.domain().map(|_| trials[0][0].cells);

        let results = pools.iter().zip(&trials).map(|(pool, trials)| {
            let simulate: Vec<_> = trials.iter().map(|trial| &trial.simulate).collect();
            let render: Vec<_> = trials.iter().map(|trial| &trial.render).collect();
            let simulate = Part::of(trial::SIMULATE_STAGES, &simulate);
            let render = Part::of(trial::RENDER_STAGES, &render);
            let cell_steps = cells.map(|_| trials[0].cell_steps as f64);
            Timing {
                threads: pool.current_num_threads(),
                cells_per_second: cell_steps.map(|count| count / simulate.seconds.median),
                samples_per_second: trials[0].samples as f64 / render.seconds.median,
                memory_gb_per_second: pool
                    .install(machine::memory_bandwidth)
                    .map(|bytes| bytes / 1e9),
                simulate: cells.map(|_| simulate),
                render,
            }
        });
        let inputs = [scene.simulation_inputs(), scene.look_inputs()]
            .map(|it| Fingerprint::of_inputs(&it, &[]));
        Ok(Self {
            version: VERSION,
            scene: job.stem.clone(),
            workload: inputs[0].and(inputs[1]).and(format_args!("{:?}", job.frames)).to_string(),
            cpu: machine::processor(),
            simd: simd::name(simd::level()).to_owned(),
            adapter: trials[0][0].adapter.clone(),
            cells,
            steps: trials[0][0].steps,
            frames_rendered: job.frames.len(),
            runs,
            peak_mib,
            results: results.collect(),
        })
    }

    /// Reads what `--json` printed.
    pub(crate) fn parse(json: &[u8]) -> Result<Self, String> {
        match serde_json::from_slice::<Self>(json) {
            Ok(saved) if saved.version > VERSION => Err("a newer plumetrace wrote it".to_owned()),
            Ok(saved) if saved.results.is_empty() => Err("it holds no results".to_owned()),
            Ok(saved) => Ok(saved),
            Err(cause) => Err(format!("it is not the output of `bench --json`: {cause}")),
        }
    }

    /// The timing whose number of threads is nearest.
    pub(crate) fn nearest(&self, threads: usize) -> &Timing {
        let nearest = self.results.iter().min_by_key(|timing| timing.threads.abs_diff(threads));
        nearest.expect("a benchmark has results")
    }
}

#[cfg(test)]
mod tests {
    use super::Spread;

    #[test]
    fn the_median_is_the_middle_run_or_halfway_between_two() {
        let spread = |runs: &[f64]| Spread::of(runs.iter().copied());
        assert_eq!(spread(&[9.0, 1.0, 2.0]), Spread { median: 2.0, min: 1.0, max: 9.0 });
        assert_eq!(spread(&[9.0, 1.0, 2.0, 4.0]).median, 3.0);
        assert_eq!(spread(&[5.0]).median, 5.0);
    }
}
