//! Warp operations and barriers, on the converged schedule and on random ones.

use crate::{TestKernel, append_result_store};

/// Runs `code` in `thread_count` threads, and compares each result with `expected(thread)`.
#[track_caller]
fn check_threads(thread_count: u32, code: &str, expected: impl Fn(u64) -> u64) {
    let (body, expected) = (append_result_store(code), (0..thread_count.into()).map(expected));
    let expected: Vec<_> = expected.collect();
    for random_seed in [None, Some(1), Some(2)] {
        let kernel = TestKernel::new(".shared .u32 tile[64];", &body);
        assert_eq!(TestKernel { thread_count, random_seed, ..kernel }.run(), expected, "{code}");
    }
}

#[test]
fn shuffles_respect_mode_segment_and_bound() {
    check_threads(32, "shfl.sync.idx.b32 %r0, %thread, 35, 31, -1", |_| 3);
    check_threads(32, "shfl.sync.idx.b32 %r0, %thread, 1, 0x181f, -1", |lane| lane / 8 * 8 + 1);
    check_threads(32, "shfl.sync.up.b32 %r0, %thread, 2, 0, -1", |lane| {
        lane.checked_sub(2).unwrap_or(lane)
    });
    check_threads(32, "shfl.sync.down.b32 %r1|%p0, %thread, 2, 31, -1", |lane| (lane < 30).into());
    check_threads(32, "shfl.sync.bfly.b32 %r0, %thread, 5, 31, -1", |lane| lane ^ 5);
}

#[test]
fn votes_cover_the_lanes_that_exist() {
    let vote = |instruction: &str| format!("setp.ge.u32 %p1, %thread, 30; {instruction}");
    let by_warp =
        |first: u64, second: u64| move |thread: u64| if thread < 32 { first } else { second };
    check_threads(36, &vote("vote.sync.ballot.b32 %r0, %p1, -1"), by_warp(0xc000_0000, 0xf));
    check_threads(36, &vote("vote.sync.all.pred %p0, %p1, -1"), by_warp(0, 1));
    check_threads(36, &vote("vote.sync.any.pred %p0, !%p1, -1"), by_warp(1, 0));
    check_threads(36, &vote("vote.sync.uni.pred %p0, !%p1, -1"), by_warp(0, 1));
}

#[test]
fn match_groups_equal_values() {
    check_threads(8, "and.b32 %r1, %thread, 1; match.any.sync.b32 %r0, %r1, 0xff", |lane| {
        0x55 << (lane & 1)
    });
    check_threads(
        8,
        "mul.wide.u32 %rd1, %thread, 0x80000000; match.any.sync.b64 %r0, %rd1, 0xff",
        |lane| 1 << lane,
    );
    check_threads(8, "match.all.sync.b32 %r0|%p1, 7, -1", |_| 0xff);
    check_threads(8, "match.all.sync.b32 %r0|%p1, %thread, -1", |_| 0);
}

#[test]
fn reductions_respect_signedness() {
    check_threads(32, "redux.sync.add.u32 %r0, %thread, -1", |_| 496);
    check_threads(32, "sub.s32 %r1, %thread, 4; redux.sync.min.s32 %r0, %r1, -1", |_| 0xffff_fffc);
    check_threads(32, "sub.s32 %r1, %thread, 4; redux.sync.min.u32 %r0, %r1, -1", |_| 0);
    check_threads(5, "redux.sync.xor.b32 %r0, %thread, -1", |_| 4);
}

#[test]
fn exited_lanes_are_not_waited_for() {
    let code = "setp.ge.u32 %p1, %thread, 3; @%p1 exit; bar.sync 0; redux.sync.add.u32 %r0, 1, -1";
    check_threads(64, code, |thread| if thread < 3 { 3 } else { 0 });
}

#[test]
fn barrier_orders_shared_memory_across_warps() {
    let code =
        "mov.u64 %rd1, tile; mad.wide.u32 %rd2, %thread, 4, %rd1; st.shared.u32 [%rd2], %thread;
        barrier.sync 0;
        xor.b32 %r1, %thread, 63; mad.wide.u32 %rd2, %r1, 4, %rd1; ld.shared.u32 %r0, [%rd2]";
    check_threads(64, code, |thread| 63 - thread);
}

#[test]
fn spinning_lane_lets_its_warp_progress() {
    let code = "setp.eq.u32 %p1, %thread, 0; @%p1 st.shared.u32 [tile], 31; bar.warp.sync -1;
        spin: ld.volatile.shared.u32 %r0, [tile]; setp.ne.u32 %p1, %r0, %thread; @%p1 bra spin;
        nanosleep.u32 100; red.shared.add.u32 [tile], -1";
    check_threads(32, code, |lane| lane);
}

#[test]
fn activemask_has_the_lanes_on_the_same_path() {
    let body = append_result_store(
        "setp.lt.u32 %p1, %thread, 4; @%p1 activemask.b32 %r0; @!%p1 activemask.b32 %r0",
    );
    let results = TestKernel { thread_count: 6, ..TestKernel::new("", &body) }.run();
    assert_eq!(results, [0xf, 0xf, 0xf, 0xf, 0x30, 0x30]);
}
