//! This process's place among those that a cluster's launcher has started on this machine.

use std::env;

/// Where each launcher puts that number. Slurm's comes last: an `mpirun` within a job hands down
/// that of the script or the daemon which it runs in, and that is the same for all of its ranks.
const VARIABLES: [&str; 9] = [
    // Open MPI
    "OMPI_COMM_WORLD_LOCAL_RANK",
    // Hydra, the launcher of MPICH and Intel MPI
    "MPI_LOCALRANKID",
    // MVAPICH from version 3 on, and before
    "MVP_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    // HPE's PALS
    "PALS_LOCAL_RANKID",
    // Cray's PMI
    "PMI_LOCAL_RANK",
    // Flux, whose own daemons `jsrun` or `srun` may have started
    "FLUX_TASK_LOCAL_ID",
    // IBM's `jsrun`
    "JSM_NAMESPACE_LOCAL_RANK",
    "SLURM_LOCALID",
];

/// The number of this process among its job's on this machine, if `mpirun` or `srun` started it.
pub fn local_rank() -> Option<u32> {
    VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}
