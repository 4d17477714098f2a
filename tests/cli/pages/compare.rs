//! `compare.html`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::*;

const PICTURE: &str = "$('#stage').toDataURL()";
const PLOT: &str = "#plots svg";

/// The page, open at its last frame, and what `--json` printed.
fn comparing(vary: &str, flags: &[&str]) -> Option<(Browser, Value)> {
    let mut browser = Browser::start()?;
    let command = [&["compare", "plume.toml", "--out", ".", "--json", "--vary", vary], flags];
    let result = browser.folder.run_with(&command.concat()).succeeds().json();
    browser.open("compare.html");
    browser.expect(FRAME, "frame 4");
    Some((browser, result))
}

fn three_variants() -> Option<Browser> {
    comparing("emitter.0.density=0.2,0.5,1", &[]).map(|(browser, _)| browser)
}

/// Their measures are all the same, so their lines lie on top of each other.
fn sixteen_looks(flags: &[&str]) -> Option<Browser> {
    let values: Vec<_> =
        (1..=16).map(|nth| format!("[0.{nth:02},0.123456789,0.123456789]")).collect();
    comparing(&format!("smoke.albedo={}", values.join(",")), flags).map(|(browser, _)| browser)
}

#[test]
fn the_page_plays_wipes_and_subtracts_and_keeps_names_as_text() {
    const NAME: &str = "</script><img src=x onerror=alert(1)><!--{pictures}{script}";
    let vary = format!("emitter.0.density=0.2,\"1 # {NAME}\"");
    let Some((mut browser, _)) = comparing(&vary, &[]) else { return };
    let expected = json!({
        "name": format!("\"1 # {NAME}\""),
        "images": 0,
        "plots": 7,
        "pointsInALine": 5,
        "wipeShowsBothSides": true,
        "differenceIsTheDifference": true,
        "scrubbedTo": "frame 2",
        "scrubbingChangesThePicture": true,
        "playedTo": ["frame 3", "frame 4", "frame 1"],
    });
    assert_eq!(browser.ask(include_str!("../../outside/use_compare_page.js")), expected);
}

#[test]
fn sixteen_variants_differ_in_colour_and_can_be_told_apart_without_it() {
    for frames in ["1-4", "4"] {
        let Some(mut browser) = sixteen_looks(&["--frames", frames]) else { return };
        let marks = "(parent) => [...parent.querySelectorAll('polyline')].map((line, nth) => [
            parent.querySelectorAll('.badge')[nth].textContent,
            getComputedStyle(line).stroke, getComputedStyle(line).strokeDasharray])";
        let legend = browser.ask(&format!("({marks})($('#legend'))"));
        let everywhere = browser.ask(&format!("$$('{PLOT}, table').map({marks})"));
        assert_eq!(everywhere, json!(vec![&legend; 7 + 2]));
        let values =
            browser.ask("$$('#legend .name > span').map((it) => it.textContent.slice(1, 5))");
        assert_eq!(values, json!((1..=16).map(|nth| format!("0.{nth:02}")).collect::<Vec<_>>()));

        let legend: Vec<[String; 3]> = serde_json::from_value(legend).unwrap();
        assert_eq!(
            legend.iter().map(|[letter, ..]| &**letter).collect::<String>(),
            "ABCDEFGHIJKLMNOP"
        );
        assert_eq!(legend[..4].iter().map(|[.., dash]| dash).collect::<BTreeSet<_>>().len(), 4);
        for (nth, [_, color, _]) in legend.iter().enumerate() {
            for [_, other, _] in &legend[..nth] {
                // Six times the 0.02 that CSS Color 4 takes as a just noticeable difference.
                let distance = oklab(&mut browser, color).distance(oklab(&mut browser, other));
                assert!(distance > 0.12, "{color} is {distance} from {other}");
            }
        }
        let letters_are_clear = format!(
            "$$('{PLOT}').every((plot) => [...plot.querySelectorAll('circle')]
               .map((badge) => badge.getBoundingClientRect())
               .every((box, nth, all) => nth === 0 || box.left > all[nth - 1].right))"
        );
        assert_eq!(browser.ask(&letters_are_clear), true);
    }
}

/// As the browser converts it.
fn oklab(browser: &mut Browser, color: &str) -> glam::Vec3 {
    let text = browser.ask(&format!(
        "document.head.style.color = 'oklab(from {color} l a b)'; getComputedStyle(document.head).color"
    ));
    let numbers = text.as_str().unwrap().split(['(', ' ', ')']).filter_map(|it| it.parse().ok());
    glam::Vec3::from_slice(&numbers.collect::<Vec<_>>())
}

#[test]
fn pointing_at_the_legend_singles_a_line_out() {
    let Some(mut browser) = three_variants() else { return };
    let is_clear = "$$('#plots figure:first-child polyline').map((it) => getComputedStyle(it).opacity === '1')";
    browser.point_at("#legend .name:nth-child(2)");
    browser.expect(is_clear, [false, true, false]);
    browser.point_at("h1");
    browser.expect(is_clear, [true; 3]);
}

#[test]
fn after_back_the_picture_is_of_the_pair_that_the_menus_name() {
    let Some(mut browser) = three_variants() else { return };
    let state = format!(
        "[...$$('#left, #right, #view').map((menu) => menu.value),
          ...$$('#names .name > span').map((name) => name.textContent), {FRAME}]"
    );
    let chosen = ["B: 0.5", "C: 1", "both", "0.5", "1", "frame 3"];
    for menu in ["#left", "#right", "#view"] {
        browser.go_down_menu(menu, 1);
    }
    browser.press("ArrowLeft");
    browser.expect(&state, chosen);
    let picture = browser.ask(PICTURE);
    browser.leave_and_go_back();
    browser.expect_to_stay(&state, chosen);
    assert_eq!(browser.ask(PICTURE), picture);
}

#[test]
fn the_keys_work_whichever_control_has_the_focus_and_change_no_control() {
    let Some(mut browser) = three_variants() else { return };
    assert_keys_step_and_play(&mut browser);
    browser.click("#wipe", 0.25);
    let others = "$$('select, #wipe').map((control) => control.value)";
    let before = browser.ask(others);
    for control in ["#wipe", "#scrub", "#play", "#left", "#view"] {
        browser.ask(&format!("$('{control}').focus()"));
        assert_keys_step_and_play(&mut browser);
        assert_eq!(browser.ask(others), before, "{control}");
    }
}

#[test]
fn scrubbing_by_the_slider_or_on_a_plot_pauses() {
    let Some(mut browser) = three_variants() else { return };
    for (selector, share, frame) in [("#scrub", 0.35, "frame 2"), (PLOT, 0.7, "frame 3")] {
        browser.click("#play", 0.5);
        assert_scrubbing_pauses(&mut browser, selector, share, frame);
    }
}

#[test]
fn alt_and_left_is_not_a_step() {
    let Some(mut browser) = three_variants() else { return };
    assert_shortcuts_are_left_to_the_browser(&mut browser);
}

#[test]
fn on_a_phone_scrolling_changes_nothing_but_a_tap_or_a_sideways_drag_does() {
    let Some(mut browser) = three_variants() else { return };
    browser.become_a_phone();
    let state = format!("[{FRAME}, Math.round(10 * $('#wipe').value)]");
    for selector in [PLOT, "#stage"] {
        let start = browser.point_on(selector, 0.2);
        let scrolled = browser.ask("scrollY");
        browser.touch(start, [15.0, -120.0]);
        browser.expect(&format!("scrollY > {scrolled} + 50"), true);
        browser.expect_to_stay(&state, json!(["frame 4", 5]));
    }
    let start = browser.point_on(PLOT, 0.2);
    browser.touch(start, [85.0, 10.0]);
    browser.expect(&state, json!(["frame 2", 5]));
    let middle = browser.point_on("#stage", 0.5);
    browser.touch(middle, [-170.0, 0.0]);
    browser.expect(&state, json!(["frame 2", 0]));
    let start = browser.point_on(PLOT, 0.2);
    browser.touch(start, [0.0; 2]);
    browser.expect(&state, json!(["frame 1", 0]));
}

#[test]
fn a_click_on_the_picture_moves_the_wipe_only_while_it_is_seen() {
    let Some(mut browser) = three_variants() else { return };
    browser.click("#stage", 0.3);
    let moved = browser.ask("$('#wipe').valueAsNumber");
    assert!((0.1..0.31).contains(&moved.as_f64().unwrap()), "{moved}");
    for (view, width) in [("both", 64), ("difference", 32)] {
        browser.go_down_menu("#view", 1);
        browser.expect("[$('#view').value, $('#stage').width]", json!([view, width]));
        browser.click("#stage", 0.7);
        assert_eq!(browser.ask("$('#wipe').valueAsNumber"), moved);
    }
}

#[test]
fn one_table_names_its_frame_and_another_holds_the_times_of_the_run() {
    let Some((mut browser, result)) = comparing("emitter.0.density=0.2,1", &[]) else { return };
    let table = |id: &str| {
        format!(
            "[$('#{id}-heading').textContent,
              $$('#{id} th[scope=col]').slice(1).map((it) => it.textContent).join('; '),
              $$('#{id} tr:last-child td').slice(0, 2).map((it) => Number(it.textContent))]"
        )
    };
    let rounded = |numbers: [String; 2]| {
        format!("[{}]", numbers.map(|it| format!("+({it}).toPrecision(3)")).join(","))
    };
    let seconds =
        ["simulate_seconds", "render_seconds"].map(|key| result["variants"][1][key].to_string());
    let times = json!([
        "Times for the whole run",
        "simulate, s; render, s",
        browser.ask(&rounded(seconds))
    ]);
    let headings = "smoke, m³; kinetic energy; enstrophy; sharpness, 1/m²; least density; \
                    greatest density; image difference";
    let csv = String::from_utf8(browser.folder.read("compare.csv")).unwrap();
    for (frame, row) in [4, 3].into_iter().zip(csv.lines().rev()) {
        let fields: Vec<_> = row.split(',').collect();
        let measures = browser.ask(&rounded([3, 4].map(|column| fields[column].to_owned())));
        browser.expect(
            &table("measures"),
            json!([format!("Measures at frame {frame}"), headings, measures]),
        );
        assert_eq!(browser.ask(&table("times")), times);
        browser.press("ArrowLeft");
    }
}

#[test]
fn sixteen_long_names_fit_any_window() {
    let Some(mut browser) = sixteen_looks(&[]) else { return };
    for width in [1920, 1000, 700, 320] {
        browser.resize(width, 700);
        browser.expect("innerWidth", width);
        assert_fits_the_width(&mut browser);
    }
}
