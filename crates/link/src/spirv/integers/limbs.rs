//! Long arithmetic. An integer's limbs go from the lowest up, with zeros above its width.

use super::{carrier, convert};
use crate::llvm::{Builder, Module, Opcode, Opcode::*, Predicate, Predicate::*, Type, Value};

type Number<'c> = Vec<Value<'c>>;

pub struct Limbs<'m, 'c> {
    module: &'m Module<'c>,
    builder: Builder<'c>,
    word: Type<'c>,
}

impl<'m, 'c> Limbs<'m, 'c> {
    pub fn before(module: &'m Module<'c>, instruction: Value<'c>) -> Self {
        Self { module, builder: Builder::before(instruction), word: module.context.int(64) }
    }

    /// Does what `instruction` does, if it is one that this knows.
    pub fn compute(&self, instruction: Value<'c>) -> Option<Value<'c>> {
        let (opcode, of) = (instruction.opcode()?, instruction.ty());
        let signed = matches!(opcode, LLVMSExt | LLVMAShr | LLVMSDiv | LLVMSRem | LLVMSIToFP);
        let operand = |index| self.split(instruction.operand(index), signed);
        let only = |number: Number<'c>| (number.len() == 1).then(|| number[0]);
        let number = match opcode {
            LLVMTrunc | LLVMZExt | LLVMSExt => operand(0)?,
            LLVMAnd | LLVMOr | LLVMXor => {
                let pairs = operand(0)?.into_iter().zip(operand(1)?);
                pairs.map(|(left, right)| self.op(opcode, left, right)).collect()
            }
            LLVMAdd | LLVMSub => self.add(opcode, &operand(0)?, &operand(1)?),
            LLVMMul => self.multiply(&operand(0)?, &operand(1)?),
            LLVMShl | LLVMLShr | LLVMAShr => self.shift(opcode, &operand(0)?, operand(1)?[0]),
            // For `u128`, these have become calls of `compiler_builtins`.
            LLVMUDiv | LLVMURem | LLVMSDiv | LLVMSRem => {
                vec![self.op(opcode, only(operand(0)?)?, only(operand(1)?)?)]
            }
            LLVMUIToFP | LLVMSIToFP => {
                return Some(self.builder.cast(opcode, only(operand(0)?)?, of));
            }
            LLVMICmp => return self.compare(instruction),
            LLVMLoad | LLVMStore if !instruction.is_atomic() => return self.access(instruction),
            LLVMCall => {
                self.count_or_reverse(&instruction.intrinsic()?, of.int_bits()?, operand(0)?)?
            }
            _ => return None,
        };
        self.join(number, of, signed)
    }

    fn op(&self, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        self.builder.binary(opcode, left, right)
    }

    fn by(&self, opcode: Opcode, left: Value<'c>, right: u64) -> Value<'c> {
        self.op(opcode, left, self.word.constant(right))
    }

    /// What lies above the highest limb.
    fn fill(&self, number: &[Value<'c>], signed: bool) -> Value<'c> {
        if signed { self.by(LLVMAShr, number[number.len() - 1], 63) } else { self.word.zero() }
    }

    /// The limbs of any integer. Those of a `signed` one have its sign above its width.
    fn split(&self, value: Value<'c>, signed: bool) -> Option<Number<'c>> {
        let bits = value.ty().int_bits()?;
        let Some(carrier) = carrier(self.module, value.ty()) else {
            return Some(vec![self.builder.resize(value, self.word, signed)]);
        };
        let limbs = convert(self.module, &self.builder, value, carrier);
        let mut number: Vec<_> =
            (0..bits.div_ceil(64)).map(|index| self.builder.field(limbs, index)).collect();
        let (spare, top) = (u64::from(bits.wrapping_neg() % 64), number.last_mut()?);
        if signed {
            *top = self.by(LLVMAShr, self.by(LLVMShl, *top, spare), spare);
        }
        Some(number)
    }

    /// Cuts or extends `number` to any integer.
    fn join(&self, mut number: Number<'c>, to: Type<'c>, signed: bool) -> Option<Value<'c>> {
        let bits = to.int_bits()?;
        let Some(carrier) = carrier(self.module, to) else {
            return Some(self.builder.resize(number[0], to, signed));
        };
        number.resize(bits.div_ceil(64) as usize, self.fill(&number, signed));
        let top = number.last_mut()?;
        *top = self.by(LLVMAnd, *top, u64::MAX >> (bits.wrapping_neg() % 64));
        Some(convert(self.module, &self.builder, self.builder.aggregate(carrier, &number), to))
    }

    /// Adds or subtracts.
    fn add(&self, opcode: Opcode, left: &[Value<'c>], right: &[Value<'c>]) -> Number<'c> {
        let step = |before, operand| {
            let after = self.op(opcode, before, operand);
            let wraps = if opcode == LLVMAdd { LLVMIntULT } else { LLVMIntUGT };
            (
                after,
                self.builder.resize(self.builder.compare(wraps, after, before), self.word, false),
            )
        };
        let mut carry = self.word.zero();
        let limb = |(&left, &right)| {
            let (partial, first) = step(left, right);
            let (limb, second) = step(partial, carry);
            carry = self.op(LLVMOr, first, second);
            limb
        };
        left.iter().zip(right).map(limb).collect()
    }

    /// Sums the products of halves of limbs, each of which fits one.
    fn multiply(&self, left: &[Value<'c>], right: &[Value<'c>]) -> Number<'c> {
        let low = |limb| self.by(LLVMAnd, limb, u32::MAX.into());
        let halves = |number: &[Value<'c>]| -> Vec<_> {
            number.iter().flat_map(|&limb| [low(limb), self.by(LLVMLShr, limb, 32)]).collect()
        };
        let (left, right) = (halves(left), halves(right));
        let mut product = vec![self.word.zero(); left.len()];
        for (start, &factor) in left.iter().enumerate() {
            let mut carry = self.word.zero();
            for (half, &other) in product[start..].iter_mut().zip(&right) {
                let sum = self.op(
                    LLVMAdd,
                    self.op(LLVMMul, factor, other),
                    self.op(LLVMAdd, *half, carry),
                );
                (*half, carry) = (low(sum), self.by(LLVMLShr, sum, 32));
            }
        }
        product
            .chunks(2)
            .map(|pair| self.op(LLVMOr, pair[0], self.by(LLVMShl, pair[1], 32)))
            .collect()
    }

    fn shift(&self, opcode: Opcode, number: &[Value<'c>], amount: Value<'c>) -> Number<'c> {
        let (limbs, bits) = (self.by(LLVMLShr, amount, 6), self.by(LLVMAnd, amount, 63));
        let (forth, back, direction) =
            if opcode == LLVMShl { (LLVMShl, LLVMLShr, -1) } else { (LLVMLShr, LLVMShl, 1) };
        // The limb that a shift by whole limbs brings to `place`.
        let moved = |place: i64| {
            (0..).zip(number).fold(self.fill(number, opcode == LLVMAShr), |other, (from, &limb)| {
                let distance = self.word.constant(((from - place) * direction) as u64);
                self.builder.select(self.builder.compare(LLVMIntEQ, limbs, distance), limb, other)
            })
        };
        let limb = |place| {
            // In two steps, since a shift by 64 has no value.
            let spilled = self.by(back, moved(place + direction), 1);
            let spilled = self.op(back, spilled, self.by(LLVMXor, bits, 63));
            self.op(LLVMOr, self.op(forth, moved(place), bits), spilled)
        };
        (0..number.len() as i64).map(limb).collect()
    }

    /// The highest limbs that differ decide, and only the very highest have a sign.
    fn compare(&self, comparison: Value<'c>) -> Option<Value<'c>> {
        let predicate = comparison.predicate();
        let unsigned: Predicate = match predicate {
            LLVMIntSGT => LLVMIntUGT,
            LLVMIntSGE => LLVMIntUGE,
            LLVMIntSLT => LLVMIntULT,
            LLVMIntSLE => LLVMIntULE,
            unsigned => unsigned,
        };
        let operand = |index| self.split(comparison.operand(index), unsigned != predicate);
        let (left, right) = (operand(0)?, operand(1)?);
        let test = |how, index: usize| self.builder.compare(how, left[index], right[index]);
        let verdict =
            |index| test(if index == left.len() - 1 { predicate } else { unsigned }, index);
        Some((1..left.len()).fold(verdict(0), |lower, index| {
            self.builder.select(test(LLVMIntEQ, index), lower, verdict(index))
        }))
    }

    /// Loads or stores in pieces of the usual widths.
    fn access(&self, access: Value<'c>) -> Option<Value<'c>> {
        let (address, moved) = access.access()?;
        let size = u64::from(moved.int_bits()?.div_ceil(8));
        let mut number = match access.is(LLVMStore) {
            true => self.split(access.operand(0), false)?,
            false => vec![self.word.zero(); size.div_ceil(8) as usize],
        };
        let mut offset = 0;
        while offset < size {
            let len = 1 << (size - offset).min(8).ilog2();
            let (of, shift) = (self.module.context.int(8 * len as u32), offset % 8 * 8);
            let (place, align) =
                (self.builder.offset(access.operand(address), offset), access.alignment().min(len));
            let limb = &mut number[offset as usize / 8];
            if access.is(LLVMStore) {
                let piece = self.builder.resize(self.by(LLVMLShr, *limb, shift), of, false);
                self.builder.store(piece, place, align);
            } else {
                let piece =
                    self.builder.resize(self.builder.load(of, place, align), self.word, false);
                *limb = self.op(LLVMOr, *limb, self.by(LLVMShl, piece, shift));
            }
            offset += len;
        }
        if access.is(LLVMStore) { Some(access) } else { self.join(number, moved, false) }
    }

    /// The intrinsics that are made of the same one for each limb.
    fn count_or_reverse(
        &self,
        intrinsic: &str,
        bits: u32,
        number: Number<'c>,
    ) -> Option<Number<'c>> {
        let name = intrinsic.split('.').next()?;
        let spare = u64::from(bits.wrapping_neg() % 64);
        let apply = |&limb: &Value<'c>| {
            let function = self.module.intrinsic(&format!("llvm.{name}"), &[self.word]);
            let arguments = [limb, self.module.context.int(1).zero()];
            self.builder.call(function, &arguments[..function.parameters().len()])
        };
        // Zeros are counted on into the next limb if this one has nothing else.
        let count_on = |next, limb: &Value<'c>| {
            let is_empty = self.builder.compare(LLVMIntEQ, *limb, self.word.zero());
            self.builder.select(is_empty, self.by(LLVMAdd, next, 64), apply(limb))
        };
        let none = self.word.zero();
        Some(match name {
            "ctpop" => {
                vec![number.iter().map(apply).fold(none, |sum, one| self.op(LLVMAdd, sum, one))]
            }
            "ctlz" => vec![self.by(LLVMSub, number.iter().fold(none, count_on), spare)],
            "cttz" => vec![number.iter().rev().fold(self.by(LLVMSub, none, spare), count_on)],
            "bswap" | "bitreverse" => {
                let reversed: Vec<_> = number.iter().rev().map(apply).collect();
                self.shift(LLVMLShr, &reversed, self.word.constant(spare))
            }
            _ => return None,
        })
    }
}
