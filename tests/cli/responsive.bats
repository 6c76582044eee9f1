#!/usr/bin/env bats
# Signals, --time and snoozes work, whatever files and threads do.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

# preloading NAME COMMAND...: with tests/programs/NAME.c.
preloading() {
    build "$1.so" "programs/$1.c" cc -shared -fPIC
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 LD_PRELOAD=$PROGRAMS/$1.so HANG_WHILE=$PWD/hang exec "${@:2}"
}

@test "a signal ends yawatch while its report cannot be opened" {
    mkfifo report
    background yawatch --report report -- sh -c 'echo ready; exec sleep 600'
    logged ready
    kill -TERM "$WATCHER"
    finishes_with 143
    logged "gave up waiting to write report"
}

@test "a report that is only slow is waited for" {
    mkdir hung
    background preloading hang-files yawatch --report hung/report.json -- touch hang
    await test -e waiting
    rm hang
    finishes_with 0
    jq -e '.attempts[0].verdict == "completed"' hung/report.json
}

@test "a hung report holds up neither a rerun nor --time" {
    touch hang
    background preloading hang-files yawatch --time 2s --retries 1 --report hung.json -- sh -c \
        '[ "$YAWATCH_ATTEMPT" = 1 ] || exec sleep 600; echo "ORTE has lost communication with a remote daemon."; exit 1'
    finishes_with 124
    [ -e waiting ]
}

@test "signals reach the job while the queue's record hangs, and the record is whole afterwards" {
    background preloading hang-files yawatch --record hung -- sh -c \
        'trap "echo got it" USR1; touch hang; until [ -e go ]; do sleep 0.05; done'
    await test -e waiting
    kill -USR1 "$WATCHER"
    logged "got it"
    touch go
    rm hang
    finishes_with 0
    [ "$(tail -n 1 hung/events | jq -r .attempt.verdict)" = completed ]
}

@test "--time ends yawatch while nobody reads its output or its capture" {
    mkfifo out rounds
    background sh -c 'exec 4<>out 5<>rounds; head -c 65536 /dev/zero >rounds
        exec yawatch --time 2s --capture rounds --report report.json -- yes >out 2>&1'
    finishes_with 124
    reports '[.verdict, .output_error]' '["time-limit","the reader did not take it in time"]'
}

@test "short of threads, a job either runs or never starts" {
    statuses=
    for threads in 0 1 2 3 4 5 6; do
        rm -f ran
        THREADS=$threads run preloading no-threads yawatch --report report.json -- touch ran
        if [ -e ran ]; then
            [ "$status" = 0 ]
        else
            [[ $status == 125 && $output == *"cannot start a thread"* ]]
        fi
        statuses+=" $status"
    done
    [[ $statuses == " 125"*" 0" ]]
}

@test "a stack limit beyond all memory is no obstacle" {
    size=$((4 << 30))
    # AddressSanitizer finds no room for its shadow memory under such a limit.
    if grep -qa __asan_init "$BUILDDIR/bin/yawatch"; then size=$((64 << 10)); fi
    [[ $(ulimit -Hs) == unlimited ]] || size=$(ulimit -Hs)
    run -0 bash -c 'ulimit -Ss "$0"; exec yawatch -- bash -c "ulimit -Ss"' "$size"
    [ "$output" = "$size" ]
}

@test "a second snooze adds to the first" {
    background yawatch --stall 1h --after-error 1h --record record -- sh -c 'echo ready; exec sleep 600'
    logged ready
    yawatch --snooze "$WATCHER" 10h
    logged "gets 10h00m more"
    yawatch --snooze "$WATCHER" 5h
    await jq -e '.reap_in > 14.9 * 3600 and .reap_in < 16.1 * 3600' record/status.json
    kill -TERM "$WATCHER"
    finishes_with 143
}
