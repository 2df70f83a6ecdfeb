//! The allocator of the `mrhost` program.

#[cfg(not(target_os = "linux"))]
pub use std::alloc::System as Allocator;

#[cfg(target_os = "linux")]
pub use linux::Allocator;

#[cfg(target_os = "linux")]
mod linux {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ffi::c_void;
    use std::ops::Range;
    use std::ptr::{self, null_mut};
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
    use std::time::{Duration, Instant};

    use rustix::mm::{self, Advice, MapFlags, MremapFlags, ProtFlags};

    const HUGE_PAGE_BYTES: usize = 2 << 20;
    /// The approximate cost of faulting in the same memory as base pages. A huge page fault usually
    /// takes a tenth of this, but five times as long if the kernel must compact memory or reclaim
    /// it from a hypervisor.
    const SLOW_FAULT_THRESHOLD: Duration = Duration::from_millis(1);
    /// After a slow huge page fault, base pages are used until the mapped size grows by this
    /// factor.
    const BACKOFF_FACTOR: usize = 16;
    /// Up to this total mapped size, tables are accessed often enough to justify slow huge page
    /// faults.
    const MAX_HOT_TABLE_BYTES: usize = 64 << 20;

    static MAPPED_BYTES: AtomicUsize = AtomicUsize::new(0);
    static HUGE_PAGE_RETRY_BYTES: AtomicUsize = AtomicUsize::new(0);

    /// The system's allocator, except that large blocks are mapped directly, on huge pages.
    ///
    /// This avoids most page faults and TLB misses in the engine's tables, lets them grow without a
    /// copy, and returns freed memory to the kernel immediately, which the memory budget relies on.
    pub struct Allocator;

    fn is_large(layout: Layout) -> bool {
        layout.size() >= HUGE_PAGE_BYTES && layout.align() <= 4096
    }

    /// The kernel aligns a mapping to huge pages if its length is a multiple of them.
    fn get_mapping_len(size: usize) -> usize {
        size.next_multiple_of(HUGE_PAGE_BYTES)
    }

    /// Maps `size` bytes of zeroed memory. Returns null on failure.
    fn map_memory(size: usize, is_table: bool) -> *mut u8 {
        let (len, protection) = (get_mapping_len(size), ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: a new anonymous mapping overlaps nothing, and is all new.
        unsafe {
            mm::mmap_anonymous(null_mut(), len, protection, MapFlags::PRIVATE)
                .map_or(null_mut(), |start| advise_page_size(start, 0..len, is_table))
        }
    }

    /// Requests huge pages for `new_range` of a mapping, unless huge page faults have been slow.
    ///
    /// # Safety
    /// `start` must be the address of a mapping of this allocator that ends with `new_range`, and
    /// `new_range` must not have been accessed.
    unsafe fn advise_page_size(
        start: *mut c_void,
        new_range: Range<usize>,
        is_table: bool,
    ) -> *mut u8 {
        // SAFETY: advice on the size of pages changes no contents. It covers the whole mapping,
        // which could not grow if it were split.
        let advise = |page_size| _ = unsafe { mm::madvise(start, new_range.end, page_size) };
        let mapped_bytes = MAPPED_BYTES.fetch_add(new_range.len(), Relaxed) + new_range.len();
        let is_hot_table = is_table && mapped_bytes <= MAX_HOT_TABLE_BYTES;
        // Output buffers are short-lived, so they reuse recently freed pages, which fault quickly.
        let is_short_lived = !is_table && new_range.len() <= 2 * HUGE_PAGE_BYTES;
        if !is_hot_table && !is_short_lived && mapped_bytes < HUGE_PAGE_RETRY_BYTES.load(Relaxed) {
            advise(Advice::LinuxNoHugepage);
            return start.cast();
        }
        advise(Advice::LinuxHugepage);
        let fault_start = Instant::now();
        // SAFETY: the byte is inside the mapping, and is already zero.
        unsafe { start.cast::<u8>().add(new_range.start).write_volatile(0) };
        if fault_start.elapsed() > SLOW_FAULT_THRESHOLD {
            HUGE_PAGE_RETRY_BYTES
                .store(mapped_bytes.max(MAX_HOT_TABLE_BYTES) * BACKOFF_FACTOR, Relaxed);
            if !is_hot_table {
                advise(Advice::LinuxNoHugepage);
            }
        }
        start.cast()
    }

    // SAFETY: a block's layout alone decides who owns it, and callers always pass the layout that
    // it was last allocated with. Mappings are page-aligned, which satisfies every large layout.
    unsafe impl GlobalAlloc for Allocator {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            if is_large(layout) {
                // Tables use `alloc_zeroed` or `realloc`, so this is a run or an output buffer.
                return map_memory(layout.size(), false);
            }
            // SAFETY: our caller's contract is the system allocator's.
            unsafe { System.alloc(layout) }
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            if is_large(layout) {
                return map_memory(layout.size(), true);
            }
            // SAFETY: as in `alloc`.
            unsafe { System.alloc_zeroed(layout) }
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            // SAFETY: `layout` selects the allocator that created `block`.
            unsafe {
                if is_large(layout) {
                    MAPPED_BYTES.fetch_sub(get_mapping_len(layout.size()), Relaxed);
                    _ = mm::munmap(block.cast(), get_mapping_len(layout.size()));
                } else {
                    System.dealloc(block, layout);
                }
            }
        }

        unsafe fn realloc(&self, block: *mut u8, old_layout: Layout, size: usize) -> *mut u8 {
            // SAFETY: the caller guarantees a valid `size`, and each arm passes `block` to the
            // allocator that created it.
            unsafe {
                let new_layout = Layout::from_size_align_unchecked(size, old_layout.align());
                match (is_large(old_layout), is_large(new_layout)) {
                    (false, false) => System.realloc(block, old_layout, size),
                    (true, true) => {
                        let (old_len, new_len) =
                            (get_mapping_len(old_layout.size()), get_mapping_len(size));
                        match mm::mremap(block.cast(), old_len, new_len, MremapFlags::MAYMOVE) {
                            Ok(start) if new_len > old_len => {
                                advise_page_size(start, old_len..new_len, true)
                            }
                            Ok(start) => {
                                MAPPED_BYTES.fetch_sub(old_len - new_len, Relaxed);
                                start.cast()
                            }
                            Err(_) => null_mut(),
                        }
                    }
                    _ => {
                        let new_block = if is_large(new_layout) {
                            map_memory(size, true)
                        } else {
                            System.alloc(new_layout)
                        };
                        if !new_block.is_null() {
                            ptr::copy_nonoverlapping(block, new_block, old_layout.size().min(size));
                            self.dealloc(block, old_layout);
                        }
                        new_block
                    }
                }
            }
        }
    }
}
