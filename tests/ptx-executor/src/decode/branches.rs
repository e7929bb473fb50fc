//! Labels, and the branches that are patched when the scope of their label closes.

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

use super::Decoder;
use crate::runtime::code::{Flow, Instruction, Source};

struct PendingBranch<'a> {
    index: usize,
    guard: Option<Source>,
    label: &'a str,
}

#[derive(Default)]
struct LabelScope<'a> {
    labels: HashMap<&'a str, usize>,
    pending: Vec<PendingBranch<'a>>,
}

#[derive(Default)]
pub struct Branches<'a>(Vec<LabelScope<'a>>);

impl<'a> Branches<'a> {
    pub fn open_scope(&mut self) {
        self.0.push(LabelScope::default());
    }

    fn innermost(&mut self) -> &mut LabelScope<'a> {
        self.0.last_mut().expect("statements are in the function's body")
    }

    pub fn define_label(&mut self, label: &'a str, index: usize) -> Result<()> {
        let earlier = self.innermost().labels.insert(label, index);
        ensure!(earlier.is_none(), "duplicate definition of `{label}`");
        Ok(())
    }
}

impl<'a> Decoder<'a> {
    /// Emits an instruction for [`Self::patch_branch`] to replace, and returns its index.
    pub(super) fn emit_placeholder(&mut self) -> usize {
        self.emit(|_| unreachable!("every branch is patched"));
        self.next_index() - 1
    }

    /// Emits one instruction, which jumps to `label` unless `guard` is false.
    pub fn emit_branch(&mut self, guard: Option<Source>, label: &'a str) {
        let index = self.emit_placeholder();
        self.branches.innermost().pending.push(PendingBranch { index, guard, label });
    }

    pub(super) fn patch_branch(&mut self, index: usize, guard: Option<Source>, target: usize) {
        let (distance, storage) = (target as isize - index as isize, &mut self.code.closures);
        self.code.instructions[index] = match guard {
            None => Instruction::new(move |_| Ok(Flow::Jump(distance)), storage),
            Some(guard) => Instruction::new(
                move |context| {
                    Ok(if context.read(guard) { Flow::Jump(distance) } else { Flow::Next })
                },
                storage,
            ),
        };
    }

    /// Patches the branches to the innermost scope's labels, and leaves the others to its parent.
    pub(super) fn close_label_scope(&mut self) -> Result<()> {
        let scope = self.branches.0.pop().expect("a scope is open");
        for branch in scope.pending {
            match (scope.labels.get(branch.label), self.branches.0.last_mut()) {
                (Some(&target), _) => self.patch_branch(branch.index, branch.guard, target),
                (None, Some(parent)) => parent.pending.push(branch),
                (None, None) => {
                    self.statement_offset = self.code.source_offsets[branch.index] as usize;
                    bail!("undefined label `{}`", branch.label);
                }
            }
        }
        Ok(())
    }
}
