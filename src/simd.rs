//! The SIMD level that kernels run at.

use std::sync::OnceLock;

use fearless_simd::Level;

static CHOSEN: OnceLock<Level> = OnceLock::new();

/// The level that every kernel dispatches on: the processor's best, unless one was forced.
pub(crate) fn level() -> Level {
    *CHOSEN.get_or_init(Level::new)
}

/// Forces the level with this [`name`]. Call it before any kernel runs.
pub(crate) fn force(wanted: &str) -> Result<(), String> {
    let levels = levels();
    let Some(&level) = levels.iter().find(|&&level| name(level) == wanted) else {
        let names: Vec<_> = levels.into_iter().map(name).collect();
        return Err(format!(
            "this processor has no SIMD level `{wanted}`; it has {}",
            names.join(", ")
        ));
    };
    CHOSEN.set(level).map_err(|_| "the SIMD level is already in use".to_owned())
}

pub(crate) fn name(level: Level) -> &'static str {
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx512(_) => "avx512",
        #[cfg(target_arch = "x86_64")]
        Level::Avx2(_) => "avx2",
        #[cfg(target_arch = "x86_64")]
        Level::Sse4_2(_) => "sse4.2",
        #[cfg(target_arch = "x86_64")]
        Level::Sse2(_) => "sse2",
        #[cfg(target_arch = "aarch64")]
        Level::Neon(_) => "neon",
        _ => "scalar",
    }
}

/// Every level that this processor has, best first.
pub(crate) fn levels() -> Vec<Level> {
    let best = Level::new();
    let mut levels = vec![best];
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(best.as_avx2().map(Level::Avx2));
        levels.extend(best.as_sse4_2().map(Level::Sse4_2));
        levels.extend(best.as_sse2().map(Level::Sse2));
    }
    levels.dedup_by_key(|level| std::mem::discriminant(level));
    levels
}
