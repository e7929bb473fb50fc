//! Host calls. Every message goes through the [ring], which puts them all in one order, and an
//! answer comes back to the mailbox of the caller's slot. No thread waits for another.
//!
//! `tests/model` checks this code by standing in for `core`, so it sees `ptr::read_volatile` and
//! `ptr::write_volatile`, but not the methods of those names.

pub mod custom;
mod ring;

use core::{mem::MaybeUninit, ptr};

use gpu_rt_abi::{
    call::{ANSWER_SIZE, Call, Op, decode_answer, errno},
    ring::{MAX_INPUT, MAX_WRITE},
};

use crate::{
    arch,
    ending::{self, Backoff},
    handover, thread,
};

/// A value, or a Linux `errno`.
pub type Answer = Result<u64, i32>;

/// Drops the number of an error's text, for which only `std` has a use.
#[inline]
fn decode(answer: i64) -> Answer {
    u64::try_from(answer).map_err(|_| answer.wrapping_neg() as i32)
}

/// A call to the host that waits for its answer.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    op: Op,
    descriptor: u32,
    args: [u64; 2],
    input: &'a [u8],
}

impl<'a> Request<'a> {
    #[inline]
    pub fn new(op: Op) -> Self {
        Self { op, descriptor: 0, args: [0; 2], input: &[] }
    }

    #[inline]
    pub fn on(self, descriptor: u32) -> Self {
        Self { descriptor, ..self }
    }

    #[inline]
    pub fn args(self, first: u64, second: u64) -> Self {
        Self { args: [first, second], ..self }
    }

    #[inline]
    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    pub fn send(self) -> Answer {
        ending::poll();
        decode(self.exchange(0, 0))
    }

    /// Sends a request with any number of bytes after its input, even if the program has ended.
    /// Returns the answer as the host gave it.
    #[inline]
    pub fn transmit(self, payload: &[u8]) -> i64 {
        if self.input.is_empty() && payload.len() <= MAX_WRITE {
            return self.input(payload).exchange(0, 0);
        }
        if !payload.is_empty() {
            arch::system_fence();
        }
        self.exchange(payload.as_ptr() as u64, payload.len() as u64)
    }

    /// Sends a request that has output, and returns how much of `buffer` it has filled.
    #[inline]
    pub fn receive(self, buffer: &mut [MaybeUninit<u8>]) -> Result<usize, i32> {
        decode(self.fill(buffer)).map(|len| len as usize)
    }

    /// [`Self::receive`], with an error as the host gave it.
    pub fn fill(self, buffer: &mut [MaybeUninit<u8>]) -> i64 {
        ending::poll();
        let (mailbox, room) = mailbox(thread::slot());
        if buffer.len() > room {
            // No earlier store to the buffer may land on top of what the copy engine brings.
            arch::system_fence();
        }
        let answer = self.exchange(buffer.as_mut_ptr() as u64, buffer.len() as u64);
        let Ok(len) = usize::try_from(answer) else { return answer };
        let len = len.min(buffer.len());
        arch::system_fence();
        if len <= room {
            // SAFETY: the host has put `len` bytes behind the answer, and `buffer` is as long.
            unsafe {
                let output = mailbox.byte_add(ANSWER_SIZE as usize);
                ptr::copy_nonoverlapping(output.cast(), buffer.as_mut_ptr(), len);
            }
        }
        len as i64
    }

    /// Sends a request whose output is one value.
    pub fn fetch<T: bytemuck::Pod>(self) -> Result<T, i32> {
        let mut value = T::zeroed();
        self.read(bytemuck::bytes_of_mut(&mut value))?;
        Ok(value)
    }

    /// [`Self::receive`] for a buffer that is initialized.
    pub fn read(self, buffer: &mut [u8]) -> Result<usize, i32> {
        // SAFETY: the layouts are equal, and `receive` writes only initialized bytes.
        self.receive(unsafe { &mut *(ptr::from_mut(buffer) as *mut [MaybeUninit<u8>]) })
    }

    /// Sends a request, and calls `wait` until the answer is there. Returns it as the host gave it.
    #[inline]
    pub fn send_and(self, wait: impl FnMut()) -> i64 {
        ending::poll();
        self.exchange_and(0, 0, wait)
    }

    /// Sends a request about a buffer, with no fence. Returns the answer as the host gave it.
    #[inline(never)]
    pub fn exchange(&self, buffer: u64, buffer_len: u64) -> i64 {
        let mut backoff = Backoff::new();
        self.exchange_and(buffer, buffer_len, || backoff.wait())
    }

    #[inline(always)]
    fn exchange_and(&self, buffer: u64, buffer_len: u64, mut wait: impl FnMut()) -> i64 {
        if self.input.len() > MAX_INPUT {
            return (-errno::NAME_TOO_LONG).into();
        }
        let slot = thread::slot();
        let ticket = thread::next_ticket(slot);
        let call = Call { slot, ticket, args: self.args, buffer, buffer_len };
        ring::send(self.op, self.descriptor, bytemuck::bytes_of(&call), self.input);

        let (mailbox, _) = mailbox(slot);
        loop {
            // SAFETY: the mailbox starts with two aligned words, which only the host writes.
            let words =
                unsafe { [ptr::read_volatile(mailbox), ptr::read_volatile(mailbox.add(1))] };
            if let Some(value) = decode_answer(ticket, words) {
                return value;
            }
            wait();
        }
    }
}

/// The slot's mailbox, and the bytes of output that it has room for.
fn mailbox(slot: u32) -> (*const u64, usize) {
    let config = handover::config();
    let roomy = slot.min(thread::first_region_slot());
    let offset = u64::from(roomy) * config.mailbox_size + u64::from(slot - roomy) * ANSWER_SIZE;
    let room =
        if slot < thread::first_region_slot() { config.mailbox_size - ANSWER_SIZE } else { 0 };
    ((config.mailboxes + offset) as *const u64, room as usize)
}

/// Writes some of `bytes`, as one `write` system call does, and returns their count.
#[inline(never)]
pub fn write(descriptor: u32, bytes: &[u8]) -> Result<usize, i32> {
    ending::poll();
    decode(Request::new(Op::Write).on(descriptor).transmit(bytes)).map(|count| count as usize)
}

/// Writes all of `bytes` in one piece, or ends the thread if the program has ended. This may return
/// before the host has written them: `op`, [`Op::Print`] or [`Op::Post`], says what a later error does.
#[inline]
pub fn post(op: Op, descriptor: u32, bytes: &[u8]) -> Result<(), i32> {
    // Reading both flags before testing either lets the two loads overlap.
    let (postable, ended) = (handover::is_postable(descriptor), ending::has_ended());
    if ended {
        thread::exit();
    }
    deliver(op, descriptor, bytes, postable)
}

/// [`post`] for `print!`.
#[inline]
pub fn print(descriptor: u32, bytes: &[u8]) -> Result<(), i32> {
    post(Op::Print, descriptor, bytes)
}

/// [`post`] for a message that must get out even though the program has ended. A failure changes
/// no exit status.
pub fn post_fatal_message(descriptor: u32, bytes: &[u8]) -> Result<(), i32> {
    deliver(Op::Post, descriptor, bytes, handover::is_postable(descriptor))
}

#[inline(never)]
fn deliver(op: Op, descriptor: u32, bytes: &[u8], postable: bool) -> Result<(), i32> {
    if postable && bytes.len() <= MAX_WRITE {
        ring::send(op, descriptor, &[], bytes);
        Ok(())
    } else {
        write_all_and_wait(op == Op::Post, descriptor, bytes)
    }
}

#[inline(never)]
fn write_all_and_wait(keeps_error: bool, descriptor: u32, bytes: &[u8]) -> Result<(), i32> {
    let request = Request::new(Op::WriteAll).on(descriptor).args(keeps_error.into(), 0);
    decode(request.transmit(bytes)).map(drop)
}
