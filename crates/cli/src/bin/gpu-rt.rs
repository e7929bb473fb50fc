//! The `gpu-rt` command.

fn main() {
    gpu_rt_cli::main()
}
