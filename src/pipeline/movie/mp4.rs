//! H.264 in an MP4 file, by way of the `ffmpeg` on the PATH.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::{ChildStdin, Command, Stdio};

use super::Reel;
use crate::pipeline::Failure;

/// The one form that every player takes: even sides, and 4:2:0 chroma with the Rec. 709 matrix.
const FILTERS: &str = "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p";
/// A low rate factor, since thin smoke is the first thing that an encoder turns into blocks.
const ENCODING: &str = "-c:v libx264 -crf 16 -colorspace bt709 -color_primaries bt709 \
                        -color_trc iec61966-2-1 -color_range tv -movflags +faststart";

pub(super) fn require_ffmpeg() -> Result<(), Failure> {
    Command::new("ffmpeg").arg("-version").output().map(drop).map_err(no_ffmpeg)
}

pub(super) fn encode(reel: &Reel, stamp: &str, out: &mut dyn Write) -> Result<(), Failure> {
    // ffmpeg has to seek in its output, so it cannot write to ours through a pipe.
    let scratch = tempfile::tempdir().map_err(Failure::work)?;
    let (movie, log) = (scratch.path().join("movie.mp4"), scratch.path().join("log"));
    let first = reel.picture(0)?;
    let mut ffmpeg = Command::new("ffmpeg")
        .args(["-loglevel", "error", "-f", "rawvideo", "-pixel_format", "rgba"])
        .args(["-video_size", &format!("{}x{}", first.width, first.height)])
        .args(["-framerate", &reel.fps.to_string(), "-i", "-", "-vf", FILTERS])
        .args(ENCODING.split_whitespace())
        // The track's name is the one text that comes before the index, however long that is.
        .args(["-metadata:s:v", &format!("handler_name={stamp}")])
        .arg(&movie)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(File::create(&log).map_err(Failure::work)?)
        .spawn()
        .map_err(no_ffmpeg)?;
    let fed = feed(reel, ffmpeg.stdin.take().expect("it was piped"));
    let status = ffmpeg.wait().map_err(Failure::work)?;
    if !status.success() {
        let complaint = fs::read_to_string(&log).unwrap_or_default();
        return Err(Failure::Work(format!("ffmpeg failed ({status}): {}", complaint.trim())));
    }
    fed?;
    File::open(&movie)
        .and_then(|mut file| io::copy(&mut file, out))
        .map(drop)
        .map_err(Failure::work)
}

fn feed(reel: &Reel, mut pipe: ChildStdin) -> Result<(), Failure> {
    (0..reel.frames.len()).try_for_each(|place| {
        pipe.write_all(reel.picture(place)?.pixels.as_flattened()).map_err(Failure::work)
    })
}

fn no_ffmpeg(cause: io::Error) -> Failure {
    Failure::Work(format!(
        "the format \"mp4\" needs ffmpeg on the PATH, and it cannot be started: {cause}; \
         install it, or take \"mp4\" out of output.formats"
    ))
}
