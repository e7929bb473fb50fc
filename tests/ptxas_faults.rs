//! The miscompiles of `ptxas` that the link step avoids, read in the assembled code.
//!
//! Each reproducer must be wrong as it stands and right once it is rewritten. When a new `ptxas`
//! makes the first check fail, its workaround is needed only for older drivers.

use std::{collections::HashMap, fmt::Display, fs, process::Command};

use gpu_rt_host::ptx;
use gpu_rt_link::avoid_ptxas_faults;
use gpu_rt_testing::{PROGRAMS, Run, installed};

/// The instructions of one function, without addresses and encodings.
#[derive(Debug)]
struct Sass(Vec<String>);

/// Assembles `functions` as one module, and returns the code of each by its name.
fn assemble(functions: &str, arch: &str) -> HashMap<String, Sass> {
    let directory = tempfile::tempdir().unwrap();
    let [source, object] = ["input.ptx", "output.o"].map(|name| directory.path().join(name));
    fs::write(&source, format!(".version 7.8\n.target sm_70\n.address_size 64\n{functions}"))
        .unwrap();
    let mut ptxas = Command::new(installed("nvidia/nvidia/cu13/bin/ptxas"));
    ptxas.args(["-c", "-arch", arch, "-o"]).args([&object, &source]).run().succeeds();
    let mut nvdisasm = Command::new(installed("nvdisasm/bin/nvdisasm"));
    let listing = nvdisasm.arg("--print-code").arg(object).run().succeeds().out();
    let sections = listing.split("\n.text.").skip(1).filter_map(|section| section.split_once(':'));
    sections.map(|(name, section)| (name.into(), Sass::parse(section))).collect()
}

impl Sass {
    fn parse(listing: &str) -> Self {
        let instructions = listing.lines().filter_map(|line| {
            let (_, instruction) = line.trim().strip_prefix("/*")?.split_once("*/")?;
            Some(instruction.trim_matches([' ', ';']).replace(".reuse", ""))
        });
        Self(instructions.filter(|instruction| instruction != "NOP").collect())
    }

    fn count(&self, pattern: &str) -> usize {
        self.0.iter().map(|instruction| instruction.matches(pattern).count()).sum()
    }

    fn contains(&self, pattern: &str) -> bool {
        self.count(pattern) > 0
    }

    /// The number of negated register operands. A move of a constant may negate `RZ`.
    fn count_negations(&self) -> usize {
        self.count("-R") + self.count("-UR") - self.count("-RZ")
    }

    /// Whether each negation or `abs` is followed by a sign extension from 16 bits.
    fn truncates_negations(&self) -> bool {
        let is_negation = |instruction: &String| {
            instruction.contains("IABS") || instruction.replace("-RZ", "").contains("-R")
        };
        let after_last = self.0.rsplit(is_negation).next().unwrap();
        after_last.len() < self.0.len() && after_last.iter().any(|each| each.contains("0x9910"))
    }

    /// Whether a logic instruction stands for a float negation or `abs`, and no addition does.
    fn changes_sign_bitwise(&self) -> bool {
        self.contains("LOP3") && !self.contains("FADD") && !self.contains("DADD")
    }

    /// The number of moves of the constant -1.
    fn count_all_ones(&self) -> usize {
        let is_move = |instruction: &&String| instruction.contains("MOV");
        let constants = self.0.iter().filter(is_move).filter_map(|each| each.rsplit(' ').next());
        constants.filter(|constant| matches!(*constant, "-0x1" | "0xffffffff")).count()
    }
}

/// Makes a kernel of `statements`, which `; ` separates. It loads `%r1` to `%r3`, `%rs1`, `%rs2`,
/// `%rd1` and `%rd2` from the address `%rd0`, which differs for each thread.
fn format_kernel(name: &str, statements: &str) -> String {
    let loads = "ld.param.b64 %rd0, [address]; mov.u32 %r9, %tid.x; \
        mad.wide.u32 %rd0, %r9, 256, %rd0; ld.global.b32 %r1, [%rd0+16]; \
        ld.global.b32 %r2, [%rd0+32]; ld.global.b32 %r3, [%rd0+48]; ld.global.b16 %rs1, [%rd0+64]; \
        ld.global.b16 %rs2, [%rd0+80]; ld.global.b64 %rd1, [%rd0+96]; ld.global.b64 %rd2, [%rd0+112]";
    let format_line = |statement: &str| match statement.ends_with(':') {
        true => format!("{statement}\n"),
        false => format!("\t{statement};\n"),
    };
    let body: String = loads.split("; ").chain(statements.split("; ")).map(format_line).collect();
    format!(
        ".visible .entry {name}(.param .b64 address)\n{{\n\
         \t.reg .pred %p<3>;\n\t.reg .b16 %rs<10>;\n\t.reg .b32 %r<10>;\n\t.reg .b64 %rd<10>;\n\
         {body}\tret;\n}}\n"
    )
}

/// Checks that each reproducer is miscompiled, and that it is not once it has been rewritten.
#[track_caller]
fn check_workaround(architectures: &[&str], reproducers: &[String], is_right: fn(&Sass) -> bool) {
    let mut module = String::new();
    for (index, statements) in reproducers.iter().enumerate() {
        module += &format_kernel(&format!("original{index}"), statements);
        module += &avoid_ptxas_faults(&format_kernel(&format!("rewritten{index}"), statements));
    }
    for arch in architectures {
        let kernels = assemble(&module, arch);
        for (index, statements) in reproducers.iter().enumerate() {
            let sass = &kernels[&format!("original{index}")];
            assert!(!is_right(sass), "the fault is gone for {arch}: {statements}\n{sass:#?}");
            let sass = &kernels[&format!("rewritten{index}")];
            assert!(is_right(sass), "the workaround fails for {arch}: {statements}\n{sass:#?}");
        }
    }
}

/// Makes a reproducer of each of `heads` followed by each of `tails`.
fn combine(heads: &[impl Display], tails: &[impl Display]) -> Vec<String> {
    heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head}; {tail}"))).collect()
}

const ARCHITECTURES: &[&str] = &["sm_80", "sm_90", "sm_120"];

const STORE: &str = "st.global.b32 [%rd0], %r8";

/// Stores 7 or 9, by `%p1`.
const STORE_PREDICATE: &str = "selp.b32 %r8, 7, 9, %p1; st.global.b32 [%rd0], %r8";

/// Each sets `%r4` to the negation of `%r1`.
const NEGATIONS: [&str; 5] = [
    "neg.s32 %r4, %r1",
    "sub.s32 %r4, 0, %r1",
    "mul.lo.s32 %r4, %r1, -1",
    "mov.b32 %r6, 0; sub.s32 %r4, %r6, %r1",
    "mov.b32 %r6, 0; sub.s32 %r7, %r6, %r1; mov.b32 %r4, %r7",
];

#[test]
fn min_and_max_keep_their_negations() {
    let chains = ["max.s32", "min.s32"]
        .map(|opcode| format!("{opcode} %r5, %r2, %r4; {opcode} %r8, %r5, %r3; {STORE}"));
    check_workaround(&["sm_90", "sm_100"], &combine(&NEGATIONS, &chains), |sass| {
        sass.count_negations() == 1 && sass.contains("VIMNMX3")
    });
}

#[test]
fn negation_precedes_shift_and_addition() {
    let square = "mov.u32 %r5, %tid.y; mul.wide.u32 %rd3, %r5, %r5; mov.b64 {%r1, %r0}, %rd3";
    let sum = format!("shr.s32 %r5, %r4, 17; add.s32 %r8, %r5, 1; {STORE}");
    let reproducers = combine(&combine(&[square], &NEGATIONS), &[sum]);
    check_workaround(&["sm_90", "sm_120"], &reproducers, |sass| {
        let is_wrong = |each: &String| each.starts_with("LEA.HI.SX32") && each.contains("-R");
        sass.count_negations() > 0 && !sass.0.iter().any(is_wrong)
    });
}

#[test]
fn negation_of_i16_is_truncated() {
    let negations = [
        "neg.s16 %rs3, %rs1",
        "abs.s16 %rs3, %rs1",
        "sub.s16 %rs3, 0, %rs1",
        "mov.b16 %rs4, 0; sub.s16 %rs3, %rs4, %rs1",
    ];
    let users = [
        format!("cvt.s32.s16 %r8, %rs3; {STORE}"),
        format!("setp.lt.s16 %p1, %rs3, 5; {STORE_PREDICATE}"),
    ];
    check_workaround(ARCHITECTURES, &combine(&negations, &users), Sass::truncates_negations);
}

#[test]
fn equality_with_16_bit_min_or_max_has_its_own_comparison() {
    let reproducers = ["min.s16", "max.s16", "min.u16", "max.u16"].map(|opcode| {
        format!("{opcode} %rs3, %rs1, 9; setp.eq.b16 %p1, %rs3, 9; {STORE_PREDICATE}")
    });
    check_workaround(&["sm_90"], &reproducers, |sass| sass.contains("ISETP"));
}

#[test]
fn negation_and_abs_keep_nan_bits() {
    let reproducers = ["neg", "abs"].map(|mnemonic| {
        [
            format!("{mnemonic}.f32 %r8, %r1; {STORE}"),
            format!("{mnemonic}.f64 %rd8, %rd1; st.global.b64 [%rd0], %rd8"),
            format!("{mnemonic}.f32 %r4, %r1; setp.lt.s32 %p1, %r4, %r2; {STORE_PREDICATE}"),
        ]
    });
    check_workaround(ARCHITECTURES, reproducers.as_flattened(), Sass::changes_sign_bitwise);
}

#[test]
fn arithmetic_shift_of_negative_value_is_compared() {
    let shift = "or.b32 %r4, %r1, -2147483648; shr.s32 %r5, %r4, 3";
    let reproducer = format!("{shift}; setp.gt.u32 %p1, %r5, -134217728; {STORE_PREDICATE}");
    check_workaround(ARCHITECTURES, &[reproducer], |sass| sass.contains("ISETP"));
}

#[test]
fn complement_survives_branch_on_equality() {
    let reproducers = [("b16", "%rs"), ("b32", "%r"), ("b64", "%rd")].map(|(ty, prefix)| {
        format!(
            "not.{ty} {prefix}4, {prefix}1; setp.ne.{ty} %p1, {prefix}1, 20; @%p1 bra $L__BB_1; \
             xor.{ty} {prefix}5, {prefix}4, {prefix}2; st.global.{ty} [%rd0], {prefix}5; $L__BB_1:"
        )
    });
    // The wrong code has an exclusive or with 20.
    check_workaround(&["sm_90"], &reproducers, |sass| !sass.contains("0x14, RZ, 0x3c"));
}

#[test]
fn each_addition_of_high_product_remains() {
    let straight = "add.s32 %r5, %r3, %r4; add.s32 %r6, %r5, %r4; add.s32 %r7, %r6, %r4; \
        add.s32 %r8, %r7, %r4";
    let in_loop = "mov.b32 %r8, %r3; mov.b32 %r5, 4; $L__BB_1:; add.s32 %r8, %r8, %r4; \
        add.s32 %r5, %r5, -1; setp.ne.b32 %p1, %r5, 0; @%p1 bra $L__BB_1";
    let products = ["mul.hi.s32 %r4, %r1, %r2", "mul.hi.u32 %r4, %r1, %r2"];
    let reproducers = combine(&products, &combine(&[straight, in_loop], &[STORE]));
    // The wrong code has two multiply-adds, for four additions.
    check_workaround(&["sm_90"], &reproducers, |sass| matches!(sass.count("IMAD.HI"), 1 | 4));
}

#[test]
fn one_and_all_ones_stay_distinct() {
    let format_reproducer = |ty, register, one| {
        format!(
            "mov.{ty} {register}, {one}; setp.eq.b32 %p1, %r1, 42; @%p1 bra $L__BB_1; \
             st.global.b32 [%rd0+8], %r2; mov.{ty} {register}, -1; $L__BB_1:; \
             st.global.{ty} [%rd0], {register}"
        )
    };
    let words = ["1065353216", "0f3F800000"].map(|one| format_reproducer("b32", "%r8", one));
    check_workaround(&["sm_90"], &words, |sass| sass.count_all_ones() == 1);
    let double_word = format_reproducer("b64", "%rd8", "1065353216");
    check_workaround(&["sm_90"], &[double_word], |sass| sass.count_all_ones() == 2);
}

/// The PTX and the sm_90 code of each function and kernel of the program `miscompiles` that
/// `is_selected` accepts by its name and its PTX.
fn assemble_program(is_selected: impl Fn(&str, &str) -> bool) -> Vec<(String, Sass)> {
    let program = fs::read_to_string(PROGRAMS.image("miscompiles", "sm_90")).unwrap();
    let selected: Vec<_> =
        ptx::functions(&program).filter(|(name, text)| is_selected(name, text)).collect();
    let module: String = selected.iter().flat_map(|(_, text)| [".visible ", text]).collect();
    let mut code = assemble(&module, "sm_90");
    selected.into_iter().map(|(name, text)| (text.into(), code.remove(name).unwrap())).collect()
}

#[track_caller]
fn check_functions(names: &[&str], is_right: fn(&Sass) -> bool) {
    let functions = assemble_program(|name, _| names.contains(&name));
    assert_eq!(functions.len(), names.len());
    for (text, sass) in functions {
        assert!(is_right(&sass), "{text}\n{sass:#?}");
    }
}

#[test]
fn rust_min_and_max_keep_their_negations() {
    let functions = assemble_program(|name, text| {
        let opcodes = ["max.s32", "min.s32", "max.u32", "min.u32"];
        let chain_length: usize = opcodes.iter().map(|opcode| text.matches(opcode).count()).sum();
        // The runtime's functions have mangled names, or call those that do.
        let is_case = !name.starts_with("_R") && !text.contains("call");
        is_case && chain_length >= 2 && text.contains("neg.s32")
    });
    let kernel_count = functions.iter().filter(|(text, _)| text.starts_with(".entry")).count();
    assert!(kernel_count >= 6 && functions.len() >= 12, "{kernel_count} of {}", functions.len());
    for (text, sass) in functions {
        assert!(sass.count_negations() >= text.matches("neg.s32").count(), "{text}\n{sass:#?}");
    }
}

#[test]
fn rust_negation_of_i16_is_truncated() {
    check_functions(&["negated_i16", "negated_i16_comparison"], Sass::truncates_negations);
    // That holds for `abs` and for vectors too, which LLVM expands to this instruction.
    let program = fs::read_to_string(PROGRAMS.image("miscompiles", "sm_90")).unwrap();
    assert!(!program.contains("neg.s16"));
}

#[test]
fn rust_negation_and_abs_keep_nan_bits() {
    let names = [
        "negated_f32",
        "absolute_f32",
        "negated_f64",
        "absolute_f64",
        "negated_copysign",
        "constant_copysign",
        "negated_total_order",
    ];
    check_functions(&names, Sass::changes_sign_bitwise);
}

#[test]
fn rust_sign_operations_in_arithmetic_stay_operand_modifiers() {
    check_functions(&["negated_arithmetic"], |sass| {
        sass.count("|R") == 2 && !sass.contains("LOP3") && !sass.contains("FADD")
    });
}

#[test]
fn rust_one_and_all_ones_stay_distinct() {
    check_functions(&["merged_constants"], |sass| sass.count_all_ones() == 1);
}
