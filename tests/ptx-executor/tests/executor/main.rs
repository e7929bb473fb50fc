//! The executor on small PTX kernels, whose expected results follow from NVIDIA's manual.

mod arithmetic;
mod linking;
mod memory;
mod violations;
mod warps;

use std::thread;

use gpu_rt_host::Grid;
use gpu_rt_ptx_executor::{Fault, Gpu, GpuConfig, LaunchConfig, Module};

const HEADER: &str = ".version 9.0\n.target sm_100\n.address_size 64\n";

/// A kernel called `test`. Its body has the registers `%p<4>`, `%h<4>`, `%r<8>` and `%rd<8>`, its
/// thread index in `%thread`, and in `%out` the global address of the thread's 64-bit result.
#[derive(Clone, Copy)]
struct TestKernel<'a> {
    declarations: &'a str,
    body: &'a str,
    thread_count: u32,
    dynamic_shared_bytes: u32,
    stack_limit: u64,
    random_seed: Option<u64>,
}

fn start_gpu(random_seed: Option<u64>) -> Gpu {
    Gpu::start(GpuConfig { multiprocessor_count: 1, blocks_per_multiprocessor: 1, random_seed })
        .unwrap()
}

impl<'a> TestKernel<'a> {
    fn new(declarations: &'a str, body: &'a str) -> Self {
        Self {
            declarations,
            body,
            thread_count: 1,
            dynamic_shared_bytes: 0,
            stack_limit: 1024,
            random_seed: None,
        }
    }

    fn to_source(self) -> String {
        let Self { declarations, body, .. } = self;
        format!(
            "{HEADER}{declarations}
            .visible .entry test(.param .u64 results)
            {{
                .reg .pred %p<4>;
                .reg .b16 %h<4>;
                .reg .b32 %r<8>, %thread;
                .reg .b64 %rd<8>, %out;
                mov.u32 %thread, %tid.x;
                ld.param.u64 %out, [results];
                mad.wide.u32 %out, %thread, 8, %out;
                {body}
            }}\n"
        )
    }

    /// Runs the kernel of `source`, and returns each thread's result, which starts as zero.
    fn launch(self, gpu: &Gpu, source: String) -> anyhow::Result<Vec<u64>> {
        let kernel = Module::link(gpu.memory(), source)?.find_kernel("test").unwrap();
        let mut bytes = vec![0; 8 * self.thread_count as usize];
        let results = gpu.memory().allocate(bytes.len() as u64)?;
        gpu.memory().write(results.address(), &bytes)?;
        let config = LaunchConfig {
            grid: Grid::new([1; 3], [self.thread_count, 1, 1])?,
            dynamic_shared_bytes: self.dynamic_shared_bytes,
            stack_limit: self.stack_limit,
            occupies_slots: true,
        };
        let completion = gpu.launch(&kernel, config, &[&results.address().to_le_bytes()])?;
        while !completion.is_finished() {
            if let Some(fault) = gpu.fault() {
                return Err(fault.clone().into());
            }
            thread::yield_now();
        }
        gpu.memory().read(results.address(), &mut bytes)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    fn try_run(self) -> anyhow::Result<Vec<u64>> {
        self.launch(&start_gpu(self.random_seed), self.to_source())
    }

    #[track_caller]
    fn run(self) -> Vec<u64> {
        match self.try_run() {
            Ok(results) => results,
            Err(error) => panic!("{error:#}\nin: {}", self.body),
        }
    }

    #[track_caller]
    fn expect_fault(self) -> Fault {
        self.try_run().expect_err("the kernel has finished").downcast().unwrap()
    }
}

/// Appends a store of the result, which is the first of `%rd0`, `%r0`, `%h0` and `%p0` in `code`.
fn append_result_store(code: &str) -> String {
    let stores = [
        ("%rd0", "st.global.b64 [%out], %rd0;"),
        ("%r0", "st.global.b32 [%out], %r0;"),
        ("%h0", "st.global.b16 [%out], %h0;"),
        ("%p0", "@%p0 st.global.b8 [%out], 1;"),
    ];
    let (_, store) = stores.into_iter().find(|(register, _)| code.contains(register)).unwrap();
    format!("{code};\n{store}")
}

/// Runs the code of each case in one thread, and compares its result.
#[track_caller]
fn check_results(declarations: &str, cases: &[(&str, u64)]) {
    let gpu = start_gpu(None);
    for &(code, expected) in cases {
        let body = append_result_store(code);
        let kernel = TestKernel::new(declarations, &body);
        let results = kernel.launch(&gpu, kernel.to_source());
        let actual = results.unwrap_or_else(|error| panic!("{error:#}\nin: {code}"))[0];
        assert!(actual == expected, "`{code}` gives {actual:#x}, expected {expected:#x}");
    }
}

#[track_caller]
fn assert_contains(message: &str, fragments: &[&str]) {
    for fragment in fragments {
        assert!(message.contains(fragment), "expected `{fragment}` in: {message}");
    }
}
