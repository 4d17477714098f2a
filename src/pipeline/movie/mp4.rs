//! H.264 in an MP4 file, by way of the `ffmpeg` on the PATH.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::process::{ChildStdin, Command, Stdio};

use super::{MovieFrames, stride};
use crate::cache::store::Draft;
use crate::format::{Picture, rate_as_fraction};
use crate::pipeline::Failure;

/// The one form that every player takes: 4:2:0 chroma with the Rec. 709 matrix. From version 7.1,
/// ffmpeg takes the colour tags from the frames, so the filters set them.
pub(super) const FILTERS: &str = "scale=out_color_matrix=bt709:out_range=tv,format=yuv420p,\
    setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1:range=tv";
/// A low rate factor, since thin smoke is the first thing that an encoder turns into blocks.
const ENCODING: &str = "-c:v libx264 -crf 16 -movflags +faststart -f mp4";

pub(super) fn require_ffmpeg() -> Result<(), Failure> {
    Command::new("ffmpeg").arg("-version").output().map(drop).map_err(no_ffmpeg)
}

pub(super) fn encode(movie: &MovieFrames, stamp: &str, out: &mut Draft) -> Result<(), Failure> {
    // ffmpeg has to seek in its output, so it cannot write to ours through a pipe.
    let scratch = out.scratch().map_err(Failure::work)?;
    let mut log = tempfile::tempfile().map_err(Failure::work)?;
    let first = with_even_sides(movie.picture(0)?);
    let (frames, seconds) = rate_as_fraction(movie.shot.scene.animation().fps);
    let rate = format!("{frames}/{}", u64::from(seconds) * u64::from(stride(movie.frames)));
    let mut ffmpeg = Command::new("ffmpeg")
        .args(["-loglevel", "error", "-f", "rawvideo", "-pixel_format", "rgba"])
        .args(["-video_size", &format!("{}x{}", first.width, first.height)])
        .args(["-framerate", &rate, "-i", "-", "-vf", FILTERS])
        .args(ENCODING.split_whitespace())
        // The track's name is the one text that comes before the index, however long that is.
        .args(["-metadata:s:v", &format!("handler_name={stamp}")])
        .arg(&scratch)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(log.try_clone().map_err(Failure::work)?)
        .spawn()
        .map_err(no_ffmpeg)?;
    let fed = feed(movie, ffmpeg.stdin.take().expect("it was piped"));
    let status = ffmpeg.wait().map_err(Failure::work)?;
    if !status.success() {
        let complaint = log.rewind().and_then(|()| io::read_to_string(log)).unwrap_or_default();
        return Err(Failure::Work(format!("ffmpeg failed ({status}): {}", complaint.trim())));
    }
    fed?;
    File::open(&scratch)
        .and_then(|mut file| io::copy(&mut file, out))
        .map(drop)
        .map_err(Failure::work)
}

fn feed(movie: &MovieFrames, mut pipe: ChildStdin) -> Result<(), Failure> {
    (0..movie.frames.len()).try_for_each(|place| {
        let picture = with_even_sides(movie.picture(place)?);
        pipe.write_all(picture.pixels.as_flattened()).map_err(Failure::work)
    })
}

/// 4:2:0 has no odd sides. Repeating the last column and row adds no edge, and resamples nothing.
fn with_even_sides(picture: Picture) -> Picture {
    let [width, height] = [picture.width, picture.height].map(|side| side.next_multiple_of(2));
    let mut pixels = Vec::with_capacity(width * height);
    for y in 0..height {
        let row = &picture.pixels[y.min(picture.height - 1) * picture.width..][..picture.width];
        pixels.extend_from_slice(row);
        pixels.resize((y + 1) * width, row[picture.width - 1]);
    }
    Picture { width, height, pixels }
}

fn no_ffmpeg(cause: io::Error) -> Failure {
    Failure::Work(format!(
        "the format \"mp4\" needs ffmpeg on the PATH, and it cannot be started: {cause}; \
         install it, or take \"mp4\" out of output.formats"
    ))
}
