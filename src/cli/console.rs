//! Where words go: results to stdout, and everything else to stderr.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use crate::pipeline::Failure;

/// The two output streams, as the global flags set them up. A closed one is never a panic.
#[derive(Clone, Copy, Debug)]
pub(super) struct Console {
    /// Stdout is to be one JSON object.
    pub json: bool,
    /// Only warnings and errors go to stderr.
    pub quiet: bool,
}

impl Console {
    /// Prints a command's result: as `json` under `--json`, and otherwise as `text`.
    pub fn result(&self, text: impl Display, json: &serde_json::Value) -> Result<(), Failure> {
        if self.json { self.print(json) } else { self.print(text) }
    }

    /// Prints a line on stdout. A reader that has gone, as `head` does, wanted no more.
    pub fn print(&self, text: impl Display) -> Result<(), Failure> {
        let mut stdout = io::stdout().lock();
        match writeln!(stdout, "{text}").and_then(|()| stdout.flush()) {
            Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::Work(format!("cannot write to stdout: {cause}")))
            }
            _ => Ok(()),
        }
    }

    pub fn note(&self, text: impl Display) {
        if !self.quiet {
            tell(text);
        }
    }

    pub fn warn(&self, text: impl Display) {
        tell(labelled("warning", text));
    }

    pub fn error(&self, text: impl Display) {
        tell(labelled("error", text));
    }
}

/// Messages that show a line of the user's text come with their label.
fn labelled(label: &str, text: impl Display) -> String {
    let text = text.to_string();
    if text.starts_with(&format!("{label}:")) { text } else { format!("{label}: {text}") }
}

fn tell(text: impl Display) {
    // With stderr closed there is nowhere left to complain, and the work is still wanted.
    let _ = writeln!(io::stderr(), "{text}");
}
