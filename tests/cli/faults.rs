//! Wrong requests, signals, and a machine that runs short.

use crate::support::{Folder, TINY_PLUME};

#[test]
fn a_wrong_request_exits_2_before_any_work() {
    let folder = Folder::with_plume();
    for (line, words) in [
        ("run plume.toml --set render.sampels=4", "samples"),
        ("run plume.toml --frames 3-9", "the animation runs from 1 to 4"),
        ("run plume.toml --frames soon", "--frames"),
        ("run plume.toml --threads 0", "--threads"),
        ("run plume.toml --threads 1,2", "--threads"),
        ("run plume.toml --cache here --no-cache", "--no-cache"),
        ("render plume.toml --no-cache", "never simulates"),
        ("render plume.toml --save-scene copy.toml", "--save-scene"),
        ("run absent.toml", "absent.toml"),
    ] {
        assert_eq!(folder.run(&format!("{line} --json")).exits(2).says(words).stdout, "");
    }
    assert_eq!(folder.list("."), ["plume.toml"]);
}

#[test]
fn a_domain_or_picture_too_big_for_memory_is_refused_with_its_size() {
    let folder = Folder::with_plume();
    for command in ["run", "check"] {
        let outcome = folder.run(&format!("{command} plume.toml --set domain.resolution=30000"));
        outcome.exits(2).says("20000×30000×20000 cells needs").says("iB of memory");
        let sides = "--set render.width=1000000 --set render.height=1000000";
        folder
            .run(&format!("{command} plume.toml {sides}"))
            .exits(2)
            .says("1000000×1000000 pixels needs");
    }
    assert_eq!(folder.list("."), ["plume.toml"]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_limit_on_the_process_or_the_job_counts_as_the_memory() {
    let folder = Folder::with_plume();
    for (limit, words) in [
        ("ulimit -v 1048576", "`ulimit -v` allows 1.00 GiB"),
        ("export SLURM_MEM_PER_NODE=1024", "this job may use 1.00 GiB"),
    ] {
        let script =
            format!("{limit}; plumetrace run plume.toml --threads 2 --set domain.resolution=400");
        folder.shell(&script).exits(2).says(words);
    }
}

#[test]
fn smoke_that_cannot_be_seen_gets_one_warning() {
    let folder = Folder::with_plume();
    assert!(!folder.run("run plume.toml").succeeds().stderr.contains("warning"));
    folder.write(
        "plume.toml",
        format!("{TINY_PLUME}[camera]\nposition = [0, 0, 5]\nlook_at = [0, 0, 9]"),
    );
    let outcome = folder.run("run plume.toml --quiet").succeeds().says("no lit smoke");
    assert_eq!(outcome.stderr.matches("warning").count(), 1);
}

#[test]
fn an_emitter_outside_the_domain_gets_a_warning() {
    let outcome = Folder::with_plume().run("run plume.toml --set emitter.0.translate=[9,0,0]");
    outcome.succeeds().says("warning").says("outside");
}

#[test]
#[cfg(not(feature = "gpu"))]
fn the_gpu_is_never_swapped_for_the_cpu_in_silence() {
    let outcome = Folder::with_plume().run("run plume.toml --backend gpu");
    assert_ne!(outcome.says("--features gpu").status, Some(0));
}

#[test]
fn a_folder_that_cannot_be_written_gets_a_message_and_status_1() {
    let folder = Folder::with_plume();
    for extra in ["", "--no-cache"] {
        folder
            .run(&format!("run plume.toml --out plume.toml/out {extra}"))
            .exits(1)
            .says("plume.toml/out");
    }
}

#[cfg(unix)]
mod unix {
    use std::thread;
    use std::time::Duration;

    use super::*;

    /// Stops a long run, carries it a little further, and holds the result against a straight run.
    fn stop_and_resume(signal: &str, after: &str) -> (Option<i32>, serde_json::Value) {
        let folder = Folder::with_plume();
        let run = "run plume.toml --set animation.frames=5000";
        let status =
            folder.start_until(&format!("{run} --out stopped"), after).signal(signal).status;
        let made =
            folder.list("stopped/cache").iter().filter(|name| name.ends_with(".vdb")).count();
        let further = format!("{run} --frames 1-{}", made + 2);
        let resumed = folder.run(&format!("{further} --out stopped --json")).succeeds();
        assert!(!resumed.stderr.contains("warning"), "{}", resumed.stderr);
        folder.run(&format!("{further} --out straight")).succeeds();
        for (stopped, straight) in [("stopped", "straight"), ("stopped/cache", "straight/cache")] {
            // The manifests differ, as the stopped run had claimed more frames.
            for name in folder.list(stopped) {
                if name.ends_with(".manifest") {
                    let _ = [stopped, straight]
                        .map(|side| std::fs::remove_file(folder.path(side).join(&name)));
                }
            }
            folder.assert_same_files(stopped, straight);
        }
        (status, resumed.json())
    }

    #[test]
    fn ctrl_c_and_sigterm_exit_130_and_lose_no_simulated_frame() {
        for signal in ["INT", "TERM"] {
            let (status, resumed) = stop_and_resume(signal, "rendered frame 3");
            assert_eq!(status, Some(130));
            assert_eq!(resumed["simulate"]["frames_computed"], 2);
        }
    }

    #[test]
    fn after_kill_9_a_run_goes_on_to_the_same_bits() {
        for frame in [1, 4, 9] {
            assert_eq!(stop_and_resume("KILL", &format!("rendered frame {frame}")).0, None);
        }
    }

    #[test]
    fn a_killed_run_goes_on_from_a_checkpoint_that_it_saved_along_the_way() {
        for setting in ["domain.resolution=64", "edition=2"] {
            kill_and_go_on(&format!(
                "simulate plume.toml --set {setting} --set animation.frames=9999"
            ));
        }
    }

    fn kill_and_go_on(simulate: &str) {
        let folder = Folder::with_plume();
        let mut running = folder.start_until(&format!("{simulate} --cache killed"), "frame 1");
        while !folder.path("killed/plume.checkpoint").exists() {
            running.read_until("frame");
        }
        drop(running);
        let next = folder.list("killed").iter().filter(|name| name.ends_with(".vdb")).count() + 1;
        let further = format!("{simulate} --frames {next}");
        folder.run(&format!("{further} --cache killed")).succeeds().says("resuming from");
        folder.run(&format!("{further} --cache straight")).succeeds();
        assert!(folder.read("killed/plume.checkpoint") == folder.read("straight/plume.checkpoint"));
    }

    #[test]
    fn sigterm_stops_a_pre_roll_or_a_long_frame_which_then_goes_on_to_the_same_bits() {
        for (setting, moment) in [
            ("animation.preroll=60", "in the pre-roll"),
            ("solver.steps_per_frame=1500", "after step"),
        ] {
            let folder = Folder::with_plume();
            let simulate = "simulate plume.toml --frames 1 --set domain.resolution=8";
            let long = format!("{simulate} --set {setting}");
            let stopped = format!("{long} --cache stopped");
            // Until it has taken a step there is nothing to save, so the wait grows.
            for wait in (0..).map(|doublings| Duration::from_millis(5 << doublings)) {
                // After other values, a run has something to say before its first frame.
                folder.run(&format!("{simulate} --cache stopped")).succeeds();
                let before = folder.read("stopped/plume.checkpoint");
                let running = folder.start_until(&stopped, "simulating again");
                thread::sleep(wait);
                running.signal("TERM").exits(130);
                if folder.read("stopped/plume.checkpoint") != before {
                    break;
                }
            }
            folder.run(&stopped).succeeds().says(&format!("resuming from the checkpoint {moment}"));
            folder.run(&format!("{long} --cache straight")).succeeds();
            folder.assert_same_files("stopped", "straight");
        }
    }

    #[test]
    fn what_kill_9_leaves_of_a_movie_is_cleared_by_the_next_run() {
        use std::os::unix::fs::PermissionsExt;
        let folder = Folder::with_plume();
        let run = "run plume.toml --out out --set output.formats=png";
        // In place of an encoder, it writes a little and then kills the command that started it.
        let encoder = "#!/bin/sh\n[ $1 = -version ] && exit\n\
                       for last; do :; done; echo half >\"$last\"; kill -KILL $PPID";
        folder.write("bin/ffmpeg", encoder);
        std::fs::set_permissions(folder.path("bin/ffmpeg"), PermissionsExt::from_mode(0o755))
            .unwrap();
        let hidden = || folder.list("out").iter().filter(|name| name.starts_with('.')).count();
        let killed = folder.shell(&format!("export PATH=$PWD/bin:$PATH; plumetrace {run},mp4"));
        assert_eq!((killed.status, hidden()), (None, 2));
        folder.run(&format!("{run},gif")).succeeds();
        assert_eq!(hidden(), 0);
    }

    #[test]
    fn a_run_under_nohup_outlives_a_hangup() {
        let script = "trap '' HUP; (plumetrace run plume.toml --set animation.frames=40) 2>log & \
                      until grep -q frame log; do sleep 0.01; done; kill -HUP $!; wait $!";
        Folder::with_plume().shell(script).succeeds();
    }

    #[test]
    fn a_full_disk_gets_a_message_and_status_1_and_finished_frames_stay_whole() {
        let folder = Folder::with_plume();
        folder.run("run plume.toml --out full --frames 1-2").succeeds();
        // A write past the limit fails as it does on a full disk.
        let outcome = folder.shell("ulimit -f 2; plumetrace run plume.toml --out full");
        outcome.exits(1).says("cannot write full/cache/plume.0003.vdb: File too large");
        assert_eq!(folder.json("run plume.toml --out full")["simulate"]["frames_computed"], 2);
        folder.run("run plume.toml --out straight --frames 1-4").succeeds();
        folder.assert_same_files("full", "straight");
        folder.assert_same_files("full/cache", "straight/cache");
    }

    #[test]
    fn closed_streams_stop_no_work() {
        let folder = Folder::with_plume();
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(&["run", "plume.toml", "--json"]);
        let status = command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0));
        assert!(folder.path("renders/plume/plume.gif").exists());
        folder.shell("plumetrace check plume.toml >&- 2>&-").succeeds();
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_result_that_cannot_be_stored_is_a_failure() {
        Folder::with_plume()
            .shell("plumetrace check plume.toml >/dev/full")
            .exits(1)
            .says("stdout");
    }
}
