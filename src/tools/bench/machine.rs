//! What the machine that a benchmark runs on can do.

use std::hint::black_box;
use std::time::Instant;

use sysinfo::{CpuRefreshKind, System};

use crate::tasks;

pub(super) fn processor() -> Option<String> {
    let mut system = System::new().ok()?;
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    Some(system.cpus().first()?.brand().trim().to_owned())
}

/// Bytes per second that the current pool's threads move to and from memory, at best.
///
/// It times y += a·x over arrays far larger than the caches. Since y is read before it is written,
/// the traffic is exactly 12 bytes for each element. There is no figure without the memory for it.
pub(super) fn memory_bandwidth() -> Option<f64> {
    const PASSES: usize = 5;
    const BLOCK: usize = 1 << 16;
    // Caches grow with the cores: 128 MiB in each array, and up to 512 MiB on a large machine.
    let length = (rayon::current_num_threads() << 22).clamp(1 << 25, 1 << 27);
    crate::memory::require(16 * length as u64, "", "").ok()?;
    // Each thread touches its pages first, so that they lie in the memory nearest to it.
    let filled = || tasks::tabulate(length, |_| 1.0_f32);
    let (x, mut y) = (filled(), filled());
    let pass = |_| {
        let started = Instant::now();
        tasks::each(y.chunks_mut(BLOCK).zip(x.chunks(BLOCK)), |(y, x)| {
            y.iter_mut().zip(x).for_each(|(y, x)| *y += 0.5 * x);
        });
        black_box(&mut y);
        12.0 * length as f64 / started.elapsed().as_secs_f64()
    };
    (0..PASSES).map(pass).reduce(f64::max)
}
