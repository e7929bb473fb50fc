//! The primitives of `arch` for warps of one lane.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "each item is as the runtime's")]

pub fn lane_id() -> u32 {
    0
}

pub fn lane_count() -> u32 {
    1
}

pub fn active_mask() -> u64 {
    1
}

pub unsafe fn ballot(_: u64, vote: bool) -> u64 {
    vote.into()
}

pub unsafe fn shuffle(_: u64, value: u32, _: u32) -> u32 {
    value
}

pub unsafe fn match_any(mask: u64, _: u32) -> u64 {
    mask
}

pub unsafe fn sync_warp(_: u64) {}
