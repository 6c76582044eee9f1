#!/usr/bin/env bats
# Slurm as the queue's backend. The scenes are in queue-slurm.bash.

load queue

# play SCENE
play() {
    export BATS_TEST_DIRNAME BATS_TEST_TMPDIR
    on_cluster slurm "${NODES:-2}" bash "$SRCDIR/tests/cli/queue-slurm.bash" "$1"
}

teardown() {
    :
}

@test "an MPI job on two nodes stalls and completes on its second attempt, with the queue killed in between" {
    build_ranks mpicc.openmpi
    play stall_and_rerun
}

@test "a rerun avoids the node of the suspects" {
    build_ranks mpicc.openmpi
    NODES=3 play rerun_elsewhere
}

@test "options and users' text reach Slurm and the job as they were given" { play options_and_text; }
@test "#SBATCH lines and --sbatch are honoured, but for those that clash with the queue" { play batch_lines; }
@test "jobs reach Slurm in their order" { play in_order; }
@test "a pending job shows Slurm's reason, and jobs are cancelled, pending or running" { play cancel; }
@test "a refusal is shown in Slurm's words, and a state folder that nodes lack is named" { play refusal; }
@test "a failing or empty squeue ends no job, and Slurm's own word does" { play failing_squeue; }
@test "a crash after sbatch submits nothing twice, and a submission that never arrived is repeated" { play crash; }
