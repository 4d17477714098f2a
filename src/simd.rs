//! The SIMD level that kernels run at.

use fearless_simd::Level;

/// The level that every kernel dispatches on.
pub(crate) fn level() -> Level {
    Level::new()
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
