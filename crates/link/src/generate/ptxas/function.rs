//! The instructions of one PTX function, and the definitions and uses of its registers.
//!
//! The analysis is flow-insensitive. LLVM defines a register once, unless it stands for a `phi`.

use std::collections::{HashMap, HashSet};

pub struct Instruction<'a> {
    pub line_index: usize,
    /// The number of labels before the instruction.
    pub label_count: usize,
    /// With its modifiers, as in `neg.s32`. It is empty for a line that is not one unpredicated
    /// instruction, and all registers on such a line count as used.
    pub opcode: &'a str,
    /// The first operand, unless that is an address.
    pub destination: &'a str,
    /// The text of the other operands.
    sources: &'a str,
}

impl<'a> Instruction<'a> {
    fn parse(line: &'a str, line_index: usize, label_count: usize) -> Self {
        let opaque = Self { line_index, label_count, opcode: "", destination: "", sources: line };
        let Some((statement, rest)) = line.trim_start().split_once(';') else { return opaque };
        let Some((opcode, operands)) = statement.split_once([' ', '\t']) else { return opaque };
        let operands = operands.trim_start();
        let destination_len = match operands.chars().next() {
            Some('%') => operands.find(','),
            Some('{') => operands.find('}').map(|index| index + 1),
            _ => None,
        };
        match destination_len {
            Some(len) if opcode.starts_with(char::is_alphabetic) && !rest.contains(';') => {
                let (destination, sources) = operands.split_at(len);
                Self { opcode, destination, sources: sources.trim_start_matches(','), ..opaque }
            }
            _ => opaque,
        }
    }

    /// The opcode without its modifiers.
    pub fn mnemonic(&self) -> &'a str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    /// The last modifier, which is the type of the sources.
    pub fn source_type(&self) -> &'a str {
        self.opcode.rsplit('.').next().unwrap_or_default()
    }

    /// The source operand at `index`, or an empty string if there are fewer.
    pub fn get_source(&self, index: usize) -> &'a str {
        self.sources.split(',').nth(index).unwrap_or_default().trim()
    }

    /// Whether the result is one of the sources, unchanged.
    pub fn is_copy(&self) -> bool {
        matches!(self.mnemonic(), "mov" | "selp")
            && is_register(self.destination)
            && !self.sources.contains('{')
    }

    /// Whether the result is a copy, a truncation or an extension of a source.
    pub fn is_copy_or_integer_cast(&self) -> bool {
        self.is_copy() || self.mnemonic() == "cvt" && !self.opcode.contains('f')
    }

    pub fn is_integer_equality_test(&self) -> bool {
        ["setp.eq.", "setp.ne."].iter().any(|prefix| self.opcode.starts_with(prefix))
            && !self.source_type().contains('f')
    }
}

pub fn is_register(operand: &str) -> bool {
    operand.starts_with('%')
}

/// The registers in the text of some operands.
pub fn find_registers(operands: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '%' | '_');
    operands.split(is_separator).filter(|word| is_register(word))
}

pub struct Function<'a> {
    pub instructions: Vec<Instruction<'a>>,
    /// For each register, indices into `instructions`.
    definitions: HashMap<&'a str, Vec<usize>>,
    uses: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Function<'a> {
    pub fn parse(source: &'a str) -> Self {
        let mut function =
            Self { instructions: Vec::new(), definitions: HashMap::new(), uses: HashMap::new() };
        let mut label_count = 0;
        for (line_index, line) in source.lines().enumerate() {
            label_count += usize::from(line.starts_with("$L__BB"));
            if !line.contains('%') {
                continue;
            }
            let instruction = Instruction::parse(line, line_index, label_count);
            let index = function.instructions.len();
            for register in find_registers(instruction.destination) {
                function.definitions.entry(register).or_default().push(index);
            }
            for register in find_registers(instruction.sources) {
                function.uses.entry(register).or_default().push(index);
            }
            function.instructions.push(instruction);
        }
        function
    }

    pub fn get_definitions(&self, register: &str) -> impl Iterator<Item = &Instruction<'a>> {
        self.definitions.get(register).into_iter().flatten().map(|&index| &self.instructions[index])
    }

    /// The instructions that use `register`, once for each use.
    pub fn get_users(&self, register: &str) -> impl Iterator<Item = &Instruction<'a>> {
        self.uses.get(register).into_iter().flatten().map(|&index| &self.instructions[index])
    }

    /// The users of `register`, with each one that `is_transparent` replaced by its own users.
    pub fn find_consumers(
        &self,
        register: &'a str,
        is_transparent: impl Fn(&Instruction<'a>) -> bool,
    ) -> impl Iterator<Item = &Instruction<'a>> {
        traverse(
            register,
            |register| self.get_users(register),
            move |user| is_transparent(user).then(|| find_registers(user.destination)),
        )
    }

    /// The definitions of `register`, with each one that `is_transparent` and has a register for a
    /// source replaced by the definitions of its sources.
    pub fn find_producers(
        &self,
        register: &'a str,
        is_transparent: impl Fn(&Instruction<'a>) -> bool,
    ) -> impl Iterator<Item = &Instruction<'a>> {
        traverse(
            register,
            |register| self.get_definitions(register),
            move |definition| {
                (is_transparent(definition) && definition.sources.contains('%'))
                    .then(|| find_registers(definition.sources))
            },
        )
    }
}

/// Lazily visits the instructions that `get_adjacent` gives for `start`. Continues with the
/// registers that `follow` returns for one, and yields those for which it returns `None`.
fn traverse<'f, 'a: 'f, Adjacent, Registers>(
    start: &'a str,
    get_adjacent: impl Fn(&'a str) -> Adjacent,
    follow: impl Fn(&'f Instruction<'a>) -> Option<Registers>,
) -> impl Iterator<Item = &'f Instruction<'a>>
where
    Adjacent: Iterator<Item = &'f Instruction<'a>>,
    Registers: Iterator<Item = &'a str>,
{
    let (mut pending, mut visited): (Vec<_>, _) = (get_adjacent(start).collect(), HashSet::new());
    std::iter::from_fn(move || {
        loop {
            let instruction = pending.pop()?;
            let Some(registers) = follow(instruction) else { return Some(instruction) };
            let unvisited = registers.filter(|&register| visited.insert(register));
            pending.extend(unvisited.flat_map(&get_adjacent));
        }
    })
}
