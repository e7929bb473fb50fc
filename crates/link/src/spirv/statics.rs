//! Lays out all statics in one block of zeros, which `_begin` fills in, and passes each function
//! its address.
//!
//! The back end aborts on many an initializer that is not plain bytes. And PoCL inlines each
//! function that names a static, which makes its compile take minutes.

use std::collections::HashMap;

use gpu_rt_abi::KERNELS;

use super::{GLOBAL_SPACE, alignments, parameters};
use crate::{
    Result,
    llvm::{Builder, Module, Value},
};

/// An instruction of SPIR-V has less than 65,536 operands, and a constant array is one.
const LONGEST_ARRAY: usize = 1 << 15;

pub fn run<'c>(module: &Module<'c>) -> Result<()> {
    let context = module.context;
    let mut statics = module.variables();
    statics.retain(|variable| variable.ty().address_space() == Some(GLOBAL_SPACE));
    // What is all zeros comes last, and takes no room in the image.
    statics.sort_by_key(|variable| variable.initializer().is_none_or(Value::is_blank));
    let (mut offsets, mut size, mut align) = (HashMap::new(), 0_u64, 1);
    for &variable in &statics {
        let offset = size.next_multiple_of(variable.alignment());
        offsets.insert(variable, offset);
        size = offset + module.size_of(variable.contents());
        align = align.max(variable.alignment());
    }
    let define = |name, value: Value<'c>| {
        let variable = module.add_variable(name, value.ty(), GLOBAL_SPACE);
        variable.set_initializer(value);
        variable.make_local();
        variable
    };
    // A consumer need not honour a large alignment, so each kernel rounds the address up.
    let memory = define("statics", context.int(8).array(size + align).zero());

    let (mut image, mut stores) = (Vec::new(), Vec::new());
    for &variable in &statics {
        let leaves = variable.initializer().map(|value| module.leaves(offsets[&variable], value));
        for (offset, leaf) in leaves.unwrap_or_default() {
            if let Some(bytes) = leaf.as_bytes() {
                image.resize(offset as usize, 0);
                image.extend(bytes);
            } else if !leaf.is_blank() {
                stores.push((offset, leaf));
            }
        }
    }

    let mut bases = HashMap::new();
    for kernel in KERNELS {
        let builder = Builder::before(module.hook(kernel)?.start());
        let base = alignments::round_up(module, &builder, memory, align);
        bases.insert(module.hook(kernel)?, base);
        if kernel == "_begin" {
            for (index, bytes) in image.chunks(LONGEST_ARRAY).enumerate() {
                let to = builder.offset(base, (index * LONGEST_ARRAY) as u64);
                let len = context.int(64).constant(bytes.len() as u64);
                builder.copy(to, define("image", context.bytes(bytes)), len);
            }
            for &(offset, value) in &stores {
                builder.store(value, builder.offset(base, offset), 1);
            }
        }
    }
    parameters::pass_down(module, &module.definitions(), &mut bases, memory.ty());

    for user in module.instructions() {
        let mut addresses =
            Addresses { offsets: &offsets, base: bases[&user.function()], made: HashMap::new() };
        for (index, operand) in user.operands().into_iter().enumerate() {
            if addresses.are_in(operand) {
                let place = user.place_for_operand(index);
                user.set_operand(index, addresses.compute(place, operand));
            }
        }
    }
    module.remove_dead_symbols()
}

/// Turns the constants that name statics into instructions of one function.
struct Addresses<'a, 'c> {
    offsets: &'a HashMap<Value<'c>, u64>,
    base: Value<'c>,
    /// A `phi` must have one value for each block.
    made: HashMap<(Value<'c>, Value<'c>), Value<'c>>,
}

impl<'c> Addresses<'_, 'c> {
    fn are_in(&self, value: Value<'c>) -> bool {
        self.offsets.contains_key(&value)
            || (value.is_compound() && value.operands().into_iter().any(|part| self.are_in(part)))
    }

    fn compute(&mut self, place: Value<'c>, constant: Value<'c>) -> Value<'c> {
        if !self.are_in(constant) {
            return constant;
        }
        if let Some(&made) = self.made.get(&(place, constant)) {
            return made;
        }
        let value = if let Some(&offset) = self.offsets.get(&constant) {
            Builder::before(place).offset(self.base, offset)
        } else {
            let parts = constant.operands().into_iter();
            let parts: Vec<_> = parts.map(|part| self.compute(place, part)).collect();
            Builder::before(place).like_constant(constant, &parts)
        };
        self.made.insert((place, constant), value);
        value
    }
}
