//! The process's heap: measuring what a piece of code allocates, and giving freed memory back to the system.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// The most that malloc adds to a block, in its header and by rounding.
const BLOCK_OVERHEAD: isize = 24;

thread_local! {
    /// The bytes that this thread has allocated, less those that it has freed.
    static NET_BYTES: Cell<isize> = const { Cell::new(0) };
}

/// The system's allocator, with a count for each thread.
///
/// A program that serves others makes it its `#[global_allocator]`. Without it, the memory of configs and maps does not
/// count against `--max-memory`.
pub struct CountingAllocator;

fn count(change: isize) {
    NET_BYTES.set(NET_BYTES.get().wrapping_add(change));
}

// SAFETY: each method passes its arguments on to `System` unchanged, and counting neither allocates nor panics.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize + BLOCK_OVERHEAD);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize + BLOCK_OVERHEAD);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size as isize - layout.size() as isize);
        unsafe { System.realloc(block, layout, new_size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize + BLOCK_OVERHEAD));
        unsafe { System.dealloc(block, layout) }
    }
}

/// Returns what `build` makes, and the bytes that it leaves allocated. It must do its work on the calling thread.
pub fn measure<T>(build: impl FnOnce() -> T) -> (T, usize) {
    let before = NET_BYTES.get();
    let built = build();
    (built, NET_BYTES.get().wrapping_sub(before).max(0) as usize)
}

/// Bounds the free memory that [`trim`] cannot reach, which is what glibc keeps at the top of each of its arenas.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn limit_untrimmable(bytes: usize) {
    // These two are the highest values to which glibc would raise the thresholds by itself.
    const MAX_TRIM_THRESHOLD: usize = 64 << 20;
    const MAX_MMAP_THRESHOLD: usize = 32 << 20;
    const MAX_ARENAS: usize = 16;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let arenas = (2 * cores).min(MAX_ARENAS);
    let bytes_each = bytes / arenas;
    // SAFETY: it takes no pointer, and glibc locks what it changes.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, arenas as libc::c_int);
        libc::mallopt(libc::M_TRIM_THRESHOLD, bytes_each.min(MAX_TRIM_THRESHOLD) as libc::c_int);
        libc::mallopt(libc::M_MMAP_THRESHOLD, (bytes_each / 2).min(MAX_MMAP_THRESHOLD) as libc::c_int);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn limit_untrimmable(_: usize) {}

/// glibc keeps freed memory for later, so a server would otherwise stay as large as it has ever been.
pub fn trim() {
    // SAFETY: it takes no pointer, and any thread may call it at any time.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
