//! The programs in CUDA C++ that do the benchmarks' work. Each is compiled once.

use std::{
    env,
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use gpu_rt_host::{DeviceId, nvidia_gpu};
use gpu_rt_testing::{kit, root, target_dir};

use super::Device;

pub struct Peer {
    executable: PathBuf,
    gpu_index: u32,
}

impl Peer {
    /// The executable of `benches/NAME.cu`, which is compiled unless an earlier run has done so.
    /// There is none without an NVIDIA GPU and nvcc.
    pub fn get_or_compile(device: Device, name: &str) -> Result<Option<Self>> {
        let (DeviceId::Nvidia(gpu_index), Ok(_)) = (device.0, find_tool("nvcc")) else {
            return Ok(None);
        };
        let mut hasher = DefaultHasher::new();
        (fs::read(get_source_path(name))?, gpu_index).hash(&mut hasher);
        let directory = kit().unwrap_or_else(target_dir).join("peers");
        let executable = directory.join(format!("{name}-{:016x}", hasher.finish()));
        fs::create_dir_all(directory)?;
        let lock_file = File::create(executable.with_extension("lock"))?;
        lock_file.lock()?;
        if !executable.exists() {
            let arch_flag = format!("-arch=sm_{}", nvidia_gpu(gpu_index)?.capability);
            let temporary_path = executable.with_extension("tmp");
            compile(name, &[&arch_flag], &temporary_path)?;
            fs::rename(temporary_path, &executable)?;
        }
        Ok(Some(Self { executable, gpu_index }))
    }

    /// A command that runs the peer with `args`, and then the GPU's index.
    pub fn make_command(&self, args: impl IntoIterator<Item = String>) -> Command {
        let mut command = Command::new(&self.executable);
        command.args(args).arg(self.gpu_index.to_string());
        command
    }
}

fn get_source_path(name: &str) -> PathBuf {
    kit().unwrap_or_else(|| root().join("benches")).join(name).with_extension("cu")
}

/// Has nvcc compile `benches/NAME.cu`.
pub fn compile(name: &str, flags: &[&str], output: &Path) -> Result<()> {
    let mut nvcc = find_tool("nvcc")?;
    nvcc.arg("-O3").args(flags).arg("-o").arg(output).arg(get_source_path(name));
    ensure!(nvcc.status().context("cannot run nvcc")?.success(), "nvcc failed");
    Ok(())
}

/// One of the toolkit's programs. Its installer does not put them on the `PATH`.
pub fn find_tool(name: &str) -> Result<Command> {
    let toolkit = PathBuf::from(env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into()));
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain([toolkit.join("bin")])
        .map(|directory| directory.join(name))
        .find(|path| path.is_file())
        .map(Command::new)
        .with_context(|| format!("{name} is neither on the `PATH` nor in `CUDA_HOME`"))
}
