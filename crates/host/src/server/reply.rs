//! Answers a call in its caller's mailbox.

use std::{io, sync::Arc};

use gpu_rt_abi::call::Call;

use super::{Host, errors};
use crate::copier::CHUNK;

/// A call whose caller is waiting.
pub struct Caller {
    pub host: Arc<Host>,
    pub call: Call,
}

impl Caller {
    /// The most output that goes into the mailbox rather than into the caller's buffer.
    pub fn room(&self) -> usize {
        self.host.mailboxes.room(self.call.slot)
    }

    /// Gives the caller `bytes`, or as many as its buffer holds, and returns their number.
    pub fn output(&self, bytes: &[u8]) -> io::Result<u64> {
        let bytes = &bytes[..bytes.len().min(self.call.buffer_len as usize)];
        if bytes.len() > self.room() {
            self.host.copier.upload(self.call.buffer, bytes)?;
        } else {
            self.host.mailboxes.put_output(self.call.slot, bytes);
        }
        Ok(bytes.len() as u64)
    }

    /// [`Self::output`] for one value.
    pub fn output_value(&self, value: impl bytemuck::Pod) -> io::Result<u64> {
        self.output(bytemuck::bytes_of(&value))
    }

    /// Room for as much of the caller's buffer as one system call handles.
    pub fn chunk(&self) -> Vec<u8> {
        vec![0; self.call.buffer_len.min(CHUNK as u64) as usize]
    }

    pub fn reply(self, result: io::Result<u64>) {
        let value = match result {
            Ok(value) => i64::try_from(value).unwrap_or(-i64::from(libc::EOVERFLOW)),
            Err(error) => -errors::encode(&error),
        };
        self.host.mailboxes.answer(&self.call, value);
    }
}
