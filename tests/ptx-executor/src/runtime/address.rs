//! Translates and checks the addresses of each state space.
//!
//! The state spaces have disjoint ranges, so an address is valid in only one. Global addresses are
//! host addresses. The generic address of shared memory, local memory or a kernel parameter lies in
//! a window that belongs to one block or thread, so a pointer that reaches another one is detected.

use super::{code::Suspended, fault::FaultKind, thread::Thread};
use crate::types::StateSpace;

pub const SHARED_BASE: u64 = 0x0100_0000;
const LOCAL_BASE: u64 = 0x0200_0000;
/// The stack grows down from here.
pub const LOCAL_END: u64 = 0x02f0_0000;
pub const CONST_BASE: u64 = 0x0300_0000;
pub const PARAM_BASE: u64 = 0x0400_0000;
const FUNCTION_BASE: u64 = 0x1000_0000;
const FUNCTION_STRIDE: u64 = 16;

/// Above all host addresses. Bits 32 to 47 select a window.
const WINDOWS_BASE: u64 = 1 << 48;

/// Returns the base of a window. They repeat after 65,536 indexes.
pub fn get_window(index: u64) -> u64 {
    WINDOWS_BASE | (index & 0xffff) << 32
}

pub fn get_function_address(index: usize) -> u64 {
    FUNCTION_BASE + FUNCTION_STRIDE * index as u64
}

/// The inverse of [`get_function_address`]. The index may be out of bounds.
pub fn get_function_index(address: u64) -> Option<usize> {
    let offset = address.checked_sub(FUNCTION_BASE)?;
    offset.is_multiple_of(FUNCTION_STRIDE).then_some((offset / FUNCTION_STRIDE) as usize)
}

/// Returns the state space whose range has `address`, if that is not the global one.
fn classify_offset(address: u64) -> Option<StateSpace> {
    match address & !0xff_ffff {
        SHARED_BASE => Some(StateSpace::Shared),
        LOCAL_BASE => Some(StateSpace::Local),
        CONST_BASE => Some(StateSpace::Const),
        PARAM_BASE => Some(StateSpace::Param),
        _ => None,
    }
}

/// Returns the state space of a generic address that lies in a window.
pub fn classify_window(address: u64) -> Option<StateSpace> {
    classify_offset(address & 0xffff_ffff).filter(|_| address >> 48 == WINDOWS_BASE >> 48)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Load,
    Store,
    Atomic,
}

/// A range of host memory that backs a state space.
#[derive(Clone, Copy, Default)]
pub struct Segment {
    pub host_address: u64,
    pub size: u64,
}

impl Segment {
    #[inline(always)]
    fn translate(self, offset: u64, size: u64) -> Option<*mut u8> {
        (offset < self.size && size <= self.size - offset)
            .then(|| (self.host_address + offset) as *mut u8)
    }
}

impl Thread {
    /// Returns what `cvta` adds to an address in `space` to make it generic.
    #[inline(always)]
    pub fn get_generic_offset(&self, space: StateSpace) -> u64 {
        match space {
            StateSpace::Generic | StateSpace::Global => 0,
            StateSpace::Local => self.local_window,
            StateSpace::Shared | StateSpace::Param => self.block_window,
            StateSpace::Const => self.launch().constants.host_address - CONST_BASE,
        }
    }

    /// Returns a host pointer that is valid for `size` bytes, and aligned to that size or to 8.
    /// `size` is a power of two.
    #[inline(always)]
    pub fn translate(
        &mut self,
        space: StateSpace,
        address: u64,
        size: u64,
        access: Access,
    ) -> Result<*mut u8, Suspended> {
        let pointer = match space {
            StateSpace::Generic => self
                .translate_in(StateSpace::Global, address, size, access)
                .or_else(|| self.translate_window(address, size, access)),
            _ => self.translate_in(space, address, size, access),
        };
        match pointer {
            Some(pointer) if address & (size - 1) == 0 => Ok(pointer),
            _ => Err(self.report_invalid_access(space, address, size, access)),
        }
    }

    #[inline(always)]
    fn translate_in(
        &mut self,
        space: StateSpace,
        address: u64,
        size: u64,
        access: Access,
    ) -> Option<*mut u8> {
        match (space, access) {
            (StateSpace::Global, _) => {
                self.page_table.translate(address, size, access != Access::Load)
            }
            (StateSpace::Shared, _) => {
                self.shared.translate(address.wrapping_sub(SHARED_BASE), size)
            }
            (StateSpace::Local, Access::Load | Access::Store) => self.stack.translate(address),
            (StateSpace::Const, Access::Load) => {
                self.launch().constants.translate(address.wrapping_sub(CONST_BASE), size)
            }
            // The address of a device function's parameter is a local one.
            (StateSpace::Param, Access::Load) => {
                let parameters = self.launch().parameter_segment();
                parameters
                    .translate(address.wrapping_sub(PARAM_BASE), size)
                    .or_else(|| self.stack.translate(address))
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn translate_window(&mut self, address: u64, size: u64, access: Access) -> Option<*mut u8> {
        let in_thread = address.wrapping_sub(self.local_window);
        let in_block = address.wrapping_sub(self.block_window);
        self.translate_in(StateSpace::Local, in_thread, size, access)
            .or_else(|| self.translate_in(StateSpace::Shared, in_block, size, access))
            .or_else(|| match in_block >= PARAM_BASE {
                true => self.translate_in(StateSpace::Param, in_block, size, access),
                false => None,
            })
    }

    #[cold]
    #[inline(never)]
    fn report_invalid_access(
        &mut self,
        space: StateSpace,
        address: u64,
        size: u64,
        access: Access,
    ) -> Suspended {
        let (kind, reason) = self.diagnose_access(space, address, size, access);
        let verb = match access {
            Access::Load => "load",
            Access::Store => "store",
            Access::Atomic => "atomic operation",
        };
        let space = space.name();
        self.raise(kind, format!("{reason}: {size}-byte {space} {verb} at {address:#x}"))
    }

    fn diagnose_access(
        &self,
        space: StateSpace,
        address: u64,
        size: u64,
        access: Access,
    ) -> (FaultKind, String) {
        use {FaultKind::*, StateSpace::*};
        let is_global = self.page_table.translate(address, 1, false).is_some();
        let window = classify_window(address);
        let actual = window.or(classify_offset(address)).or(is_global.then_some(Global));
        let is_generic = is_global || window.is_some();
        let is_in_space = match space {
            Generic => is_generic,
            Global => is_global,
            _ => !is_generic && (actual == Some(space) || (space, actual) == (Param, Some(Local))),
        };
        let is_foreign =
            |owner| window.is_some() && address & !0xffff_ffff != self.get_generic_offset(owner);
        match actual {
            Some(actual) if !is_in_space => {
                let form = if window.is_some() { "a generic address of" } else { "an address in" };
                (WrongStateSpace, format!("wrong state space, for {form} .{}", actual.name()))
            }
            _ if address & (size - 1) != 0 => (MisalignedAddress, "misaligned address".into()),
            Some(Local) if access == Access::Atomic => {
                (WrongStateSpace, "wrong state space, for an atomic on local memory".into())
            }
            Some(Local) if is_foreign(Local) => {
                (IllegalAddress, "address of another thread's local memory".into())
            }
            Some(Local) => (IllegalAddress, "address outside the thread's stack frames".into()),
            Some(Shared) if is_foreign(Shared) => {
                (IllegalAddress, "address of another block's shared memory".into())
            }
            Some(Shared) => {
                let size = self.shared.size - self.launch().kernel.module.dynamic_shared_offset;
                (
                    IllegalAddress,
                    format!("address beyond the launch's {size} bytes of dynamic shared memory"),
                )
            }
            _ if access != Access::Load
                && self.page_table.translate(address, size, false).is_some() =>
            {
                (IllegalAddress, "address of constant memory".into())
            }
            _ => (IllegalAddress, "illegal address".into()),
        }
    }
}
