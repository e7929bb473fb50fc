//! What must hold of gpu-rt's parsers for any input. `cargo xtask fuzz` gives these checks to
//! libFuzzer, and this package's tests give them seeded mutations.

pub mod bundle;
pub mod elf;
mod flags;
mod image;
mod ptx;
pub mod server;

/// One kind of input.
pub struct Target {
    /// Its name for `cargo xtask fuzz`.
    pub name: &'static str,
    /// Panics if gpu-rt mishandles the input. Says whether it was accepted.
    pub check: fn(&[u8]) -> bool,
    /// Inputs that are accepted.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every target.
pub const TARGETS: [Target; 5] = [
    Target { name: "bundle", check: bundle::check, seeds: bundle::seeds },
    Target { name: "elf", check: elf::check, seeds: elf::seeds },
    Target { name: "flags", check: flags::check, seeds: flags::seeds },
    Target { name: "ptx", check: ptx::check, seeds: ptx::seeds },
    Target { name: "server", check: server::check, seeds: server::seeds },
];

/// A refusal is short, and has nothing that a terminal would act on.
fn check_refusal(error: &gpu_rt_host::Error) {
    let message = error.to_string();
    let is_plain = !message.contains(|letter: char| letter.is_control() && letter != '\n');
    assert!(is_plain && message.len() < 64 << 10, "{message:.300?}");
}
