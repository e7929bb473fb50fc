//! A program on a device, from loading to its end.

use std::{io, ops::ControlFlow, sync::Arc};

use gpu_rt_abi::{handover::CONTEXT_SIZE, region::Parameter};

use crate::{
    Config, DeviceId, End, Error, Grid, Image, Interrupter, Outcome, Result,
    clock::Clock,
    copier::Copier,
    device::{Device, Kernel, Launch, Progress},
    embed::Registry,
    layout::{self, Arguments},
    server::Server,
    stacks::Stacks,
    supervise::supervise,
};

/// How a program ends when a `print!` fails after it has returned.
const PRINT_PANIC: End = End::Panic { threads: 1, complete: false };

/// A loaded program.
///
/// [`Self::run`] does all of it. Before that, an application may [launch](Self::launch) its kernels
/// and [call](Self::call_main) its `main`, and at any time [read](Self::read) its variables. Its
/// host calls are served only during those methods.
pub struct Process {
    /// A foreign image has none. It is dropped first, since that stops the device's workers.
    pub(crate) server: Option<Server>,
    pub(crate) device: Box<dyn Device>,
    pub(crate) copier: Arc<Copier>,
    pub(crate) registry: Registry,
    arguments: Arguments,
    grid: Grid,
    clock: Clock,
    has_begun: bool,
    outcome: Option<Outcome>,
}

impl Process {
    /// Loads `image` on a device, and gives it its memory.
    pub fn load(image: &Image, device: DeviceId, config: Config) -> Result<Self> {
        if image.has_plain_main && config.grid != Grid::SINGLE {
            return Err(Error::BadGrid(
                "the program has a plain `main`, which runs on one thread\n\
                 help: start more with `gpu_rt::par` or `std::thread`, or write a `#![no_std]` \
                 program with `#[gpu_rt::entry]`, whose `main` every thread of the grid runs"
                    .into(),
            ));
        }
        Self::on_device(device.load(image, config.cpu)?, image, config)
    }

    /// The rest of [`Self::load`], for the fuzzer's device.
    #[doc(hidden)]
    pub fn on_device(mut device: Box<dyn Device>, image: &Image, config: Config) -> Result<Self> {
        let copier = Arc::new(Copier::new(&mut *device)?);
        let stacks = Stacks::prepare(&mut *device, &copier, image, &config)?;
        let arguments = layout::arguments(&mut *device, &copier, &config)?;
        let server = match image.has_runtime {
            true => {
                let channel = layout::hand_over(&mut *device, &copier, image, &config, stacks)?;
                Some(Server::new(channel, copier.clone(), config.stdio)?)
            }
            false => None,
        };
        Ok(Self {
            registry: Registry::new(&mut *device, &copier, image)?,
            device,
            copier,
            server,
            arguments,
            grid: config.grid,
            clock: Clock::new(config.timeout),
            has_begun: false,
            outcome: None,
        })
    }

    /// A way to stop the program while a method of this is running it.
    pub fn interrupter(&self) -> Interrupter {
        self.clock.interrupter.clone()
    }

    /// Runs the constructors, `main` and the destructors, and returns once all output is written.
    pub fn run(&mut self) -> Result<Outcome> {
        let ended = self.begin().and_then(|()| self.start()).and_then(|()| self.exit_code());
        outcome_of(ended.and_then(|code| self.end(code)))
    }

    /// Runs `main` and returns its exit code, but leaves the program alive. The constructors run
    /// first, if they have not. If the program ends, as by `exit`, the error is [`Error::Ended`].
    pub fn call_main(&mut self) -> Result<i32> {
        self.begin()?;
        self.start()?;
        let code = self.exit_code()?;
        self.copier
            .upload(self.arguments.ret, &[0; 4])
            .map_err(Error::io("cannot clear the exit code"))?;
        self.deliver().map(|()| code)
    }

    /// Ends the program as `exit(code)` would, with its exit handlers and destructors. Dropping the
    /// process runs none. If it has ended already, this says how.
    pub fn finish(&mut self, code: i32) -> Result<Outcome> {
        outcome_of(self.begin().and_then(|()| self.end(code)))
    }

    /// Runs the constructors, if they have not run, and starts the time limit afresh.
    pub fn begin(&mut self) -> Result<()> {
        self.check_alive()?;
        self.clock.restart();
        if !self.has_begun {
            self.registry.check_supplied()?;
            self.has_begun = true;
            let Arguments { argc, argv, envp, .. } = self.arguments;
            self.execute(Kernel::Begin, Grid::SINGLE, [argc, argv, envp, 0])?;
        }
        Ok(())
    }

    /// Only `_start`, for benchmarks. What it has written to files is there when this returns.
    #[doc(hidden)]
    pub fn start(&mut self) -> Result<()> {
        self.check_alive()?;
        let Arguments { argc, argv, envp, ret } = self.arguments;
        self.execute(Kernel::Start, self.grid, [argc, argv, envp, ret])
    }

    /// The bytes of device memory that the program's heap has taken. It gives none back.
    pub fn heap_memory(&self) -> u64 {
        self.server.as_ref().map_or(0, Server::heap_memory)
    }

    fn check_alive(&self) -> Result<()> {
        self.outcome.clone().map_or(Ok(()), |outcome| Err(Error::Ended(outcome)))
    }

    /// A kernel that is quick would otherwise finish before anything has looked.
    fn check_interrupter(&mut self) -> Result<()> {
        self.go_on(self.clock.interrupter.check())
    }

    fn exit_code(&self) -> Result<i32> {
        self.copier.fetch(self.arguments.ret).map_err(Error::io("cannot read the exit code"))
    }

    fn end(&mut self, code: i32) -> Result<Outcome> {
        self.execute(Kernel::End, Grid::SINGLE, [code as u64, 0, 0, 0])?;
        Ok(self.conclude(End::Exit(code)))
    }

    /// The inner error is why the kernel cannot be launched.
    pub(crate) fn run_kernel(
        &mut self,
        name: &str,
        grid: Grid,
        parameter: Parameter,
    ) -> Result<io::Result<()>> {
        self.begin()?;
        self.check_interrupter()?;
        let server = self.server.as_mut().expect("only an image with the runtime has entries");
        server.regions().submit_named(name, grid, parameter);
        let step = supervise(Some(server), &self.clock, self.device.slowness(), |server| {
            // The other threads may wait for good for one that has left a panic.
            let is_over = server
                .map(Server::regions)
                .is_some_and(|regions| regions.host_result.is_some() || regions.has_host_panic());
            if is_over {
                Progress::Finished
            } else {
                self.device.fault().map_or(Progress::Running, Progress::Failed)
            }
        });
        let (has_panicked, result) =
            (server.regions().has_host_panic(), server.regions().host_result.take());
        self.go_on(step)?;
        if has_panicked {
            return Err(Error::Ended(self.end(0)?));
        }
        self.deliver().map(|()| result.unwrap_or(Ok(())))
    }

    /// Waits for the output so far, which the application's own may follow.
    fn deliver(&mut self) -> Result<()> {
        let Some(server) = &mut self.server else { return Ok(()) };
        let delivery = server.deliver(&self.clock);
        let step =
            if server.has_failed_print() { ControlFlow::Break(PRINT_PANIC) } else { delivery };
        self.go_on(step)
    }

    fn go_on(&mut self, step: ControlFlow<End>) -> Result<()> {
        step.break_value().map_or(Ok(()), |end| Err(Error::Ended(self.conclude(end))))
    }

    /// Delivers the rest of the output.
    fn conclude(&mut self, mut end: End) -> Outcome {
        let mut lost_writes = Vec::new();
        if let Some(server) = &mut self.server {
            let delivery;
            (delivery, lost_writes) = server.finish(&self.clock);
            if let (ControlFlow::Break(cause), End::Exit(_)) = (delivery, &end) {
                end = cause;
            }
            // The print came first, and the program would not have continued after it.
            if server.has_failed_print() && !matches!(end, End::Timeout(_) | End::Interrupted(_)) {
                end = PRINT_PANIC;
            }
        }
        self.outcome.insert(Outcome { end, lost_writes }).clone()
    }

    fn execute(&mut self, kernel: Kernel, grid: Grid, arguments: [u64; 4]) -> Result<()> {
        self.check_interrupter()?;
        let shared_bytes =
            self.server.as_ref().map_or(0, |_| grid.threads_per_block() * CONTEXT_SIZE);
        let slowness = self.device.slowness();
        let mut running = self.device.launch(Launch { kernel, grid, shared_bytes, arguments })?;
        let step = supervise(self.server.as_mut(), &self.clock, slowness, |_| running.progress());
        drop(running);
        self.go_on(step)
    }
}

fn outcome_of(result: Result<Outcome>) -> Result<Outcome> {
    match result {
        Err(Error::Ended(outcome)) => Ok(outcome),
        result => result,
    }
}
