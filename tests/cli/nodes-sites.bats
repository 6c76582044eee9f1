#!/usr/bin/env bats
# Slurm and /proc as sites set them up.

load nodes

@test "--requeue in one task of an array leaves its sibling alone" { under_srun array_task_requeued; }
@test "both components of a heterogeneous job are watched" { under_srun heterogeneous; }
@test "a job with GPUs is watched, and the report names its program" { FAKE_GPUS=1 under_srun with_gpus; }
@test "a suspended salloc is not lost" { under_srun salloc_suspended; }
@test "a Slurm whose steps cannot overlap gets none of ours, and one warning" { under_srun too_old_for_a_step; }
@test "ranks behind a starter finish their checkpoint" { RANKS=none on_testbed slurm checkpoint_behind_starter srun; }
@test "hidepid=2: a lone worker is spared, and a deadlock reaped" { under_srun hidepid; }

@test "hidepid=2: ranks are found below a hidden starter, and a hidden worker is spared" {
    use_mpi mpich
    on_testbed ssh hidden_starter env UCX_TLS=tcp,self "${MPIRUN[@]}" -np 2
}

@test "a requeued job avoids the node of its suspects" { NODES=3 under_srun requeued_elsewhere; }
