//! `compare.csv`: a row for each frame of each variant.

use super::output::Writer;
use super::{Comparison, SERIES};
use crate::pipeline::Failure;

pub(super) fn write(comparison: &Comparison, writer: &mut Writer) -> Result<(), Failure> {
    let mut text = format!("value,frame,time,{}\n", SERIES.join(","));
    for variant in &comparison.variants {
        for (place, &frame) in comparison.frames.iter().enumerate() {
            let time = variant.shot.scene.animation().time_of(frame);
            let figures = variant
                .series(place)
                .map(|figure| figure.map_or_else(String::new, |it| it.to_string()));
            text += &format!("{},{frame},{time},{}\n", field(&variant.value), figures.join(","));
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
