//! The inputs of expressions. A program reads them at run time, so no compiler can fold them.

use fastrand::Rng;

use super::scalar::Type;

/// The number of values of each type in a row.
pub(super) const VALUES_PER_TYPE: usize = 3;

/// The inputs of one evaluation.
pub(super) struct Row(Vec<[u128; VALUES_PER_TYPE]>);

impl Row {
    pub fn generate(rng: &mut Rng) -> Self {
        Self(get_numeric_types().map(|ty| generate_values(rng, ty)).collect())
    }

    pub fn get(&self, ty: Type, index: usize) -> u128 {
        self.0[ty as usize][index]
    }

    /// Serializes the row in the layout of the device's `Row`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (ty, values) in get_numeric_types().zip(&self.0) {
            values.iter().for_each(|value| bytes.extend(&value.to_le_bytes()[..ty.size()]));
        }
        bytes.resize(bytes.len().next_multiple_of(size_of::<u128>()), 0);
        bytes
    }
}

pub(super) fn get_numeric_types() -> impl Iterator<Item = Type> {
    Type::ALL.iter().copied().filter(|&ty| ty != Type::Bool)
}

/// Independent values would rarely be equal or adjacent, or form `MIN / -1`.
fn generate_values(rng: &mut Rng, ty: Type) -> [u128; VALUES_PER_TYPE] {
    let [first, second, third] = [(); VALUES_PER_TYPE].map(|()| ty.generate_value(rng));
    let mut values = match rng.u8(..24) {
        0..2 => [first, first, third],
        2 => [first, first.wrapping_add(1), third],
        3 => [first, first.wrapping_neg(), third],
        4 => [ty.sign_mask(), u128::MAX, third],
        _ => [first, second, third],
    };
    rng.shuffle(&mut values);
    values.map(|value| ty.truncate(value))
}
