//! Runs a scene once for each value of a key, and sets the results side by side.

mod csv;
mod label;
mod output;
mod page;
mod sheet;
mod timings;
mod vary;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::cache::Fingerprint;
use crate::cancellation::Cancellation;
use crate::pipeline::{self, Failure, FrameDone, Job, Needs, Observer, Shot, Still};
use crate::solver::Measures;
use timings::Timings;
pub(crate) use vary::Vary;

/// Differences are taken in linear light, and the page shows the PNGs.
const FORMATS: &str = r#"output.formats=["exr", "png"]"#;

/// Variants that have all been checked, and none run.
pub(crate) struct Comparison {
    vary: Vary,
    out: PathBuf,
    stem: String,
    frames: Vec<i32>,
    force: bool,
    cancellation: Cancellation,
    variants: Vec<Variant>,
    /// One for each simulation, with the variants whose shots it has.
    jobs: Vec<(Job, Vec<usize>)>,
    /// The variants' pictures, once they have run.
    stills: HashMap<PathBuf, Still>,
}

struct Variant {
    value: String,
    shot: Shot,
    /// One for each frame, once it has run. A volume has none.
    measures: Vec<Measures>,
    /// From the first variant, for each frame. Absent where that means nothing.
    differences: Vec<Option<f64>>,
}

/// What `--json` prints.
#[derive(Serialize)]
pub(crate) struct Outcome {
    pub key: String,
    pub variants: Vec<VariantOutcome>,
    pub frames_computed: usize,
    pub frames_rendered: usize,
    /// Those that this run wrote.
    pub files: Vec<String>,
}

/// Times are for all frames, whichever run made them. The rest is of the last frame.
#[derive(Serialize)]
pub(crate) struct VariantOutcome {
    pub value: String,
    pub folder: String,
    /// Variants that share a simulation each give its time.
    pub simulate_seconds: f64,
    pub render_seconds: f64,
    #[serde(flatten)]
    pub measures: Option<Measures>,
    pub image_difference: Option<f64>,
}

impl Comparison {
    /// `job_with` gives the job that `run` would do with some more overrides.
    pub(crate) fn plan(
        vary: Vary,
        job_with: &dyn Fn(&[String]) -> Result<Job, Failure>,
    ) -> Result<Self, Failure> {
        let alone = |value| job_with(&[vary.overrides(value), vec![FORMATS.to_owned()]].concat());
        let alone: Vec<Job> =
            vary.values.iter().map(|value| alone(value)).collect::<Result<_, _>>()?;
        let Job { stem, frames, force, shots, cache, scene, cancellation, .. } = alone[0].clone();
        if alone.iter().any(|job| job.scene.has_playback()) {
            return Err(Failure::usage(
                "`compare` measures the simulated frames, so it takes no [playback]; add --set 'playback={}'",
            ));
        }
        if alone.iter().any(|job| job.frames != frames) {
            return Err(Failure::usage(
                "the variants have different frames; choose some with --frames",
            ));
        }
        let out = shots[0].out.clone();
        let shares_all =
            alone.iter().all(|job| job.scene.simulation_inputs() == scene.simulation_inputs());

        let (mut variants, mut jobs) = (Vec::new(), Vec::<(Job, Vec<usize>)>::new());
        for ((job, value), folder) in alone.into_iter().zip(&vary.values).zip(vary.folders()) {
            let shot = Shot { out: out.join(&folder), ..job.shots[0].clone() };
            let has_same_smoke = |other: &Job| {
                job.scene.volumes().is_empty()
                    && other.scene.volumes().is_empty()
                    && other.scene.simulation_inputs() == job.scene.simulation_inputs()
            };
            if let Some((shared, members)) =
                jobs.iter_mut().find(|(other, _)| has_same_smoke(other))
            {
                shared.shots.push(shot.clone());
                members.push(variants.len());
            } else {
                // A comparison of looks alone uses the cache that `run` fills.
                let cache = if shares_all {
                    cache.clone()
                } else {
                    cache.as_ref().map(|all| all.join(&folder))
                };
                let shots = vec![shot.clone()];
                let job = Job { cache, shots, movies: false, measure_every_frame: true, ..job };
                jobs.push((job, vec![variants.len()]));
            }
            variants.push(Variant {
                value: value.clone(),
                shot,
                measures: Vec::new(),
                differences: Vec::new(),
            });
        }
        for (job, _) in &jobs {
            Needs::of(job)?.require_memory()?;
            // Only its file can tell whether a volume's grid exists.
            pipeline::read_volumes(&job.scene, frames[0])?;
        }
        let comparison = Self {
            vary,
            out,
            stem,
            frames,
            force,
            cancellation,
            variants,
            jobs,
            stills: HashMap::new(),
        };
        sheet::require_fit(&comparison).map(|()| comparison)
    }

    /// How many frames the observer will hear of.
    pub(crate) fn frames_to_do(&self) -> usize {
        self.jobs.len() * self.frames.len()
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.out
    }

    /// Does what is left to do, so a comparison that was stopped goes on from there.
    pub(crate) fn run(&mut self, observer: &mut dyn Observer) -> Result<Outcome, Failure> {
        let mut timings = Timings::open(&self.out);
        let (mut files, mut frames_computed, mut frames_rendered) = (Vec::new(), 0, 0);
        for (job, members) in &self.jobs {
            let values: Vec<_> =
                members.iter().map(|&nth| self.variants[nth].value.as_str()).collect();
            observer.note(&format!("{} = {}", self.vary.key, values.join(", ")));
            let mut recorder = Recorder {
                observer,
                job,
                timings: &mut timings,
                stills: &mut self.stills,
                measures: Vec::new(),
            };
            let report = pipeline::execute(job, &mut recorder)?;
            members
                .iter()
                .for_each(|&nth| self.variants[nth].measures.clone_from(&recorder.measures));
            frames_computed += report.simulate.map_or(0, |part| part.frames_computed);
            frames_rendered += report.render.map_or(0, |part| part.frames_rendered);
            files.extend(report.files);
        }

        let mut writer = output::Writer {
            force: self.force,
            cancellation: self.cancellation.clone(),
            observer,
            files,
        };
        let sheets = sheet::write_frames(self, &mut writer)?;
        let pictures = sheets.iter().fold(Fingerprint::of_bytes(&[]), Fingerprint::and);
        sheet::write_gif(self, &sheets, pictures, &mut writer)?;
        let variants = self.variants.iter().map(|variant| VariantOutcome {
            value: variant.value.clone(),
            folder: variant.shot.out.display().to_string(),
            simulate_seconds: timings.simulating(&variant.shot.scene, &self.frames).iter().sum(),
            render_seconds: timings.rendering(&variant.shot.scene, &self.frames).iter().sum(),
            measures: variant.measures.last().copied(),
            image_difference: variant.differences.last().copied().flatten(),
        });
        let variants: Vec<_> = variants.collect();
        csv::write(self, &timings, &mut writer)?;
        page::write(self, &variants, pictures, &mut writer)?;
        let files = writer.files.iter().map(|path| path.display().to_string()).collect();
        Ok(Outcome {
            key: self.vary.key.clone(),
            variants,
            frames_computed,
            frames_rendered,
            files,
        })
    }

    /// Reads back one of the variants' pictures.
    fn read(&self, path: &Path) -> Result<Vec<u8>, Failure> {
        Failure::if_cancelled(&self.cancellation)?;
        self.stills[path].read()
    }

    /// The rate at which the chosen frames play.
    fn fps(&self) -> f64 {
        pipeline::frame_rate(&self.variants[0].shot.scene, &self.frames)
    }
}

/// The names of what is measured of each frame.
const SERIES: [&str; 7] = [
    "smoke_m3",
    "kinetic_energy",
    "enstrophy",
    "sharpness",
    "density_min",
    "density_max",
    "image_difference",
];

impl Variant {
    /// The values of [`SERIES`] for a frame, by its place from 0.
    fn series(&self, place: usize) -> [Option<f64>; SERIES.len()] {
        let of = |measure: fn(&Measures) -> f64| self.measures.get(place).map(measure);
        [
            of(|measures| measures.smoke_m3),
            of(|measures| measures.kinetic_energy),
            of(|measures| measures.enstrophy),
            of(|measures| measures.sharpness),
            of(|measures| measures.density_range[0].into()),
            of(|measures| measures.density_range[1].into()),
            self.differences[place],
        ]
    }
}

/// Keeps each frame's measures and times, and passes the news on.
struct Recorder<'a> {
    observer: &'a mut dyn Observer,
    job: &'a Job,
    timings: &'a mut Timings,
    stills: &'a mut HashMap<PathBuf, Still>,
    measures: Vec<Measures>,
}

impl Observer for Recorder<'_> {
    fn note(&mut self, text: &str) {
        self.observer.note(text);
    }

    fn warn(&mut self, text: &str) {
        self.observer.warn(text);
    }

    fn passed(&mut self, number: i32) {
        self.observer.passed(number);
    }

    fn frame(&mut self, done: &FrameDone) -> Result<(), Failure> {
        // It is there to explain the pictures, which show the detail.
        let sharpness = |it: &Measures| it.detail.map_or(it.sharpness, |detail| detail.sharpness);
        self.measures.extend(done.measures.map(|it| Measures { sharpness: sharpness(it), ..*it }));
        self.stills.extend(done.stills.iter().flatten().map(|it| (it.path.clone(), it.clone())));
        self.timings.record(self.job, done)?.inspect(|warning| self.observer.warn(warning));
        self.observer.frame(done)
    }
}
