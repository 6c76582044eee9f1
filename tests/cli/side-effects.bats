#!/usr/bin/env bats
# Looks and breakpoints leave a job's system calls, timeouts and signals as they are.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watch

setup() {
    watch_setup
    need_program mpicc.openmpi
    # A rank without a launcher, and without a daemon as its child.
    export OMPI_MCA_ess_singleton_isolated=1
}
teardown() { watch_teardown; }

sleeps_armed() {
    [[ -s pid.0 ]] && [[ $(grep -cxE "State:.S.*|TracerPid:.$WATCHER" "/proc/$(<pid.0)/status") == 2 ]]
}

is_untraced() {
    [[ $(status_field "$(<pid.0)" TracerPid) == 0 ]]
}

# pauses_armed COMMAND...: starts it under ptrace's breakpoints, and waits until they are in its rank.
pauses_armed() {
    build after-a-pause programs/after-a-pause.c mpicc.openmpi
    background yawatch --breakpoints ptrace --deadlock 1s --stall 1h --capture rounds -- "$@"
    await sleeps_armed
}

@test "a large write after a pause is whole, and the breakpoints go once it has ended" {
    pauses_armed sh -c '"$0" large-write & until [ -e writing ]; do sleep 0.1; done
        i=0; until [ -e end ]; do echo "step $((i += 1))"; sleep 0.02; done; wait $!' "$PROGRAMS/after-a-pause"
    touch go
    logged "step 1"
    rounds_pass 4
    touch drain
    await is_untraced
    touch end
    finishes_with 0
}

@test "children that end do not start a timeout anew" {
    pauses_armed "$PROGRAMS/after-a-pause" timed-wait
    touch go
    finishes_with 0
}

@test "a breakpoint that is hit while all signals are blocked leaves them so" {
    pauses_armed "$PROGRAMS/after-a-pause" blocked-barrier
    touch go
    finishes_with 0
}

@test "a thread whose transfer a stack sample has cut short is then left alone" {
    pauses_armed "$PROGRAMS/after-a-pause" getrandom
    touch go
    rounds_pass 15
    touch end
    finishes_with 0
}

@test "a random mix of blocking calls, timers and signals goes as it does bare" {
    build blocking-calls programs/blocking-calls.c mpicc.openmpi
    yawatch --doctor | grep -q 'perf_event_open *yes' || lacking "needs perf_event_open"
    timeout 300 python3 "$SRCDIR/tests/programs/differential.py" "$PROGRAMS/blocking-calls" 3>&-
}
