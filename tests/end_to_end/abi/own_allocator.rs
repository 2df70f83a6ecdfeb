//! The word counts as a library whose memory no other allocator can free, nor it another's.

use std::alloc::{GlobalAlloc, Layout, System};

#[path = "../../../plugins/wordcount/src/lib.rs"]
mod wordcount;

const CANARY: u64 = 0x4F57_4E45_4421;

struct CanaryAllocator;

#[global_allocator]
static ALLOCATOR: CanaryAllocator = CanaryAllocator;

/// `layout` with a canary before it, and the offset of the caller's block.
fn add_canary(layout: Layout) -> (Layout, usize) {
    Layout::new::<u64>().extend(layout).unwrap()
}

// SAFETY: each block is a part of one of the system's, which is found again from the same layout.
unsafe impl GlobalAlloc for CanaryAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (padded_layout, offset) = add_canary(layout);
        unsafe {
            let start = System.alloc(padded_layout);
            start.cast::<u64>().write(CANARY);
            start.add(offset)
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let (padded_layout, offset) = add_canary(layout);
        unsafe {
            let start = block.sub(offset);
            if start.cast::<u64>().read() != CANARY {
                std::process::abort();
            }
            System.dealloc(start, padded_layout);
        }
    }
}
