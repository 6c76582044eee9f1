#!/usr/bin/env bats
# Schedulers that cannot be installed here, through tests/mocks/scheduler; and nodes that our ssh cannot reach.

load nodes

@test "PBS: a lone worker is spared, and a deadlock reaped" {
    use_mpi mpich
    on_testbed ssh pbs env UCX_TLS=tcp,self "${MPIRUN[@]}" -np 2
}

@test "LSF: a lone worker is spared, and a deadlock reaped" {
    use_mpi mpich
    on_testbed ssh lsf env UCX_TLS=tcp,self "${MPIRUN[@]}" -np 2
}

@test "Flux: a lone worker is spared, and a stall reaped" { RANKS=none on_testbed ssh flux flux run; }
@test "Cray PALS: a lone worker is spared, and a stall reaped" { RANKS=none on_testbed ssh pals mpiexec; }
@test "an allocation whose nodes refuse our ssh gets one warning" { RANKS=none on_testbed ssh pals_refused mpiexec; }
@test "a node that refuses our ssh is not lost, whatever ssh says" { over_ssh openmpi refused_is_not_lost; }
@test "a cut-off node ends nothing while its launch lives" { over_ssh openmpi cut_off_node_waits; }

@test "a listed starter whose ranks cannot be reached is out of sight" {
    local name watchers=()
    mkfifo silence
    for name in flux-job mpiexec qsh blaunch pbsdsh aprun; do
        cp "$(command -v cat)" "$name"
        yawatch --stall 1s --slow 2s -- "./$name" silence 2>"$name.log" 3>&- &
        watchers+=($!)
    done
    for name in flux-job mpiexec qsh blaunch pbsdsh aprun; do await grep -q warning "$name.log"; done
    # A plain command that starts later is reaped first, and no sooner than they would be.
    run -75 yawatch --stall 4s -- sleep infinity
    : >silence
    for name in "${watchers[@]}"; do wait "$name"; done
}
