//! Shows a job's progress: a bar on a terminal, and a line for each new frame in a log.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::Console;
use crate::pipeline::{Failure, FrameDone, Observer};

pub(super) struct Progress {
    console: Console,
    bar: ProgressBar,
    frames: usize,
}

impl Progress {
    pub fn new(console: &Console, frames: usize) -> Self {
        let style = ProgressStyle::with_template("{msg:22} {wide_bar} {pos}/{len}, {eta} left");
        let bar =
            if console.quiet { ProgressBar::hidden() } else { ProgressBar::new(frames as u64) };
        let bar = bar
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear);
        bar.tick();
        Self { console: *console, bar, frames }
    }

    fn show(&self, news: String) {
        if self.bar.is_hidden() {
            self.console.note(format_args!("{news} ({}/{})", self.bar.position(), self.frames));
        }
        self.bar.set_message(news);
    }
}

impl Observer for Progress {
    fn note(&mut self, text: &str) {
        self.bar.suspend(|| self.console.note(text));
    }

    fn warn(&mut self, text: &str) {
        self.bar.suspend(|| self.console.warn(text));
    }

    fn passed(&mut self, number: i32) {
        self.show(format!("simulated frame {number}"));
    }

    fn frame(&mut self, done: &FrameDone) -> Result<(), Failure> {
        self.bar.inc(1);
        if done.rendered {
            self.show(format!("rendered frame {}", done.number));
        } else if done.simulated {
            self.passed(done.number);
        } else {
            // Frames that were up to date say nothing of how long the others will take.
            self.bar.reset_eta();
        }
        Ok(())
    }
}
