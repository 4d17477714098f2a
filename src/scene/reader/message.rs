//! What is wrong with a scene, as data, and the words for it.

use std::fmt::Display;
use std::path::Path;

use crate::expr::nearest_name;

/// Bytes of the [`Sources`](super::Sources).
pub(super) type Span = std::ops::Range<usize>;

/// The help for a Windows path between double quotes.
pub(super) const BACKSLASH_HELP: &str = "between double quotes a backslash begins an escape; write a path with /, or between single quotes";

/// Which key a value was given for, and where.
#[derive(Clone, Debug)]
pub(in crate::scene) struct Origin {
    /// As `--set` names it: `emitter.0.density`.
    pub key: String,
    pub span: Span,
}

impl Origin {
    /// A problem whose message begins with this key.
    pub fn problem(&self, predicate: impl Display) -> Problem {
        Problem::new(self.span.clone(), format!("`{}` {predicate}", self.key))
    }
}

#[derive(Clone, Debug)]
pub(in crate::scene) struct Problem {
    pub span: Span,
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// What is allowed.
    pub note: Option<String>,
}

impl Problem {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None, note: None }
    }

    /// The problem of a file that the value at `span` names.
    pub fn unreadable(span: &Span, path: &Path, cause: impl Display) -> Self {
        let (mut shown, mut help) = (String::new(), None);
        for letter in path.to_string_lossy().chars() {
            if letter.is_control() {
                // TOML takes "C:\temp\new.obj" to hold a tab and a line break.
                shown.extend(letter.escape_debug());
                help = Some(BACKSLASH_HELP);
            } else {
                shown.push(letter);
            }
        }
        if !cfg!(windows) && shown.contains('\\') && !path.exists() {
            help.get_or_insert("only Windows parts folders with \\; / works on every system");
        }
        let problem = Self::new(span.clone(), format!("cannot read {shown}: {cause}"));
        Self { help: help.map(str::to_owned), ..problem }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn note(self, note: impl Into<String>) -> Self {
        Self { note: Some(note.into()), ..self }
    }

    /// For a file that may have been looked for in the wrong folder.
    pub fn note_relative_paths(self) -> Self {
        self.note("paths are relative to the scene file")
    }

    /// Offers the name that `given` is most likely a slip for, if one is close.
    pub fn suggest(self, given: &str, names: &[&str]) -> Self {
        if let Some(name) = names.iter().find(|name| name.eq_ignore_ascii_case(given)) {
            return self.help(format!("capitals matter: did you mean `{name}`?"));
        }
        let shortened = |name: &&str| given.len() >= 3 && name.starts_with(given);
        match nearest_name(given, names.to_vec()).or_else(|| names.iter().copied().find(shortened))
        {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Names the cause if `text` has a comma between two digits.
    pub fn suspect_decimal_comma(self, text: &str) -> Self {
        if has_decimal_comma(text) {
            self.help("if that is a decimal comma, write a point: 0.5, not 0,5")
        } else {
            self
        }
    }
}

pub(super) fn has_decimal_comma(text: &str) -> bool {
    text.as_bytes().windows(3).any(|bytes| matches!(bytes, [b'0'..=b'9', b',', b'0'..=b'9']))
}

/// "a, b or c", with each name between `quote`s.
pub(in crate::scene) fn list(names: &[&str], quote: char, conjunction: &str) -> String {
    let quoted: Vec<_> = names.iter().map(|name| format!("{quote}{name}{quote}")).collect();
    match quoted.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} {conjunction} {last}", others.join(", ")),
        None => "nothing".to_owned(),
    }
}

/// A number as a person would write it.
pub(in crate::scene) fn show(number: f64) -> String {
    let single = number as f32;
    if number.fract() == 0.0 && number.abs() < 1e10 && number % 1e6 != 0.0 {
        number.to_string()
    } else if number == 0.0 || (1e-3..1e6).contains(&number.abs()) {
        single.to_string()
    } else if single.is_normal() {
        format!("{single:e}")
    } else {
        format!("{number:e}").to_lowercase()
    }
}
