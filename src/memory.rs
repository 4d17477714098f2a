//! The process's memory: what it may have, and what it holds.

use std::sync::LazyLock;
use std::{env, fs};

use indicatif::HumanBytes;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

/// The program itself, with its threads' stacks.
pub(crate) const PROGRAM_BYTES: f64 = 16e6;

/// Says what needs more memory than there is, how much, and what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Shortage(String);

/// The bytes that something takes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Footprint {
    pub held: f64,
    /// On top of those, while it is being built.
    pub temporary: f64,
}

impl Footprint {
    pub fn peak(self) -> f64 {
        self.held + self.temporary
    }

    /// Of both, if they are built one after the other.
    pub fn and(self, other: Self) -> Self {
        Self { held: self.held + other.held, temporary: self.temporary.max(other.temporary) }
    }
}

/// The most memory that this process may use, and what says so.
fn limit() -> Option<(u64, &'static str)> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let own = Pid::from_u32(std::process::id());
    let nothing = ProcessRefreshKind::nothing();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    let group = system.process(own).and_then(|process| process.cgroup_limits());
    let job_mib = env::var("SLURM_MEM_PER_NODE").ok().and_then(|text| text.parse::<u64>().ok());
    let limits = [
        (Some(system.total_memory()), "this machine has"),
        (group.map(|group| group.total_memory), "this container or job may use"),
        (job_mib.map(|mib| mib.saturating_mul(1 << 20)), "this job may use"),
        (process_figure("limits", "Max address space"), "`ulimit -v` allows"),
        (process_figure("limits", "Max data size"), "`ulimit -d` allows"),
    ];
    // A figure of 0 means that there is no limit, or that it is not known.
    let known = limits.into_iter().filter_map(|(bytes, source)| Some((bytes?, source)));
    known.filter(|limit| limit.0 > 0).min_by_key(|limit| limit.0)
}

static LIMIT: LazyLock<Option<(u64, &str)>> = LazyLock::new(limit);

/// The most that the process may have, in bytes.
pub(crate) fn allowed() -> u64 {
    LIMIT.map_or(u64::MAX, |(bytes, _)| bytes)
}

/// Fails if `bytes` are more than the process may have. `purpose` is the subject of "needs".
pub(crate) fn require(bytes: u64, purpose: &str, advice: &str) -> Result<(), Shortage> {
    match *LIMIT {
        Some((limit, source)) if bytes > limit => Err(Shortage(format!(
            "{purpose} needs {} of memory, but {source} {}; {advice}",
            HumanBytes(bytes),
            HumanBytes(limit)
        ))),
        _ => Ok(()),
    }
}

/// Has every large block that is freed go back to the system, for the whole process.
///
/// Left alone, glibc raises its thresholds to the largest block so far, and each thread's heap then
/// keeps a frame's worth, so that 2,000 frames peak a third higher than 20.
pub(crate) fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use std::ffi::c_int;
        const M_TRIM_THRESHOLD: c_int = -1;
        const M_MMAP_THRESHOLD: c_int = -3;
        const LARGE_BYTES: c_int = 4 << 20;
        // SAFETY: this is glibc's signature. These two settings only choose where later blocks come
        // from, and blocks from before are freed as they were made.
        unsafe extern "C" {
            safe fn mallopt(setting: c_int, value: c_int) -> c_int;
        }
        mallopt(M_MMAP_THRESHOLD, LARGE_BYTES);
        mallopt(M_TRIM_THRESHOLD, LARGE_BYTES);
    }
}

/// The most memory that the process has held, where the system keeps that figure.
pub(crate) fn peak_mib() -> Option<u64> {
    process_figure("status", "VmHWM:").map(|kib| kib.div_ceil(1024))
}

/// The number after `label` in one of Linux's tables about this process.
fn process_figure(table: &str, label: &str) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/self/{table}")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}
