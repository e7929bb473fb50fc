//! Defines the primitive by which a program prints, on SPIR-V's `printf` instruction.

use std::fmt::Write;

use crate::{Result, llvm::Module};

/// The back end's name for that instruction.
const PRINTF: &str = "_Z18__spirv_ocl_printfPU3AS2Kcz";

/// The most bytes that one `printf` takes. Those of another thread may come between two.
const LONGEST_PRINT: usize = 80;

pub fn run(module: &Module<'_>) -> Result<()> {
    module.link(module.context.parse("printf", definition().as_bytes())?)
}

/// `printf` takes only literal strings, so each length has a format with that many `%c`s.
fn definition() -> String {
    let (mut formats, mut body, mut arguments) = (String::new(), String::new(), String::new());
    for len in 1..=LONGEST_PRINT {
        let (size, text, next) = (2 * len + 1, "%c".repeat(len), len + 1);
        let _ = write!(arguments, ", i32 %char{len}");
        let _ = writeln!(
            formats,
            r#"@format{len} = internal addrspace(4) constant [{size} x i8] c"{text}\00""#
        );
        let _ = writeln!(
            body,
            "take{len}:
              %place{len} = getelementptr i8, ptr %bytes, i64 {offset}
              %byte{len} = load i8, ptr %place{len}
              %char{len} = zext i8 %byte{len} to i32
              %last{len} = icmp eq i64 %len, {len}
              br i1 %last{len}, label %print{len}, label %take{next}
            print{len}:
              %status{len} = call i32 (ptr addrspace(4), ...) @{PRINTF}(ptr addrspace(4) @format{len}{arguments})
              %failed{len} = icmp slt i32 %status{len}, 0
              %printed{len} = select i1 %failed{len}, i64 0, i64 {len}
              ret i64 %printed{len}",
            offset = len - 1
        );
    }
    format!(
        "{formats}
        declare i32 @{PRINTF}(ptr addrspace(4), ...)
        define linkonce_odr i64 @__gpu_rt_spirv_printf(ptr %bytes, i64 %len) {{
        {body}
        take{}:
          br label %print{LONGEST_PRINT}
        }}",
        LONGEST_PRINT + 1
    )
}
