//! Calls, returns, indirect branches, termination and the dynamic stack.

use anyhow::{Context as _, Result, bail, ensure};
use gpu_rt_host::device::cpu::scheduler::Request;

use crate::{
    FaultKind,
    decode::{Binding, Decoder, Fit},
    link::{Function, Symbol},
    runtime::{
        address::get_function_index,
        code::{Flow, SINK_REGISTER, Source, Step, Suspended},
        thread::Thread,
    },
    syntax::{
        declaration::{Layout, Prototype},
        operand::Operand,
    },
    types::Type::*,
};

/// The longest duration of `nanosleep`.
const MAX_SLEEP_NANOSECONDS: u32 = 1_000_000;

/// The operands of a call, other than its target.
struct CallSite {
    /// The index of the call instruction in its function.
    index: usize,
    /// A source for each word of the callee's parameters.
    arguments: Vec<Source>,
    result_register: u32,
}

impl CallSite {
    #[inline(always)]
    fn enter(&self, thread: &mut Thread, callee: &Function) -> Step {
        let call_site = thread.stack.get_instruction(self.index);
        thread
            .enter_function(callee, call_site, &self.arguments, self.result_register)
            .map(Flow::Transfer)
    }
}

fn take_list<'a>(decoder: &mut Decoder<'a>) -> Result<Vec<Operand<'a>>> {
    match decoder.peek_operand(0) {
        Some(Operand::List(list)) => {
            let list = list.clone();
            decoder.take_operand().map(|_| list)
        }
        _ => Ok(Vec::new()),
    }
}

/// Returns a source for each word of `operand`, which must have the layout `expected`.
fn resolve_argument<'a>(
    decoder: &mut Decoder<'a>,
    operand: &Operand<'a>,
    expected: Layout,
) -> Result<Vec<Source>> {
    if let Operand::Name(name) = *operand
        && let Binding::Parameter(parameter) = decoder.resolve_name(name)?
    {
        let found = parameter.layout;
        ensure!(found == expected, "`{name}` is {found}, and the prototype has {expected}");
        return Ok((parameter.first_register..)
            .take(found.word_count() as usize)
            .map(Source::from_register)
            .collect());
    }
    ensure!(!expected.is_array, "an argument of {expected} must be a .param variable");
    Ok(vec![decoder.resolve_source(operand, Fit::Exact(8 * expected.size as u32))?])
}

fn resolve_call_site<'a>(
    decoder: &mut Decoder<'a>,
    prototype: &Prototype,
    results: &[Operand<'a>],
    arguments: &[Operand<'a>],
) -> Result<CallSite> {
    ensure!(
        (results.len(), arguments.len()) == (prototype.results.len(), prototype.parameters.len()),
        "the call has {} arguments and {} results, and the prototype is {prototype}",
        arguments.len(),
        results.len()
    );
    let result_register = match (results, &prototype.results[..]) {
        ([], _) => SINK_REGISTER,
        ([result @ Operand::Name(_)], &[layout]) => resolve_argument(decoder, result, layout)?
            .first()
            .map_or(SINK_REGISTER, |word| word.register),
        _ => bail!("a call has at most one result, which is a register or a .param variable"),
    };
    let mut words = Vec::new();
    for (argument, &layout) in arguments.iter().zip(&prototype.parameters) {
        words.extend(resolve_argument(decoder, argument, layout)?);
    }
    Ok(CallSite { index: decoder.next_index(), arguments: words, result_register })
}

pub fn decode_call(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.take("uni");
    let (results, target, arguments) =
        (take_list(decoder)?, decoder.take_name()?, take_list(decoder)?);
    if let Binding::Symbol(Symbol::Function(index)) = decoder.resolve_name(target)? {
        let callee = &decoder.module.functions[index];
        ensure!(!callee.is_kernel, "`{target}` is a kernel, which cannot be called");
        let site = resolve_call_site(decoder, &callee.prototype, &results, &arguments)?;
        decoder.emit(move |context| {
            site.enter(context.thread, &context.thread.launch().kernel.module.functions[index])
        });
        return Ok(());
    }
    let target = decoder.resolve_source(&Operand::Name(target), Fit::Exact(64))?;
    let name = decoder.take_name().context("an indirect call needs a prototype")?;
    let Binding::Prototype(prototype) = decoder.resolve_name(name)? else {
        bail!("`{name}` is not a .callprototype")
    };
    let (site, prototype) = (
        resolve_call_site(decoder, &prototype, &results, &arguments)?,
        Prototype::clone(&prototype),
    );
    decoder.emit(move |context| {
        let (address, module) = (context.read(target), &context.thread.launch().kernel.module);
        let callee = get_function_index(address).and_then(|index| module.functions.get(index));
        match callee.filter(|callee| !callee.is_kernel) {
            Some(callee) if callee.prototype == prototype => site.enter(context.thread, callee),
            callee => Err(report_invalid_callee(context.thread, address, callee, &prototype)),
        }
    });
    Ok(())
}

#[cold]
fn report_invalid_callee(
    thread: &mut Thread,
    address: u64,
    callee: Option<&Function>,
    expected: &Prototype,
) -> Suspended {
    let Some(callee) = callee else {
        let reason =
            format!("the target {address:#x} of an indirect call is not a device function");
        return thread.raise(FaultKind::InvalidTarget, reason);
    };
    let (name, found) = (callee.demangled_name(), &callee.prototype);
    let reason = format!(
        "an indirect call has the prototype {expected}, and its callee `{name}` has {found}"
    );
    thread.raise(FaultKind::PrototypeMismatch, reason)
}

pub fn emit_return(decoder: &mut Decoder<'_>) {
    if decoder.function.is_kernel {
        return decoder.emit(|context| context.thread.suspend(Request::Return));
    }
    let word_count =
        decoder.function.prototype.results.iter().map(|layout| layout.word_count()).sum();
    decoder.emit(move |context| {
        Ok(Flow::Transfer(context.thread.stack.pop_frame(word_count).wrapping_add(1)))
    });
}

pub fn decode_ret(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.take("uni");
    emit_return(decoder);
    Ok(())
}

/// Emits a jump into a table of branches, which follows it.
pub fn decode_brx(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.require_any(&["idx"])?;
    decoder.modifiers.take("uni");
    let (index, name) = (decoder.take_source(32)?, decoder.take_name()?);
    let Binding::BranchTargets(labels) = decoder.resolve_name(name)? else {
        bail!("`{name}` is not a .branchtargets list")
    };
    let target_count = labels.len() as u32;
    decoder.emit(move |context| match context.read::<u32>(index) {
        index if index < target_count => Ok(Flow::Jump(1 + index as isize)),
        index => {
            let reason =
                format!("branch index {index} is outside a list of {target_count} targets");
            Err(context.thread.raise(FaultKind::InvalidTarget, reason))
        }
    });
    labels.iter().for_each(|label| decoder.emit_branch(None, label));
    Ok(())
}

pub fn decode_termination(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    match mnemonic {
        "exit" => decoder.emit(|context| context.thread.suspend(Request::Exit)),
        _ => decoder.emit(|context| Err(context.thread.raise(FaultKind::Trap, "trap".into()))),
    }
    Ok(())
}

pub fn decode_nanosleep(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.require_type_of(&[U32])?;
    let duration = decoder.take_source(32)?;
    decoder.emit(move |context| {
        let nanoseconds = context.read::<u32>(duration).min(MAX_SLEEP_NANOSECONDS).into();
        context.thread.suspend(Request::Sleep { nanoseconds })
    });
    Ok(())
}

pub fn decode_dynamic_stack(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    decoder.modifiers.require_type_of(&[U64])?;
    if mnemonic == "stackrestore" {
        let a = decoder.take_source(64)?;
        decoder.emit(move |context| {
            let address = context.read(a);
            if context.thread.stack.restore_stack_pointer(address) {
                return Ok(Flow::Next);
            }
            let reason = format!("{address:#x} is not a stack pointer of this call");
            Err(context.thread.raise(FaultKind::IllegalAddress, reason))
        });
        return Ok(());
    }
    let d = decoder.take_destination(64)?;
    if mnemonic == "stacksave" {
        decoder.emit(move |context| {
            context.write(d, context.thread.stack.stack_pointer());
            Ok(Flow::Next)
        });
        return Ok(());
    }
    let size = decoder.take_source(64)?;
    let alignment = match decoder.peek_operand(0) {
        Some(_) => decoder.take_source(32)?.immediate,
        None => 8,
    };
    ensure!(alignment.is_power_of_two(), "the alignment must be a literal power of two");
    decoder.emit(move |context| {
        let size = context.read(size);
        let allocation = context.thread.stack.allocate(size, alignment.max(8));
        let address = allocation
            .map_err(|overflow| context.thread.raise_stack_overflow(overflow, "`alloca`"))?;
        context.write(d, address);
        Ok(Flow::Next)
    });
    Ok(())
}
