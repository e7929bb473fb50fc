//! Puts generic pointers in the place of `alloca`s.
//!
//! On amdgcn an `alloca` has an address space of its own, and so has each pointer that is computed
//! from it. All of those must be built anew. On nvptx64 an `alloca` is generic, but in a region's
//! kernel `infer-address-spaces` has cast it to that address space, and the same holds for the casts.

use std::collections::{HashMap, HashSet};

use crate::{
    Error, Result, Workaround,
    llvm::{Builder, Module, Opcode::*, Value},
};

/// The number is the same on NVIDIA and AMD.
const PRIVATE_SPACE: u32 = 5;

/// Replaces the first of each pair, an `alloca` of `function`, by the second.
pub fn replace<'c>(
    module: &Module<'c>,
    function: Value<'c>,
    moves: Vec<(Value<'c>, Value<'c>)>,
) -> Result<()> {
    let mut twins = Twins { module, function, of: HashMap::new(), stale: Vec::new() };
    let addresses: Vec<_> = moves.iter().map(|&(_, address)| address).collect();
    for (alloca, address) in moves {
        for user in alloca.users() {
            if user.intrinsic().is_some_and(|name| name.starts_with("lifetime.")) {
                user.erase();
            }
        }
        if alloca.ty() == address.ty() {
            alloca.replace_with(address);
        } else {
            twins.of.insert(alloca, address);
            twins.stale.push(alloca);
        }
    }
    twins.rewrite_stale_pointers()?;
    // Removing a cast back to a generic pointer can expose another cast.
    while let casts @ [_, ..] = &find_private_casts(&addresses)[..] {
        twins.of.extend(casts.iter().map(|&cast| (cast, cast.operand(0))));
        twins.stale.extend(casts);
        twins.rewrite_stale_pointers()?;
    }
    Ok(())
}

/// Returns the casts to the private address space of the pointers derived from `addresses`.
fn find_private_casts<'c>(addresses: &[Value<'c>]) -> Vec<Value<'c>> {
    if Workaround::PrivateCasts.is_disabled() {
        return Vec::new();
    }
    let mut visited: HashSet<_> = addresses.iter().copied().collect();
    let (mut pending, mut casts) = (addresses.to_vec(), Vec::new());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users().into_iter().filter(|&user| visited.insert(user)) {
            match user.opcode() {
                Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect) => pending.push(user),
                Some(LLVMAddrSpaceCast) if user.ty().address_space() == Some(PRIVATE_SPACE) => {
                    casts.push(user);
                }
                _ => {}
            }
        }
    }
    casts
}

/// The generic counterparts of private pointers.
struct Twins<'m, 'c> {
    module: &'m Module<'c>,
    function: Value<'c>,
    of: HashMap<Value<'c>, Value<'c>>,
    /// The private pointers that are on their way out.
    stale: Vec<Value<'c>>,
}

impl<'c> Twins<'_, 'c> {
    /// Rewrites all users of the stale pointers, and then erases those.
    fn rewrite_stale_pointers(&mut self) -> Result<()> {
        let mut done = 0;
        while let Some(&pointer) = self.stale.get(done) {
            while let Some(user) =
                pointer.users().into_iter().find(|user| !self.of.contains_key(user))
            {
                self.rewrite(user, pointer)?;
            }
            done += 1;
        }
        self.stale.iter().for_each(|pointer| pointer.replace_uses_with(pointer.ty().poison()));
        self.stale.drain(..).for_each(Value::erase);
        self.of.clear();
        Ok(())
    }

    /// The generic counterpart of any pointer. A `phi` may join a moved local and one that stays.
    fn twin(&mut self, pointer: Value<'c>) -> Value<'c> {
        let generic = self.module.context.pointer(0);
        if let Some(&twin) = self.of.get(&pointer) {
            return twin;
        }
        let twin = match pointer.opcode() {
            _ if pointer.ty() == generic => return pointer,
            Some(LLVMPHI) => Builder::before(pointer).phi(generic),
            Some(LLVMGetElementPtr) => {
                let base = self.twin(pointer.operand(0));
                Builder::before(pointer).index_like(pointer, base)
            }
            Some(LLVMSelect) => {
                let [yes, no] = [1, 2].map(|index| self.twin(pointer.operand(index)));
                Builder::before(pointer).select(pointer.operand(0), yes, no)
            }
            Some(_) => return Builder::before(pointer.next()).cast_pointer(pointer, generic),
            None => return Builder::before(self.function.start()).cast_pointer(pointer, generic),
        };
        // A loop may have led back here while the operands got their twins.
        if let Some(&earlier) = self.of.get(&pointer) {
            twin.erase();
            return earlier;
        }
        self.of.insert(pointer, twin);
        self.stale.push(pointer);
        if pointer.is(LLVMPHI) {
            let mut by_block = HashMap::new();
            for (value, block) in pointer.incoming() {
                twin.add_incoming(
                    *by_block.entry(block).or_insert_with(|| self.twin(value)),
                    block,
                );
            }
        }
        twin
    }

    /// Has `user` stop using `pointer`, or gives it a twin of its own.
    fn rewrite(&mut self, user: Value<'c>, pointer: Value<'c>) -> Result<()> {
        let twin = self.of[&pointer];
        let intrinsic = user.intrinsic().unwrap_or_default();
        match user.opcode() {
            Some(LLVMGetElementPtr | LLVMPHI | LLVMSelect) => drop(self.twin(user)),
            Some(LLVMAddrSpaceCast) => user.replace_with(twin),
            Some(LLVMPtrToInt) => user.set_operand(0, twin),
            // The result of a `ptrtoaddr` has the width of the private address space.
            Some(LLVMPtrToAddr) => {
                user.replace_with(Builder::before(user).cast(LLVMPtrToInt, twin, user.ty()))
            }
            Some(LLVMICmp) => {
                (0..2).for_each(|index| user.set_operand(index, self.twin(user.operand(index))))
            }
            _ if intrinsic == "assume" => user.erase(),
            _ if intrinsic.starts_with("mem") => self.rewrite_copy(user, &intrinsic),
            _ => match user.access().filter(|&(address, _)| user.operand(address) == pointer) {
                Some((address, _)) => user.set_operand(address, twin),
                None => {
                    return Err(Error::Internal(format!(
                        "a private pointer escapes through `{user}` in `{}`",
                        self.function.rust_name()
                    )));
                }
            },
        }
        Ok(())
    }

    /// Points `memcpy`, `memmove` or `memset` at the variant for generic pointers.
    fn rewrite_copy(&mut self, call: Value<'c>, intrinsic: &str) {
        let mut overloads = Vec::new();
        for (index, argument) in call.arguments().into_iter().enumerate() {
            if argument.ty().address_space().is_some() {
                let twin = self.of.get(&argument).copied().unwrap_or(argument);
                call.set_operand(index, twin);
                overloads.push(twin.ty());
            }
        }
        overloads.push(call.operand(2).ty());
        let name = format!("llvm.{}", intrinsic.split(".p").next().unwrap_or(intrinsic));
        Builder::before(call)
            .call(self.module.intrinsic(&name, &overloads), &call.arguments())
            .copy_parameter_alignments(call);
        call.erase();
    }
}
