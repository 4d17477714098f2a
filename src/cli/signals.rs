//! Ctrl-C and SIGTERM.

use std::io;
use std::time::{Duration, Instant};

use super::{Console, INTERRUPTED};
use crate::pipeline::Failure;
use crate::stop;

/// A signal this soon after the first is the same one: `timeout`, for one, sends it twice.
const ECHO: Duration = Duration::from_millis(300);

/// The first signal stops work once the solver has saved its state, and a second stops it at once.
/// Files appear only when whole, so both are safe.
pub(super) fn stop_on_signals(console: Console) -> Result<(), Failure> {
    let mut first = None;
    let handler = move || {
        let waited = first.get_or_insert_with(Instant::now).elapsed();
        if !stop::request() {
            console.note("stopping; interrupt again to stop at once");
        } else if waited > ECHO {
            std::process::exit(INTERRUPTED.into());
        }
    };
    listen(handler).map_err(|cause| Failure::Work(format!("cannot listen for signals: {cause}")))
}

/// SIGHUP is left as it is, so that a run under `nohup` outlives its terminal.
#[cfg(unix)]
fn listen(mut handler: impl FnMut() + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| handler())).map(drop)
}

#[cfg(not(unix))]
fn listen(handler: impl FnMut() + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(handler).map_err(io::Error::other)
}
