//! Safe arithmetic has its native values: the known miscompiles, and random expressions.

use gpu_rt_testing::{ExpressionSet, Run};

use crate::{Device, cases};

cases![known_miscompiles, quick_seed];

/// The expected values are in the program.
fn known_miscompiles(device: &Device) {
    device.program("", "miscompiles").run().stderr("").succeeds();
}

fn quick_seed(device: &Device) {
    let set = ExpressionSet::QUICK;
    (0..set.program_count()).for_each(|index| check_program(device, set, index));
}

/// Runs the program at `index` of `set`, and compares its results with the native ones.
pub fn check_program(device: &Device, set: ExpressionSet, index: usize) {
    let mut command = device.run_image("", &set.get_image(index, device.arch));
    set.generate_program(index).check(&mut command).unwrap_or_else(|report| panic!("{report}"));
}
