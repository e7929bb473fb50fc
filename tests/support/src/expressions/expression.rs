//! One random expression: its generation, its source and its native value.

use fastrand::Rng;

use super::{
    inputs::{Row, VALUES_PER_TYPE, get_numeric_types},
    operations::{Family, Operation, choose_operation},
    scalar::Type,
};

/// The names of the parameters, which are a row's values of one type.
const PARAMETERS: [&str; VALUES_PER_TYPE] = ["a", "b", "c"];

const MAX_OPERATION_COUNT: usize = 7;

/// A directed acyclic graph of operations. Operands precede their users, and the result is last.
pub(super) struct Expression {
    nodes: Vec<Node>,
}

struct Node {
    ty: Type,
    kind: NodeKind,
}

enum NodeKind {
    Input { index: usize },
    Constant { bits: u128 },
    Operation { operation: &'static Operation, operands: Vec<usize> },
}

/// What Rust specifies about a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Value {
    pub bits: u128,
    /// Whether the value is a NaN whose sign and payload are unspecified.
    pub is_any_nan: bool,
}

impl Expression {
    /// Generates an expression whose value is specified for most of `rows`, and is not constant.
    pub fn generate(rng: &mut Rng, rows: &[Row]) -> Self {
        let rows = &rows[..rows.len().min(32)];
        loop {
            let (mut expression, ty) = (Self { nodes: Vec::new() }, choose_result_type(rng));
            let operation_count = rng.usize(1..=MAX_OPERATION_COUNT);
            expression.add_operation(rng, ty, operation_count);
            let values: Vec<_> = rows.iter().filter_map(|row| expression.evaluate(row)).collect();
            if values.len() > rows.len() / 2 && values.iter().any(|value| *value != values[0]) {
                return expression;
            }
        }
    }

    /// Adds a subexpression of up to `operation_count` operations, and returns its node's index.
    fn add_operation(&mut self, rng: &mut Rng, ty: Type, operation_count: usize) -> usize {
        let operation = choose_operation(rng, ty);
        let mut counts = vec![0; operation.operand_types.len()];
        for _ in 1..operation_count {
            counts[rng.usize(..operation.operand_types.len())] += 1;
        }
        let mut operands = Vec::new();
        for (&operand_type, count) in operation.operand_types.iter().zip(counts) {
            // A row has no `bool`.
            operands.push(if count > 0 || operand_type == Type::Bool {
                self.add_operation(rng, operand_type, count)
            } else {
                self.add_leaf(rng, operand_type, operation, &operands)
            });
        }
        self.add_node(ty, NodeKind::Operation { operation, operands })
    }

    /// Adds the operand of `user` that follows `siblings`: a constant, an earlier node or an input.
    fn add_leaf(&mut self, rng: &mut Rng, ty: Type, user: &Operation, siblings: &[usize]) -> usize {
        let is_shift_amount = user.family == Family::Shift && siblings.len() == 1;
        if is_shift_amount && rng.u8(..5) < 3 {
            let step = if rng.bool() { 8 } else { 1 };
            let amount = rng.u32(..user.result_type.bit_count()) / step * step;
            return self.add_node(ty, NodeKind::Constant { bits: amount.max(1).into() });
        }
        if !siblings.is_empty() && rng.u8(..4) == 0 {
            return self.add_node(ty, NodeKind::Constant { bits: ty.generate_value(rng) });
        }
        let is_reusable = |index: &usize| {
            let node = &self.nodes[*index];
            node.ty == ty
                && matches!(node.kind, NodeKind::Operation { .. })
                && !siblings.contains(index)
        };
        let reusable: Vec<_> = (0..self.nodes.len()).filter(is_reusable).collect();
        if !reusable.is_empty() && rng.u8(..4) == 0 {
            return reusable[rng.usize(..reusable.len())];
        }
        // Cycling through the inputs avoids trivial operations such as `a - a`.
        let index = self.get_inputs().filter(|input| input.0 == ty).count() % VALUES_PER_TYPE;
        self.add_node(ty, NodeKind::Input { index })
    }

    fn add_node(&mut self, ty: Type, kind: NodeKind) -> usize {
        self.nodes.push(Node { ty, kind });
        self.nodes.len() - 1
    }

    /// The type and the index of each use of an input.
    fn get_inputs(&self) -> impl Iterator<Item = (Type, usize)> {
        self.nodes.iter().filter_map(|node| match node.kind {
            NodeKind::Input { index } => Some((node.ty, index)),
            _ => None,
        })
    }

    #[cfg(test)]
    pub fn get_operations(&self) -> impl Iterator<Item = &'static Operation> {
        self.nodes.iter().filter_map(|node| match node.kind {
            NodeKind::Operation { operation, .. } => Some(operation),
            _ => None,
        })
    }

    /// The type of the inputs that are passed by value. The others are loaded from the row.
    pub fn get_parameter_type(&self) -> Type {
        self.get_inputs().next().expect("an expression that is not constant has an input").0
    }

    pub fn get_result_type(&self) -> Type {
        self.nodes.last().expect("an expression has a node").ty
    }

    /// Computes the value for `row`, or `None` if Rust does not specify it.
    pub fn evaluate(&self, row: &Row) -> Option<Value> {
        let mut values: Vec<Value> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            values.push(match &node.kind {
                NodeKind::Input { index } => Value::exact(row.get(node.ty, *index)),
                NodeKind::Constant { bits } => Value::exact(*bits),
                NodeKind::Operation { operation, operands } => {
                    apply_operation(operation, operands.iter().map(|&index| values[index]))?
                }
            });
        }
        values.pop()
    }

    /// Formats the expression as a function called `name`, which returns [`Self::widen_result`].
    pub fn format_function(&self, name: &str) -> String {
        let parameter_type = self.get_parameter_type().name();
        let parameters = PARAMETERS.map(|name| format!("{name}: {parameter_type}")).join(", ");
        let mut source = format!("fn {name}({parameters}, row: &Row) -> u128 {{\n");
        let mut names: Vec<String> = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            names.push(match &node.kind {
                NodeKind::Input { index } => self.format_input(node.ty, *index),
                NodeKind::Constant { bits } => node.ty.format_literal(*bits),
                NodeKind::Operation { operation, operands } => {
                    let value = substitute(operation.source, |position| &names[operands[position]]);
                    source += &format!("    let v{index} = {value};\n");
                    format!("v{index}")
                }
            });
        }
        let conversion = match self.get_result_type() {
            Type::F32 | Type::F64 => ".to_bits()",
            Type::I128 | Type::U128 => "",
            _ => " as u64",
        };
        format!("{source}    v{}{conversion} as u128\n}}\n", self.nodes.len() - 1)
    }

    /// Extends a result as the function does: a signed integer to 64 bits, and then with zeros.
    pub fn widen_result(&self, bits: u128) -> u128 {
        let ty = self.get_result_type();
        let is_negative = ty.is_signed_integer() && bits & ty.sign_mask() != 0;
        if is_negative { bits | u128::from(u64::MAX) & !(ty.sign_mask() - 1) } else { bits }
    }

    /// Formats the inputs that the expression uses, one on each line.
    pub fn format_inputs(&self, row: &Row) -> String {
        let mut inputs: Vec<_> = self.get_inputs().collect();
        inputs.sort_unstable();
        inputs.dedup();
        let format_line = |(ty, index): (Type, usize)| {
            let (name, bits) = (self.format_input(ty, index), row.get(ty, index));
            format!("{name} = {} ({bits:#x})\n", ty.format_value(bits))
        };
        inputs.into_iter().map(format_line).collect()
    }

    fn format_input(&self, ty: Type, index: usize) -> String {
        if ty == self.get_parameter_type() {
            PARAMETERS[index].into()
        } else {
            format!("row.{}.{index}", ty.name())
        }
    }
}

impl Value {
    fn exact(bits: u128) -> Self {
        Self { bits, is_any_nan: false }
    }
}

/// Prefers the widths that GPUs have instructions for. 128-bit code is several times as long.
fn choose_result_type(rng: &mut Rng) -> Type {
    let get_weight = |ty: Type| match ty.bit_count() {
        128 => 1,
        8 => 2,
        32 if !ty.is_float() => 6,
        _ => 3,
    };
    let weighted = get_numeric_types().flat_map(|ty| std::iter::repeat_n(ty, get_weight(ty)));
    rng.choice(weighted.collect::<Vec<_>>()).expect("there are numeric types")
}

/// Evaluates `operation`, or returns `None` if Rust does not specify the result.
pub(super) fn apply_operation(
    operation: &Operation,
    operands: impl Iterator<Item = Value>,
) -> Option<Value> {
    let (mut buffer, mut has_any_nan) = ([0; 3], false);
    for (bits, operand) in buffer.iter_mut().zip(operands) {
        *bits = operand.bits;
        has_any_nan |= operand.is_any_nan;
    }
    let (ty, operands) = (operation.result_type, &buffer[..operation.operand_types.len()]);
    let bits = (operation.evaluate)(operands);
    let preserves_nan = match operation.family {
        Family::Representation if has_any_nan => return None,
        // The minimum or maximum of 0.0 and -0.0 may be either.
        Family::MinMax
            if ty.is_float()
                && bits & !ty.sign_mask() == 0
                && operands.contains(&ty.sign_mask()) =>
        {
            return None;
        }
        Family::Representation | Family::Select | Family::Sign => !has_any_nan,
        _ => false,
    };
    Some(Value { bits, is_any_nan: ty.is_nan(bits) && !preserves_nan })
}

/// Replaces the identifiers `x`, `y` and `z` in `template` by the operands at positions 0 to 2.
fn substitute<'a>(template: &'a str, get_operand: impl Fn(usize) -> &'a str) -> String {
    let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
    let mut source = String::new();
    for token in template.split_inclusive(is_separator) {
        let word = token.trim_end_matches(is_separator);
        let position = ["x", "y", "z"].iter().position(|name| *name == word);
        source.extend([position.map_or(word, &get_operand), &token[word.len()..]]);
    }
    source.replace('\n', " ")
}
