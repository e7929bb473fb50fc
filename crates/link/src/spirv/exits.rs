//! Ends a thread by returning from every function that it is in.
//!
//! A SPIR-V kernel has no instruction that ends a thread, so an `exit` or a panic would run on into
//! whatever follows. Each function that may end its thread gets the address of a flag, and returns
//! if a call has set that.

use std::collections::HashMap;

use gpu_rt_abi::KERNELS;

use super::parameters;
use crate::{
    Error, Result,
    llvm::{Builder, Module, Opcode::LLVMUnreachable, Value},
    passes::call_graph,
};

pub const EXIT_THREAD: &str = "__gpu_rt_arch_exit_thread";

const PRIVATE_SPACE: u32 = 5;

pub fn run(module: &Module<'_>) -> Result<()> {
    let flag_type = module.context.int(32);
    let mut flags = HashMap::new();
    for kernel in KERNELS {
        let builder = Builder::before(module.hook(kernel)?.start());
        let flag = builder.alloca(flag_type, 4);
        builder.store(flag_type.zero(), flag, 4);
        flags.insert(module.hook(kernel)?, flag);
    }
    let exit = module.function(EXIT_THREAD).ok_or(Error::NoRuntime)?;
    Builder::define(exit).ret(None);
    let callers = call_graph::callers_of(&call_graph::build(module), [exit]);
    let mut ending = module.functions();
    ending.retain(|function| callers.contains(function));

    let calls =
        parameters::pass_down(module, &ending, &mut flags, module.context.pointer(PRIVATE_SPACE));
    let exit = module.hook(EXIT_THREAD)?;
    Builder::before(exit.start()).store(flag_type.constant(1), flags[&exit], 4);
    // A kernel goes on, to report the program's status.
    for call in calls.into_iter().filter(|call| !KERNELS.contains(&&*call.function().name())) {
        let (caller, rest) = (call.function(), call.block());
        let leave = caller.add_block();
        Builder::at_end(leave).ret(any_result(caller));
        let head = Builder::at_end(call.split_off_head());
        head.switch(head.load(flag_type, flags[&caller], 4), leave)
            .add_case(flag_type.zero(), rest);
    }
    // PoCL 7.1 fails to inline the callers of a function that has one of these.
    for end in module.instructions().into_iter().filter(|end| end.is(LLVMUnreachable)) {
        Builder::before(end).ret(any_result(end.function()));
        end.erase();
    }
    Ok(())
}

/// Something for `function` to return that nobody will look at.
fn any_result(function: Value<'_>) -> Option<Value<'_>> {
    let result = function.contents().result();
    (!result.is_void()).then(|| result.zero())
}
