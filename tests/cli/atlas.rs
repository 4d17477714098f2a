//! The format `"atlas"`.

use glam::{Vec2, Vec4};
use serde_json::{Value, json};

use crate::support::Folder;

const ATLAS: &str = "run plume.toml --out a --set output={formats='atlas,exr,png',layers='six_way,motion',transparent=true}";

fn description(folder: &Folder) -> Value {
    serde_json::from_slice(&folder.read("a/plume.atlas.json")).unwrap()
}

#[test]
fn the_sheets_hold_each_frames_own_values_from_the_top_left() {
    let folder = Folder::with_plume();
    let outcome =
        folder.run(&format!("{ATLAS} --set animation.frames=5 --set smoke.glow={{}}")).succeeds();
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let about = description(&folder);
    assert_eq!(
        ["columns", "rows", "frames", "fps"].map(|key| about[key].as_f64().unwrap()),
        [3.0, 3.0, 5.0, 24.0]
    );
    let scale = |table: &str, key: &str| about[table][key].as_f64().unwrap() as f32;
    let [color, positive, negative] = ["png", "positive.png", "negative.png"]
        .map(|it| folder.picture(&format!("a/plume.atlas.{it}")).into_rgba8());
    let motion = folder.picture("a/plume.atlas.motion.png");
    let motion = motion.as_rgb16().unwrap();
    assert_eq!(color.dimensions(), (96, 144));
    let linear = |code: u8| match f32::from(code) / 255.0 {
        low @ ..0.04045 => low / 12.92,
        high => ((high + 0.055) / 1.055).powf(2.4),
    };
    for frame in 0..5 {
        let stem = format!("a/plume.{:04}", frame + 1);
        let (own, channel) = (folder.picture(&format!("{stem}.png")).into_rgba8(), |name: &str| {
            folder.channel(&format!("{stem}.exr"), name)
        });
        let sides = ["right", "top", "back", "left", "bottom", "front"]
            .map(|it| channel(&format!("six_way.{it}")));
        let glows = ["R", "G", "B"].map(|it| channel(&format!("six_way_glow.{it}")));
        let (alphas, ways) = (channel("A"), [channel("forward.u"), channel("forward.v")]);
        for (at, (x, y, pixel)) in own.enumerate_pixels().enumerate() {
            let place = (frame % 3 * 32 + x, frame / 3 * 48 + y);
            let way = Vec2::from([0, 1].map(|it| f32::from(motion[place][it]) / 32_767.5 - 1.0))
                * scale("motion", "scale");
            if pixel[3] == 0 {
                // Padding: all of this smoke is lit from the front, and moves.
                assert!(
                    color[place][3] == 0
                        && color[place][0] > 0
                        && negative[place][2] > 0
                        && way != Vec2::ZERO,
                    "{place:?}"
                );
                continue;
            }
            assert_eq!(color[place], *pixel);
            // The last tile has no next to be corrected by.
            assert!(frame < 4 || way.distance(Vec2::new(ways[0][at], ways[1][at])) < 1e-3);
            assert!((f32::from(positive[place][3]) / 255.0 - alphas[at]).abs() < 0.004);
            let glow =
                glows.iter().map(|it| it[at]).sum::<f32>() / 3.0 / scale("six_way", "glow_scale");
            assert!((f32::from(negative[place][3]) / 255.0 - glow).abs() < 0.004);
            for (code, side) in
                positive[place].0[..3].iter().chain(&negative[place].0[..3]).zip(&sides)
            {
                assert!(
                    (linear(*code) * alphas[at] - side[at] / scale("six_way", "scale")).abs()
                        < 0.01
                );
            }
        }
    }
    assert_eq!((color[(95, 143)].0, motion[(95, 143)].0), ([0; 4], [32_768, 32_768, 0]));
}

#[test]
fn another_order_or_a_lost_file_redoes_only_the_atlas() {
    let folder = Folder::with_plume();
    folder.run(ATLAS).succeeds();
    folder.run(ATLAS).succeeds().says("nothing to do");
    let [usual, ways] = ["positive", "motion"]
        .map(|it| folder.picture(&format!("a/plume.atlas.{it}.png")).into_rgba16());
    std::fs::remove_file(folder.path("a/plume.atlas.negative.png")).unwrap();
    assert_eq!(folder.json(ATLAS)["files"].as_array().unwrap().len(), 6);

    let report = folder
        .json(&format!("{ATLAS} --set output.atlas={{channels=['top','right'],green='down'}}"));
    assert_eq!(
        (&report["render"]["frames_rendered"], &description(&folder)["six_way"]["channels"]),
        (&json!(0), &json!(["top", "right"]))
    );
    let [other, flipped] = ["positive", "motion"]
        .map(|it| folder.picture(&format!("a/plume.atlas.{it}.png")).into_rgba16());
    assert!(usual.pixels().zip(other.pixels()).all(|(a, b)| b.0 == [a[1], a[0], 0, 0]));
    assert!(
        ways.pixels()
            .zip(flipped.pixels())
            .all(|(a, b)| a[0] == b[0] && a[1].abs_diff(u16::MAX - b[1]) <= 1)
    );

    folder.run("run plume.toml --out b --frames 2 --set output.formats=atlas").succeeds();
    assert_eq!(
        folder.list("b"),
        [".frames", "cache", "plume.atlas.html", "plume.atlas.json", "plume.atlas.png"]
    );
}

#[test]
fn an_atlas_that_cannot_hold_its_frames_is_refused_and_cut_smoke_gets_a_warning() {
    let folder = Folder::with_plume();
    for command in ["run", "check", "farm --for slurm"] {
        let refused = |flags: &str| {
            folder.run(&format!("{command} plume.toml --set output.formats=atlas {flags}")).exits(2)
        };
        refused("--set output.atlas={columns=3,rows=1}")
            .says("3×1 = 3 tiles, which is too few for 4 frames");
        refused("--set output.atlas.columns=600").says("19200×48 pixels");
        refused("--set output.atlas.channels=['up']").says("\"top\"");
    }
    assert_eq!(folder.list("."), ["plume.toml"]);
    let high = "--set camera={position=[0.5,0.9,2.5],look_at=[0.5,0.9,0.5]}";
    folder
        .run(&format!("{ATLAS} {high}"))
        .succeeds()
        .says("border of 4 of the atlas's tiles (bottom), first in frame 1");
}

#[test]
fn a_tile_warped_by_its_vectors_is_twice_as_close_to_the_next() {
    for template in ["game-smoke", "game-fire"] {
        let folder = Folder::new();
        folder.run(&format!("new {template}")).succeeds();
        let two = "--frames 1-2 --no-cache --set playback={} --set output={formats='atlas',layers='motion',atlas={rows=1}}";
        folder.run(&format!("run {template}.toml --out . {two}")).succeeds();
        let about: Value =
            serde_json::from_slice(&folder.read(&format!("{template}.atlas.json"))).unwrap();
        let [mut colors, ways] = ["png", "motion.png"]
            .map(|it| folder.picture(&format!("{template}.atlas.{it}")).into_rgba32f());
        colors
            .pixels_mut()
            .for_each(|it| it.0 = (Vec4::from(it.0).powf(2.2).with_w(1.0) * it[3]).into());
        let error = |scale: f32| {
            let squares = ways.enumerate_pixels().filter(|(x, ..)| *x < 256).map(|(x, y, way)| {
                let place = Vec2::new(x as f32, y as f32)
                    + scale * Vec2::new(2.0 * way[0] - 1.0, 1.0 - 2.0 * way[1]);
                let place = place.clamp(Vec2::ZERO, Vec2::splat(255.0));
                let next = image::imageops::interpolate_bilinear(&colors, 256.0 + place.x, place.y)
                    .unwrap();
                Vec4::from(next.0).distance_squared(colors[(x, y)].0.into())
            });
            squares.sum::<f32>().sqrt()
        };
        let closer = error(0.0) / error(about["motion"]["scale"].as_f64().unwrap() as f32);
        eprintln!("{template}: {closer} times as close");
        assert!(closer > 2.0, "{template}: {closer}");
    }
}
