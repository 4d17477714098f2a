//! Starts to bring patches into the cache before they are needed.
//!
//! They lie anywhere in memory, so the processor cannot foresee which comes next. Without this, the
//! pressure solve takes about 15% longer.

use fearless_simd::prelude::*;

use crate::grid::arena::PatchBox;
use crate::grid::block::PATCH_SIDE;
use crate::grid::patches::Patch;

const ROW_BYTES: usize = PATCH_SIDE as usize * size_of::<f32>();

/// Where a patch is. Nothing is ever read through it, so another task may be writing the patch.
#[derive(Clone, Copy)]
pub(super) struct Address(usize);

impl Address {
    pub(super) fn of<T>(patch: &T) -> Self {
        Self(std::ptr::from_ref(patch).addr())
    }

    pub(super) fn of_each(patches: &[PatchBox]) -> Vec<Self> {
        patches.iter().map(|patch| Self::of::<Patch>(patch)).collect()
    }

    /// That of a patch some tasks later, or else of the last.
    pub(super) fn ahead(patches: &[PatchBox], number: usize) -> Self {
        Self::of::<Patch>(&patches[number.min(patches.len() - 1)])
    }

    /// Fetches one row, which need not exist.
    #[inline(always)]
    pub(super) fn fetch<S: Simd>(self, simd: S, row: usize) {
        let line = std::ptr::without_provenance::<f32>(self.0 + row * ROW_BYTES);
        #[cfg(target_arch = "x86_64")]
        if let Some(sse) = simd.level().as_sse4_2() {
            prefetch_sse(sse, line);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (simd, line);
    }
}

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn prefetch_sse(sse: Sse4_2, line: *const f32) {
        _mm_prefetch::<_MM_HINT_T1>(line.cast());
    }
);
