//! Builds atomic accesses, and arithmetic.

use super::{Builder, Opcode, Ordering, Predicate, Type, Update, Value, builder::UNNAMED};

const RELAXED: Ordering = Ordering::LLVMAtomicOrderingMonotonic;

impl<'c> Builder<'c> {
    pub fn update(&self, how: Update, address: Value<'c>, value: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildAtomicRMW(self.raw, how, address.raw, value.raw, RELAXED, 0)))
    }

    pub fn compare_exchange(
        &self,
        address: Value<'c>,
        old: Value<'c>,
        new: Value<'c>,
    ) -> Value<'c> {
        let [address, old, new] = [address, old, new].map(|value| value.raw);
        Value::new(llvm!(LLVMBuildAtomicCmpXchg(self.raw, address, old, new, RELAXED, RELAXED, 0)))
    }

    pub fn binary(&self, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildBinOp(self.raw, opcode, left.raw, right.raw, UNNAMED)))
    }

    pub fn compare(&self, predicate: Predicate, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        Value::new(llvm!(LLVMBuildICmp(self.raw, predicate, left.raw, right.raw, UNNAMED)))
    }

    /// A cast that is an instruction even for a constant, which [`Self::cast`] would fold.
    pub fn insert_cast(&self, opcode: Opcode, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        let stand_in = self.freeze(value);
        let cast = self.cast(opcode, stand_in, to);
        stand_in.replace_with(value);
        cast
    }
}

impl Value<'_> {
    /// What an `icmp` tests.
    pub fn predicate(self) -> Predicate {
        llvm!(LLVMGetICmpPredicate(self.raw))
    }

    /// Gives an access the alignment, volatility, orderings and scope of `other`, which is of its kind.
    pub fn copy_access_properties(self, other: Self) {
        self.set_alignment(other.alignment());
        llvm!(LLVMSetVolatile(self.raw, other.is_volatile().into()));
        if other.is_atomic() {
            let [success, failure] = other.orderings();
            self.set_ordering(success);
            if self.is(Opcode::LLVMAtomicCmpXchg) {
                llvm!(LLVMSetCmpXchgFailureOrdering(self.raw, failure));
            }
            llvm!(LLVMSetAtomicSyncScopeID(self.raw, llvm!(LLVMGetAtomicSyncScopeID(other.raw))));
        }
    }
}
