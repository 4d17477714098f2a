//! GIFs, MP4s, players and previews.

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::support::{Folder, Outcome, outside};

/// Each frame's delay, in hundredths of a second.
fn gif_delays(folder: &Folder, name: &str) -> Vec<u16> {
    let bytes = folder.read(name);
    let frames = gif::DecodeOptions::new().read_info(&bytes[..]).unwrap().into_iter();
    frames.map(|frame| frame.unwrap().delay).collect()
}

#[test]
fn a_gif_needs_no_other_format() {
    let folder = Folder::with_plume();
    folder.run("run plume.toml --cache cache --out all").succeeds();
    folder
        .run("run plume.toml --cache cache --out exr --set output.formats=['exr','gif']")
        .succeeds();
    folder.run("run plume.toml --cache cache --out gif --set output.formats=['gif']").succeeds();
    assert_eq!(folder.list("gif"), [".frames", "plume.gif"]);
    assert_eq!(gif_delays(&folder, "all/plume.gif").len(), 4);
    for other in ["exr/plume.gif", "gif/plume.gif"] {
        assert!(folder.read(other) == folder.read("all/plume.gif"), "{other}");
    }
}

#[test]
fn a_gif_of_every_second_frame_keeps_the_smokes_speed() {
    let folder = Folder::with_plume();
    folder.run("run plume.toml --out . --frames 1-4x2 --set animation.fps=25").succeeds();
    assert_eq!(gif_delays(&folder, "plume.gif"), [8, 8]);
}

#[test]
#[cfg(unix)] // Windows has no file with < in its name.
fn a_player_holds_every_frame_and_keeps_the_scenes_name_as_text() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let folder = Folder::new();
    folder.write("<b>&{frames}.toml", crate::support::TINY_PLUME);
    folder.run("run <b>&{frames}.toml --out . --set output.formats=['png','html']").succeeds();
    let page = String::from_utf8(folder.read("<b>&{frames}.html")).unwrap();
    assert!(page.contains("<title>&lt;b>&amp;{frames}</title>") && !page.contains("<b>"));
    let frames: Vec<_> =
        page.split("src=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert_eq!(frames.len(), 4);
    let last = frames[3].strip_prefix("data:image/png;base64,").unwrap();
    folder.write("last.png", BASE64_STANDARD.decode(last).unwrap());
    assert_eq!(folder.green("last.png"), folder.green("<b>&{frames}.0004.png"));
}

#[test]
fn a_missing_ffmpeg_is_reported_before_any_work() {
    let folder = Folder::with_plume();
    let mut command = folder.command(&["run", "plume.toml", "--set", "output.formats=['mp4']"]);
    Outcome::from(command.env("PATH", folder.path(".")).output().unwrap())
        .exits(1)
        .says("needs ffmpeg");
    assert_eq!(folder.list("."), ["plume.toml"]);
}

/// Runs `check` with an ffmpeg from before version 7.1 and with one from after, which tag differently.
fn with_each_ffmpeg(check: fn(&Mp4Maker)) {
    for ffmpeg in ["PLUMETRACE_FFMPEG", "PLUMETRACE_RECENT_FFMPEG"].into_iter().filter_map(outside)
    {
        check(&Mp4Maker { folder: Folder::with_plume(), ffmpeg });
    }
}

struct Mp4Maker {
    folder: Folder,
    ffmpeg: PathBuf,
}

impl Mp4Maker {
    fn run(&self, flags: &str) -> Outcome {
        let line = format!("run plume.toml --out . --set output.formats=png,mp4 {flags}");
        let mut command = self.folder.command(&line.split_whitespace().collect::<Vec<_>>());
        if self.ffmpeg.is_absolute() {
            command.env("PATH", self.ffmpeg.parent().unwrap());
        }
        Outcome::from(command.output().unwrap()).succeeds()
    }

    /// Every frame's red, green and blue.
    fn decoded(&self) -> Vec<u8> {
        let mut decode = Command::new(&self.ffmpeg);
        decode.arg("-i").arg(self.folder.path("plume.mp4"));
        decode.args(["-f", "rawvideo", "-pix_fmt", "rgb24", "-"]).output().unwrap().stdout
    }

    /// What ffprobe says of the video.
    fn stream(&self) -> Value {
        let mut probe = Command::new(self.ffmpeg.with_file_name("ffprobe"));
        probe.args(["-show_streams", "-of", "json"]).arg(self.folder.path("plume.mp4"));
        Outcome::from(probe.output().unwrap()).succeeds().json()["streams"][0].take()
    }
}

#[test]
fn an_mp4_of_an_odd_size_decodes_to_its_frames() {
    with_each_ffmpeg(|maker| {
        maker.run("--set render.width=33");
        maker.run("--set render.width=33").says("nothing to do");
        let video = maker.decoded();
        assert_eq!(video.len(), 4 * 34 * 48 * 3);
        let last = video[3 * 34 * 48 * 3..].chunks(34 * 3).flat_map(|row| row.chunks(3).take(33));
        let green = maker.folder.green("plume.0004.png").1;
        let error: u32 =
            last.zip(&green).map(|(pixel, &green)| u32::from(pixel[1].abs_diff(green))).sum();
        let light: u32 = green.iter().copied().map(u32::from).sum();
        assert!(error < light / 8, "an error of {error} in {light}");
    });
}

#[test]
fn an_mp4_of_an_odd_size_has_its_background_up_to_every_edge() {
    with_each_ffmpeg(|maker| {
        let clear = "--set smoke.extinction=0 --set output.background=[0.8,0.4,0.1]";
        maker.run(&format!("--set render.width=33 --set render.height=47 {clear}"));
        let video = maker.decoded();
        assert_eq!(video.len(), 4 * 34 * 48 * 3);
        // The background's sRGB codes. Rounding to Y'CbCr and back moves them by a few.
        for (code, expected) in video.into_iter().zip([231, 170, 89].into_iter().cycle()) {
            assert!(code.abs_diff(expected) <= 3, "{code} for {expected}");
        }
    });
}

#[test]
fn an_mp4_is_tagged_with_its_colours_and_its_exact_rate() {
    with_each_ffmpeg(|maker| {
        for (flags, rate) in [
            ("--set animation.fps=23.976", "24000/1001"),
            ("--set animation.fps=23.976 --set animation.frames=11 --frames 1-11x5", "4800/1001"),
            ("--set animation.fps=12.5", "25/2"),
        ] {
            maker.run(flags);
            let stream = maker.stream();
            let keys =
                ["color_space", "color_primaries", "color_transfer", "color_range", "r_frame_rate"];
            assert_eq!(
                keys.map(|key| &stream[key]),
                ["bt709", "bt709", "iec61966-2-1", "tv", rate]
            );
        }
    });
}

#[test]
fn a_preview_is_small_and_keeps_to_its_own_folders() {
    let folder = Folder::with_plume();
    let large = "--set domain.resolution=300 --set render.width=960 --set render.height=1440";
    let json = folder.json(&format!("run plume.toml --preview --frames 1 --cache cache {large}"));
    assert_eq!(json["simulate"]["cells"][1], 65);
    assert_eq!(folder.list("renders/plume"), ["preview"]);
    assert_eq!(folder.list("cache"), ["preview"]);
    assert_eq!(folder.green("renders/plume/preview/plume.0001.png").0, 240);
}

#[test]
fn a_preview_with_no_cache_of_its_own_shows_the_finals() {
    let folder = Folder::with_plume();
    let request = "plume.toml --frames 1 --set domain.resolution=72 --set render.samples=2";
    folder.run(&format!("render {request} --preview")).exits(1).says("is missing");
    folder.run(&format!("simulate {request}")).succeeds();
    folder.run(&format!("render {request} --preview")).succeeds();
    assert_eq!(folder.list("renders/plume"), ["cache", "preview"]);
    folder.run(&format!("render {request} --set render.samples=1")).succeeds();
    let picture = |name| folder.read(&format!("renders/plume/{name}/plume.0001.exr"));
    assert!(picture("preview") == picture("."));
}

#[test]
fn a_preview_has_the_brightness_of_the_final() {
    let folder = Folder::with_plume();
    let mean = |flag: &str, picture: &str| {
        let final_size =
            "--set domain.resolution=96 --set render.width=280 --set render.height=420";
        folder.run(&format!("run plume.toml --frames 4 --out . {final_size} {flag}")).succeeds();
        let green = folder.green(picture).1;
        green.iter().copied().map(f64::from).sum::<f64>() / green.len() as f64
    };
    let ratio = mean("--preview", "preview/plume.0004.png") / mean("", "plume.0004.png");
    assert!((0.8..1.25).contains(&ratio), "{ratio}");
}
