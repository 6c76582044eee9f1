#!/usr/bin/env bats

load nodes

@test "Open MPI: a deadlock is reaped, with nothing left on either host" { over_ssh openmpi deadlock; }
@test "Open MPI: a stopped remote rank is the suspect" { over_ssh openmpi stopped_rank; }
@test "Open MPI: a job whose only working rank is remote is spared" { over_ssh openmpi remote_worker; }
@test "Open MPI: a short partition is survived" { over_ssh openmpi short_partition; }
@test "Open MPI: a powered-off node is named, though ssh says nothing" { over_ssh openmpi quiet_power_off; }
@test "Open MPI 5: a deadlock is reaped, with nothing left on either host" { over_ssh openmpi5 deadlock; }

@test "the user's own launch agent keeps working" {
    printf '#!/bin/sh\necho "$*" >>%q\nexec ssh -p 22 "$@"\n' "$PWD/used" >agent
    chmod +x agent
    over_ssh openmpi deadlock --mca plm_rsh_agent "$PWD/agent"
    grep -q orted used
}

@test "the ranks of a script's earlier launch are not blamed for a later one" {
    use_mpi openmpi
    OMPI_MCA_btl=self,tcp on_testbed ssh second_launch "${MPIRUN[@]}" --bind-to none -H node1,node2 -np 2
}

@test "a node without yawatch gets one warning, and the job runs" { over_ssh openmpi without_yawatch; }
@test "a node with another version gets one warning, and the job runs" { over_ssh openmpi another_version; }
