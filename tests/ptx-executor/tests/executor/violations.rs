//! Each violation is an error that names its instruction and function. Beside most is the nearest
//! valid kernel, which must run.

use gpu_rt_ptx_executor::{FaultKind, FaultKind::*, Module};

use crate::{TestKernel, assert_contains, start_gpu};

const VARIABLES: &str = ".shared .align 16 .b8 tile[32]; .const .u32 constant = 1;";

/// Checks that `kernel` faults at `instruction` of the function `test`, for `reason`.
#[track_caller]
fn assert_faults(kernel: TestKernel<'_>, kind: FaultKind, instruction: &str, reason: &str) {
    let fault = kernel.expect_fault();
    assert_eq!(fault.kind, kind, "{fault}");
    assert_contains(&fault.message, &[reason, &format!("at `{instruction}` in function `test`")]);
}

/// The same for one thread, whose last statement faults.
#[track_caller]
fn assert_last_statement_faults(code: &str, kind: FaultKind, reason: &str) {
    let instruction = code.rsplit("; ").next().unwrap();
    assert_faults(TestKernel::new(VARIABLES, &format!("{code};")), kind, instruction, reason);
}

#[test]
fn unknown_instruction_is_an_error() {
    for instruction in [
        "frobnicate.b32 %r0, 1",
        "add.wide.s32 %r0, 1, 2",
        "add.u8 %r0, 1, 2",
        "div.f32 %r0, 1.0, 2.0",
    ] {
        // The instruction is unreachable, and an error all the same.
        let body = format!("ret; {instruction};");
        let kernel = TestKernel::new("", &body);
        assert_faults(kernel, InvalidInstruction, instruction, "unknown instruction");
        let module = Module::link(start_gpu(None).memory(), kernel.to_source()).unwrap();
        assert_contains(&module.validate().unwrap_err().to_string(), &[instruction]);
    }
}

#[test]
fn misaligned_access_is_an_error() {
    TestKernel::new(VARIABLES, "ld.shared.v2.b32 {%r0, %r1}, [tile+8];").run();
    for code in [
        "ld.global.b32 %r0, [%out+2]",
        "st.b16 [%out+1], 0",
        "ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [tile+8]",
        "atom.add.u64 %rd0, [%out+4], 1",
        ".local .align 8 .b8 slot[16]; st.local.b64 [slot+4], 0",
    ] {
        assert_last_statement_faults(code, MisalignedAddress, "misaligned address");
    }
}

#[test]
fn address_in_wrong_state_space_is_an_error() {
    for code in [
        "ld.shared.b32 %r0, [%out]",
        "st.local.b32 [%out], 0",
        "mov.u64 %rd1, tile; ld.b32 %r0, [%rd1]",
        "mov.u64 %rd1, tile; ld.local.b32 %r0, [%rd1]",
        "mov.u64 %rd1, constant; ld.global.b32 %r0, [%rd1]",
        "cvta.shared.u64 %rd1, tile; ld.shared.b32 %r0, [%rd1]",
        "cvta.shared.u64 %rd1, tile; cvta.to.global.u64 %rd1, %rd1; ld.global.b32 %r0, [%rd1]",
        ".local .u32 slot; cvta.local.u64 %rd1, slot; atom.add.u32 %r0, [%rd1], 1",
    ] {
        assert_last_statement_faults(code, WrongStateSpace, "wrong state space");
    }
    for code in ["ld.global.b32 %r0, [tile]", ".local .u32 slot; atom.local.add.u32 %r0, [slot], 1"]
    {
        assert_last_statement_faults(code, InvalidInstruction, "wrong state space");
    }
}

#[test]
fn access_outside_allocated_memory_is_an_error() {
    TestKernel::new("", "ld.b64 %rd0, [%out+248];").run();
    for (code, reason) in [
        ("ld.b64 %rd0, [%out+256]", "illegal address"),
        ("st.global.b8 [0], 0", "illegal address"),
        ("cvta.const.u64 %rd1, constant; st.u32 [%rd1], 0", "constant memory"),
        (".local .u32 slot; ld.local.u32 %r0, [slot+-4]", "outside the thread's stack"),
    ] {
        assert_last_statement_faults(code, IllegalAddress, reason);
    }
}

#[test]
fn another_threads_local_memory_is_an_error() {
    let body = ".local .u32 slot; cvta.local.u64 %rd1, slot; mov.b64 {%r1, %r2}, %rd1;
        shfl.sync.idx.b32 %r2, %r2, 0, 31, -1; mov.b64 %rd1, {%r1, %r2}; ld.u32 %r0, [%rd1];";
    let kernel = TestKernel::new("", body);
    kernel.run();
    let reason = "another thread's local memory";
    assert_faults(
        TestKernel { thread_count: 2, ..kernel },
        IllegalAddress,
        "ld.u32 %r0, [%rd1]",
        reason,
    );
}

#[test]
fn indirect_call_with_another_prototype_is_an_error() {
    let declarations = ".func callee(.param .b32 a) { ret; }";
    let create_body = |parameters: &str, arguments: &str| {
        format!(
            "p: .callprototype _ ({parameters}); mov.u64 %rd1, callee; call %rd1, ({arguments}), p;"
        )
    };
    TestKernel::new(declarations, &create_body(".param .b32 _", "1")).run();
    for (parameters, arguments) in
        [(".param .b64 _", "1"), ("", ""), (".param .b32 _, .param .b32 _", "1, 2")]
    {
        let body = create_body(parameters, arguments);
        let (instruction, reason) =
            (format!("call %rd1, ({arguments}), p"), "callee `callee` has (.b32) -> ()");
        assert_faults(
            TestKernel::new(declarations, &body),
            PrototypeMismatch,
            &instruction,
            reason,
        );
    }
}

#[test]
fn invalid_indirect_target_is_an_error() {
    let call = "p: .callprototype _ (); mov.u64 %rd1, 0; call %rd1, (), p";
    assert_last_statement_faults(call, InvalidTarget, "not a device function");
    let branch = "t: .branchtargets a; a: mov.b32 %r1, 1; brx.idx %r1, t";
    assert_last_statement_faults(branch, InvalidTarget, "outside a list of 1 targets");
}

#[test]
fn wrong_member_mask_is_an_error() {
    let in_four_threads = |body| TestKernel { thread_count: 4, ..TestKernel::new("", body) };
    in_four_threads("bar.warp.sync 0xf;").run();
    let kernel = in_four_threads("bar.warp.sync 0x7;");
    assert_faults(kernel, WrongMemberMask, "bar.warp.sync 0x7", "mask 0x7 lacks its own lane");
    // Lane 3 is in the mask, but waits elsewhere.
    let kernel =
        in_four_threads("setp.eq.u32 %p1, %thread, 3; @!%p1 bar.warp.sync 0xf; bar.sync 0;");
    assert_faults(kernel, WrongMemberMask, "@!%p1 bar.warp.sync 0xf", "lanes 0x8 are missing");
    // Lane 3 arrives with another mask.
    let kernel = in_four_threads(
        "setp.eq.u32 %p1, %thread, 3; selp.b32 %r1, 0x9, 0xf, %p1; bar.warp.sync %r1;",
    );
    assert_faults(kernel, WrongMemberMask, "bar.warp.sync %r1", "lanes 0x8 are missing");
}

#[test]
fn divergent_barrier_is_an_error() {
    let body = "setp.lt.u32 %p1, %thread, 32; @%p1 bar.sync 0; @!%p1 bar.sync 0;";
    let kernel = TestKernel { thread_count: 64, ..TestKernel::new("", body) };
    assert_faults(kernel, DivergentBarrier, "@!%p1 bar.sync 0", "different barriers");
}

#[test]
fn exceeding_the_stack_limit_is_an_error() {
    let kernel = TestKernel::new(".func large() { .local .b8 buffer[2048]; ret; }", "call large;");
    TestKernel { stack_limit: 4096, ..kernel }.run();
    assert_faults(kernel, StackOverflow, "call large", "the launch's limit is 1024");

    let fault =
        TestKernel::new(".func endless() { call endless; }", "call endless;").expect_fault();
    assert_eq!(fault.kind, StackOverflow);
    assert_contains(&fault.message, &["in function `endless`\n  called from `endless`"]);
    assert_last_statement_faults("alloca.u64 %rd1, 1024", StackOverflow, "`alloca`");
}

#[test]
fn exceeding_the_launchs_shared_memory_is_an_error() {
    let instruction = "st.shared.b32 [dynamic+64], 0";
    let body = format!("st.shared.b8 [fixed], 0; {instruction};");
    let kernel =
        TestKernel::new(".shared .b8 fixed[1024]; .extern .shared .align 4 .b8 dynamic[];", &body);
    let with_bytes = |dynamic_shared_bytes| TestKernel { dynamic_shared_bytes, ..kernel };
    with_bytes(68).run();
    assert_faults(with_bytes(67), IllegalAddress, instruction, "the launch's 67 bytes");

    with_bytes(47 << 10).run();
    let error = with_bytes((47 << 10) + 1).try_run().unwrap_err().to_string();
    assert_contains(&error, &["`test` has 1024 bytes of static", "the limit is 49152"]);
}

#[test]
fn trap_is_an_error() {
    assert_last_statement_faults("trap", Trap, "trap");
}
