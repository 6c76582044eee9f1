#!/usr/bin/env bats

load nodes

@test "torchrun below srun and a script: uneven batches are reaped on both hosts, with the Python line" {
    [[ -n ${PYTORCH_PREFIX:-} ]] || lacking "needs PYTORCH_PREFIX"
    use_mpi openmpi
    on_testbed slurm uneven_batches srun
}
