//! Integer and floating-point instructions, mostly where they differ from the host's operators.

use crate::check_results;

#[test]
fn integer_arithmetic_wraps_or_saturates() {
    check_results(
        "",
        &[
            ("add.s16 %h0, 32767, 1", 0x8000),
            ("add.sat.s32 %r0, 0x7fffffff, 1", 0x7fff_ffff),
            ("sub.sat.s32 %r0, 0x80000000, 1", 0x8000_0000),
            ("add.s16x2 %r0, 0x0001ffff, 0x00010001", 0x0002_0000),
            ("neg.s16 %h1, -32768; cvt.s32.s16 %r0, %h1", 0xffff_8000),
            ("abs.s64 %rd0, -5", 5),
            ("min.s32 %r0, -1, 1", 0xffff_ffff),
            ("min.u32 %r0, -1, 1", 1),
            ("max.relu.s32 %r0, -1, -2", 0),
            ("max.s16x2 %r0, 0xffff0001, 0x0001ffff", 0x0001_0001),
            ("max.u16x2 %r0, 0xffff0001, 0x0001ffff", 0xffff_ffff),
            ("sad.s32 %r0, -3, 4, 10", 17),
            ("dp4a.s32.u32 %r0, 0x000002ff, 0x000003ff, 1000", 1000 - 255 + 6),
            ("dp2a.hi.u32.s32 %r0, 0x00030002, 0x04ff0000, 0", 10),
        ],
    );
}

#[test]
fn products_have_the_half_and_signedness_of_the_instruction() {
    check_results(
        "",
        &[
            ("mul.lo.s16 %h0, 300, 300", 90_000 & 0xffff),
            ("mul.hi.u64 %rd0, -1, -1", u64::MAX - 1),
            ("mul.hi.s64 %rd0, -1, 1", u64::MAX),
            ("mul.hi.s16 %h0, -32768, -32768", 0x4000),
            ("mul.wide.s16 %r0, -2, 3", 0xffff_fffa),
            ("mul.wide.u32 %rd0, -1, 2", 0x1_ffff_fffe),
            ("mad.wide.s32 %rd0, -2, 3, 1", -5_i64 as u64),
            ("mad.hi.u32 %r0, 0x80000000, 4, 5", 7),
            ("mul24.lo.s32 %r0, 0x12ffffff, 2", 0xffff_fffe),
            ("mad24.hi.u32 %r0, 0xffffff, 0x10000, 1", 0x100_0000),
        ],
    );
}

#[test]
fn division_never_faults() {
    check_results(
        "",
        &[
            ("div.s32 %r0, -7, 2", 0xffff_fffd),
            ("rem.s32 %r0, -7, 2", 0xffff_ffff),
            ("div.s64 %rd0, 0x8000000000000000, -1", 1 << 63),
            ("div.u32 %r0, 7, 0", 0xffff_ffff),
            ("rem.u16 %h0, 7, 0", 0xffff),
        ],
    );
}

#[test]
fn carry_and_borrow_propagate() {
    check_results(
        "",
        &[
            ("add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0", 6),
            ("add.cc.s32 %r1, 0x7fffffff, 1; addc.s32 %r0, 5, 0", 5),
            ("add.cc.s64 %rd1, -1, 1; addc.cc.s64 %rd1, -1, 0; addc.u64 %rd0, 0, 0", 1),
            ("sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0", 4),
            ("sub.cc.u32 %r1, 1, 1; subc.u32 %r0, 5, 0", 5),
            ("sub.cc.s64 %rd1, 0, 1; subc.cc.s64 %rd1, 0, -1; subc.s64 %rd0, 0, 0", u64::MAX),
            ("mad.lo.cc.u32 %r1, -1, -1, -1; madc.hi.u32 %r0, -1, -1, 0", 0xffff_ffff),
        ],
    );
}

#[test]
fn shifts_clamp_their_amount() {
    check_results(
        "",
        &[
            ("shl.b32 %r0, 1, 32", 0),
            ("shl.b16 %h0, 1, 15", 0x8000),
            ("shr.u64 %rd0, -1, 64", 0),
            ("shr.s16 %h0, -2, 200", 0xffff),
            ("shr.b16 %h0, -2, 1", 0x7fff),
            ("shf.l.wrap.b32 %r0, 0x89abcdef, 0x01234567, 36", 0x1234_5678),
            ("shf.l.clamp.b32 %r0, 0x89abcdef, 0x01234567, 36", 0x89ab_cdef),
            ("shf.r.wrap.b32 %r0, 0x89abcdef, 0x01234567, 32", 0x89ab_cdef),
            ("shf.r.clamp.b32 %r0, 0x89abcdef, 0x01234567, 40", 0x0123_4567),
        ],
    );
}

#[test]
fn bit_instructions_follow_the_manual() {
    check_results(
        "",
        &[
            ("bfe.u32 %r0, 0xabcd1234, 28, 8", 0xa),
            ("bfe.s32 %r0, 0xabcd1234, 28, 8", 0xffff_fffa),
            ("bfe.s32 %r0, 0x00000f00, 8, 4", 0xffff_ffff),
            ("bfe.s32 %r0, -1, 3, 0", 0),
            ("bfe.s64 %rd0, -1, 200, 1", u64::MAX),
            ("bfe.u32 %r0, 0xf0, 0x104, 0x102", 3),
            ("bfi.b32 %r0, 0xff, 0x12345678, 28, 8", 0xf234_5678),
            ("bfi.b64 %rd0, 0, -1, 64, 8", u64::MAX),
            ("bfind.s32 %r0, -2", 0),
            ("bfind.s32 %r0, -1", 0xffff_ffff),
            ("bfind.shiftamt.u64 %r0, 1", 63),
            ("clz.b64 %r0, 0", 64),
            ("popc.b32 %r0, -1", 32),
            ("brev.b32 %r0, 3", 0xc000_0000),
            ("bmsk.clamp.b32 %r0, 30, 40", 0xc000_0000),
            ("szext.wrap.s32 %r0, 0x80, 40", 0xffff_ff80),
            ("lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a),
            ("cnot.b32 %r0, 0", 1),
            ("prmt.b32 %r0, 0x33221100, 0x776655c4, 0x7c41", 0x77ff_c411),
            ("prmt.b32.f4e %r0, 0x33221100, 0x77665544, 1", 0x4433_2211),
            ("prmt.b32.b4e %r0, 0x33221100, 0x77665544, 0", 0x5566_7700),
            (
                "mov.b32 {%h1, %h2}, 0x12345678; mov.b64 %rd0, {%h2, %h1, %h1, %h2}",
                0x1234_5678_5678_1234,
            ),
        ],
    );
}

#[test]
fn comparisons_respect_signedness_and_nans() {
    check_results(
        "",
        &[
            ("setp.lt.s16 %p0, 0x8000, 0", 1),
            ("setp.lt.u16 %p0, 0x8000, 0", 0),
            ("setp.ne.f32 %p0, 0f7fc00000, 1.0", 0),
            ("setp.neu.f32 %p0, 0f7fc00000, 1.0", 1),
            ("setp.eq.f64 %p0, 0.0, -0.0", 1),
            ("setp.eq.ftz.f32 %p0, 0f00000001, 0.0", 1),
            ("mov.b16 %h1, 0xbc00; mov.b16 %h2, 0x3c00; setp.lt.f16 %p0, %h1, %h2", 1),
            ("mov.pred %p1, 0; setp.gt.and.s32 %p2|%p0, 1, 2, !%p1", 1),
            ("mov.pred %p1, -1; not.pred %p2, %p1; selp.b32 %r0, 1, 2, %p2", 2),
            ("set.le.f32.s32 %r0, -1, 0", 0x3f80_0000),
            ("testp.normal.f32 %p0, 0.0", 1),
        ],
    );
}

#[test]
fn float_arithmetic_honors_rounding_modes() {
    check_results(
        "",
        &[
            ("add.rn.f32 %r0, 1.0, 0f33000000", 0x3f80_0000),
            ("add.rp.f32 %r0, 1.0, 0f33000000", 0x3f80_0001),
            ("sub.rm.f32 %r0, 1.0, 1.0", 0x8000_0000),
            ("mul.rz.f32 %r0, 0f7f7fffff, 2.0", 0x7f7f_ffff),
            ("mul.ftz.f32 %r0, 0f80800000, 0.5", 0x8000_0000),
            ("mul.f32 %r0, 0f80800000, 0.5", 0x8040_0000),
            ("add.sat.f32 %r0, 0.75, 0.75", 0x3f80_0000),
            ("div.rn.f32 %r0, 1.0, 3.0", 0x3eaa_aaab),
            ("div.rz.f32 %r0, 1.0, 3.0", 0x3eaa_aaaa),
            ("rcp.rp.f64 %rd0, 3.0", 0x3fd5_5555_5555_5556),
            ("fma.rn.f32 %r0, 0f3f800001, 0f3f800001, 0fbf800002", 0x2880_0000),
            ("sqrt.rn.f64 %rd0, 2.0", 0x3ff6_a09e_667f_3bcd),
            ("sqrt.rz.f64 %rd0, 2.0", 0x3ff6_a09e_667f_3bcc),
            ("sqrt.rp.f32 %r0, 2.0", 0x3fb5_04f4),
            ("sqrt.rp.f32 %r0, 4.0", 0x4000_0000),
            ("ex2.approx.f32 %r0, 3.0", 0x4100_0000),
            ("mov.b32 %r1, 0x3c004000; add.rn.f16x2 %r0, %r1, %r1", 0x4000_4400),
            ("mov.b16 %h1, 0x4040; fma.rn.bf16 %h0, %h1, %h1, %h1", 0x4140),
        ],
    );
}

#[test]
fn only_bit_operations_keep_the_bits_of_a_nan() {
    check_results(
        "",
        &[
            ("neg.f32 %r0, 0f7fc00123", 0x7fff_ffff),
            ("abs.f32 %r0, 0fffc00123", 0x7fff_ffff),
            ("neg.f64 %rd0, 0d7ff8000000000123", 0x7fff_ffff_ffff_ffff),
            ("add.rn.f32 %r0, 0f7fc00123, 1.0", 0x7fff_ffff),
            ("sqrt.rn.f32 %r0, -1.0", 0x7fff_ffff),
            ("cvt.f64.f32 %rd0, 0fffc00123", 0x7fff_ffff_ffff_ffff),
            ("copysign.f32 %r0, -1.0, 0f7fc00123", 0xffc0_0123),
            (
                "{ .reg .f32 %f; mov.f32 %f, 0f7fc00123; xor.b32 %f, %f, 0x80000000; mov.b32 %r0, %f; } not.b32 %r1, 0",
                0xffc0_0123,
            ),
            ("neg.f32 %r0, 0.0", 0x8000_0000),
            ("min.f32 %r0, 0f7fc00000, 2.0", 0x4000_0000),
            ("min.NaN.f32 %r0, 0f7fc00000, 2.0", 0x7fff_ffff),
            ("min.f32 %r0, 0.0, -0.0", 0x8000_0000),
            ("max.f64 %rd0, -0.0, 0.0", 0),
            ("max.f32 %r0, 1.0, 0.5, 2.0", 0x4000_0000),
        ],
    );
}

#[test]
fn conversions_extend_round_and_saturate() {
    check_results(
        "",
        &[
            ("mov.b32 %r1, 0x1280; cvt.s32.s8 %r0, %r1", 0xffff_ff80),
            ("cvt.s8.s32 %r0, 0x1280", 0xffff_ff80),
            ("cvt.u64.s32 %rd0, -1", u64::MAX),
            ("cvt.s64.u32 %rd0, -1", 0xffff_ffff),
            ("cvt.sat.u8.s32 %r0, -5", 0),
            ("cvt.sat.s16.u64 %h0, -1", 0x7fff),
            ("cvt.rzi.s16.f32 %h0, 100000.0", 0x7fff),
            ("cvt.rzi.u32.f64 %r0, -1.5", 0),
            ("cvt.rzi.u64.f32 %rd0, 0f7f800000", u64::MAX),
            ("cvt.rni.s32.f32 %r0, 2.5", 2),
            ("cvt.rmi.s32.f64 %r0, -0.5", 0xffff_ffff),
            ("cvt.rzi.s32.f32 %r0, 0f7fc00000", 0),
            ("cvt.rzi.s32.f64 %r0, 0d7ff8000000000000", 0x8000_0000),
            ("cvt.rzi.u64.f32 %rd0, 0f7fc00000", 1 << 63),
            ("cvt.rpi.f32.f32 %r0, -0.5", 0x8000_0000),
            ("cvt.rn.f32.u64 %r0, -1", 0x5f80_0000),
            ("cvt.rz.f32.u64 %r0, -1", 0x5f7f_ffff),
            ("cvt.rz.f32.f64 %r0, 0d7fe0000000000000", 0x7f7f_ffff),
            ("cvt.rn.f16.f32 %h0, 65520.0", 0x7c00),
            ("mov.b16 %h1, 1; cvt.f32.f16 %r0, %h1", 0x3380_0000),
            ("cvt.rn.f16x2.f32 %r0, 1.0, 2.0", 0x3c00_4000),
            ("cvt.sat.f32.f32 %r0, 0f7fc00000", 0),
        ],
    );
}
