//! One thread of the grid: a coroutine that runs the kernel until it needs the simulator.

use std::{cell::Cell, cmp::Ordering, convert::Infallible, mem, ptr, slice};

use corosensei::{Coroutine, CoroutineResult, Yielder};
use gpu_rt_abi::cpu::{self, DEAD_END, Service};

use super::{
    super::scheduler::{self, Collective, Request, SyncError, TimeSlice, read_clock},
    backend::{Kernel, Processor},
    fault,
    stack::Stack,
};

/// What a lane has stopped for.
#[derive(Clone, Copy)]
struct ServiceCall {
    service: Service,
    mask: u64,
    operands: [u64; 2],
}

thread_local! {
    /// The way out of the lane that this thread is running.
    static YIELDER: Cell<*const Yielder<u64, ServiceCall>> = const { Cell::new(ptr::null()) };
}

/// What the image calls, on the lane's stack.
extern "C" fn service(service: Service, mask: u64, first: u64, second: u64) -> u64 {
    if service == Service::Clock {
        return read_clock();
    }
    let yielder = YIELDER.get();
    // SAFETY: the lane set this when it started or was last resumed, and it lives on the lane's
    // own stack.
    let answer =
        unsafe { &*yielder }.suspend(ServiceCall { service, mask, operands: [first, second] });
    YIELDER.set(yielder);
    answer
}

pub struct Lane {
    coroutine: Coroutine<u64, ServiceCall, (), Stack>,
    registers: cpu::Lane,
    pub stack: Stack,
    path_end: *mut u32,
}

impl Lane {
    pub fn new(kernel: &Kernel, registers: cpu::Lane, stack: Stack) -> Self {
        let (entry, [argc, argv, envp, ret]) = (kernel.entry, kernel.arguments);
        let coroutine =
            Coroutine::with_stack(stack, move |yielder: &Yielder<u64, ServiceCall>, _| {
                YIELDER.set(yielder);
                // SAFETY: this is a kernel of the start-up contract or a region. Its parameters are integers and
                // pointers, which travel in registers, so it can be given more than it has.
                unsafe {
                    mem::transmute::<usize, extern "C" fn(u64, u64, u64, u64)>(entry as usize)(
                        argc, argv, envp, ret,
                    )
                };
            });
        let registers = cpu::Lane { stack_start: stack.start, stack_size: stack.size, ..registers };
        Self { coroutine, registers, stack, path_end: stack.path() }
    }

    /// How far the lane has come: for each open call, the number of the point that it has reached.
    fn path(&self) -> &[u32] {
        let start = self.stack.path();
        // SAFETY: the lane is stopped, and has written the path up to its end.
        unsafe { slice::from_raw_parts(start, self.path_end.offset_from_unsigned(start)) }
    }

    fn fault(&self, reason: std::fmt::Arguments<'_>) -> ! {
        let ([tx, ty, tz], [bx, by, bz]) = (self.registers.thread_id, self.registers.block_id);
        fault::raise(format_args!(
            "{reason}, in thread ({tx}, {ty}, {tz}) of block ({bx}, {by}, {bz})"
        ))
    }
}

impl scheduler::Lane for Lane {
    type Processor = Processor;
    /// A fault ends the process.
    type Fault = Infallible;

    fn resume(
        &mut self,
        processor: &mut Processor,
        response: u64,
        TimeSlice { fuel, meeting_cost }: TimeSlice,
    ) -> Result<Request, Infallible> {
        let state = cpu::Processor {
            fuel,
            meeting_cost,
            path: self.path_end,
            lane: &raw const self.registers,
            service: Some(service),
        };
        // SAFETY: the state is a thread-local of the thread that owns `processor`, and no lane of
        // that thread is running.
        unsafe { processor.state().write(state) };
        let CoroutineResult::Yield(call) = self.coroutine.resume(response) else {
            return Ok(Request::Return);
        };
        // SAFETY: as above.
        self.path_end = unsafe { (*processor.state()).path };

        let ServiceCall { service, mask, operands: [first, second] } = call;
        let collective = |operation| Request::Collective { mask, operation, value: first };
        Ok(match service {
            Service::Yield if first == 0 => Request::Yield,
            Service::Yield => Request::Reconverge,
            Service::Pause => Request::Sleep { nanoseconds: first },
            Service::ActiveMask => Request::ActiveMask,
            Service::Ballot => collective(Collective::Ballot),
            Service::Shuffle => collective(Collective::Shuffle { source_lane: second }),
            Service::Match => collective(Collective::Match),
            Service::SyncWarp => collective(Collective::Sync),
            Service::SyncBlock => Request::Barrier,
            Service::Exit => Request::Exit,
            Service::Clock => unreachable!("`service` reads the clock without suspending"),
            Service::Misaligned => self.fault(format_args!(
                "misaligned address {first:#x}, for an access that needs {second} bytes"
            )),
            Service::ForeignStack => {
                self.fault(format_args!("access to another thread's private stack, at {first:#x}"))
            }
            Service::PrivateAtomic => {
                self.fault(format_args!("atomic operation on private memory, at {first:#x}"))
            }
        })
    }

    fn compare_position(&self, other: &Self) -> Ordering {
        self.path().cmp(other.path())
    }

    fn is_on_noreturn_path(&self) -> bool {
        self.path().iter().any(|point| point & DEAD_END != 0)
    }

    fn create_fault(&self, error: SyncError) -> Infallible {
        self.fault(format_args!("{error}"))
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        // SAFETY: a lane that has not finished has only the image's frames and `service`'s on its
        // stack, and none of them has anything to drop.
        unsafe { self.coroutine.force_reset() };
    }
}
