//! The memory of patches: large chunks on huge pages, whose slots are used again and again.
//!
//! On the system's own small pages, finding patches' addresses makes the solver 10% to 20% slower.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard};

use super::patch::Patch;

pub(crate) const CHUNK_BYTES: usize = 8 << 20;
/// Five cache lines more than a patch, or the same row of every patch would compete for one cache set.
const SLOT_BYTES: usize = size_of::<Patch>() + 5 * align_of::<Patch>();
const SLOTS: usize = (CHUNK_BYTES - align_of::<Patch>()) / SLOT_BYTES;

/// Owns one patch, as a `Box` would.
pub(crate) struct PatchBox {
    patch: NonNull<Patch>,
    chunk: usize,
}

// SAFETY: it is the only way to its patch, which is plain numbers.
unsafe impl Send for PatchBox {}
// SAFETY: the same, and `&self` only reads.
unsafe impl Sync for PatchBox {}

struct Chunk {
    /// From a `Box<[u8]>`. It is held as a pointer, since the slots that are taken are borrowed from it.
    memory: NonNull<[u8]>,
    free: Vec<NonNull<Patch>>,
    /// Whether a slot was taken since the arena last shrank.
    is_in_demand: bool,
}

// SAFETY: it owns its memory, and never reads or writes it.
unsafe impl Send for Chunk {}

struct Arena {
    /// A chunk keeps its place, which its patches know.
    chunks: Vec<Option<Chunk>>,
    /// No chunk before this one has a free slot. Taking the first keeps the last ones empty.
    first_free: usize,
}

static ARENA: Mutex<Arena> = Mutex::new(Arena { chunks: Vec::new(), first_free: 0 });

fn arena() -> MutexGuard<'static, Arena> {
    ARENA.lock().expect("no holder panics")
}

impl Chunk {
    fn new() -> Self {
        let memory = NonNull::from(Box::leak(bytemuck::zeroed_slice_box::<u8>(CHUNK_BYTES)));
        let start = memory.cast::<u8>();
        ask_for_huge_pages(start);
        let padding = start.addr().get().wrapping_neg() % align_of::<Patch>();
        // SAFETY: `SLOTS` leaves room for the padding, so each slot lies within the memory.
        let slot = |nth: usize| unsafe { start.add(padding + nth * SLOT_BYTES) }.cast();
        Self { memory, free: (0..SLOTS).rev().map(slot).collect(), is_in_demand: true }
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: it came from a `Box`, and a chunk is dropped only when all its slots are free.
        drop(unsafe { Box::from_raw(self.memory.as_ptr()) });
    }
}

/// A kernel without them refuses, which does no harm.
fn ask_for_huge_pages(_chunk: NonNull<u8>) {
    #[cfg(target_os = "linux")]
    {
        use std::ffi::c_int;
        const MADV_HUGEPAGE: c_int = 14;
        const PAGE: usize = 4096;
        // SAFETY: this is the C library's signature, and this advice changes no memory's contents.
        unsafe extern "C" {
            safe fn madvise(start: usize, bytes: usize, advice: c_int) -> c_int;
        }
        madvise(_chunk.addr().get() / PAGE * PAGE, CHUNK_BYTES, MADV_HUGEPAGE);
    }
}

impl Arena {
    fn take(&mut self) -> PatchBox {
        loop {
            if self.first_free == self.chunks.len() {
                self.chunks.push(None);
            }
            let chunk = self.chunks[self.first_free].get_or_insert_with(Chunk::new);
            chunk.is_in_demand = true;
            match chunk.free.pop() {
                Some(patch) => return PatchBox { patch, chunk: self.first_free },
                None => self.first_free += 1,
            }
        }
    }

    fn free_chunks(&mut self, is_kept: fn(&Chunk) -> bool) {
        for chunk in &mut self.chunks {
            chunk.take_if(|chunk| chunk.free.len() == SLOTS && !is_kept(chunk));
            chunk.iter_mut().for_each(|chunk| chunk.is_in_demand = false);
        }
    }
}

/// Gives the system back the chunks that have lain empty since the last call.
pub(crate) fn shrink() {
    arena().free_chunks(|chunk| chunk.is_in_demand);
}

/// Gives it back every empty chunk.
pub(crate) fn release() {
    arena().free_chunks(|_| false);
}

/// Calls [`release`] when it is dropped. As a struct's last field, it follows the struct's patches.
pub(crate) struct ReleaseOnDrop;

impl Drop for ReleaseOnDrop {
    fn drop(&mut self) {
        release();
    }
}

impl PatchBox {
    /// They may hold anything.
    pub(crate) fn many(count: usize) -> Vec<Self> {
        let mut arena = arena();
        (0..count).map(|_| arena.take()).collect()
    }

    /// It may hold anything.
    pub(crate) fn any() -> Self {
        arena().take()
    }

    pub(crate) fn clear() -> Self {
        let mut patch = Self::any();
        patch.fill(0.0);
        patch
    }

    pub(crate) fn of(values: &[f32]) -> Self {
        let mut patch = Self::any();
        patch.copy_from_slice(values);
        patch
    }
}

impl Drop for PatchBox {
    fn drop(&mut self) {
        let mut arena = arena();
        arena.first_free = arena.first_free.min(self.chunk);
        arena.chunks[self.chunk].as_mut().expect("it has a patch").free.push(self.patch);
    }
}

impl Deref for PatchBox {
    type Target = Patch;

    #[inline(always)]
    fn deref(&self) -> &Patch {
        // SAFETY: the slot is aligned, is this one's alone, and outlives it. Any bits are a patch.
        unsafe { self.patch.as_ref() }
    }
}

impl DerefMut for PatchBox {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Patch {
        // SAFETY: the same.
        unsafe { self.patch.as_mut() }
    }
}

impl Clone for PatchBox {
    fn clone(&self) -> Self {
        Self::of(&self[..])
    }
}

impl PartialEq for PatchBox {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for PatchBox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_share_no_memory_and_outlast_the_freeing_of_others() {
        let mut patches = PatchBox::many(2 * SLOTS + 3);
        (0u16..).zip(&mut patches).for_each(|(nth, patch)| patch.fill(nth.into()));
        let kept = Vec::from_iter((0u16..).zip(patches).step_by(2 * SLOTS));
        release();
        PatchBox::many(2 * SLOTS).iter_mut().for_each(|patch| patch.fill(-1.0));
        assert!(kept.iter().all(|(nth, patch)| patch.iter().all(|&it| it == f32::from(*nth))));
        assert!(PatchBox::clear().is_clear());
    }
}
