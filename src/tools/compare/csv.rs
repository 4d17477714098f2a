//! `compare.csv`: a row for each frame of each variant.

use super::output::Writer;
use super::timings::Timings;
use super::{Comparison, SERIES};
use crate::pipeline::Failure;

pub(super) fn write(
    comparison: &Comparison,
    timings: &Timings,
    writer: &mut Writer,
) -> Result<(), Failure> {
    let mut text =
        format!("value,frame,time,{},simulate_seconds,render_seconds\n", SERIES.join(","));
    for variant in &comparison.variants {
        let (scene, value) = (&variant.shot.scene, field(&variant.value));
        let simulating = timings.simulating(scene, &comparison.frames);
        let rendering = timings.rendering(scene, &comparison.frames);
        for (place, &frame) in comparison.frames.iter().enumerate() {
            let time = scene.animation().time_of(frame);
            let figures = variant
                .series(place)
                .map(|figure| figure.map_or_else(String::new, |it| it.to_string()))
                .join(",");
            let (simulate, render) = (simulating[place], rendering[place]);
            text += &format!("{value},{frame},{time},{figures},{simulate},{render}\n");
        }
    }
    writer.plain(&comparison.out.join("compare.csv"), text.as_bytes())
}

/// Quotes what needs it, and keeps a spreadsheet from taking text for a formula.
fn field(text: &str) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    let text = if is_formula { format!("'{text}") } else { text.to_owned() };
    if text.contains([',', '"', '\n', '\r']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_stays_one_field_of_text() {
        let fields = ["cubic", "-0.5", "[1, 2]", "\"a\"", "-sin($time)"].map(super::field);
        assert_eq!(fields, ["cubic", "-0.5", "\"[1, 2]\"", "\"\"\"a\"\"\"", "'-sin($time)"]);
    }
}
