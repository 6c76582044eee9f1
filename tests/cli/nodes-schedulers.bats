#!/usr/bin/env bats
# Schedulers that cannot be installed here, through tests/mocks/scheduler; and nodes that our ssh cannot reach.
# shellcheck disable=SC2016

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
@test "a cut-off node ends nothing while its launch lives, and then what is left" { over_ssh openmpi cut_off_node; }

@test "a listed starter whose ranks cannot be reached is out of sight" {
    local name watchers=()
    mkfifo silence
    exec 9<>silence
    for name in flux-job mpiexec qsh blaunch pbsdsh aprun; do
        cp "$(command -v cat)" "$name"
        yawatch --stall 1s --slow 2s -- "./$name" <silence 2>"$name.log" 3>&- 9>&- &
        watchers+=($!)
    done
    echo 'open(0).read()' >flux-submit.py
    yawatch --stall 1s --slow 2s -- python3 flux-submit.py <silence 2>flux-submit.log 3>&- 9>&- &
    watchers+=($!)
    for name in flux-job mpiexec qsh blaunch pbsdsh aprun flux-submit; do await grep -q warning "$name.log"; done
    # A plain command that starts later is reaped first, and no sooner than they would be.
    run -75 yawatch --stall 4s -- sleep infinity 9>&-
    exec 9>&-
    for name in "${watchers[@]}"; do wait "$name"; done
}

@test "a job that the script has submitted to LSF is not swept with it" {
    LSB_JOBID=7 run -75 yawatch "${QUICK[@]}" -- sh -c 'export -p >environment; exec sleep infinity'
    mkfifo silence
    for id in 7 8; do
        sh -c '. ./environment; LSB_JOBID=$0 exec cat silence' "$id" 3>&- &
        echo $! >"job.$id"
        await grep -qx cat "/proc/$!/comm"
    done
    sh -c '. ./environment; exec yawatch --sweep -'
    await gone "$(<job.7)"
    run ! gone "$(<job.8)"
}
