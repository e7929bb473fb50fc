//! Makes a kernel of each parallel region, which pays for no more of the runtime than it needs.
//!
//! rustc can make no kernel of a closure, and a kernel that could reach a panic's formatting would
//! need all the registers and set-up that `main` does.

mod defer;
mod flatten;
mod global_pointers;
mod kernel;
mod questions;
mod unroll;

use gpu_rt_abi::region::{KERNEL_PREFIX, Needs, Region, TABLE};

pub(super) use self::kernel::{is_region, kernel_of};
use super::{block_memory, call_graph, define_constant, kernels, shared};
use crate::{
    Arch, Result,
    llvm::{Builder, Machine, Module, Value},
};

/// Folds what has become known of a kernel, and has its accesses name their address spaces.
const TIDY: &str = "infer-address-spaces,sroa,instsimplify,simplifycfg,early-cse<memssa>,\
                    instcombine<no-verify-fixpoint>,loop-mssa(licm),gvn,infer-alignment,adce,simplifycfg";

const UNROLL: &str = "loop-unroll<O2;no-partial;no-runtime;no-peeling>,instsimplify,simplifycfg";

/// An attribute of the regions' kernels, once they have their numbers.
const KERNEL: &str = "gpu-rt-region";

/// Whether this is a region's kernel that the loader finds by its name.
pub fn is_kernel(symbol: Value<'_>) -> bool {
    symbol.is_function() && (symbol.has_attribute(KERNEL) || kernel::is_named(symbol))
}

/// Before optimizing: makes the kernels, each with its closure inlined.
pub fn prepare(module: &Module<'_>, arch: Arch, machine: &Machine) -> Result<()> {
    let kernels = kernel::make_all(module, arch)?;
    questions::answer_about_lanes(module, &kernels, arch)?;
    flatten::run(module, &kernels, machine)?;
    questions::answer_about_callers(module, &kernels)
}

/// The regions that the optimizer has left.
pub struct Regions<'c> {
    kernels: Vec<(Value<'c>, Region)>,
    table: Option<Value<'c>>,
}

/// After optimizing: numbers the kernels, takes their panics out, and places shared variables.
pub fn refine<'c>(module: &Module<'c>, arch: Arch, machine: &Machine) -> Result<Regions<'c>> {
    module.remove_dead_symbols()?;
    let kernels = kernel::find_all(module);
    let table = export(module, &kernels);
    questions::answer_about_desertion(module, &kernels, arch);
    kernel::cap_registers(module, &kernels);

    let entries = kernel::take_entries(module, &kernels)?;
    let extents = entries.iter().map(|entry| (entry.first.function(), entry.first, entry.shared));
    let users = shared::connect(module, extents.collect())?;
    let mut replay = defer::Replay::new(module);
    let mut regions = Vec::new();
    for ((number, &kernel), entry) in (0..).zip(&kernels).zip(&entries) {
        if !users.may_leak(kernel) {
            replay.take_panics(kernel, entry.panic)?;
            machine.optimize_function(module, kernel, "sroa")?;
            global_pointers::run(module, kernel, arch);
        }
        let needs = questions::needs_of(kernel);
        regions.push((kernel, Region { number, static_shared: users.bytes_of(kernel)?, needs }));
    }
    shared::place(module, arch)?;
    for &kernel in &kernels {
        machine.optimize_function(module, kernel, TIDY)?;
        if arch != Arch::Cpu {
            unroll::run(kernel);
            machine.optimize_function(module, kernel, UNROLL)?;
        }
    }
    Ok(Regions { kernels: regions, table })
}

/// Names the kernels, and has the runtime's references to them lead to their places in the table.
fn export<'c>(module: &Module<'c>, kernels: &[Value<'c>]) -> Option<Value<'c>> {
    let table = (!kernels.is_empty()).then(|| {
        let room = module.context.bytes(&vec![0; kernels.len() * size_of::<Region>()]);
        let table = define_constant(module, TABLE, room, 4);
        // Its contents are not known yet.
        table.set_constant(false);
        table.export();
        for (number, &kernel) in kernels.iter().enumerate() {
            let place = table.constant_offset((number * size_of::<Region>()) as u64);
            kernel.replace_uses_with(place.constant_cast(kernel.ty()));
            if !kernel::is_named(kernel) {
                kernel.set_name(&format!("{KERNEL_PREFIX}{number}"));
            }
            kernel.clear_section();
            kernel.set_attribute(KERNEL, "");
            kernel.export();
        }
        table
    });
    for call in module.calls_of("__gpu_rt_link_describe") {
        call.replace_with(call.operand(0));
    }
    table
}

impl<'c> Regions<'c> {
    /// In the order of their numbers.
    pub fn kernels(&self) -> Vec<Value<'c>> {
        self.kernels.iter().map(|&(kernel, _)| kernel).collect()
    }

    /// Once all other passes have added their calls: sets up the threads of the kernels that have
    /// turned out to need the runtime, and fills in the table.
    pub fn finish(mut self, module: &Module<'c>) -> Result<()> {
        let Some(table) = self.table else { return Ok(()) };
        let graph = call_graph::build(module);
        let users_of = |name| call_graph::callers_of(&graph, module.function(name));
        let (with_context, with_locals) =
            (users_of(block_memory::FOR_CONTEXTS), users_of("__gpu_rt_tls_base"));
        for (kernel, region) in &mut self.kernels {
            if with_locals.contains(kernel) {
                let finish = module.hook(FINISH_THREAD)?;
                kernel
                    .returns()
                    .into_iter()
                    .for_each(|end| _ = Builder::before(end).call(finish, &[]));
            }
            if with_context.contains(kernel) {
                region.needs |= Needs::RUNTIME;
                kernels::set_up_thread(module, *kernel, true)?;
            }
        }
        let regions: Vec<_> = self.kernels.into_iter().map(|(_, region)| region).collect();
        table.set_initializer(module.context.bytes(bytemuck::cast_slice(&regions)));
        Ok(())
    }
}

/// What a thread that may have thread-locals calls last.
pub const FINISH_THREAD: &str = "__gpu_rt_finish_region_thread";
