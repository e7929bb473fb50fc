//! The second half of a link: the order of the passes.

use crate::{
    Arch, Effort, Options, Program, Result,
    llvm::{Machine, Module},
    passes::{
        BUILTIN, aborts, allocator, amd_inputs, amd_signed_zeros, atomics, block_memory, cpu,
        cyclic_statics, exports, finished, fixed_frames, float_selects, kernels, known_branches,
        late_addresses, libcalls, math, memory, phi_hoists, regions, retarget, second_stack,
        shared, signatures, stack_checks, stack_needs, symbols, thread_locals, twins, undefined,
        wide_shifts,
    },
};

/// Inlines the runtime's hooks and tidies up after them. It brings in no new operation.
const CLEAN_UP: &str =
    "always-inline,function(instsimplify,early-cse<memssa>,simplifycfg,adce),globaldce";

/// `module` is the code of `program`, with the runtime.
pub(crate) fn run(
    module: &Module<'_>,
    program: &Program,
    options: Options,
    machine: &Machine,
) -> Result<()> {
    let arch = options.arch;
    retarget::run(module, arch, machine)?;
    allocator::run(module);
    math::prepare(module, arch);
    let is_for_debugger = program.effort == Effort::Debugger && arch == Arch::Cpu;
    match program.effort {
        Effort::Debug | Effort::Release => finished::find(module),
        _ if is_for_debugger => cpu::debugging::run(module),
        Effort::Debugger | Effort::WholeProgram => {}
    }
    kernels::prepare(module, arch)?;
    exports::prepare(module, arch)?;
    regions::prepare(module, arch, machine)?;
    memory::prepare(module, arch)?;
    shared::prepare(module);
    if arch == Arch::Cpu {
        cpu::primitives::run(module)?;
    }
    aborts::on_alloc_error(module)?;
    signatures::check(module)?;
    atomics::narrow_scopes(module, arch);
    symbols::keep_hooks(module, arch);
    kernels::drop_unused_workers(module)?;
    let users = undefined::Users::note(module);
    known_branches::run(module, arch)?;

    // Even a debug build is optimized: without that, its code would take minutes to load.
    let is_debug = matches!(program.effort, Effort::Debug | Effort::Debugger);
    let pipeline = if is_debug { "default<O1>" } else { "default<O2>" };
    finished::optimize_rest(module, machine, pipeline)?;

    let regions = regions::refine(module, arch, machine)?;
    cyclic_statics::run(module)?;
    thread_locals::run(module)?;
    machine.optimize(module, "function(instsimplify,simplifycfg)")?;
    libcalls::run(module, arch, || {
        let builtins = module.context.parse("builtins", &program.builtins)?;
        retarget::run(&builtins, arch, machine)?;
        builtins.definitions().into_iter().for_each(|function| function.set_attribute(BUILTIN, ""));
        math::prepare(&builtins, arch);
        Ok(builtins)
    })?;
    math::inline(module, &regions.kernels(), machine)?;
    aborts::on_trap(module)?;
    signatures::repair(module)?;
    undefined::check(module, users)?;

    let recursive = stack_checks::recursive_functions(module);
    second_stack::run(module, &recursive)?;
    if is_for_debugger {
        cpu::debugging::note_addresses(module);
    }
    stack_checks::run(module, &recursive)?;
    kernels::set_up_threads(module)?;
    let region_kernels = regions.kernels();
    memory::offload(module, &region_kernels)?;
    regions.finish(module)?;
    stack_needs::run(module, arch, &region_kernels)?;
    block_memory::resolve(module, block_memory::FOR_CONTEXTS, arch)?;
    fixed_frames::run(module);
    symbols::inline_hooks(module, arch);
    machine.optimize(module, CLEAN_UP)?;
    // A debugger could not tell the twins apart.
    if !module.has_debug_info() {
        twins::run(module, machine)?;
    }
    late_addresses::run(module, arch)?;

    match arch {
        Arch::Cpu => {
            cpu::instrument(module, options.checked)?;
            machine.optimize(module, "always-inline,globaldce")?;
        }
        Arch::Nvidia(_) => {
            float_selects::protect_selected_constants(module, arch);
            wide_shifts::expand_wide_shifts(module);
        }
        Arch::Spirv => {}
        Arch::Amd(_) => {
            amd_inputs::run(module, machine)?;
            float_selects::protect_selected_constants(module, arch);
            amd_signed_zeros::preserve_signed_zeros(module);
            phi_hoists::run(module);
        }
    }
    exports::finish(module, arch, &region_kernels)?;
    module.verify()
}
