//! Splits a job into commands that a scheduler can run on many machines.

pub(crate) mod openjd;
pub(crate) mod slurm;

use crate::pipeline::Job;
use crate::pipeline::movie_formats;
use crate::solver::BackendKind;

/// Few enough to spread a short shot over several machines, and enough to outweigh a task's start.
const FRAMES_PER_TASK: usize = 8;
/// Slurm's arrays take 1001 tasks unless a site raises that, and Open Job Description's lists 1024.
pub(crate) const MOST_TASKS: usize = 1000;

/// Three stages, each of which waits for the one before. A command is its arguments to `program`.
pub(crate) struct Plan {
    /// Of letters, digits, `-` and `_` alone, so that every scheduler takes it as it stands.
    name: String,
    program: String,
    /// For each task.
    cpus: Option<u16>,
    simulate: Option<Vec<String>>,
    /// That stage alone asks for a GPU, since the renderer uses none.
    simulates_on_gpu: bool,
    /// Lacks only its `--frames`.
    render: Vec<String>,
    /// Each task's `--frames`. No frame is in two, so no two tasks write one file.
    pub chunks: Vec<String>,
    movies: Option<Vec<String>>,
}

impl Plan {
    /// `request` names the scene, its overrides and its folders, with whole paths and no back end.
    pub fn new(
        job: &Job,
        source_frames: &[i32],
        program: String,
        request: &[String],
        chunk: Option<usize>,
        cpus: Option<u16>,
    ) -> Self {
        let command = |verb: &str, last: String| {
            let threads = cpus.map(|count| format!("--threads={count}"));
            [verb.to_owned()]
                .into_iter()
                .chain(request.iter().cloned())
                .chain(threads)
                .chain([last])
                .collect()
        };
        let every_frame = format!("--frames={}", ranges(&job.frames));
        let chunk = chunk.unwrap_or(FRAMES_PER_TASK.max(job.frames.len().div_ceil(MOST_TASKS)));
        let has_movies = !movie_formats(job, &job.shots[0]).is_empty();
        let plain = |letter: char| {
            if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' }
        };
        let simulates_on_gpu = job.backend == BackendKind::Gpu;
        let mut simulate: Vec<_> =
            command("simulate", format!("--frames={}", ranges(source_frames)));
        simulate.extend(simulates_on_gpu.then(|| "--backend=gpu".to_owned()));
        Self {
            name: job.stem.chars().take(64).map(plain).collect(),
            program,
            cpus,
            simulate: job.scene.domain().map(|_| simulate),
            simulates_on_gpu,
            render: command("render", "--no-movies".to_owned()),
            chunks: job.frames.chunks(chunk).map(ranges).collect(),
            // By then the frames are up to date, so this builds the movies and nothing else.
            movies: has_movies.then(|| command("render", every_frame)),
        }
    }
}

/// Rising frames as `--frames` takes them, with each even run as one range.
fn ranges(mut frames: &[i32]) -> String {
    let mut parts = Vec::new();
    while let [first, rest @ ..] = frames {
        let step = rest.first().map_or(1, |second| second.abs_diff(*first));
        let more = frames.windows(2).take_while(|pair| pair[1].abs_diff(pair[0]) == step).count();
        parts.push(match (more, step) {
            (0, _) => format!("{first}"),
            (_, 1) => format!("{first}-{}", frames[more]),
            _ => format!("{first}-{}x{step}", frames[more]),
        });
        frames = &frames[more + 1..];
    }
    parts.join(",")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::format::FrameRanges;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn written_ranges_read_back_as_the_same_frames(
            frames in prop::collection::btree_set(-20..40, 1..30)
        ) {
            let frames = Vec::from_iter(frames);
            let read: FrameRanges = ranges(&frames).parse().unwrap();
            prop_assert_eq!(Vec::from_iter(read.iter()), frames);
        }
    }
}
