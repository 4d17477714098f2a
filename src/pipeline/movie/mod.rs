//! Files that play a whole shot. They are built last, a frame at a time, from the frames on disk.

mod atlas;
mod mp4;
mod player;

use std::io::BufWriter;
use std::path::Path;
use std::time::Instant;

use super::journal::{Journal, Written};
use super::stills::{FrameInputs, ShotInputs, Still};
use super::{Failure, Job, Shot};
use crate::cache::store::{self, Draft};
use crate::cache::{Fingerprint, stamp};
use crate::cancellation::Cancellation;
use crate::format::{Picture, Viewing, gif};
use crate::scene::{Format, Scene};
pub(super) use atlas::check as check_atlas;
pub(crate) use player::PLAYBACK_KEYS_SCRIPT;

/// A GIF gives its size in 16 bits.
const LONGEST_GIF_SIDE: u32 = 65_535;

/// The frames of a movie, and how fast they play.
struct MovieFrames<'a> {
    shot: &'a Shot,
    frames: &'a [i32],
    inputs: ShotInputs,
    /// One for each frame.
    identities: &'a [FrameInputs],
    fps: f64,
    viewing: Viewing,
    cancellation: &'a Cancellation,
}

impl MovieFrames<'_> {
    /// A file of the frame at a place counted from 0.
    fn still(&self, place: usize, format: Format) -> Result<Still, Failure> {
        Failure::if_cancelled(self.cancellation)?;
        Ok(Still::new(self.shot, self.inputs, self.frames[place], self.identities[place], format))
    }

    /// The picture at a place counted from 0, laid over the background.
    fn picture(&self, place: usize) -> Result<Picture, Failure> {
        let mut picture = self.still(place, self.shot.movie_source())?.read_shown(&self.viewing)?;
        self.viewing.flatten(&mut picture);
        Ok(picture)
    }
}

/// Finds out before any rendering whether a shot's movies can be made.
pub(super) fn prepare(job: &Job, shot: &Shot, journal: &mut Journal) -> Result<(), Failure> {
    if job.movies
        && job.frames.len() < 2
        && !shot.scene.output().wants(Format::Atlas)
        && shot.still_formats().iter().all(|&still| !shot.scene.output().wants(still))
    {
        journal.warn([
            "a movie needs two frames or more; add \"png\" to output.formats to get this one",
        ]);
    }
    let settings = shot.scene.look(job.frames[0])?.settings;
    formats(job, shot).into_iter().try_for_each(|format| match format {
        Format::Mp4 => mp4::require_ffmpeg(),
        Format::Gif if settings.width.max(settings.height) > LONGEST_GIF_SIDE => Err(Failure::Usage(format!(
            "a GIF is at most {LONGEST_GIF_SIDE} pixels on a side; take \"gif\" out of output.formats"
        ))),
        _ => Ok(()),
    })
}

/// Builds those of a shot's movies that were not made from these frames.
pub(super) fn build_all(
    job: &Job,
    shot: &Shot,
    inputs: ShotInputs,
    identities: &[FrameInputs],
    journal: &mut Journal,
) -> Result<(), Failure> {
    let sequence =
        identities.iter().map(|it| it.shown).fold(Fingerprint::of_bytes(&[]), Fingerprint::and);
    let frames = inputs.shown().and(sequence);
    for format in formats(job, shot) {
        let fps = frame_rate(&shot.scene, &job.frames);
        let (path, made_from) = (shot.movie_path(format), with_recipe(format, frames.and(fps)));
        let movie = MovieFrames {
            shot,
            frames: &job.frames,
            inputs,
            identities,
            fps,
            viewing: shot.viewing()?,
            cancellation: &job.cancellation,
        };
        if format == Format::Atlas {
            journal.wrote(atlas::build(&movie, made_from, job.force)?);
            continue;
        }
        if !job.force && stamp::examine(&path, made_from)?.is_current() {
            continue;
        }
        let started = Instant::now();
        let warning = write_streamed(&path, made_from, &job.cancellation, &|out, stamp| {
            encode(format, &movie, stamp, out)
        })?;
        journal.wrote(Written {
            files: vec![path],
            warnings: Vec::from_iter(warning),
            picture_seconds: started.elapsed().as_secs_f64(),
            ..Written::default()
        });
    }
    Ok(())
}

/// Writes a file's contents, given the stamp to put in them.
pub(crate) type Encode<'a> = dyn Fn(&mut BufWriter<Draft>, &str) -> Result<(), Failure> + 'a;

/// For a file that grows with the number of frames, and so is never held in memory.
/// Returns a warning if another file had to make way.
pub(crate) fn write_streamed(
    path: &Path,
    inputs: Fingerprint,
    cancellation: &Cancellation,
    encode: &Encode,
) -> Result<Option<String>, Failure> {
    let mut out = BufWriter::new(store::create(path)?);
    let encoded = encode(&mut out, &stamp::blank(inputs));
    // Ctrl-C reaches ffmpeg too, whose failure is then no news.
    Failure::if_cancelled(cancellation)?;
    encoded.map_err(|cause| Failure::file("write", path, cause))?;
    let draft = out.into_inner().map_err(|cause| Failure::file("write", path, cause.error()))?;
    Ok(store::seal_and_commit(draft)?)
}

/// A movie that an older build made in another way is not current, whatever its frames.
fn with_recipe(format: Format, inputs: Fingerprint) -> Fingerprint {
    match format {
        Format::Mp4 => inputs.and(mp4::FILTERS),
        Format::Html => inputs.and(player::template()),
        _ => inputs,
    }
}

fn encode(
    format: Format,
    movie: &MovieFrames,
    stamp: &str,
    out: &mut BufWriter<Draft>,
) -> Result<(), Failure> {
    match format {
        Format::Mp4 => mp4::encode(movie, stamp, out.get_mut()),
        Format::Html => player::encode(movie, stamp, out),
        _ => gif::encode(out, movie.frames.len(), movie.fps, &movie.viewing, stamp, &|place| {
            movie.picture(place)
        }),
    }
}

/// Those that a job builds. Only an atlas may have a single frame.
pub(crate) fn formats(job: &Job, shot: &Shot) -> Vec<Format> {
    let is_built =
        |format: &Format| job.movies && (job.frames.len() >= 2 || *format == Format::Atlas);
    shot.movie_formats().into_iter().filter(is_built).collect()
}

/// A movie of every second frame plays at half the rate, so that the smoke keeps its speed.
pub(crate) fn frame_rate(scene: &Scene, frames: &[i32]) -> f64 {
    scene.animation().fps / f64::from(stride(frames))
}

/// The even gap between frames, or 1.
fn stride(frames: &[i32]) -> u32 {
    let mut gaps = frames.windows(2).map(|pair| pair[1].abs_diff(pair[0]));
    gaps.next().filter(|&first| gaps.all(|gap| gap == first)).unwrap_or(1)
}
