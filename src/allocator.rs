//! The command's last resort when memory is refused that no estimate foresaw.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, Write};
use std::process;
use std::sync::Once;

/// The system's allocator, but a refusal ends the process with a message and status 1, where Rust
/// would abort. That is as safe as `kill -9`: files appear only when whole.
pub struct ExitOnFailure;

// SAFETY: each call goes to `System` as it came, and what that gives is returned unless it is null.
unsafe impl GlobalAlloc for ExitOnFailure {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        granted(unsafe { System.realloc(block, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8, bytes: usize) -> *mut u8 {
    if block.is_null() {
        give_up(bytes);
    }
    block
}

/// It allocates nothing. Other threads that are refused meanwhile wait here for the end.
#[cold]
fn give_up(bytes: usize) {
    static FIRST: Once = Once::new();
    FIRST.call_once(|| {
        let _ = writeln!(
            io::stderr(),
            "error: out of memory: {bytes} more bytes were refused; with more memory, the same \
             command goes on from the finished files and the last checkpoint"
        );
        process::exit(1)
    });
}
