//! Finds a place in a string's value within the TOML that spelt it.

/// The offset in `typed`, quotes and escapes included, of the byte at `offset` in its `value`.
pub(super) fn offset_as_typed(typed: &str, value: &str, offset: usize) -> usize {
    // A bare word after `--set` has no quotes.
    if typed == value {
        return offset;
    }
    let mut rest = match typed.strip_prefix("\"\"\"").or_else(|| typed.strip_prefix("'''")) {
        Some(lines) => lines.strip_prefix('\n').unwrap_or(lines),
        None => typed.get(1..).unwrap_or_default(),
    };
    let has_escapes = typed.starts_with('"');
    for (index, character) in value.char_indices().chain([(value.len(), '\0')]) {
        while has_escapes && let Some(next_line) = after_line_continuation(rest) {
            rest = next_line;
        }
        if index >= offset {
            break;
        }
        let length = match rest.as_bytes() {
            [b'\\', b'U', ..] if has_escapes => 10,
            [b'\\', b'u', ..] if has_escapes => 6,
            [b'\\', b'x', ..] if has_escapes => 4,
            [b'\\', ..] if has_escapes => 2,
            _ => character.len_utf8(),
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    typed.len() - rest.len()
}

/// A backslash that ends a line swallows the white space after it.
fn after_line_continuation(text: &str) -> Option<&str> {
    let after = text.strip_prefix('\\')?;
    after.starts_with(char::is_whitespace).then(|| after.trim_ascii_start())
}
