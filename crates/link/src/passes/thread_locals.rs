//! Lays out all `#[thread_local]` statics in one block, of which each thread gets a copy.
//!
//! No GPU back end has thread-local storage.

use gpu_rt_abi::TLS_LAYOUT;

use super::define_constant;
use crate::{
    Error, Result, Workaround,
    llvm::{Builder, Linkage, Module, Visibility},
};

pub fn run(module: &Module<'_>) -> Result<()> {
    let context = module.context;
    let base = module.hook("__gpu_rt_tls_base")?;
    let (mut image, mut size, mut align) = (Vec::new(), 0_u64, 16);
    let padding = |from: u64, to: u64| context.int(8).array(to - from).zero();

    for variable in module.variables() {
        // The one that is not local is the CPU device's, and belongs to a thread of the host.
        if !variable.is_thread_local()
            || !variable.is_local()
            || Workaround::ThreadLocals.is_disabled()
        {
            continue;
        }
        let Some(initializer) = variable.initializer() else { continue };
        let offset = size.next_multiple_of(variable.alignment());
        image.extend([padding(size, offset), initializer]);
        size = offset + module.size_of(initializer.ty());
        align = align.max(variable.alignment());

        for user in variable.users() {
            if !user.intrinsic().is_some_and(|name| name.starts_with("threadlocal.address")) {
                return Err(Error::Internal(format!(
                    "`{}` is used without its thread",
                    variable.rust_name()
                )));
            }
            let builder = Builder::before(user);
            let address = builder.offset(builder.call(base, &[]), offset);
            user.replace_with(builder.cast_pointer(address, user.ty()));
        }
        variable.delete();
    }
    image.push(padding(size, size.next_multiple_of(align)));
    image.retain(|part| module.size_of(part.ty()) != 0);

    define_constant(module, "__gpu_rt_tls_image", context.packed(&image), 16);
    let layout = [size.next_multiple_of(align), align].map(|field| context.int(64).constant(field));
    define_constant(module, TLS_LAYOUT, context.packed(&layout), 8)
        .set_linkage(Linkage::LLVMExternalLinkage, Visibility::LLVMProtectedVisibility);
    Ok(())
}
