//! Numbers as they are printed.

/// To so many significant digits.
pub(super) fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1).parse().unwrap_or(number)
}

/// A number to so many significant digits, with no zeros to spare.
pub(super) fn figure(number: f64, digits: usize) -> String {
    let rounded = rounded(number, digits);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) {
        (rounded + 0.0).to_string()
    } else {
        format!("{rounded:e}")
    }
}

/// Through its shortest decimal, so that 0.1 does not become 0.10000000149.
pub(super) fn widened(number: f32) -> f64 {
    number.to_string().parse().expect("a printed number can be read")
}

/// As in "1 frame" and "2 frames".
pub(super) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
