//! The lines and numbers of the text files that other programs export.

use std::borrow::Cow;
use std::str::FromStr;

/// UTF-8, or UTF-16 after its byte order mark. Stray bytes, as in an accented comment, do no harm.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Each line with its number, from 1. A line ends in LF, CR LF or CR.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    text.lines().flat_map(|line| line.split('\r')).zip(1..)
}

pub(super) fn without_comment(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}

/// The error is worded to follow "line 12".
pub(super) fn number<T: FromStr>(word: &str) -> Result<T, String> {
    word.parse().map_err(|_| match word.contains(',') {
        true => format!("has `{word:.40}`; numbers take a decimal point, with spaces between"),
        false => format!("has {} where a number belongs", quoted(word)),
    })
}

/// The start of some text, fit to be printed whatever it holds.
pub(super) fn quoted(text: &str) -> String {
    format!("`{}`", format!("{text:.40}").escape_debug())
}
