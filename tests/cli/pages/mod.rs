//! `compare.html`, the player, an atlas's page and the live view, in a browser.

mod atlas;
mod browser;
mod compare;
mod player;
mod watch;

use browser::{ALT, Browser, CONTROL, META};

/// Both pages name the frame on show in an `<output>`, and have the same button and slider.
const FRAME: &str = "$('output').textContent";
const BUTTON: &str = "$('#play').textContent";

/// Starts from a page of four frames that is paused at the last, and leaves it so.
#[track_caller]
fn assert_keys_step_and_play(browser: &mut Browser) {
    for (key, frame) in
        [("ArrowRight", "frame 1"), ("ArrowRight", "frame 2"), ("ArrowLeft", "frame 1")]
    {
        browser.press(key);
        browser.expect(FRAME, frame);
    }
    browser.press(" ");
    browser.expect(FRAME, "frame 3");
    assert_eq!(browser.ask(BUTTON), "Pause");
    browser.press(" ");
    assert_eq!(browser.ask(BUTTON), "Play");

    browser.press(" ");
    browser.press("ArrowRight");
    assert_eq!(browser.ask(BUTTON), "Play", "a step pauses");
    for _ in browser.ask("$('#scrub').valueAsNumber").as_u64().unwrap()..3 {
        browser.press("ArrowRight");
    }
    browser.expect_to_stay(FRAME, "frame 4");
}

/// Starts from a page that is paused at frame 4.
#[track_caller]
fn assert_shortcuts_are_left_to_the_browser(browser: &mut Browser) {
    // This hears each key after the page does, and keeps the browser from going back.
    browser.ask(
        "taken = [];
         addEventListener('keydown', (key) => { taken.push(key.defaultPrevented); key.preventDefault(); })",
    );
    for modifier in [ALT, CONTROL, META] {
        browser.press_with(modifier, "ArrowLeft");
    }
    browser.expect("taken", [false; 3]);
    browser.expect_to_stay(FRAME, "frame 4");
}

/// Starts from a page that is playing.
#[track_caller]
fn assert_scrubbing_pauses(browser: &mut Browser, selector: &str, share: f64, frame: &str) {
    assert_eq!(browser.ask(BUTTON), "Pause");
    browser.click(selector, share);
    browser.expect_to_stay(FRAME, frame);
    assert_eq!(browser.ask(BUTTON), "Play");
}

#[track_caller]
fn assert_fits_the_width(browser: &mut Browser) {
    let overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth";
    assert_eq!(browser.ask(overflow), 0);
}
