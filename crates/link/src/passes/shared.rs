//! Puts shared variables into the block's shared memory, whose address space Rust cannot name.
//!
//! Until then, each is an ordinary variable that is only a key: code asks for the block's copy by a
//! call, which the optimizer cannot see through.

use std::collections::{HashMap, HashSet};

use gpu_rt_abi::{
    cpu::STATIC_SHARED,
    grid::{MAX_SHARED_ALIGN, MAX_SHARED_BYTES},
};

use super::{
    block_memory::{self, SHARED_SPACE},
    call_graph::{self, CallGraph},
    define_constant, kernels,
    regions::is_kernel,
};
use crate::{
    Arch, Error, Result,
    llvm::{Builder, Linkage, Module, Opcode::*, Value, Visibility},
};

const SECTION: &str = ".gpu_rt.shared";
const ADDRESS: &str = "__gpu_rt_link_shared";
const EXTENT: &str = "__gpu_rt_link_dynamic_extent";

/// Enough for the widest access.
const LEAST_ALIGN: u64 = 16;

/// Lets the optimizer treat the calls as the constants that they are.
pub fn prepare(module: &Module<'_>) {
    for name in [ADDRESS, EXTENT, block_memory::FOR_PROGRAM, block_memory::FOR_CONTEXTS] {
        if let Some(function) = module.function(name) {
            function.remove_flag("convergent");
            // With no value, `memory` says that it accesses none.
            ["memory", "nounwind", "willreturn"]
                .into_iter()
                .for_each(|flag| function.add_flag(flag));
        }
    }
}

fn keys<'c>(module: &Module<'c>) -> Vec<Value<'c>> {
    module.variables().into_iter().filter(|variable| variable.section() == SECTION).collect()
}

/// Which functions use shared memory, and how.
pub struct Users<'c> {
    /// The size of each variable, and the functions that can reach it.
    variables: Vec<(u64, HashSet<Value<'c>>)>,
    /// Those that can reach code which passes a shared address on.
    leaking: HashSet<Value<'c>>,
}

/// Gives each question for the extent of dynamic shared memory its answer. `regions` has each
/// region's kernel, the first instruction that has its extent, and that extent.
pub fn connect<'c>(
    module: &Module<'c>,
    regions: Vec<(Value<'c>, Value<'c>, Value<'c>)>,
) -> Result<Users<'c>> {
    let (get, set) =
        (module.hook("__gpu_rt_dynamic_extent")?, module.hook("__gpu_rt_set_dynamic_extent")?);
    let extents: HashMap<_, _> =
        regions.iter().map(|&(kernel, _, extent)| (kernel, extent)).collect();
    let questions = module.calls_of(EXTENT);
    for call in &questions {
        if !extents.contains_key(&call.function()) {
            call.replace_uses_with(Builder::before(*call).call(get, &[]));
        }
    }
    let graph = call_graph::build(module);
    let askers = call_graph::callers_of(&graph, Some(get));
    let program = kernels::of_program(module)?;
    let without =
        program.iter().map(|&kernel| (kernel, kernel.start(), module.context.int(64).zero()));
    for (_, first, extent) in without.chain(regions).filter(|(kernel, ..)| askers.contains(kernel))
    {
        Builder::before(first).call(set, &[extent]);
    }
    for call in questions {
        call.replace_with(extents.get(&call.function()).copied().unwrap_or(call.ty().poison()));
    }

    let users = Users::find(module, &graph);
    program.into_iter().try_for_each(|kernel| users.bytes_of(kernel).map(drop))?;
    Ok(users)
}

impl<'c> Users<'c> {
    fn find(module: &Module<'c>, graph: &CallGraph<'c>) -> Self {
        let reach = |key: Value<'c>| {
            let size =
                module.size_of(key.contents()).next_multiple_of(key.alignment().max(LEAST_ALIGN));
            (size, call_graph::callers_of(graph, functions_using(key)))
        };
        let addresses =
            [ADDRESS, block_memory::FOR_PROGRAM].into_iter().flat_map(|name| module.calls_of(name));
        let leaks = addresses.filter(|&address| is_passed_on(address)).map(Value::function);
        Self {
            variables: keys(module).into_iter().map(reach).collect(),
            leaking: call_graph::callers_of(graph, leaks),
        }
    }

    /// The bytes of the variables that `kernel` can reach.
    pub fn bytes_of(&self, kernel: Value<'c>) -> Result<u32> {
        let reached = self.variables.iter().filter(|(_, users)| users.contains(&kernel));
        let bytes = reached.map(|&(size, _)| size).fold(0, u64::saturating_add);
        u32::try_from(bytes)
            .ok()
            .filter(|&bytes| bytes <= MAX_SHARED_BYTES)
            .ok_or(Error::SharedMemory { bytes })
    }

    /// Whether a shared address may get into memory, or to another function, in `kernel`.
    pub fn may_leak(&self, kernel: Value<'c>) -> bool {
        self.leaking.contains(&kernel)
    }
}

pub fn functions_using<'c>(value: Value<'c>) -> Vec<Value<'c>> {
    let functions = |user: Value<'c>| match user.opcode() {
        Some(_) => vec![user.function()],
        None => functions_using(user),
    };
    value.users().into_iter().flat_map(functions).collect()
}

fn is_passed_on(address: Value<'_>) -> bool {
    let (mut seen, mut pending) = (HashSet::from([address]), vec![address]);
    while let Some(alias) = pending.pop() {
        for user in alias.users() {
            let is_kept = match (user.opcode(), user.access()) {
                (Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect), _) => {
                    pending.extend(seen.insert(user).then_some(user));
                    true
                }
                (_, Some((place, _))) => (0..)
                    .zip(user.operands())
                    .all(|(index, operand)| index == place || operand != alias),
                _ => user.is(LLVMICmp) || user.intrinsic().is_some(),
            };
            if !is_kept {
                return true;
            }
        }
    }
    false
}

pub fn place(module: &Module<'_>, arch: Arch) -> Result<()> {
    let (generic, word) = (module.context.pointer(0), module.context.int(64));
    // On the CPU device, they lie below the dynamic memory, and a key becomes an offset from there.
    let mut below = 0_u64;
    for key in keys(module) {
        let (size, align) =
            (module.size_of(key.contents()).max(1), key.alignment().max(LEAST_ALIGN));
        let variable = || {
            let variable =
                module.add_variable("shared", module.context.int(8).array(size), SHARED_SPACE);
            variable.set_initializer(variable.contents().poison());
            variable.set_alignment(align);
            variable.make_local();
            variable.constant_cast(generic)
        };
        let place = if arch == Arch::Cpu {
            below = (below + size).next_multiple_of(align);
            word.constant(below.wrapping_neg()).constant_pointer(generic)
        } else {
            // A variable has one offset in all kernels that use it, which leaves holes in some.
            let users = key.constant_cast(generic).users();
            if users.iter().all(|user| user.is(LLVMCall) && is_kernel(user.function())) {
                let mut own = HashMap::new();
                users.into_iter().for_each(|call| {
                    call.set_operand(0, *own.entry(call.function()).or_insert_with(variable))
                });
                continue;
            }
            variable()
        };
        key.constant_cast(generic).replace_uses_with(place);
    }
    for call in module.calls_of(ADDRESS) {
        let builder = Builder::before(call);
        call.replace_with(match arch {
            Arch::Cpu => builder.offset_by(
                block_memory::start(module, &builder, arch)?,
                builder.cast_pointer(call.operand(0), word),
            ),
            _ => call.operand(0),
        });
    }
    if arch == Arch::Cpu {
        define_constant(
            module,
            STATIC_SHARED,
            word.constant(below.next_multiple_of(MAX_SHARED_ALIGN as u64)),
            8,
        )
        .set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMProtectedVisibility);
    }
    block_memory::resolve(module, block_memory::FOR_PROGRAM, arch)
}
