//! Glow and motion blur, from scene keys to files.

use std::io::Cursor;

use crate::support::{Folder, TINY_PLUME};

const VOLUME: &str = "render cache/plume.0004.vdb --set render.width=32 --set render.height=48";

#[test]
fn glow_and_blur_change_the_pictures_and_keep_the_simulation() {
    let folder = Folder::with_plume();
    let run = |flags: &str| {
        let report = folder.json(&format!("run plume.toml --cache cache --out out {flags}"));
        (report["simulate"]["frames_computed"].clone(), folder.green("out/plume.0004.png"))
    };
    let (_, plain) = run("");
    for flags in ["--set smoke.glow={}", "--set camera.shutter=1"] {
        let (computed, picture) = run(flags);
        assert_eq!(computed, 0);
        assert_ne!(picture, plain, "{flags}");
        assert_eq!(run("").1, plain);
    }
}

#[test]
fn they_look_the_same_with_any_cache_and_threads() {
    let folder = Folder::new();
    folder.write("plume.toml", format!("{TINY_PLUME}\n[smoke.glow]\n[camera]\nshutter = 0.5\n"));
    folder.run("run plume.toml --cache cache --out fresh --threads 3").succeeds();
    folder.run("render plume.toml --cache cache --out cached --threads 1").succeeds();
    folder.run("run plume.toml --no-cache --out direct").succeeds();
    folder.assert_same_files("fresh", "cached");
    folder.assert_same_files("fresh", "direct");
}

#[test]
fn an_imported_file_glows_by_a_named_grid_and_blurs_by_its_velocity() {
    let folder = Folder::with_plume();
    folder.run("simulate plume.toml --cache cache").succeeds();
    let picture = |out: &str, flags: &str, words: &str| {
        folder.run(&format!("{VOLUME} --out {out} {flags}")).succeeds().says(words);
        let name = folder.list(out).into_iter().find(|name| name.ends_with(".png")).unwrap();
        folder.green(&format!("{out}/{name}"))
    };
    let plain = picture("a", "", "");
    assert_ne!(picture("b", "--set smoke.glow.grid=\"density\"", ""), plain);
    let missing = "--set smoke.glow.grid=\"flame\" --set smoke.smoothing=0";
    assert_eq!(picture("c", missing, "no float grid `flame`"), plain);
    assert_ne!(picture("d", "--set camera.shutter=1", ""), plain);
    assert_eq!(picture("e", "--set camera.shutter=1 --set volume.velocity_scale=0", ""), plain);
}

#[test]
fn glow_in_clear_air_survives_in_a_transparent_png() {
    let folder = Folder::with_plume();
    let keys =
        "--set smoke.extinction=0 --set smoke.glow.intensity=5 --set output.transparent=true";
    folder.run(&format!("run plume.toml --no-cache --out out {keys}")).succeeds();
    let file = Cursor::new(folder.read("out/plume.0004.png"));
    let mut reader = png::Decoder::new(file).read_info().unwrap();
    let mut codes = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut codes).unwrap();
    assert_eq!(codes[3], 0);
    assert!(codes.chunks(4).any(|pixel| pixel[0] > 200 && pixel[2] < 150 && pixel[3] > 200));
}

#[test]
fn keys_that_cannot_work_are_refused_with_the_cause() {
    let folder = Folder::with_plume();
    for (flags, words) in [
        ("--set smoke.glow={} --set cache.grids=[\"density\"]", "must include \"temperature\""),
        ("--set camera.shutter=0.5 --set cache.grids=[\"density\"]", "must include \"vel\""),
        ("--set smoke.glow.grid=\"flame\"", "in a simulation"),
        ("--set smoke.glow.range=[1,1]", "lower number to a higher"),
        ("--set camera.shutter=2", "from 0 to 1"),
    ] {
        folder.run(&format!("run plume.toml {flags}")).exits(2).says(words);
    }
}
