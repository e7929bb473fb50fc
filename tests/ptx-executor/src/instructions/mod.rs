//! The semantics of each instruction. A function here consumes the instruction's modifiers and
//! operands from the [`Decoder`], and emits closures that execute it. As in NVIDIA's manual, `d` is
//! the destination, and `a`, `b` and `c` are the sources.

mod atomic;
mod bits;
mod compare;
mod control;
mod convert;
mod float;
mod integer;
mod memory;
mod movement;
mod texture;
mod warp;

use anyhow::{Result, bail};

pub use self::control::emit_return;
use crate::decode::Decoder;

/// Decodes any instruction but `bra`, which the decoder combines with its guard.
pub fn decode(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    let is_float =
        decoder.modifiers.peek_type().is_some_and(|found| found.float_format().is_some());
    match mnemonic {
        "add" | "sub" | "mul" | "mad" | "fma" | "div" | "rcp" | "sqrt" if is_float => {
            float::decode_arithmetic(decoder, mnemonic)
        }
        "neg" | "abs" if is_float => float::decode_sign(decoder, mnemonic),
        "min" | "max" if is_float => float::decode_min_max(decoder, mnemonic),
        "rsqrt" | "sin" | "cos" | "lg2" | "ex2" | "tanh" => {
            float::decode_approximation(decoder, mnemonic)
        }
        "copysign" => float::decode_copysign(decoder),
        "testp" => float::decode_testp(decoder),

        "add" | "sub" | "addc" | "subc" => integer::decode_add_sub(decoder, mnemonic),
        "mul" => integer::decode_mul(decoder),
        "mad" | "madc" => integer::decode_mad(decoder, mnemonic),
        "mul24" | "mad24" => integer::decode_mul24(decoder, mnemonic),
        "div" | "rem" => integer::decode_div_rem(decoder, mnemonic),
        "neg" | "abs" => integer::decode_sign(decoder, mnemonic),
        "min" | "max" => integer::decode_min_max(decoder, mnemonic),
        "sad" => integer::decode_sad(decoder),
        "dp4a" | "dp2a" => integer::decode_dot_product(decoder, mnemonic),

        "and" | "or" | "xor" | "not" | "cnot" => bits::decode_logic(decoder, mnemonic),
        "lop3" => bits::decode_lop3(decoder),
        "shl" | "shr" => bits::decode_shift(decoder, mnemonic),
        "shf" => bits::decode_funnel_shift(decoder),
        "popc" | "clz" | "brev" => bits::decode_count_or_reverse(decoder, mnemonic),
        "bfind" => bits::decode_bfind(decoder),
        "bfe" => bits::decode_bfe(decoder),
        "bfi" => bits::decode_bfi(decoder),
        "bmsk" => bits::decode_bmsk(decoder),
        "szext" => bits::decode_szext(decoder),
        "prmt" => bits::decode_prmt(decoder),

        "setp" => compare::decode_setp(decoder),
        "set" => compare::decode_set(decoder),
        "selp" => compare::decode_selp(decoder),
        "cvt" => convert::decode_cvt(decoder),
        "mov" => movement::decode_mov(decoder),
        "cvta" => movement::decode_cvta(decoder),
        "isspacep" => movement::decode_isspacep(decoder),

        "ld" | "ldu" => memory::decode_load(decoder),
        "st" => memory::decode_store(decoder),
        "atom" | "red" => atomic::decode_atomic(decoder, mnemonic),
        "fence" | "membar" => atomic::decode_fence(decoder, mnemonic),
        "tex" => texture::decode_tex(decoder),
        "suld" | "sust" => texture::decode_surface_access(decoder, mnemonic),

        "call" => control::decode_call(decoder),
        "ret" => control::decode_ret(decoder),
        "brx" => control::decode_brx(decoder),
        "exit" | "trap" => control::decode_termination(decoder, mnemonic),
        "nanosleep" => control::decode_nanosleep(decoder),
        "alloca" | "stacksave" | "stackrestore" => control::decode_dynamic_stack(decoder, mnemonic),

        "bar" | "barrier" => warp::decode_barrier(decoder),
        "activemask" => warp::decode_activemask(decoder),
        "vote" => warp::decode_vote(decoder),
        "shfl" => warp::decode_shfl(decoder),
        "match" => warp::decode_match(decoder),
        "redux" => warp::decode_redux(decoder),
        _ => bail!("unknown instruction `{mnemonic}`"),
    }
}
