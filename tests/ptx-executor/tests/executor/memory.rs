//! Loads, stores and atomics in each state space, calls, and images.

use gpu_rt_abi::texture::{Channel, Edges, Filter, Format};
use gpu_rt_ptx_executor::{Fault, FaultKind, Image, Sampler};

use crate::{TestKernel, append_result_store, check_results, start_gpu};

const VARIABLES: &str = "
    .global .align 16 .b8 bytes[16] = {0x80, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    .global .u32 counter = 5;
    .const .u32 constants[2] = {11, 12};
    .shared .align 8 .b8 tile[16];";

#[test]
fn loads_extend_and_vectors_are_in_order() {
    check_results(
        VARIABLES,
        &[
            ("ld.global.s8 %rd0, [bytes]", 0xffff_ffff_ffff_ff80),
            ("ld.global.nc.b8 %r0, [bytes]", 0x80),
            ("ld.volatile.v4.b32 {%r1, _, %r0, %r2}, [bytes]", 0x0b0a_0908),
            (
                "st.release.gpu.global.b8 [bytes+9], 0x1ff; ld.acquire.sys.b16 %h0, [bytes+8]",
                0xff08,
            ),
            ("st.shared.v2.b32 [tile+8], {1, 2}; ld.shared.b64 %rd0, [tile+8]", 2 << 32 | 1),
            ("mov.u64 %rd1, bytes+8; ld.b8 %r0, [%rd1+-1]", 7),
        ],
    );
}

#[test]
fn generic_addresses_reach_each_state_space() {
    check_results(
        VARIABLES,
        &[
            ("cvta.const.u64 %rd1, constants; ld.u32 %r0, [%rd1+4]", 12),
            ("cvta.shared.u64 %rd1, tile; st.u32 [%rd1+4], 9; ld.shared.u32 %r0, [tile+4]", 9),
            (
                ".local .u32 slot; cvta.local.u64 %rd1, slot; st.u32 [%rd1], 3; cvta.to.local.u64 %rd1, %rd1; ld.local.u32 %r0, [%rd1]",
                3,
            ),
            ("mov.u64 %rd1, results; ld.param.u64 %rd2, [%rd1]; setp.eq.b64 %p0, %rd2, %out", 1),
            ("cvta.param.u64 %rd1, results; ld.u64 %rd2, [%rd1]; setp.eq.b64 %p0, %rd2, %out", 1),
            ("cvta.shared.u64 %rd1, tile; isspacep.global %p0, %rd1", 0),
            ("cvta.shared.u64 %rd1, tile; isspacep.shared %p0, %rd1", 1),
            ("isspacep.global %p0, %out", 1),
        ],
    );
}

#[test]
fn atomics_return_the_old_value_and_store_the_new_one() {
    let cases = [
        ("atom.acq_rel.gpu.global.add.u32 %r1, [counter], -6", 0xffff_ffff),
        ("atom.relaxed.sys.cas.b32 %r1, [counter], 5, 9", 9),
        ("atom.cas.b32 %r1, [counter], 4, 9", 5),
        ("atom.exch.b32 %r1, [counter], 7", 7),
        ("atom.min.s32 %r1, [counter], -1", 0xffff_ffff),
        ("atom.min.u32 %r1, [counter], -1", 5),
        ("atom.inc.u32 %r1, [counter], 5", 0),
        ("atom.dec.u32 %r1, [counter], 3", 3),
        ("atom.add.f32 %r1, [counter], 1.0", 0x3f80_0000),
        ("mov.b32 %r1, 5; red.release.cta.xor.b32 [counter], 6; membar.gl; fence.sc.sys", 3),
    ];
    for (code, new_value) in cases {
        let code = format!("{code}; ld.u32 %r2, [counter]; mov.b64 %rd0, {{%r2, %r1}}");
        check_results(VARIABLES, &[(&code, 5 << 32 | new_value)]);
    }
}

const FUNCTIONS: &str = "
    .func (.param .b32 result) factorial(.param .b32 n)
    {
        .reg .pred %p;
        .reg .b32 %r<3>;
        ld.param.b32 %r0, [n];
        mov.b32 %r1, 1;
        setp.lt.u32 %p, %r0, 2;
        @%p bra done;
        sub.u32 %r2, %r0, 1;
        call.uni (%r1), factorial, (%r2);
        mul.lo.u32 %r1, %r1, %r0;
    done:
        st.param.b32 [result], %r1;
        ret;
    }
    .func (.param .align 4 .b8 result[12]) reverse(.param .align 4 .b8 input[12])
    {
        .reg .b32 %r<3>;
        .reg .b64 %address;
        mov.b64 %address, input;
        ld.param.b32 %r0, [input];
        ld.param.b32 %r1, [%address+4];
        ld.local.b32 %r2, [%address+8];
        st.param.b32 [result], %r2;
        st.param.b32 [result+4], %r1;
        st.param.b32 [result+8], %r0;
    }";

#[test]
fn calls_pass_arguments_and_results() {
    check_results(
        FUNCTIONS,
        &[
            ("call (%r0), factorial, (10)", 3_628_800),
            (
                "p: .callprototype (.param .b32 _) _ (.param .b32 _); mov.u64 %rd1, factorial; call (%r0), %rd1, (4), p",
                24,
            ),
            (
                ".param .align 4 .b8 input[12]; .param .align 4 .b8 output[12];
            st.param.b32 [input], 1; st.param.b32 [input+4], 2; st.param.b32 [input+8], 3;
            call (output), reverse, (input);
            ld.param.b8 %h1, [output]; ld.param.b16 %h2, [output+4]; ld.param.b16 %h3, [output+8];
            mov.b64 %rd0, {%h1, %h2, %h3, %h3}",
                0x0001_0001_0002_0003,
            ),
            (
                "t: .branchtargets a, b; mov.b32 %r0, 0; mov.b32 %r1, 1; brx.idx %r1, t; a: add.u32 %r0, %r0, 1; b: add.u32 %r0, %r0, 2",
                2,
            ),
            (
                "stacksave.u64 %rd1; alloca.u64 %rd2, 24, 32; st.local.u32 [%rd2+20], 6; ld.local.u32 %r0, [%rd2+20]; stackrestore.u64 %rd1",
                6,
            ),
        ],
    );
}

/// Runs `code` with the handle of a 2×2 image of the floats 0, 1, 2 and 3 in `%rd1`.
fn run_on_image(sampler: Option<Sampler>, code: &str) -> anyhow::Result<f32> {
    let gpu = start_gpu(None);
    let texels = gpu.memory().allocate(16)?;
    gpu.memory()
        .write(texels.address(), [0_f32, 1.0, 2.0, 3.0].map(f32::to_le_bytes).as_flattened())?;
    let format = Format { channel: Channel::Float, channels: 1 };
    let image =
        Image { address: texels.address(), size: [2, 2, 1], dimensions: 2, format, sampler };
    let body = append_result_store(&format!("mov.b64 %rd1, {}; {code}", gpu.create_image(image)));
    let kernel = TestKernel::new("", &body);
    Ok(f32::from_bits(kernel.launch(&gpu, kernel.to_source())?[0] as u32))
}

#[test]
fn textures_apply_filter_and_address_mode() {
    for (filter, address_mode, is_normalized, point, expected) in [
        (Filter::Nearest, Edges::Clamp, false, "7.0, 0.9", 1.0),
        (Filter::Linear, Edges::Clamp, false, "0.75, 1.0", 1.25),
        // The weight 0.001 rounds to 0 in 8 fractional bits.
        (Filter::Linear, Edges::Clamp, false, "0.501, 0.5", 0.0),
        (Filter::Nearest, Edges::Repeat, true, "1.25, -0.25", 2.0),
        (Filter::Nearest, Edges::Mirror, true, "1.25, -0.25", 1.0),
    ] {
        let code = format!("tex.2d.v4.f32.f32 {{%r0, %r1, %r2, %r3}}, [%rd1, {{{point}}}]");
        let sampler = Sampler { filter, address_mode, is_normalized };
        assert_eq!(run_on_image(Some(sampler), &code).unwrap(), expected, "at {point}");
    }
}

#[test]
fn surfaces_count_bytes_and_trap_out_of_bounds() {
    let copy = "suld.b.2d.b32.trap {%r1}, [%rd1, {4, 1}]; sust.b.2d.b32.trap [%rd1, {0, 0}], {%r1};
        suld.b.2d.v2.b32.trap {%r0, %r2}, [%rd1, {0, 0}]";
    assert_eq!(run_on_image(None, copy).unwrap(), 3.0);
    for (code, expected) in [
        ("suld.b.2d.b32.trap {%r0}, [%rd1, {8, 0}]", FaultKind::IllegalAddress),
        ("suld.b.2d.b32.trap {%r0}, [%rd1, {2, 0}]", FaultKind::MisalignedAddress),
        ("suld.b.1d.b32.trap {%r0}, [%rd1, {0}]", FaultKind::IllegalAddress),
    ] {
        let fault: Fault = run_on_image(None, code).unwrap_err().downcast().unwrap();
        assert_eq!(fault.kind, expected, "{fault}");
    }
}
