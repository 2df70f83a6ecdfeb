//! System services: memory limits and usage, CPU affinity, prefetching, SIMD and the allocator.

#![allow(unsafe_code)]

mod allocator;
pub mod simd;

pub use allocator::Allocator;
use anyhow::Result;
use sysinfo::{MemoryRefreshKind, Pid, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

/// The memory limit in bytes of this process's cgroup, or else of the machine.
pub fn get_memory_limit() -> Result<u64> {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let mut system = System::new_with_specifics(ram)?;
    let process_id = Pid::from_u32(std::process::id());
    let refresh_kind = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[process_id]), false, refresh_kind);
    let limits = system.process(process_id).and_then(|process| process.cgroup_limits());
    Ok(limits.map_or(system.total_memory(), |limits| limits.total_memory))
}

/// The peak resident set size of this process, in bytes.
#[cfg(unix)]
pub fn get_peak_memory() -> Option<u64> {
    let unit_bytes = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    // SAFETY: `rusage` holds only integers, so all zeros is valid, and the call writes only to it.
    let (status, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &mut usage), usage)
    };
    (status == 0).then_some(usage.ru_maxrss as u64 * unit_bytes)
}

/// The peak resident set size of this process, in bytes.
#[cfg(windows)]
pub fn get_peak_memory() -> Option<u64> {
    use windows_sys::Win32::System::ProcessStatus::{
        K32GetProcessMemoryInfo, PROCESS_MEMORY_COUNTERS,
    };
    use windows_sys::Win32::System::Threading::GetCurrentProcess;
    let mut counters = PROCESS_MEMORY_COUNTERS::default();
    let size = size_of_val(&counters) as u32;
    // SAFETY: the handle is always valid, and the call writes at most `size` bytes.
    let has_succeeded =
        unsafe { K32GetProcessMemoryInfo(GetCurrentProcess(), &mut counters, size) != 0 };
    has_succeeded.then_some(counters.PeakWorkingSetSize as u64)
}

/// Migrates the calling thread to core `thread_index`, if `thread_count` threads occupy all allowed
/// cores. Its affinity is then restored. Kernels that keep idle cores asleep can otherwise take a
/// second to balance the threads.
pub fn migrate_to_core(thread_index: usize, thread_count: usize) {
    #[cfg(target_os = "linux")]
    if let Ok(allowed_cores) = rustix::thread::sched_getaffinity(None)
        && allowed_cores.count() as usize <= thread_count
    {
        use rustix::thread::{CpuSet, sched_setaffinity};
        let mut target_core = CpuSet::new();
        let cores = (0..CpuSet::MAX_CPU).filter(|&core| allowed_cores.is_set(core));
        cores.skip(thread_index).take(1).for_each(|core| target_core.set(core));
        _ = sched_setaffinity(None, &target_core)
            .and_then(|()| sched_setaffinity(None, &allowed_cores));
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (thread_index, thread_count);
}

/// Prefetches `items[index]`. `index` may be out of bounds.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither reads nor faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The minimum and the maximum, without a branch. On x86-64 the compiler emits a branch for every
/// selection between 128-bit integers, and in a merge half of them are mispredicted.
#[inline(always)]
pub fn min_max(a: u128, b: u128) -> (u128, u128) {
    #[cfg(target_arch = "x86_64")]
    {
        let [mut min, mut max] = [a, b].map(|number| [number as u64, (number >> 64) as u64]);
        // SAFETY: it touches only the registers that it names, and the flags.
        unsafe {
            std::arch::asm!(
                "mov {scratch}, {b_high}",
                "cmp {b_low}, {a_low}",
                "sbb {scratch}, {a_high}",
                "mov {scratch}, {a_low}",
                "cmovb {a_low}, {b_low}",
                "cmovb {b_low}, {scratch}",
                "mov {scratch}, {a_high}",
                "cmovb {a_high}, {b_high}",
                "cmovb {b_high}, {scratch}",
                a_low = inout(reg) min[0],
                a_high = inout(reg) min[1],
                b_low = inout(reg) max[0],
                b_high = inout(reg) max[1],
                scratch = out(reg) _,
                options(pure, nomem, nostack),
            );
        }
        [min, max].map(|[low, high]| u128::from(high) << 64 | u128::from(low)).into()
    }
    #[cfg(not(target_arch = "x86_64"))]
    (a.min(b), a.max(b))
}
