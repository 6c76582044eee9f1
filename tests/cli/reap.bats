#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

nothing_is_left_of() {
    use_mpi "$1"
    mkdir beside
    (cd beside && exec "${MPIRUN[@]}" -np 2 "$RANKS" held) >beside/log 2>&1 3>&- &
    local neighbour=$!
    await test -s beside/pid.0 -a -s beside/pid.1
    find "$TMPDIR" | sort >before
    # SIGKILL, so that the launcher cleans up nothing itself.
    background yawatch --deadlock 2s --signal KILL --report report.json --on-stall 'cat "/proc/$(cat pid.1)/maps" >maps' -- \
        sh -c 'setsid -f sleep 600; exec "$@"' sh "${MPIRUN[@]}" -np 2 "$RANKS" deadlock
    finishes_with 75
    [ -s maps ]
    grep -o '/dev/shm/[^ ]*$' maps >segments || [ "$1" = mpich ]
    reports '[.verdict, .survivors]' '["deadlock",[]]'
    while read -r segment; do [ ! -e "$segment" ]; done <segments
    find "$TMPDIR" | sort | diff before -
    touch beside/go
    wait "$neighbour"
    await nothing_runs
}

@test "a reap leaves nothing, and the job beside it is untouched: Open MPI" { nothing_is_left_of openmpi; }
@test "a reap leaves nothing, and the job beside it is untouched: Open MPI 5" { nothing_is_left_of openmpi5; }
@test "a reap leaves nothing, and the job beside it is untouched: MPICH" { nothing_is_left_of mpich; }

@test "the job gets one SIGTERM and its grace before SIGKILL" {
    run -75 yawatch --stall 1s --grace 2s -- sh -c 'trap "echo term >>signals" TERM; while :; do sleep 0.1; done'
    [ "$(<signals)" = term ]
    await nothing_runs
}

@test "what a finished job leaves running is swept, but a tee may finish" {
    run -0 yawatch -- bash -c 'setsid -f env -i sh -c "echo \$\$ >pid; exec sleep 600"
        until [ -s pid ]; do sleep 0.02; done; exec > >(tee copy); seq 50000'
    gone "$(<pid)"
    [ "$(tail -n 1 copy)" = 50000 ]
}

@test "a rerun reads its input again, and each attempt's output is kept" {
    echo data >input
    run -0 yawatch "${QUICK[@]}" --retries 2 --report report.json -- \
        sh -c 'exec >OUTPUT; echo "$YAWATCH_ATTEMPT $(cat)"; [ "$YAWATCH_ATTEMPT" = 2 ] || exec sleep 600' <input
    [[ $output == *"starting attempt 2 of 3"* ]]
    [ "$(verdicts)" = "stall completed" ]
    [ "$(<OUTPUT.attempt1)" = "1 data" ]
    [ "$(<OUTPUT)" = "2 data" ]
}

@test "a failure is rerun only when its cause is transport" {
    run -3 yawatch --retries 1 --report report.json -- sh -c 'echo "ORTE has lost communication with a remote daemon."; exit 3'
    [ "$(verdicts)" = "failed failed" ]
    run -3 yawatch --retries 1 --report report.json -- sh -c 'exit 3'
    [ "$(verdicts)" = failed ]
}

@test "an abort that lingers is reaped for good" {
    run -70 yawatch --after-error 1s --retries 2 --report report.json -- \
        sh -c 'echo "MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD"; exec sleep 600'
    [[ $output == *"first error: "*":1  MPI_ABORT"*"no rerun"* ]]
    [ "$(verdicts)" = stall ]
}

@test "--time and --silence hold for a busy job" {
    run -124 yawatch --time 1s --retries 1 --report report.json -- sh -c 'while :; do :; done'
    [ "$(verdicts)" = time-limit ]
    run -75 yawatch --silence 1s --report report.json -- sh -c 'while :; do :; done'
    [ "$(verdicts)" = silence ]
}

@test "at a limit, the diagnosis tells the ranks in MPI from the one that computes" {
    use_mpi openmpi
    local talk_until_started='"$@" & until [ -s pid.0 ] && [ -s pid.1 ]; do echo starting; sleep 0.1; done; wait'
    run -75 yawatch --silence 5s --time 2m --report report.json -- \
        sh -c "$talk_until_started" - "${MPIRUN[@]}" -np 2 "$RANKS" last-one-works
    reports '[.ranks[].doing | endswith("in MPI_Barrier")]' '[true,false]'
}

@test "a dry run reports each stall once, and each recovery" {
    background yawatch --stall 1s --dry-run --capture rounds --report report.json -- \
        sh -c 'trap : USR1; for step in 1 2; do sleep 600 & wait; kill $!; echo "step $step"; done'
    logged "dry run"
    rounds_pass 40
    [ "$(grep -c '^yawatch: stall' log)" = 1 ]
    kill -USR1 "$WATCHER"
    logged recovered
    await sh -c '[ "$(grep -c "^yawatch: stall" log)" = 2 ]'
    kill -USR1 "$WATCHER"
    finishes_with 0
    reports '[.verdict, .spared[0].verdict, .spared[0].recovered > 0]' '["completed","stall",true]'
}

@test "a job whose other ranks are out of sight is left alone, with a warning" {
    background yawatch --stall 1s -- sh -c 'OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=4 \
        sh -c "until [ -e go ]; do sleep 0.1; done"; true'
    logged "left alone: some of its ranks"
    touch go
    finishes_with 0
}

@test "a rank that has exited is the suspect, not a reason to wait" {
    use_mpi mpich
    run -75 yawatch "${QUICK[@]}" --report report.json -- "${MPIRUN[@]}" -np 2 "$RANKS" deadlock : -np 1 true
    reports '[.suspects, .ranks[2].state]' '[[2],"gone"]'
}

@test "a job that waits for its standard input is excused" {
    mkfifo input
    background sh -c 'exec "$@" <>input' sh yawatch --stall 1s -- sh -c 'read -r word; echo "got $word"'
    logged "waiting for standard input"
    echo hello >input
    finishes_with 0
    run -75 yawatch --stall 1s -- sh -c 'sleep 600 | cat' <>input
}

@test "a report of format 1 keeps every key" {
    use_mpi openmpi
    run -75 yawatch "${QUICK[@]}" --report report.json -- sh -c \
        'echo "ORTE has lost communication with a remote daemon."; exec "$@"' sh "${MPIRUN[@]}" -np 2 "$RANKS" deadlock
    keys='[paths | map(strings) | join(".")] | unique[]'
    comm -23 <(jq -r "$keys" "$SRCDIR/tests/fixtures/report-1.json" | sort) <(jq -r "$keys" report.json | sort) >missing
    [ ! -s missing ]
    [ "$(jq .format report.json)" = 1 ]
}
