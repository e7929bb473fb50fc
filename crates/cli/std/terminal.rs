//! Whether a descriptor is a terminal.

use crate::{
    os::fd::{AsFd, AsRawFd},
    sys::{abi::Op, host::Request},
};

pub fn is_terminal(stream: &impl AsFd) -> bool {
    Request::new(Op::IsTerminal).on(stream.as_fd().as_raw_fd()).send().is_ok_and(|is| is != 0)
}
