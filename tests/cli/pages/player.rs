//! The page that the format `"html"` writes.

use super::*;

fn playing() -> Option<Browser> {
    const NAME: &str = "sq010_sh0420_chimney_smoke_hero_with_a_long_name_v012";
    let mut browser = Browser::start()?;
    browser.folder.write(&format!("{NAME}.toml"), browser.folder.read("plume.toml"));
    browser.folder.run(&format!("run {NAME}.toml --out . --set output.formats=html")).succeeds();
    browser.open(&format!("{NAME}.html"));
    browser.expect(FRAME, "frame 2");
    Some(browser)
}

#[test]
fn scrubbing_pauses_and_the_keys_work_after_a_click_on_any_control() {
    let Some(mut browser) = playing() else { return };
    assert_scrubbing_pauses(&mut browser, "#scrub", 0.99, "frame 4");
    assert_keys_step_and_play(&mut browser);
    browser.ask("$('#play').focus()");
    assert_keys_step_and_play(&mut browser);
}

#[test]
fn alt_and_left_is_not_a_step() {
    let Some(mut browser) = playing() else { return };
    browser.click("#scrub", 0.99);
    assert_shortcuts_are_left_to_the_browser(&mut browser);
}

#[test]
fn the_picture_fills_any_window_and_the_footer_stays_within_it() {
    let Some(mut browser) = playing() else { return };
    for (width, height) in [(1920, 1080), (640, 360), (360, 640), (240, 320)] {
        browser.resize(width, height);
        browser.expect("innerWidth", width);
        assert_fits_the_width(&mut browser);
        let mut bounds = |selector: &str| {
            let found = browser.ask(&format!("$('{selector}').getBoundingClientRect().toJSON()"));
            ["left", "top", "right", "bottom"].map(|side| found[side].as_f64().unwrap().round())
        };
        let (width, height, footer) = (f64::from(width), f64::from(height), bounds("footer")[1]);
        assert_eq!(bounds("canvas"), [0.0, 0.0, width, footer]);
        assert!(footer > 0.7 * height, "the footer starts at {footer} of {height}");
        for control in ["span", "#play", "#scrub", "output"] {
            let [left, _, right, bottom] = bounds(control);
            assert!(left >= 0.0 && right - left >= 30.0 && right <= width, "{control} in {width}");
            assert!(bottom <= height, "{control} in {height}");
        }
    }
    assert_eq!(browser.ask("getComputedStyle($('canvas')).objectFit"), "contain");
}
