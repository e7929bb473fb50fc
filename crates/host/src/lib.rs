//! The gpu-rt loader: it loads an [`Image`] on a device, launches the three kernels, and serves
//! the program's host calls until it ends. A [`Process`] also launches the program's own kernels,
//! reaches its variables, and takes an application's own host calls.
//!
//! ```no_run
//! use gpu_rt_host::{Config, DeviceId, Image, Process};
//!
//! let image = Image::read("hello.ptx".as_ref())?;
//! let outcome = Process::load(&image, DeviceId::Nvidia(0), Config::inherit(["hello"])?)?.run()?;
//! std::process::exit(outcome.status().into());
//! # Ok::<(), gpu_rt_host::Error>(())
//! ```

mod bundle;
mod clock;
mod config;
mod copier;
mod details;
// For the tests: the HSA mock runs kernels on the CPU device, and the PTX executor on its scheduler.
#[doc(hidden)]
pub mod device;
mod elf;
mod embed;
mod entries;
mod error;
mod grid;
mod image;
mod layout;
mod machine;
mod needs;
mod outcome;
mod process;
mod rank;
mod server;
mod stacks;
mod supervise;

pub use gpu_rt_abi::{
    custom::{HostCall, Payload},
    kernel::{Parameter, Passing},
    offload::{Flags, Kind, Language},
    texture::{Channel, Edges, Filter, Format, Texel},
};
pub use gpu_rt_parts::Workshop;
#[doc(hidden)]
pub use gpu_rt_parts::ptx;

pub use crate::{
    bundle::Bundle,
    clock::Interrupter,
    config::Config,
    details::{Details, KernelBounds},
    device::{
        DeviceId,
        cpu::{CpuModel, Schedule},
        cuda::{CudaVersion, NvidiaGpu, nvidia_gpu},
        hsa::{AmdGpu, amd_gpu},
    },
    embed::{Argument, Arguments, Array, Buffer, Managed, Sampling},
    entries::Entry,
    error::{Error, Result},
    grid::Grid,
    image::{Image, ImageKind},
    machine::{Choice, Hardware, choose},
    needs::Needs,
    outcome::{End, Outcome},
    process::Process,
    rank::local_rank,
};
