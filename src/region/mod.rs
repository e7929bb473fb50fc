//! Parallel regions: a thread has the host launch a closure as a kernel, and waits for it.
//!
//! The link step makes a kernel of each instance of [`kernel`] and [`roomy_kernel`], and answers
//! the questions that this module only declares.

mod panics;

use core::{
    mem::{ManuallyDrop, MaybeUninit, offset_of},
    ptr, slice,
};

use gpu_rt_abi::{
    call::Op,
    grid,
    region::{CLOSURE_WORDS, Launch, Needs, Parameter, Region},
};

pub use self::panics::{count_deserter, origin};
use crate::{arch, bits, channel::Request, ending, grid::LaunchError, io, warp::Lanes};

unsafe extern "C" {
    /// What the link step knows of the kernel that it has made of this function.
    safe fn __gpu_rt_link_describe(body: Body) -> &'static Region;
    /// Shows the link step two parts of the kernel's parameter.
    safe fn __gpu_rt_link_enter(panic: u64, shared: u64);
    /// Whether lanes would wait for each other in this kernel, on a device where they cannot.
    safe fn __gpu_rt_link_takes_turns() -> bool;
    /// Whether a lane of this kernel can panic.
    safe fn __gpu_rt_link_may_desert() -> bool;
    /// Returns from the kernel.
    safe fn __gpu_rt_link_leave() -> !;
    /// Whether the caller is a thread of a region, or of a grid that has others.
    #[link_name = "__gpu_rt_link_is_parallel"]
    pub safe fn is_parallel() -> bool;
    /// Writes out the part of a line that `std` buffers, if the program has `std`.
    safe fn __gpu_rt_std_flush();
}

type Body = unsafe extern "C" fn(&Parameter);

/// The threads of each block of [`Kernel::run_blocks`].
pub const BLOCK: usize = 256;

trait Nature {
    /// Whether nothing can change a value through a shared reference, so that a copy is as good.
    const IS_FROZEN: bool;
}

// rustdoc reads this module on the host, where it has no unstable features.
macro_rules! natures {
    ($($default:ident)?) => {
        impl<T> Nature for T {
            $($default)? const IS_FROZEN: bool = false;
        }
    };
}
#[cfg(gpu)]
natures!(default);
#[cfg(not(gpu))]
natures!();

#[cfg(gpu)]
impl<T: core::marker::Freeze> Nature for T {
    const IS_FROZEN: bool = true;
}

/// The closure's part of a kernel's parameter.
#[repr(C)]
struct Packed<F, S>(F, S);

const fn fits<T>() -> bool {
    size_of::<T>() <= CLOSURE_WORDS * 8 && align_of::<T>() <= align_of::<Parameter>()
}

/// A state that travels by value costs its threads no load.
const fn by_value<S, F>() -> bool {
    S::IS_FROZEN && fits::<Packed<F, S>>()
}

/// What the body of each kernel does first.
#[inline(always)]
pub fn enter(parameter: &Parameter) {
    let shared = u64::from(parameter.shared_start) | u64::from(parameter.shared_len) << 32;
    __gpu_rt_link_enter(parameter.panic, shared);
}

#[inline(always)]
unsafe fn unpack_and_run<S, F: Fn(&S)>(parameter: &Parameter) {
    enter(parameter);
    let closure = &raw const parameter.closure;
    // SAFETY: `Kernel::run` has packed these types in this way, and waits for the kernel.
    let (body, state) = unsafe {
        if const { by_value::<S, F>() } {
            let Packed(body, state) = &*closure.cast::<Packed<F, S>>();
            (body, state)
        } else {
            let Packed(body, state) = &*closure.cast::<Packed<F, &S>>();
            (body, *state)
        }
    };
    body(state);
}

#[unsafe(link_section = ".gpu_rt.region")]
unsafe extern "C" fn kernel<S, F: Fn(&S)>(parameter: &Parameter) {
    // SAFETY: the host passes the parameter that `Kernel::run` has sent.
    unsafe { unpack_and_run::<S, F>(parameter) }
}

#[unsafe(link_section = ".gpu_rt.region.roomy")]
unsafe extern "C" fn roomy_kernel<S, F: Fn(&S)>(parameter: &Parameter) {
    // SAFETY: as in `kernel`.
    unsafe { unpack_and_run::<S, F>(parameter) }
}

/// A closure that many threads are to call, each with a reference to the same state.
///
/// What a user gave is the state. The closure is one of this crate's, and holds a few words.
pub struct Kernel<'a, S, F> {
    entry: Body,
    state: &'a S,
    body: F,
}

impl<'a, S: Sync, F: Fn(&S) + Copy + Sync> Kernel<'a, S, F> {
    /// For a grid of any shape, which leaves a thread 64 registers.
    #[inline(always)]
    pub fn new(state: &'a S, body: F) -> Self {
        Self { entry: kernel::<S, F>, state, body }
    }

    /// Only for [`Self::run_blocks`], with twice the registers for a user's closure.
    #[inline(always)]
    pub fn roomy(state: &'a S, body: F) -> Self {
        Self { entry: roomy_kernel::<S, F>, state, body }
    }

    /// Whether its threads take time to start and to end.
    #[inline(always)]
    pub fn needs_runtime(&self) -> bool {
        __gpu_rt_link_describe(self.entry).needs.contains(Needs::RUNTIME)
    }

    /// Runs it on blocks of [`BLOCK`] threads.
    #[inline(always)]
    pub fn run_blocks(&self, blocks: usize) {
        if let Err(error) = self.run([[blocks as u32, 1, 1], [BLOCK as u32, 1, 1]], 0) {
            panic!("{error}");
        }
    }

    /// Runs it to its end. The caller must not be [parallel](is_parallel).
    #[inline(always)]
    pub fn run(&self, shape: [[u32; 3]; 2], shared_bytes: u64) -> Result<(), LaunchError> {
        const { assert!(F::IS_FROZEN && fits::<Packed<F, &S>>()) };
        let mut launch = MaybeUninit::<Launch>::uninit();
        // SAFETY: what is written fits the field. The copy of the state is never dropped, and
        // stands for the original only while that is borrowed and cannot change.
        let len = unsafe {
            let closure = &raw mut (*launch.as_mut_ptr()).parameter.closure;
            if const { by_value::<S, F>() } {
                closure.cast::<Packed<F, S>>().write(Packed(self.body, ptr::read(self.state)));
                size_of::<Packed<F, S>>()
            } else {
                closure.cast::<Packed<F, &S>>().write(Packed(self.body, self.state));
                size_of::<Packed<F, &S>>()
            }
        };
        run(__gpu_rt_link_describe(self.entry), shape, shared_bytes, &mut launch, len)
    }
}

/// Completes `launch`, which has `closure_len` bytes of its closure, and sends it.
#[inline(never)]
fn run(
    region: &Region,
    [blocks, threads]: [[u32; 3]; 2],
    shared_bytes: u64,
    launch: &mut MaybeUninit<Launch>,
    closure_len: usize,
) -> Result<(), LaunchError> {
    let shared_start = region.runtime_shared(threads.into_iter().product());
    grid::check_shared(shared_bytes.saturating_add(region.static_shared.into()), shared_start)?;
    if region.needs.contains(Needs::RUNTIME) {
        __gpu_rt_std_flush();
    }
    let mut record = MaybeUninit::uninit();
    let watch = panics::Watch::new(&mut record);

    let (launch, words) = (launch.as_mut_ptr(), closure_len.div_ceil(4));
    // SAFETY: every field before the closure is written, and the closure's padding is frozen.
    let input = unsafe {
        ((*launch).blocks, (*launch).threads, (*launch).reserved) = (blocks, threads, 0);
        let parameter = &raw mut (*launch).parameter;
        ((*parameter).shared_start, (*parameter).shared_len) = (shared_start, shared_bytes as u32);
        (*parameter).panic = watch.address();
        bits::map_words((&raw mut (*parameter).closure).cast(), words, |_, word| word);
        slice::from_raw_parts(launch.cast(), offset_of!(Launch, parameter.closure) + 4 * words)
    };

    arch::system_fence();
    let answer =
        Request::new(Op::Region).args(region.number.into(), 0).input(input).send_and(|| {
            // Pauses that grow would add up to a fifth to the region's time.
            arch::pause(128);
            watch.poll();
            ending::poll();
        });
    arch::system_fence();
    watch.finish();
    if answer < 0 {
        Err(LaunchError::refused(io::describe(answer.unsigned_abs(), |text| text.into())))
    } else {
        Ok(())
    }
}

/// Calls `work`, which is a user's. If it may wait for a lock, and lanes cannot wait for each other,
/// it does so on one lane at a time.
#[inline(always)]
pub fn in_turn<T>(work: impl FnOnce() -> T) -> T {
    let lanes = __gpu_rt_link_takes_turns().then(Lanes::active);
    let (own, turns) = lanes.map_or((0, 1), |lanes| (lanes.rank(), lanes.count()));
    let (mut work, mut result) = (ManuallyDrop::new(work), MaybeUninit::uninit());
    for turn in 0..turns {
        if turn == own {
            // SAFETY: one turn is this lane's.
            result.write(unsafe { ManuallyDrop::take(&mut work) }());
        }
        if let Some(lanes) = lanes {
            lanes.sync();
            leave_if_deserted(lanes);
        }
    }
    // SAFETY: a lane's rank is below the count, so it has had its turn.
    unsafe { result.assume_init() }
}

/// Collective: ends the thread if another of `lanes` has panicked. What that one owes the others is
/// lost then, and a wave may not get to its panic before they have left.
#[inline(always)]
pub fn leave_if_deserted(lanes: Lanes) {
    if __gpu_rt_link_may_desert() && !lanes.are_all_here() {
        __gpu_rt_link_leave();
    }
}

/// What a thread that may have thread-locals does last. The link step adds the call.
#[unsafe(export_name = "__gpu_rt_finish_region_thread")]
extern "C" fn finish() {
    unsafe extern "C" {
        /// Drops the thread-locals of `std`'s, if the program has it.
        safe fn __gpu_rt_std_finish_thread();
    }
    if crate::thread::has_slot() {
        in_turn(|| __gpu_rt_std_finish_thread());
    }
}
