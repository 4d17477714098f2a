//! The page that plays an atlas.

use super::*;

/// A ball of smoke crosses the picture to the upper right, by a quarter of its own width in two frames.
const SCENE: &str = r#"
animation = { frames = 8, fps = 20 }
domain = { min = [-1, -1, -1], max = [1, 1, 1], resolution = 40 }
solver = { velocity = [1.5, 1, 0], vorticity = 0 }
initial.density = "clamp(8 - 25 * length($P + [0.4, 0.3, 0]), 0, 1)"
camera = { position = [0, 0, 5], look_at = [0, 0, 0], orthographic = 2 }
smoke = { extinction = 12, edge_fade = 0 }
render = { width = 64, height = 64 }
output = { formats = ["atlas"], layers = ["six_way", "motion"] }
"#;

fn playing(name: &str, flags: &[&str]) -> Option<Browser> {
    let mut browser = Browser::start()?;
    let scene = format!("{name}.toml");
    browser.folder.write(&scene, SCENE);
    browser.folder.run_with(&[&["run", &scene, "--out", "."], flags].concat()).succeeds();
    browser.open(&format!("{name}.atlas.html"));
    browser.expect(FRAME, "frame 2");
    Some(browser)
}

/// The canvas's green, above that of its corner.
fn shown(browser: &mut Browser) -> Vec<f64> {
    let codes = "[...$('canvas').getContext('2d').getImageData(0, 0, 64, 64).data.filter((_, at) => at % 4 == 1)]";
    let codes: Vec<f64> = serde_json::from_value(browser.ask(codes)).unwrap();
    codes.iter().map(|code| code - codes[0]).collect()
}

fn distance(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn the_mouse_moves_the_light_and_the_keys_step() {
    let Some(mut browser) = playing("<!--<script>{sheets}&", &["--frames", "1-4"]) else { return };
    assert_eq!(browser.ask("document.title"), "<!--<script>{sheets}&");
    assert_scrubbing_pauses(&mut browser, "#scrub", 0.99, "frame 4");
    assert_keys_step_and_play(&mut browser);
    let [x, y] = browser.point_on("canvas", 0.5);
    let mut middle_of_light = |[right, down]: [f64; 2]| {
        browser.move_mouse([x + 200.0 * right, y + 200.0 * down]);
        browser.expect(
            "parseFloat($('#sun').style.left) + parseFloat($('#sun').style.top) | 0",
            (x + y + 200.0 * (right + down)) as i64,
        );
        let codes = shown(&mut browser);
        let mean = |place: fn(usize) -> usize| {
            codes.iter().enumerate().map(|(at, code)| place(at) as f64 * code).sum::<f64>()
                / codes.iter().sum::<f64>()
        };
        [mean(|at| at % 64), mean(|at| at / 64)]
    };
    let [right, left, below, above] =
        [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]].map(&mut middle_of_light);
    assert!(
        right[0] > left[0] + 2.0 && below[1] > above[1] + 2.0,
        "{right:?} {left:?} {below:?} {above:?}"
    );
}

#[test]
fn blending_by_the_vectors_gives_the_frame_between() {
    let Some(mut browser) =
        playing("ball", &["--frames", "2,4,6,8", "--set", "output.atlas.green=down"])
    else {
        return;
    };
    let at = |browser: &mut Browser, position: f64| {
        browser.ask(&format!("$('#scrub').value = {position}; $('#scrub').oninput()"));
        shown(browser)
    };
    browser.click("#lit", 0.5);
    let followed = at(&mut browser, 1.5);
    browser.click("#vectors", 0.5);
    let faded = at(&mut browser, 1.5);

    browser.folder.run("run ball.toml --out twice --set output.layers=[]").succeeds();
    browser.open("twice/ball.atlas.html");
    browser.expect(FRAME, "frame 2");
    assert_eq!(browser.ask("$('#lit').disabled && $('#vectors').disabled"), true);
    let own = at(&mut browser, 4.0);
    assert!(
        2.0 * distance(&followed, &own) < distance(&faded, &own),
        "{} against {}",
        distance(&followed, &own),
        distance(&faded, &own)
    );
}
