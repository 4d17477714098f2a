//! `watch`, through its server. `pages/watch.rs` has its page.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Folder, Running, TINY_PLUME};

/// No test waits for its end.
const ENDLESS: &str = "--set animation.frames=3000 --set domain.resolution=48";

pub struct View {
    pub running: Running,
    pub address: String,
    host: String,
}

impl View {
    pub fn start(folder: &Folder, arguments: &str) -> Self {
        let words = Vec::from_iter(["watch"].into_iter().chain(arguments.split_whitespace()));
        Self::of_command(folder.command(&words))
    }

    fn of_command(command: Command) -> Self {
        let (running, line) = Running::start_with_line(command);
        let port = line.strip_prefix("http://127.0.0.1:").and_then(|it| it.strip_suffix("/\n"));
        let host = format!("127.0.0.1:{}", port.expect(&line));
        Self { running, address: line.trim().to_owned(), host }
    }

    /// The status and the body.
    fn send(&self, line: &str, headers: &str, body: &str) -> (u16, Vec<u8>) {
        let (mut stream, mut reply) = (TcpStream::connect(&self.host).unwrap(), Vec::new());
        let length = body.len();
        let request = format!(
            "{line} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_end(&mut reply).unwrap();
        let start = reply.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4;
        (str::from_utf8(&reply[9..12]).unwrap().parse().unwrap(), reply.split_off(start))
    }

    fn ask(&self, line: &str, body: &str) -> (u16, Vec<u8>) {
        self.send(line, &format!("Host: {}", self.host), body)
    }

    /// The first state that passes a test.
    #[track_caller]
    pub fn until(&self, is_reached: impl Fn(&Value) -> bool) -> Value {
        let (started, mut seen) = (Instant::now(), Value::Null);
        while seen.is_null() || !is_reached(&seen) {
            let about = ["error", "activity", "look"].map(|key| &seen[key]);
            assert!(started.elapsed() < Duration::from_secs(100), "it stays at {about:?}");
            seen = serde_json::from_slice(
                &self.ask(&format!("GET /state?after={}", seen["revision"]), "").1,
            )
            .unwrap();
        }
        seen
    }

    /// Every frame is final, in a look that is later than that of a state.
    #[track_caller]
    pub fn settles_after(&self, earlier: &Value) -> Value {
        self.until(|it| {
            it["look"].as_u64() > earlier["look"].as_u64()
                && count(it, "final") > 0
                && it["activity"].is_null()
                && count(it, "final") == frames(it).len()
        })
    }

    pub fn picture(&self, frame: i32) -> image::DynamicImage {
        image::load_from_memory(&self.ask(&format!("GET /frames/{frame}.png"), "").1).unwrap()
    }
}

fn frames(state: &Value) -> &[Value] {
    state["frames"].as_array().unwrap()
}

fn count(state: &Value, status: &str) -> usize {
    frames(state).iter().filter(|frame| frame["status"] == status).count()
}

#[track_caller]
fn assert_shows_what_run_writes(view: &View, folder: &Folder, flags: &str) {
    folder.run(&format!("run plume.toml --out apart --no-cache {flags}")).succeeds();
    assert!(view.picture(3) == folder.picture("apart/plume.0003.png"));
}

#[test]
fn each_save_gives_the_pictures_of_a_run_and_only_a_new_simulation_is_simulated() {
    let (folder, flags) = (Folder::with_plume(), "--set smoke.albedo=0.5");
    let view = View::start(&folder, &format!("plume.toml --out a {flags}"));
    let first = view.settles_after(&Value::Null);
    assert_shows_what_run_writes(&view, &folder, flags);
    let written = || folder.path("a/cache/plume.0003.vdb").metadata().unwrap().modified().unwrap();
    let at_first = written();

    let lit = format!("{TINY_PLUME}[light.sky]\nimage = 'sky.hdr'\n");
    folder.write("plume.toml", &lit);
    let refused = view.until(|it| !it["error"].is_null());
    assert!(
        refused["error"].as_str().unwrap().contains("plume.toml:20")
            && count(&refused, "final") == 4,
        "{refused}"
    );
    folder.write_sky("sky.hdr", 8, |_, _| [1.0, 0.5, 0.2]);
    let second = view.settles_after(&first);
    assert_shows_what_run_writes(&view, &folder, flags);
    folder.write_sky("sky.hdr", 16, |_, _| [0.2, 0.5, 1.0]);
    let third = view.until(|it| it["look"] != second["look"] && it["error"].is_null());
    let third =
        view.settles_after(&serde_json::json!({ "look": third["look"].as_u64().unwrap() - 1 }));
    assert_shows_what_run_writes(&view, &folder, flags);
    assert_eq!(written(), at_first);

    let faster = lit.replace("velocity = [0, 1, 0]", "velocity = [1, 2, 0]");
    folder.write("plume.toml", &faster);
    view.settles_after(&third);
    assert_shows_what_run_writes(&view, &folder, flags);
    assert_eq!(
        folder.json(&format!("run plume.toml --out a {flags}"))["simulate"]["frames_computed"],
        0
    );
    assert_eq!(folder.read("plume.toml"), faster.as_bytes());
}

#[test]
fn frames_come_as_they_are_simulated_and_a_save_cancels_the_old_work() {
    let folder = Folder::with_plume();
    let long = TINY_PLUME
        .replace("frames = 4", "frames = 3000")
        .replace("resolution = 24", "resolution = 48");
    folder.write("plume.toml", long);
    let view = View::start(&folder, "plume.toml");
    let streaming = view.until(|it| count(it, "draft") >= 2);
    assert!(streaming["activity"] == "simulating" && count(&streaming, "missing") > 0);
    folder.write("plume.toml", TINY_PLUME);
    view.settles_after(&streaming);
    assert_shows_what_run_writes(&view, &folder, "");
}

#[test]
fn a_frame_that_does_not_fit_in_memory_is_refused_on_the_page() {
    // The smoke fills the box, which no estimate foresees.
    let scene = |side: u32| {
        format!(
            "animation.frames = 1\ninitial.density = 1\n\
             domain = {{ min = [0, 0, 0], max = [1, 1, 1], resolution = 64 }}\n\
             render = {{ width = {side}, height = {side}, samples = 1 }}"
        )
    };
    let folder = Folder::new();
    folder.write("shot.toml", scene(1000));
    let foreseen = folder.json("check shot.toml")["memory_mib"].to_string();
    folder.write("shot.toml", scene(16));
    let mut command = folder.command(&["watch", "shot.toml"]);
    command.env("SLURM_MEM_PER_NODE", foreseen);
    let view = View::of_command(command);
    let mut state = view.settles_after(&Value::Null);

    for (side, words) in [(1000, "frame 1, with"), (4000, "a picture of 4000×4000 pixels")] {
        folder.write("shot.toml", scene(side));
        state = view.until(|it| it["error"].as_str().is_some_and(|it| it.contains(words)));
        assert!(state["error"].as_str().unwrap().contains("of memory, but this job may use"));
    }
    folder.write("shot.toml", scene(24));
    assert!(view.settles_after(&state)["error"].is_null());
    assert_eq!(view.picture(1).width(), 24);
}

#[test]
fn a_still_plate_is_read_again_when_its_file_changes() {
    let (folder, flags) = (Folder::with_plume(), "--set output.plate=plate.png");
    let paint = |scale: u32, color: [u8; 3]| {
        let plate = image::RgbImage::from_pixel(32 * scale, 48 * scale, color.into());
        plate.save(folder.path("next.png")).unwrap();
        std::fs::rename(folder.path("next.png"), folder.path("plate.png")).unwrap();
    };
    paint(1, [200, 40, 40]);
    let view = View::start(&folder, &format!("plume.toml {flags}"));
    let first = view.settles_after(&Value::Null);
    assert_shows_what_run_writes(&view, &folder, flags);
    paint(2, [40, 40, 200]);
    view.settles_after(&first);
    assert_shows_what_run_writes(&view, &folder, flags);
}

#[test]
fn a_run_gets_the_cache_at_once_and_keeps_what_it_made() {
    let folder = Folder::with_plume();
    let view = View::start(&folder, &format!("plume.toml {ENDLESS}"));
    view.until(|it| count(it, "draft") >= 1);
    folder.run("simulate plume.toml").succeeds();
    view.until(|it| it["activity"].as_str().is_some_and(|it| it.contains("save the scene")));
    folder.run("render plume.toml").succeeds();
    folder.write("plume.toml", format!("{TINY_PLUME}\n"));
    view.until(|it| it["activity"] == "simulating");
}

#[test]
fn the_frames_of_a_run_that_has_the_cache_are_shown_and_its_work_is_taken_up() {
    let folder = Folder::with_plume();
    let run = folder.start_until(&format!("simulate plume.toml {ENDLESS}"), "simulated frame 2");
    let view = View::start(&folder, &format!("plume.toml {ENDLESS}"));
    view.until(|it| {
        count(it, "draft") >= 1 && it["activity"] == "another command is simulating into the cache"
    });
    drop(run);
    view.until(|it| it["activity"] == "simulating");
}

#[test]
#[cfg(unix)]
fn an_interrupt_leaves_a_cache_that_resumes() {
    let folder = Folder::with_plume();
    let view = View::start(&folder, &format!("plume.toml {ENDLESS}"));
    view.until(|it| count(it, "draft") >= 2);
    let stopped = view.running.signal("INT").exits(130);
    assert!(!stopped.stderr.contains("error"), "{}", stopped.stderr);
    let next =
        folder.list("renders/plume/cache").iter().filter(|it| it.ends_with(".vdb")).count() + 1;
    let outcome =
        folder.run(&format!("simulate plume.toml {ENDLESS} --frames {next} --json")).succeeds();
    assert_eq!(
        outcome.says("resuming from the checkpoint").json()["simulate"]["frames_computed"],
        1
    );
}

#[test]
fn a_sequence_of_volumes_is_followed_as_it_grows() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache c --frames 1-2").succeeds();
    let small = "--set render={width=24,height=24}";
    let view = View::start(&folder, &format!("c/plume.####.vdb {small}"));
    assert_eq!(frames(&view.settles_after(&Value::Null)).len(), 2);
    folder.run("simulate plume.toml --cache c").succeeds();
    view.until(|it| count(it, "final") == 4);
    folder.run(&format!("render c/plume.####.vdb --out apart {small}")).succeeds();
    assert!(view.picture(3) == folder.picture("apart/plume.0003.png"));
}

#[test]
fn the_server_answers_only_its_own_page_about_its_own_things() {
    let folder = Folder::with_plume();
    let view = View::start(&folder, "plume.toml");
    let (state, host) = (view.settles_after(&Value::Null), &view.host);
    let port = host.split_once(':').unwrap().1;
    for (headers, status) in [
        (format!("Host: localhost:{port}\r\nOrigin: http://localhost:{port}"), 200),
        (format!("Host: elsewhere.test:{port}"), 403),
        (format!("Host: localhost.elsewhere.test:{port}"), 403),
        ("Host: 127.0.0.1".to_owned(), 403),
        (format!("Host: {host}\r\nOrigin: http://elsewhere.test:{port}"), 403),
        (format!("Host: {host}\r\nOrigin: http://127.0.0.1:1"), 403),
        (format!("Host: {host}\r\nOrigin: null"), 403),
    ] {
        for (line, body) in [("GET /", ""), ("GET /frames/1.png", ""), ("POST /focus", "2")] {
            assert_eq!(view.send(line, &headers, body).0, status, "{line} with {headers}");
        }
    }
    for line in [
        "GET /plume.toml",
        "GET /frames/../plume.toml",
        "GET /frames/9.png",
        "GET /frames/1.exr",
        "PUT /",
        "GET /camera",
    ] {
        assert_eq!(view.ask(line, "").0, 404, "{line}");
    }
    let blind = r#"{"position":[1,1,1],"look_at":[1,1,1],"up":[0,1,0],"fov":30}"#;
    for body in [blind, &blind.replacen("1,1,1", "1e39,1,1", 1), "{", "7"] {
        assert_eq!(view.ask("POST /camera", body).0, 400, "{body}");
    }
    assert_eq!(view.until(|_| true)["look"], state["look"]);

    folder
        .run(&format!("watch plume.toml --port {port}"))
        .exits(1)
        .says("choose another with --port");
    folder.run("watch absent.toml").exits(2).says("absent.toml");
    folder.run("watch plume.toml --no-cache").exits(2).says("--no-cache");
}
