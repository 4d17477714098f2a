//! Ctrl-C and SIGTERM.

use std::io;
use std::time::{Duration, Instant};

use super::{Console, INTERRUPTED};
use crate::cancellation::Cancellation;
use crate::pipeline::Failure;

/// A signal this soon after the first is the same one: `timeout`, for one, sends it twice.
const ECHO: Duration = Duration::from_millis(300);

/// The first signal cancels the token that this returns, and a second ends the process at once.
/// Files appear only when whole, so both are safe.
pub(super) fn stop_on_signals(console: Console) -> Result<Cancellation, Failure> {
    let cancellation = Cancellation::default();
    let (shared, mut first) = (cancellation.clone(), None);
    let handler = move || {
        let waited = first.get_or_insert_with(Instant::now).elapsed();
        if !shared.is_cancelled() {
            shared.cancel();
            console.note("stopping; interrupt again to stop at once");
        } else if waited > ECHO {
            std::process::exit(INTERRUPTED.into());
        }
    };
    listen(handler)
        .map_err(|cause| Failure::Work(format!("cannot listen for signals: {cause}")))?;
    Ok(cancellation)
}

/// SIGHUP is left as it is, so that a run under `nohup` outlives its terminal.
#[cfg(unix)]
fn listen(mut handler: impl FnMut() + Send + 'static) -> io::Result<()> {
    use std::sync::Arc;
    use std::sync::atomic::AtomicBool;

    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    // Once it has a handler, a write past `ulimit -f` fails with its cause, as on a full disk.
    signal_hook::flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)))?;
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| handler())).map(drop)
}

#[cfg(not(unix))]
fn listen(handler: impl FnMut() + Send + 'static) -> io::Result<()> {
    ctrlc::set_handler(handler).map_err(io::Error::other)
}
