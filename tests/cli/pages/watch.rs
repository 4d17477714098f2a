//! The page that `watch` serves.

use serde_json::Value;

use super::*;
use crate::support::TINY_PLUME;
use crate::watch::View;

fn watching(scene: &str) -> Option<(Browser, View)> {
    let mut browser = Browser::start()?;
    browser.folder.write("plume.toml", scene);
    let view = View::start(&browser.folder, "plume.toml");
    browser.go_to(&view.address);
    view.settles_after(&Value::Null);
    browser.expect(FRAME, "frame 4, final");
    Some((browser, view))
}

/// The canvas's red, green and blue, summed.
const SUM: &str = "$('#screen').getContext('2d').getImageData(0, 0, 1280, 900).data.reduce((sum, code, at) => sum + code * (at % 4 < 3), 0)";

#[test]
fn it_plays_and_scrubs_and_a_mistake_shows_as_text_over_the_last_good_picture() {
    let Some((mut browser, _view)) = watching(TINY_PLUME) else { return };
    browser.press("ArrowRight");
    browser.expect(FRAME, "frame 1, final");
    browser.press(" ");
    browser.expect(FRAME, "frame 3, final");
    assert_scrubbing_pauses(&mut browser, "#scrub", 0.99, "frame 4, final");
    browser.expect("[...$('#strip').getContext('2d').getImageData(0, 0, 4, 1).data].every((code) => code > 230)", true);

    let good = browser.ask(SUM);
    browser.folder.write("plume.toml", format!("{TINY_PLUME}'<img src=x>' = 1"));
    browser.expect(
        "['plume.toml:19', `'<img src=x>' = 1`].every((it) => $('#error').innerText.includes(it))",
        true,
    );
    assert_eq!((browser.ask("$$('img').length"), browser.ask(SUM)), (0.into(), good.clone()));
    browser.folder.write("plume.toml", format!("{TINY_PLUME}[output]\nexposure = 1"));
    browser.expect(
        &format!("[$('#error').textContent, {FRAME}, {SUM} > {good}]"),
        serde_json::json!(["", "frame 4, final", true]),
    );
    assert_eq!(
        browser.ask(
            "performance.getEntriesByType('resource').every((it) => it.name.startsWith(origin))"
        ),
        true
    );
    browser.become_a_phone();
    assert_fits_the_width(&mut browser);
}

#[test]
fn a_drag_gives_camera_lines_that_make_the_same_picture() {
    let Some((mut browser, view)) = watching(TINY_PLUME) else { return };
    let (before, unmoved) = (view.until(|_| true), view.picture(4));
    let middle = browser.point_on("#screen", 0.5);
    browser.drag(middle, [-150.0, 60.0]);
    browser.expect("sendCamera.isBusy", false);
    view.settles_after(&before);
    let lines = browser.ask("$('#camera').innerText");
    let camera: toml::Table = lines.as_str().unwrap().parse().unwrap();
    let [x, y] = [0, 1].map(|axis| camera["camera"]["position"][axis].as_float().unwrap());
    assert!(x > 2.0 && y > 1.5, "the scene turns with the mouse, but the camera is at {lines}");
    browser.folder.write("moved.toml", format!("{TINY_PLUME}{}", lines.as_str().unwrap()));
    browser.folder.run("run moved.toml --out a").succeeds();
    assert!(
        view.picture(4) == browser.folder.picture("a/moved.0004.png") && view.picture(4) != unmoved
    );
    assert_eq!(browser.folder.read("plume.toml"), TINY_PLUME.as_bytes());

    let moved = view.until(|_| true);
    browser.click("#reset", 0.5);
    view.settles_after(&moved);
    browser.expect("$('#moved').hidden", true);
    assert!(view.picture(4) == unmoved);
}

#[test]
fn outlines_lie_where_the_picture_has_their_things() {
    let things = "[[collider]]\nshape.sphere = { center = [0.9, 1.1, 0.2], radius = 0.1 }\n[[light.sun]]\ndirection = [0, 0, -1]\n\
                  [camera]\nposition = [1.5, 1.5, 4]\nup = [0.2, 1, 0]\n[smoke]\nextinction = 0";
    let Some((mut browser, _view)) = watching(
        &format!("{TINY_PLUME}{things}")
            .replace("width = 32\nheight = 48", "width = 200\nheight = 200"),
    ) else {
        return;
    };
    // The middle of the box around the pixels that pass a test.
    let middle = |browser: &mut Browser, test: &str| -> Vec<Option<f64>> {
        let script = format!(
            "{{ const {{ data, width }} = $('#screen').getContext('2d').getImageData(0, 0, 1280, 900), places = [[], []];
               for (let at = 0; at < data.length / 4; at++) {{
                 const [r, g, b] = data.subarray(4 * at, 4 * at + 3);
                 if ({test}) places[0].push(at % width), places[1].push(at / width | 0);
               }}
               places.map((all) => (Math.min(...all) + Math.max(...all)) / 2) }}"
        );
        serde_json::from_value(browser.ask(&script)).unwrap()
    };
    browser.ask("shown.guides.outlines.forEach((it) => it.name = ''), draw()");
    let outlined = middle(&mut browser, "r > 150 && r > 1.5 * g");
    for test in ["g > 150 && g > 1.5 * r", "r > 150 && g > 1.5 * b && r > g"] {
        assert!(middle(&mut browser, test)[0].is_some(), "no emitter or light: {test}");
    }
    browser.click("#outlines", 0.5);
    let drawn = middle(&mut browser, "r > 20");
    assert!(
        (0..2).all(|axis| (outlined[axis].unwrap() - drawn[axis].unwrap()).abs() < 6.0),
        "{outlined:?} against {drawn:?}"
    );
}
