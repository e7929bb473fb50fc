//! Changes to the lines of one PTX function.

use std::collections::HashMap;

use super::function::{Instruction, find_registers};

/// A copy of a register onto itself that `ptxas` does not optimize across.
#[derive(Clone, Copy)]
pub enum Barrier {
    /// Unpacks the register and packs it again. `ptxas` removes this only after the optimizations
    /// that have the faults, so it seldom costs an instruction. It does not hide a constant.
    Repack,
    /// An identity permutation of the bytes, which `ptxas` keeps even for a constant.
    Permute,
}

impl Barrier {
    fn format(self, register: &str, bit_count: u32) -> String {
        match (self, bit_count) {
            (_, 64) => format_scope(
                ".b32 %word0, %word1",
                &format!(
                    "\tmov.b64 \t{{%word0, %word1}}, {register};\n{}{}\
                     \tmov.b64 \t{register}, {{%word0, %word1}};\n",
                    self.format("%word0", 32),
                    self.format("%word1", 32),
                ),
            ),
            (Self::Repack, _) => format_scope(
                ".b16 %half0, %half1",
                &format!(
                    "\tmov.b32 \t{{%half0, %half1}}, {register};\n\
                     \tmov.b32 \t{register}, {{%half0, %half1}};\n"
                ),
            ),
            (Self::Permute, _) => format!("\tprmt.b32 \t{register}, {register}, 0, 0x3210U;\n"),
        }
    }
}

fn format_scope(registers: &str, body: &str) -> String {
    format!("\t{{\n\t.reg {registers};\n{body}\t}}\n")
}

/// Each map's keys are line indices.
#[derive(Default)]
pub struct Edits {
    replacements: HashMap<usize, String>,
    barriers: HashMap<usize, String>,
}

impl Edits {
    pub fn replace(&mut self, instruction: &Instruction<'_>, opcode: &str, sources: [&str; 2]) {
        let (destination, sources) = (instruction.destination, sources.join(", "));
        let line = format!("\t{opcode} \t{destination}, {sources};\n");
        self.replacements.insert(instruction.line_index, line);
    }

    /// Puts `barrier` on the first result of `instruction`, which has 32 or 64 bits.
    pub fn add_barrier(&mut self, instruction: &Instruction<'_>, barrier: Barrier, bit_count: u32) {
        if let Some(register) = find_registers(instruction.destination).next() {
            self.barriers.insert(instruction.line_index, barrier.format(register, bit_count));
        }
    }

    /// Has a 16-bit `instruction` extend its sources, compute in 32 bits, and truncate its result
    /// after a barrier.
    pub fn widen(&mut self, instruction: &Instruction<'_>) {
        let (mnemonic, destination) = (instruction.mnemonic(), instruction.destination);
        let kind = instruction.source_type().trim_end_matches("16");
        // Only these depend on the high bits.
        let is_signed = kind == "s" && matches!(mnemonic, "abs" | "max" | "min");
        let extension = if is_signed { "cvt.s32.s16" } else { "cvt.u32.u16" };
        let (mut body, mut sources) = (String::new(), String::new());
        for (index, register) in ["%wide0", "%wide1"].into_iter().enumerate() {
            let source = instruction.get_source(index);
            if let Ok(constant) = source.parse::<i64>() {
                let value = if is_signed { (constant as i16).into() } else { constant & 0xffff };
                sources += &format!(", {value}");
            } else if !source.is_empty() {
                body += &format!("\t{extension} \t{register}, {source};\n");
                sources += &format!(", {register}");
            }
        }
        body += &format!("\t{mnemonic}.{kind}32 \t%wide0{sources};\n");
        body += &Barrier::Repack.format("%wide0", 32);
        body += &format!("\tcvt.u16.u32 \t{destination}, %wide0;\n");
        self.replacements
            .insert(instruction.line_index, format_scope(".b32 %wide0, %wide1", &body));
    }

    /// Appends `source` to `result`, with the changes.
    pub fn apply(&self, source: &str, result: &mut String) {
        for (index, line) in source.split_inclusive('\n').enumerate() {
            result.push_str(self.replacements.get(&index).map_or(line, String::as_str));
            result.extend(self.barriers.get(&index).map(String::as_str));
        }
    }
}
