//! Runs `cuda_peers.cu`, which does the same work with CUDA's `printf` and `malloc`.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};

use super::workload::Workload;
use crate::shared::{Peer, median};

/// The iterations that count. A warm-up iteration comes before them.
const ITERATIONS: usize = 3;

/// The median time of an iteration. Each workload gets a process, and so a heap, of its own.
pub fn measure_peer(peer: &Peer, workload: Workload) -> Result<Duration> {
    let ((name, argument), (blocks, threads)) = (workload.command(), workload.grid());
    let launches = (1 + ITERATIONS) * workload.launches();
    let args = [
        name.into(),
        argument.to_string(),
        launches.to_string(),
        blocks.to_string(),
        threads.to_string(),
    ];
    let output = peer.make_command(args).stdout(Stdio::null()).output()?;
    let report = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "the CUDA peer failed ({})\n{report}", output.status);

    let mut times = report.lines().filter_map(|line| line.parse().ok().map(Duration::from_nanos));
    let mut iterate = || workload.iterate(|| times.next().context("a launch has no time"));
    iterate()?;
    let times = (0..ITERATIONS).map(|_| iterate()).collect::<Result<_>>()?;
    Ok(median(times).expect("there are iterations"))
}
