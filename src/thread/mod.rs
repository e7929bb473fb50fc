//! What the runtime keeps for each thread.
//!
//! A thread's [`Context`] lies in its block's shared memory. A thread that needs a second stack,
//! thread-local storage or a mailbox claims a [slot](slots) on first use, so others pay nothing.
//! The link step inserts the calls to the exported functions here after it has optimized. None of
//! them may need a second stack itself.

mod slots;
mod spawn;
mod stack;
mod wait;

use gpu_rt_abi::handover::CONTEXT_SIZE;

pub use self::slots::{first_region_slot, next_ticket};
use crate::{arch, grid, region};

#[repr(C)]
struct Context {
    /// The second stack's pointer, which moves down. Zero until the thread has a slot.
    top: usize,
    /// The lowest address of the second stack. Thread-local storage ends here.
    floor: usize,
    /// The low bits of the hardware stack's pointer at the kernel's entry.
    call_stack_base: u32,
    /// The thread's slot, and the [`FLAGS`].
    slot: u32,
}
const _: () = assert!(size_of::<Context>() == CONTEXT_SIZE as usize);

const PANICKING: u32 = 1 << 31;
/// The thread is one of a region's, or has taken over the panic of one.
const IN_REGION: u32 = 1 << 30;
const FLAGS: u32 = PANICKING | IN_REGION;

/// Gives `use_it` the calling thread's context. It must not call this again.
#[inline(always)]
fn with_context<T>(use_it: impl FnOnce(&mut Context) -> T) -> T {
    // SAFETY: the loader provides a context for each thread of the block, no thread touches
    // another's, and no closure in this module nests these calls.
    use_it(unsafe {
        &mut *arch::block_memory().cast::<Context>().add(grid::thread_index_in_block())
    })
}

/// The first thing that a kernel does.
#[unsafe(export_name = "__gpu_rt_thread_enter")]
extern "C" fn enter(is_region: bool) {
    // A smaller stack starts out as if that much of it were used.
    let is_cut = cfg!(target_arch = "amdgpu") && is_region;
    let cut = if is_cut { crate::handover::regions().call_stack_cut as u32 } else { 0 };
    let (call_stack_base, slot) =
        (stack::call_stack_pointer().wrapping_sub(cut), if is_region { IN_REGION } else { 0 });
    with_context(|context| *context = Context { top: 0, floor: 0, call_stack_base, slot });
}

/// What the workers' kernel does after [`enter`]. Its blocks have the slots from `first_slot` on.
#[unsafe(export_name = "__gpu_rt_worker_enter")]
extern "C" fn enter_worker(first_slot: u32) {
    move_into(first_slot + grid::block_id().x);
}

#[inline(always)]
fn move_into(slot: u32) {
    let (floor, top) = stack::prepare(slot);
    with_context(|context| {
        (context.top, context.floor, context.slot) = (top, floor, context.slot | slot)
    });
}

/// A number for the caller's warp, which is 0 for the main thread's in all three kernels.
#[inline]
pub fn warp_number() -> u32 {
    let slot = with_context(|context| context.slot & !FLAGS);
    if slots::is_worker(slot) {
        return !slot;
    }
    let warp = grid::thread_index_in_block() as u32 / arch::lane_count();
    (grid::block_index() as u32).wrapping_mul(32).wrapping_add(warp)
}

/// The last thing that a kernel does.
#[unsafe(export_name = "__gpu_rt_thread_leave")]
extern "C" fn leave() {
    if let Some(slot) = with_context(|context| (context.top != 0).then_some(context.slot)) {
        slots::release(slot & !FLAGS);
    }
}

/// Ends the calling thread, and on AMD its wave. Only for when the program is ending.
#[cold]
#[inline(never)]
pub fn exit() -> ! {
    if is_in_region() {
        region::count_deserter();
    }
    leave();
    arch::exit_thread()
}

#[inline(always)]
fn is_in_region() -> bool {
    with_context(|context| context.slot & IN_REGION != 0)
}

/// Whether the thread is one of a region's, rather than the caller of one.
pub fn is_of_region() -> bool {
    slot() >= first_region_slot()
}

/// Has the caller of a region go on as if it were one of its threads.
pub fn count_as_parallel() {
    with_context(|context| context.slot |= IN_REGION);
}

/// [`region::is_parallel`], for the places where the link step cannot tell.
#[unsafe(export_name = "__gpu_rt_is_parallel")]
extern "C" fn is_parallel() -> bool {
    let slot = with_context(|context| context.slot & !FLAGS);
    is_in_region() || (grid::thread_count() > 1 && !slots::is_worker(slot))
}

#[inline(always)]
pub fn has_slot() -> bool {
    with_context(|context| context.top != 0)
}

/// The thread's slot, unless it is in a region, whose threads are many and short-lived.
#[inline]
pub fn lasting_slot() -> Option<u32> {
    (!is_in_region()).then(slot)
}

/// Makes sure that the thread has a slot, and the stack and storage that come with it.
#[inline(always)]
fn settle() {
    #[cold]
    #[inline(never)]
    fn move_in() {
        move_into(slots::claim(is_in_region()));
    }
    if !has_slot() {
        move_in();
    }
}

/// A number that no other running thread has.
#[inline]
pub fn slot() -> u32 {
    settle();
    with_context(|context| context.slot & !FLAGS)
}

/// Notes that the thread is panicking, and says whether it already was.
pub fn begin_panic() -> bool {
    settle();
    with_context(|context| {
        let before = context.slot;
        context.slot |= PANICKING;
        before & PANICKING != 0
    })
}
