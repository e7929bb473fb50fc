//! The flags that `gpu-rt` and `cargo gpu-rt` share. Each is also a `GPU_RT_…` variable.

use std::{
    collections::HashSet,
    ffi::OsString,
    num::{NonZeroU8, NonZeroU32},
    process,
    time::Duration,
};

use anyhow::Result;
use clap::{
    Args,
    builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser},
};
use gpu_rt_abi::status;
use gpu_rt_host::{Config, CpuModel, Grid, Schedule};
use gpu_rt_link::Arch;

use crate::{devices::DeviceChoice, values};

/// What to make images for.
#[derive(Args)]
pub struct ArchFlag {
    /// The architecture, such as sm_90, gfx942, spirv or cpu, or a list [default: the device's]
    #[arg(long, env = "GPU_RT_ARCH", value_name = "ARCH[,…]", value_delimiter = ',')]
    arch: Vec<Arch>,
}

impl ArchFlag {
    /// The architectures, each once.
    pub fn get(&self) -> Vec<Arch> {
        let mut seen = HashSet::new();
        self.arch.iter().copied().filter(|&arch| seen.insert(arch)).collect()
    }
}

/// What kind of image to make.
#[derive(Args)]
pub struct BuildFlags {
    #[command(flatten)]
    pub archs: ArchFlag,
    /// On the CPU device, fault on each memory access that a GPU would get wrong
    #[arg(long, env = "GPU_RT_CPU_CHECK", value_parser = BoolishValueParser::new())]
    pub cpu_check: bool,
}

/// Where and how to run an image.
#[derive(Args)]
pub struct RunFlags {
    /// auto, cpu, nvidia[:N] or amd[:N]. Without N, each rank of mpirun or srun gets its own GPU
    #[arg(long, env = "GPU_RT_DEVICE", default_value = "auto")]
    pub device: DeviceChoice,

    /// The blocks of the grid
    #[arg(long, env = "GPU_RT_BLOCKS", value_name = "X[,Y[,Z]]", default_value = "1", value_parser = values::dimensions)]
    blocks: [u32; 3],
    /// The threads of each block
    #[arg(long, env = "GPU_RT_THREADS", value_name = "X[,Y[,Z]]", default_value = "1", value_parser = values::dimensions)]
    threads: [u32; 3],
    /// One axis of --blocks; also --blocks-y and --blocks-z
    #[arg(long, env = "GPU_RT_BLOCKS_X", value_name = "N")]
    blocks_x: Option<u32>,
    #[arg(long, env = "GPU_RT_BLOCKS_Y", hide = true)]
    blocks_y: Option<u32>,
    #[arg(long, env = "GPU_RT_BLOCKS_Z", hide = true)]
    blocks_z: Option<u32>,
    /// One axis of --threads; also --threads-y and --threads-z
    #[arg(long, env = "GPU_RT_THREADS_X", value_name = "N")]
    threads_x: Option<u32>,
    #[arg(long, env = "GPU_RT_THREADS_Y", hide = true)]
    threads_y: Option<u32>,
    #[arg(long, env = "GPU_RT_THREADS_Z", hide = true)]
    threads_z: Option<u32>,

    /// The most that the heap may grow to [default: the device's memory]
    #[arg(long, env = "GPU_RT_HEAP_SIZE", value_name = "SIZE", value_parser = values::size)]
    heap_size: Option<u64>,
    /// Each thread's stack [default: 8M for the main thread and 16K for a grid's others; 16K of nested calls, or 60K with std]
    #[arg(long, env = "GPU_RT_STACK_SIZE", value_name = "SIZE", value_parser = values::size)]
    stack_size: Option<u64>,
    /// Stop the program after this long, with status 124; under `test`, fail the test
    #[arg(long, env = "GPU_RT_TIMEOUT", value_name = "TIME", value_parser = values::duration)]
    pub timeout: Option<Duration>,

    #[command(flatten)]
    cpu: CpuFlags,
}

#[derive(Args)]
#[command(next_help_heading = "CPU device")]
struct CpuFlags {
    /// How the lanes of a warp take turns: together, split at random, or in lockstep as on AMD
    #[arg(long, env = "GPU_RT_CPU_SCHEDULE", value_name = "HOW", default_value = "converged", value_parser = schedule())]
    cpu_schedule: Schedule,
    /// The seed of the random schedule
    #[arg(long, env = "GPU_RT_CPU_SEED", value_name = "N", default_value_t = 0)]
    cpu_seed: u64,
    /// The lanes of a warp
    #[arg(long, env = "GPU_RT_CPU_LANES", value_name = "N", default_value = "32", value_parser = ["32", "64"])]
    cpu_lanes: String,
    /// How many blocks run at once
    #[arg(long, env = "GPU_RT_CPU_RESIDENT_BLOCKS", value_name = "N", default_value_t = CpuModel::default().resident_blocks)]
    cpu_resident_blocks: NonZeroU32,
    /// How many threads of `std` can be alive at once
    #[arg(long, env = "GPU_RT_CPU_WORKERS", value_name = "N", default_value_t = CpuModel::default().workers)]
    cpu_workers: u16,
    /// How many kernels run at once; threads need a second one
    #[arg(long, env = "GPU_RT_CPU_KERNELS", value_name = "N", default_value_t = CpuModel::default().kernels)]
    cpu_kernels: NonZeroU8,
    /// Allocate the whole heap at the start, as on a device that cannot map memory later
    #[arg(long, env = "GPU_RT_CPU_FIXED_HEAP", value_parser = BoolishValueParser::new())]
    cpu_fixed_heap: bool,
}

fn schedule() -> impl TypedValueParser<Value = Schedule> {
    PossibleValuesParser::new(["converged", "random", "lockstep"]).map(|name| match name.as_str() {
        "random" => Schedule::Random,
        "lockstep" => Schedule::Lockstep,
        _ => Schedule::Converged,
    })
}

impl RunFlags {
    pub fn grid(&self) -> Result<Grid> {
        let merge = |all: [u32; 3], each: [Option<u32>; 3]| {
            [0, 1, 2].map(|axis| each[axis].unwrap_or(all[axis]))
        };
        let blocks = merge(self.blocks, [self.blocks_x, self.blocks_y, self.blocks_z]);
        Ok(Grid::new(
            blocks,
            merge(self.threads, [self.threads_x, self.threads_y, self.threads_z]),
        )?)
    }

    pub fn config(&self, args: Vec<OsString>) -> Result<Config> {
        let cpu = CpuModel {
            schedule: self.cpu.cpu_schedule,
            seed: self.cpu.cpu_seed,
            wide_warps: self.cpu.cpu_lanes == "64",
            resident_blocks: self.cpu.cpu_resident_blocks,
            workers: self.cpu.cpu_workers,
            kernels: self.cpu.cpu_kernels,
            fixed_heap: self.cpu.cpu_fixed_heap,
        };
        let Self { heap_size, stack_size, timeout, .. } = *self;
        Ok(Config {
            grid: self.grid()?,
            heap_size,
            stack_size,
            timeout,
            cpu,
            ..Config::inherit(args)?
        })
    }
}

/// Prints help or a usage error. The error has gpu-rt's own status, since 2 may be the program's.
pub fn exit_with(error: &clap::Error) -> ! {
    let _ = error.print();
    process::exit(if error.use_stderr() { status::FAILURE.into() } else { 0 })
}
