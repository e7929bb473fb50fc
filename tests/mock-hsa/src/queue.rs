//! Signals, queues, and the packets that go into them.

use std::{array, ffi::c_void, ptr, slice, thread, time::Duration};

use gpu_rt_host::{
    Grid,
    device::{Device, Kernel, Launch, Progress, RegionLaunch, hsa::api::*},
};

use crate::{
    agent::{ON_EVENT, QUEUE_SIZE, is_gpu},
    executable::{Descriptor, Symbol},
    put, setting,
    state::{Object, state, unpack},
    take,
};

type Packet = hsa_kernel_dispatch_packet_t;

/// A dispatch with the barrier bit, and both fences at the system's scope.
const HEADER: u16 = 0x1502;

const POLL: Duration = Duration::from_micros(200);

pub fn complete(signal: hsa_signal_t) {
    let mut state = state();
    unpack!(Object::Signal(value @ 1) = state.get(signal.handle));
    *value = 0;
}

fn load(signal: hsa_signal_t) -> i64 {
    unpack!(&mut Object::Signal(value) = state().get(signal.handle));
    value
}

fn ring(queue: *mut hsa_queue_t, index: u64) {
    let on_error = {
        let mut state = state();
        unpack!(Object::Queue { on_error, written, read } = state.get(queue as u64));
        assert_eq!(
            [index, index + 1],
            [*read, *written],
            "the doorbell is not for the next packet"
        );
        *read += 1;
        *on_error
    };
    let slot = take(queue)
        .base_address
        .cast::<Packet>()
        .wrapping_add(index as usize % QUEUE_SIZE as usize);
    let packet = take(slot);
    put(slot, HSA_PACKET_TYPE_INVALID as u16);
    match setting("QUEUE_ERROR") {
        // SAFETY: this is the callback that came with the queue, and the loader gives it no data.
        Some(status) => unsafe {
            std::mem::transmute::<usize, OnQueueError>(on_error)(status, queue, ptr::null_mut())
        },
        None => dispatch(packet),
    }
}

/// Checks a packet against its kernel, and returns the kernel's name, its grid, its dynamic shared
/// memory and its explicit arguments.
fn decode(packet: Packet) -> (&'static str, Grid, u32, &'static [u8]) {
    assert_eq!((packet.header, packet.reserved0, packet.reserved2), (HEADER, 0, 0));
    assert_eq!(load(packet.completion_signal), 1);
    let threads = [packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z];
    let sizes = [packet.grid_size_x, packet.grid_size_y, packet.grid_size_z];
    assert!(
        (1..=3).contains(&packet.setup)
            && sizes[packet.setup.into()..].iter().all(|&size| size == 1)
    );
    let blocks = array::from_fn(|axis| sizes[axis] / u32::from(threads[axis]));

    unpack!(
        Symbol { name, descriptor: Some(kernel) } = take(packet.kernel_object as *const Symbol)
    );
    let Descriptor { shared_bytes, fixed_stack, kernarg_size, has_dynamic_stack } = kernel;
    let least = fixed_stack + if has_dynamic_stack { 4096 } else { 0 };
    assert!((least..128 << 10).contains(&packet.private_segment_size), "the stack is wrong");
    let shared_bytes = packet.group_segment_size - shared_bytes;

    let (address, len) = (packet.kernarg_address, kernarg_size as usize);
    assert!(address.addr().is_multiple_of(16) && state().translate(address as u64, len).is_some());
    // SAFETY: this is the pool's memory, which the loader leaves alone until the kernel has ended.
    let kernargs = unsafe { slice::from_raw_parts(address.cast::<u8>(), len) };
    // A kernel has all 256 bytes of hidden arguments or none, at the places in LLVM's guide.
    let (explicit, hidden) = kernargs.split_at(if len > 256 { len - 256 } else { len });
    if !hidden.is_empty() {
        let shape =
            [bytemuck::bytes_of::<[u32; 3]>(&blocks), bytemuck::bytes_of(&threads), &[0; 6]];
        assert_eq!(hidden[..24], shape.concat(), "the hidden grid is wrong");
        assert_eq!(
            (&hidden[40..64], &hidden[64..66]),
            (&[0; 24][..], &packet.setup.to_le_bytes()[..])
        );
    }
    (name, Grid::new(blocks, threads.map(u32::from)).unwrap(), shared_bytes, explicit)
}

fn dispatch(packet: Packet) {
    let (name, grid, shared_bytes, explicit) = decode(packet);
    let signal = packet.completion_signal;
    let region = state().regions.iter().position(|known| known == name);
    if let Some(number) = region {
        let (number, parameter) = (number as u32, bytemuck::pod_read_unaligned(explicit));
        let mut state = state();
        crate::note_launch(name);
        // A queue has one signal, and gets one of the CPU device's queues.
        let next = state.region_queues.len();
        let queue = *state.region_queues.entry(signal.handle).or_insert(next);
        let engine = state.engine.clone();
        engine
            .launch_region(queue, &RegionLaunch { number, grid, shared_bytes, parameter })
            .unwrap();
        return complete_when(signal, move || engine.has_finished_region(queue));
    }
    let index = Kernel::NAMES.iter().position(|known| *known == name).unwrap();
    let kernel = [Kernel::Begin, Kernel::Start, Kernel::End, Kernel::Workers][index];
    let mut arguments = [0; 4];
    bytemuck::bytes_of_mut(&mut arguments)[..explicit.len()].copy_from_slice(explicit);
    let launch = Launch { kernel, grid, shared_bytes, arguments };
    if let Kernel::Workers = kernel {
        let engine = state().engine.clone();
        engine.launch_workers(0, launch).unwrap();
        return complete_when(signal, move || !engine.has_running_workers());
    }
    let mut cpu = state().cpu.take().expect("the mock runs one of a program's kernels at a time");
    thread::spawn(move || {
        let mut kernel = cpu.launch(launch).unwrap();
        loop {
            match kernel.progress() {
                Progress::Running => thread::sleep(POLL),
                Progress::Finished => break,
                Progress::Failed(_) => return report_fault(),
            }
        }
        drop(kernel);
        state().cpu = Some(cpu);
        complete(signal);
    });
}

fn complete_when(signal: hsa_signal_t, has_ended: impl Fn() -> bool + Send + 'static) {
    thread::spawn(move || {
        while !has_ended() {
            thread::sleep(POLL);
        }
        complete(signal);
    });
}

fn report_fault() {
    let mut event = hsa_amd_event_t::default();
    event.memory_fault.virtual_address = 0x7000;
    event.memory_fault.fault_reason_mask = HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT;
    // SAFETY: the event is whole, and the loader gives its handler no data.
    let status =
        ON_EVENT.get().map(|handler| unsafe { handler(&raw const event, ptr::null_mut()) });
    assert_eq!(
        status,
        Some(HSA_STATUS_SUCCESS),
        "the runtime aborts at a fault that is not handled"
    );
}

runtime! {
    fn hsa_signal_create(
        value: i64, count: u32, _consumers: *const hsa_agent_t, result: *mut hsa_signal_t,
    ) {
        assert_eq!(count, 0);
        put(result, state().add(Object::Signal(value)));
    }

    fn hsa_signal_destroy(signal: hsa_signal_t) {
        assert_eq!(state().remove(signal.handle), Object::Signal(0));
    }

    fn hsa_signal_load_scacquire(signal: hsa_signal_t) -> i64 {
        load(signal)
    }

    fn hsa_signal_store_screlease(signal: hsa_signal_t, value: i64) -> () {
        let queue = match state().get(signal.handle) {
            Object::Signal(old @ 0) => return *old = value,
            Object::Doorbell(queue) => *queue,
            _ => panic!("this is no signal, or one that is in use"),
        };
        ring(queue as *mut hsa_queue_t, value as u64);
    }

    fn hsa_signal_wait_scacquire(
        signal: hsa_signal_t, condition: hsa_signal_condition_t, operand: i64, ticks: u64,
        _state: hsa_wait_state_t,
    ) -> i64 {
        assert!((condition, operand) == (HSA_SIGNAL_CONDITION_LT, 1));
        assert!(ticks <= 1_000_000_000, "after a fault, this would wait too long");
        load(signal)
    }

    fn hsa_queue_create(
        agent: hsa_agent_t, size: u32, kind: u32, on_error: OnQueueError, _data: *mut c_void,
        private_size: u32, _group_size: u32, result: *mut *mut hsa_queue_t,
    ) {
        assert!(is_gpu(agent) && (size, kind) == (QUEUE_SIZE, HSA_QUEUE_TYPE_MULTI));
        assert_eq!(private_size, u32::MAX, "the queue would hold stacks for the whole GPU");
        crate::agent::log_use(agent);
        let empty = Packet { header: HSA_PACKET_TYPE_INVALID as u16, ..Packet::default() };
        let base_address = vec![empty; size as usize].leak().as_mut_ptr().cast();
        let queue = Box::leak(Box::new(hsa_queue_t { base_address, size, ..Default::default() }));
        let (mut state, address) = (state(), ptr::from_mut(queue) as u64);
        queue.doorbell_signal.handle = state.add(Object::Doorbell(address));
        state.objects.insert(address, Object::Queue { on_error: on_error as usize, written: 0, read: 0 });
        put(result, address);
    }

    fn hsa_queue_destroy(queue: *mut hsa_queue_t) {
        unpack!(Object::Queue { .. } = state().remove(queue as u64));
        state().remove(take(queue).doorbell_signal.handle);
    }

    fn hsa_queue_add_write_index_relaxed(queue: *const hsa_queue_t, count: u64) -> u64 {
        let mut state = state();
        unpack!(Object::Queue { written, .. } = state.get(queue as u64));
        std::mem::replace(written, *written + count)
    }
}
