//! Decides how large the stacks are.

use gpu_rt_abi::{STACK_NEEDS, handover::StackNeeds};

use crate::{Config, Error, Image, Result, copier::Copier, device::Device};

const MAIN_VARIABLES: u64 = 8 << 20;
const THREAD_VARIABLES: u64 = 16 << 10;
const CALLS: u64 = 16 << 10;

/// Programs that were written for a CPU nest their calls more deeply.
const PLAIN_CALLS: u64 = 60 << 10;

/// The hardware stack past the checked limit, for the small functions that have no check.
const SLACK: u64 = 4 << 10;

/// More would be an overflow in the loader's arithmetic, and no device has as much.
const LARGEST: u64 = 1 << 40;

/// The bytes that a thread may use.
#[derive(Clone, Copy)]
pub struct Stacks {
    /// Of the main thread's second stack.
    pub main_variables: u64,
    /// Of that of each other thread of a grid or a region.
    pub variables: u64,
    /// Of the hardware stack.
    pub calls: u64,
}

impl Stacks {
    /// Also sets the hardware stack's limit.
    pub fn prepare(
        device: &mut dyn Device,
        copier: &Copier,
        image: &Image,
        config: &Config,
    ) -> Result<Self> {
        if config.stack_size.is_some_and(|size| size > LARGEST) {
            return Err(Error::BadConfig("`--stack-size` can be at most 1 TiB".into()));
        }
        let needs = match image.has_stack_needs {
            true => copier
                .fetch(device.symbol(STACK_NEEDS)?)
                .map_err(Error::io("cannot copy from the device"))?,
            false => StackNeeds::UNKNOWN,
        };
        // A bound counts paths that no run takes, so one above the default is no reason to pay more.
        let size = |default: u64, need: u64| config.stack_size.unwrap_or(default.min(need));
        let calls = size(if image.has_plain_main { PLAIN_CALLS } else { CALLS }, needs.calls);
        let granted = device.set_call_stack(calls + SLACK)?;
        Ok(Self {
            main_variables: config.stack_size.unwrap_or(MAIN_VARIABLES),
            variables: size(THREAD_VARIABLES, needs.variables),
            calls: granted - SLACK.min(granted / 2),
        })
    }
}
