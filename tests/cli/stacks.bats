#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

# As a hook, it keeps yawatch from ruling before the test has acted.
UNTIL_ACTED='until [ -e acted ]; do sleep 0.05; done'

is_traced() {
    [[ -s $1 && $(status_field "$(<"$1")" TracerPid) != 0 ]]
}

tells_deadlock_from_broadcasts() {
    use_mpi openmpi
    background "$@" --deadlock 1s --capture rounds -- "${MPIRUN[@]}" -np 2 "$RANKS" broadcasts
    await test -s pid.1
    rounds_pass 30
    # On a crowded machine, looks alone may show progress for a long while.
    await jq -se '[.[].traps[] | select(.[1] == 2)] | length > 0' rounds
    touch go
    finishes_with 0
    background "$@" --deadlock 1s --report report.json -- "${MPIRUN[@]}" -np 2 "$RANKS" deadlock
    finishes_with 75
    reports .verdict '"deadlock"'
}

@test "perf's breakpoints tell a deadlock from a loop of broadcasts" {
    yawatch --doctor | grep -q 'perf_event_open *yes' || lacking "needs perf_event_open"
    tells_deadlock_from_broadcasts yawatch --breakpoints perf
}

@test "where perf is barred, ptrace's breakpoints do" {
    tells_deadlock_from_broadcasts deny perf yawatch
}

@test "the diagnosis names the call, the line and the rank to blame" {
    use_mpi mpich
    run -75 yawatch "${QUICK[@]}" --report report.json -- "${MPIRUN[@]}" -np 4 "$RANKS" odd-one-out
    line=$(grep -n 'MPI_Recv(' "$SRCDIR/tests/programs/ranks.c" | cut -d: -f1)
    grep -E "rank  1 .* MPI_Recv +receive \(ranks.c:$line\)  <- the others wait" <<<"$output"
    grep -E 'ranks 0, 2-3 .* MPI_Barrier' <<<"$output"
    reports '[.suspects, (.ranks[1].stack | map(.function) | index("main") > 0)]' '[[1],true]'
}

@test "the tracer, and the process that would clean up after it, are the rank's ancestors" {
    use_mpi openmpi
    background yawatch --deadlock 1h --breakpoints ptrace --stall 1m --after-error 2s -- "${MPIRUN[@]}" -np 2 "$RANKS" held
    await is_traced pid.0
    ancestors=
    for ((pid = $(<pid.0); pid > 1; pid = $(status_field "$pid" PPid))); do ancestors+=" $pid:$(<"/proc/$pid/comm")"; done
    [[ $ancestors == *:yakeeper" $WATCHER:yawatch "* ]]
    await sh -c "grep -q '^TracerPid:.$WATCHER$' /proc/$(<pid.0)/status"
    touch go
    finishes_with 0
}

@test "ranks survive a SIGKILL of yawatch while ptrace's breakpoints are armed" {
    use_mpi openmpi
    background yawatch --deadlock 1h --breakpoints ptrace --after-error 2s --capture rounds -- \
        sh -c '"$@"; echo "job exited $?"' sh "${MPIRUN[@]}" -np 2 "$RANKS" held
    await jq -se '.[-1].traps // [] | map(select(.[1] == 1)) | length >= 2' rounds
    await test -s pid.1
    rounds_pass 5
    keeper=$(pgrep -P "$WATCHER" yakeeper)
    kill -KILL "$WATCHER"
    finishes_with 137
    # Only once it has cleaned up does the keeper watch more than two descriptors.
    await sh -c "cut -d' ' -f3 /proc/$keeper/syscall | grep -qx 0x4"
    touch go
    logged "job exited 0"
}

@test "a killed helper is replaced, and the deadlock is still found" {
    use_mpi openmpi
    background yawatch --deadlock 3s --on-warning "$UNTIL_ACTED" -- "${MPIRUN[@]}" -np 2 "$RANKS" deadlock
    await pgrep -P "$WATCHER" yaunwind >helper
    kill -KILL "$(<helper)"
    touch acted
    finishes_with 75
}

@test "no signal is lost to a look or a breakpoint" {
    use_mpi mpich
    background yawatch --deadlock 1h --after-error 0.3s --breakpoints ptrace -- "${MPIRUN[@]}" -np 2 "$RANKS" count-signals
    await test -e counting.0
    await is_traced pid.0
    for _ in $(seq 2000); do kill -RTMIN "$(<pid.0)"; done
    await grep -q '^ShdPnd:.0*$' "/proc/$(<pid.0)/status"
    touch go
    finishes_with 0
    cat log
    grep -x 2000 log
}

@test "without ptrace, a busy job gets a warning that says why, and an idle one is reaped" {
    use_mpi openmpi
    background deny both yawatch "${QUICK[@]}" --capture rounds -- "${MPIRUN[@]}" -np 2 "$RANKS" held
    logged "left alone: ptrace is denied"
    rounds_pass 20
    touch go
    finishes_with 0
    background deny both yawatch "${QUICK[@]}" -- "${MPIRUN[@]}" -np 2 sleep 600
    finishes_with 75
}

@test "without breakpoints, a deadlock is only warned of, until an error stands" {
    use_mpi openmpi
    background yawatch "${QUICK[@]}" --breakpoints off --watch errors --capture rounds -- "${MPIRUN[@]}" -np 2 "$RANKS" deadlock
    logged "left alone: no hardware breakpoint"
    rounds_pass 40
    run ! gone "$WATCHER"
    echo "ORTE has lost communication with a remote daemon." >errors
    finishes_with 75
}

@test "a job under a debugger is left alone until the debugger goes" {
    use_mpi openmpi
    need_root
    # It seizes rank 0 as soon as there is one, and tries again if it meets one of our looks.
    python3 -c '
import ctypes, os, time
open("debugger-ready", "w").close()
while not (os.path.exists("pid.0") and os.path.getsize("pid.0")):
    time.sleep(0.02)
while ctypes.CDLL(None).ptrace(0x4206, int(open("pid.0").read()), 0, 0) != 0:
    pass
while not os.path.exists("detach"):
    time.sleep(0.05)' 3>&- &
    await test -e debugger-ready
    background yawatch --deadlock 3s --stall 3s --breakpoints perf --capture rounds -- "${MPIRUN[@]}" -np 2 "$RANKS" deadlock
    logged "left alone: a debugger is attached"
    rounds_pass 20
    run ! gone "$WATCHER"
    touch detach
    finishes_with 75
}

@test "threads that exit and programs that exec during looks come to no harm" {
    use_mpi openmpi
    background yawatch --deadlock 0.3s --capture rounds -- "${MPIRUN[@]}" -np 2 "$RANKS" churn
    rounds_pass 60
    touch go
    finishes_with 0
}

@test "a corrupt stack harms neither side" {
    use_mpi openmpi
    run -75 yawatch "${QUICK[@]}" --report report.json -- "${MPIRUN[@]}" -np 2 "$RANKS" corrupt-stack
    reports '[.verdict, .ranks[0].call]' '["deadlock","MPI_Recv"]'
}

@test "a rank in uninterruptible sleep is excused, and not disturbed" {
    use_mpi openmpi
    background yawatch "${QUICK[@]}" -- "${MPIRUN[@]}" -np 2 "$RANKS" uninterruptible
    logged "waiting for storage"
    touch go
    finishes_with 0
}

@test "ranks that wait for another MPI job, or are all in MPI_Init or MPI_Finalize, are excused until --slow" {
    use_mpi openmpi
    run -75 yawatch "${QUICK[@]}" --slow 3s --report report.json -- "${MPIRUN[@]}" -np 2 "$RANKS" accept
    reports '[.excuse, .quiet >= 3]' '["peer",true]'
    # The ranks wait for their launcher, which is stopped.
    run -75 yawatch "${QUICK[@]}" --slow 3s --report report.json -- "${MPIRUN[@]}" -np 1 sh -c 'kill -STOP $PPID; exec "$0" held' "$RANKS"
    reports '[.excuse, .quiet >= 3]' '["init",true]'
    run -70 yawatch "${QUICK[@]}" --slow 3s --retries 1 --report report.json -- "${MPIRUN[@]}" -np 1 "$RANKS" stop-launcher
    reports '[.excuse, .finalized, .attempt]' '["finalize",true,1]'
}

@test "a job that keeps writing is never looked at" {
    run -0 yawatch --capture rounds -- sh -c 'i=0; until [ -s rounds ] && [ "$(wc -l <rounds)" -gt 6 ]; do echo $((i += 1)); done'
    jq -se '[.[] | select(.output[2] > 0) | .looks[]] | length == 0' rounds
}

@test "a snooze after the halfway warning gives the job more time" {
    use_mpi openmpi
    background yawatch --deadlock 6s --on-warning "$UNTIL_ACTED" --capture rounds -- "${MPIRUN[@]}" -np 2 "$RANKS" held
    logged "For more time: yawatch --snooze $WATCHER"
    await test -s pid.0
    yawatch --snooze "$(<pid.0)" 10m
    touch acted
    logged "snoozed: the job gets 10m00s more"
    rounds_pass 15
    touch go
    finishes_with 0
}

@test "--snooze signals no process but a yawatch" {
    background sleep 600
    run -125 yawatch --snooze "$WATCHER"
    run ! gone "$WATCHER"
}

@test "--attach diagnoses a job that it did not start, and leaves it unharmed" {
    use_mpi openmpi
    yawatch --doctor | grep -q 'attach.*yes' || lacking "needs ptrace_scope 0, or root"
    background "${MPIRUN[@]}" -np 2 "$RANKS" held
    await test -s pid.0 -a -s pid.1
    run -0 yawatch --deadlock 1s --breakpoints ptrace --report report.json --attach "$(<pid.1)"
    [[ $output == "yawatch: deadlock:"*"ranks 0-1"*"MPI_Recv"*"ranks.c:"* ]]
    reports .verdict '"deadlock"'
    touch go
    finishes_with 0
    rm go pid.*
    background "${MPIRUN[@]}" -np 2 "$RANKS" reductions
    await test -s pid.0 -a -s pid.1
    run -0 yawatch --attach "$WATCHER"
    [[ $output == *"making progress"* ]]
    touch go
    finishes_with 0
}

@test "--attach to a yawatch diagnoses its job" {
    use_mpi openmpi
    yawatch --doctor | grep -q 'attach.*yes' || lacking "needs ptrace_scope 0, or root"
    background yawatch --deadlock 1h --breakpoints off -- "${MPIRUN[@]}" -np 2 "$RANKS" held
    await test -s pid.0 -a -s pid.1
    # Each may take the other's look for a debugger's, and then says that it cannot tell.
    run -0 yawatch --deadlock 1s --attach "$WATCHER"
    [[ $output == *"waiting in MPI_Recv"* && $output != *"making progress"* ]]
    touch go
    finishes_with 0
}

@test "--doctor says what cannot be seen" {
    run -0 yawatch --doctor
    [[ $output == *"both be reaped"* ]]
    run -0 deny both yawatch --doctor
    grep -E '^ptrace +no' <<<"$output"
    [[ $output == *"only gets a warning"* ]]
}
