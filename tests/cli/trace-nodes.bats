#!/usr/bin/env bats
# Traced jobs on two hosts.

load nodes

# use_waits MPI: the scenes run tests/programs/waits.c.
# shellcheck disable=SC2034
use_waits() {
    use_mpi "$1"
    build "waits-$1" programs/waits.c "$MPICC"
    RANKS=$PROGRAMS/waits-$1
}

over_ssh_with_open_mpi() {
    use_waits "$1"
    on_testbed ssh "$2" "${MPIRUN[@]}" --mca btl self,tcp --bind-to none -x HOME -H node1,node2 -np 2
}

@test "Open MPI: the recorder reaches both hosts" { over_ssh_with_open_mpi openmpi traced_wrong_tag; }
@test "Open MPI 5: the recorder reaches both hosts" { over_ssh_with_open_mpi openmpi5 traced_wrong_tag; }
@test "a slow rank is named with its node" { over_ssh_with_open_mpi openmpi traced_slow_rank; }

@test "MPICH: the recorder reaches both hosts" {
    use_waits mpich
    on_testbed ssh traced_wrong_tag env UCX_TLS=tcp,self "${MPIRUN[@]}" -launcher ssh -hosts node1,node2 -np 2
}

@test "srun: a deadlock on two hosts is proven and reaped without ptrace" {
    use_waits openmpi
    build deny programs/deny.c cc
    DENY=$PROGRAMS/deny on_testbed slurm traced_without_ptrace env OMPI_MCA_btl=self,tcp srun --mpi=pmix
}
