//! `gpu-rt doctor`: what this machine has of all that gpu-rt uses, and how to get the rest.

use std::{
    env, fs,
    io::{self, Write},
};

use anyhow::{Context, Result};
use gpu_rt_abi::status;
use gpu_rt_host::{DeviceId, ImageKind, local_rank};
use gpu_rt_link::Linker;

use crate::{
    cache, cc,
    devices::DeviceChoice,
    rust_src,
    toolchain::{self, Toolchain},
};

/// Where the commands that this suggests put what they fetch from conda-forge.
const TOOLS: &str = "$HOME/.local/gpu-rt";

#[derive(Default)]
struct Report {
    text: String,
    /// Whether something is missing without which no program builds.
    has_failed: bool,
}

impl Report {
    fn line(&mut self, verdict: &str, subject: &str, text: &str) {
        let text = text.replace('\n', &format!("\n{:20}", ""));
        self.text += &format!("{verdict:<8}{subject:<12}{text}\n");
    }

    /// Something that only some programs need, and the command that gets it.
    fn optional(&mut self, subject: &str, found: Result<String>, command: &str) {
        match found {
            Ok(text) => self.line("ok", subject, &text),
            Err(error) => {
                let problem = error.to_string();
                let problem = problem.lines().next().unwrap_or_default();
                self.line("absent", subject, &format!("{problem}\n{command}"));
            }
        }
    }

    /// Something that every build needs. Its error says how to get it.
    fn required(&mut self, subject: &str, found: Result<String>) {
        self.has_failed |= found.is_err();
        match found {
            Ok(text) => self.line("ok", subject, &text),
            Err(error) => self.line("MISSING", subject, &format!("{error:#}")),
        }
    }
}

pub fn run() -> Result<u8> {
    let mut report = Report::default();
    let own = format!("{} in {}", crate::VERSION, env::current_exe()?.display());
    report.line("ok", "gpu-rt", &own);
    check_rust(&mut report);
    report.required("cache", describe_cache());
    check_devices(&mut report);

    let clang = cc::find_clang().map(|path| path.display().to_string());
    report.optional("clang", clang, &format_clang_help());

    io::stdout().write_all(report.text.as_bytes()).context("cannot write the report")?;
    Ok(if report.has_failed { status::FAILURE } else { 0 })
}

fn check_rust(report: &mut Report) {
    match Toolchain::find() {
        Ok(toolchain) => {
            let sysroot = toolchain.sysroot.display();
            report.line("ok", "Rust", &format!("{} in {sysroot}", toolchain.release));
            let llvm = Linker::new(&toolchain.sysroot).map(|_| "the toolchain's own".into());
            let help = |error| anyhow::anyhow!("{error}\n{}", toolchain::help());
            report.required("LLVM", llvm.map_err(help));
            report.required("rust-src", rust_src::describe(&toolchain));
        }
        Err(error) => report.required("Rust", Err(error)),
    }
    let install = match &*distribution() {
        "fedora" | "rhel" | "rocky" | "almalinux" => "run `sudo dnf install gcc`",
        "debian" | "ubuntu" => "run `sudo apt install gcc`",
        "arch" => "run `sudo pacman -S gcc`",
        _ => "install gcc",
    };
    let linker = which::which("cc").ok().map(|path| path.display().to_string());
    let missing = format!("rustc links build scripts and macros with `cc`\nhelp: {install}");
    report.required("cc", linker.context(missing));
}

fn describe_cache() -> Result<String> {
    let root = cache::root()?;
    cache::check()?;
    let [used, limit] = [cache::usage(&root), cache::limit()?].map(|bytes| bytes >> 20);
    Ok(format!("{}, with {used} of at most {limit} MiB", root.display()))
}

fn check_devices(report: &mut Report) {
    let nvidia = match &*distribution() {
        "ubuntu" => "run `sudo ubuntu-drivers install`",
        "debian" => "enable `non-free`, and run `sudo apt install nvidia-driver libcuda1`",
        "fedora" => {
            "enable RPM Fusion, and run `sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda`"
        }
        "arch" => "run `sudo pacman -S nvidia-open`",
        _ => "install the driver from https://www.nvidia.com/drivers",
    };
    let rocm = from_conda("rocr-runtime=6.3.3", "rocr", "ROCM_PATH", "");
    for kind in [ImageKind::Nvidia, ImageKind::Amd, ImageKind::Cpu] {
        for device in DeviceId::all_for(kind) {
            let problem = match device.hardware() {
                Ok(hardware) => {
                    report.line("ok", &device.to_string(), &hardware.to_string());
                    continue;
                }
                Err(gpu_rt_host::Error::NoDevice { reason, .. }) => reason,
                Err(error) => error.to_string(),
            };
            let has = |text| problem.contains(text);
            let help = match kind {
                ImageKind::Nvidia if has("libcuda") || has("driver is for") => Some(nvidia),
                ImageKind::Amd if has("libhsa") => Some(&*rocm),
                ImageKind::Amd if has("amdgpu") => Some("run `sudo modprobe amdgpu`"),
                ImageKind::Amd if has("may not use") => {
                    Some("run `sudo usermod -aG render $USER`, and log in again")
                }
                _ => None,
            };
            let help = help.map(|help| format!("\nhelp: if there is such a GPU, {help}"));
            let problem =
                if help.is_some() { problem.lines().next().unwrap_or_default() } else { &problem };
            report.line(
                "absent",
                &device.to_string(),
                &format!("{problem}{}", help.unwrap_or_default()),
            );
        }
    }

    let mut notes = Vec::from_iter(local_rank().map(|rank| format!(", as local rank {rank}")));
    for name in ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"] {
        notes.extend(env::var_os(name).map(|value| format!(", with {name}={}", value.display())));
    }
    let auto = DeviceChoice::Auto.choose(&[]);
    report.required(
        "auto",
        auto.map(|auto| {
            format!("takes `{}`, with `--arch {}`{}", auto.device, auto.image, notes.concat())
        }),
    );
}

/// Returns the command that installs clang, which C, C++ and SPIR-V need.
fn format_clang_help() -> String {
    let name = "clang-23";
    match &*distribution() {
        "debian" => format!("help: run `sudo apt install {name}`"),
        _ => format!("help: {}", from_conda(name, name, "GPU_RT_CLANG", &format!("/bin/{name}"))),
    }
}

/// How to put `package` into a `folder` of its own, and point `variable` at a `path` in that.
fn from_conda(package: &str, folder: &str, variable: &str, path: &str) -> String {
    let conda =
        ["micromamba", "mamba", "conda"].into_iter().find(|name| which::which(name).is_ok());
    let conda = conda.unwrap_or("micromamba");
    format!(
        "run `{} create -c conda-forge -p \"{TOOLS}/{folder}\" {package}`\n\
         and then `export {variable}=\"{TOOLS}/{folder}{path}\"`",
        conda
    )
}

/// The name of this Linux, such as `debian`.
fn distribution() -> String {
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let id = release.lines().find_map(|line| line.strip_prefix("ID="));
    id.unwrap_or_default().trim_matches(['"', '\'']).into()
}
