#!/usr/bin/env bats
# Output that cannot be written or kept, and work that outlasts the command.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

@test "a job whose output is lost has failed, and the report says why" {
    run -1 sh -c 'exec yawatch --report report.json -- echo result >/dev/full'
    [[ $output == *"could not be written: No space left"* ]]
    reports '[.verdict, .exit_status, .output_error]' '["failed",1,"No space left on device"]'
}

@test "a job sees its writes fail, whether it pours or trickles" {
    run -1 timeout 120 sh -c 'exec yawatch -- yes >/dev/full'
    run -7 timeout 120 sh -c 'exec yawatch -- bash -c "while echo step; do sleep 0.05; done; exit 7" >/dev/full'
}

@test "a job that ignores failed writes, or waits for them, runs to its end" {
    run -1 timeout 120 sh -c 'exec yawatch -- python3 -c "
import os, select
for _ in range(100):
    select.select([], [1], [])
    try:
        os.write(1, bytes(4096))
    except BlockingIOError:
        pass
open(\"finished\", \"w\")" >/dev/full'
    [ -e finished ]
}

@test "standard error that is lost is noted, and fails no job" {
    sh -c 'exec yawatch --report report.json -- sh -c "echo result; echo remark >&2" >out 2>/dev/full'
    reports '[.verdict, .output_error]' '["completed","No space left on device"]'
}

@test "when there is room again, the output goes on where it stopped" {
    head -c 1024 /dev/zero >out
    # Only yawatch is under the limit, and its messages go through a pipe.
    background bash -c 'set -o pipefail; (ulimit -Sf 1; exec yawatch -- sh -c "echo first
        until [ -e go ]; do sleep 0.05; done; until echo second; do sleep 0.05; done 2>/dev/null" 2>&1 >>out) | cat'
    logged "File too large"
    : >out
    await grep -q first out
    touch go
    finishes_with 0
    [ "$(<out)" = $'first\nsecond' ]
}

@test "the queue says that a job's output was lost, and runs nothing that depends on it" {
    yasub -o /dev/full -- echo result
    yasub --after 1 -- touch ran
    run ! timeout 120 yastatus --wait
    yastatus --json >jobs.json
    yaqueued --stop
    jq -e '.jobs[0] | .outcome == "failed" and (tostring | test("output could not be written: No space"))' jobs.json
    [ ! -e ran ]
}

@test "heavy work that outlasts the script may finish, within --slow" {
    work='while [ ! -e go ]; do :; done; echo whole >archive'
    background yawatch -- sh -c "($work) & exit 3"
    logged "still works; waiting for it"
    touch go
    finishes_with 3
    [ "$(<archive)" = whole ]
    run ! grep ended log
    rm go archive
    run -0 yawatch --slow 2s -- sh -c "($work) &"
    [[ $output == *"ended 1 process that the job left running: sh (pid "* ]]
}

@test "a leftover that our reader holds up loses nothing" {
    yawatch -- sh -c 'seq 1000000 & echo $$ >pid' | {
        await test -s pid
        await gone "$(<pid)"
        # Longer than the second that an idle leftover gets.
        sleep 2.5
        tail -n 1 >last
    }
    [ "$(<last)" = 1000000 ]
}

@test "a leftover monitor is ended, and named" {
    run -0 timeout 120 yawatch --report report.json -- sh -c 'tail -f /dev/null & echo $! >pid'
    [[ $output == *"ended 1 process that the job left running: tail (pid $(<pid))" ]]
    reports '[.verdict, .left_running]' "[\"completed\",[\"tail (pid $(<pid))\"]]"
}

@test "a leftover loop that sleeps between its turns is a monitor, however heavy they are" {
    run -0 timeout 120 yawatch -- sh -c 'while sleep 0.2; do timeout 0.8 sh -c "while :; do :; done"; done &'
    [[ $output == *"that the job left running: sh (pid "* ]]
}

@test "what a tee writes is kept before a rerun" {
    run -0 yawatch "${QUICK[@]}" --retries 1 -- \
        sh -c '{ echo "attempt $YAWATCH_ATTEMPT"; [ "$YAWATCH_ATTEMPT" = 2 ] || exec sleep 600; } | tee OUTPUT'
    [ "$(cat OUTPUT.attempt1 OUTPUT)" = $'attempt 1\nattempt 2' ]
}

@test "so is what a step wrote that was too short to be seen" {
    cat >job <<'SCRIPT'
echo "$YAWATCH_ATTEMPT" >first.out; echo "$YAWATCH_ATTEMPT" | tee 'second.out' >>appended 2>&1
[ "$YAWATCH_ATTEMPT" = 2 ] || exec sleep 600
echo late >untouched
SCRIPT
    echo old >untouched
    touch -d yesterday untouched
    run -0 yawatch "${QUICK[@]}" --retries 1 -- sh job
    [ "$(echo ./*.attempt*)" = './first.out.attempt1 ./second.out.attempt1' ]
    [ "$(cat ./*.attempt1 ./*.out)" = $'1\n1\n2\n2' ]
}

@test "there is no rerun while its output cannot be kept" {
    # The copy is too large for yawatch's limit, which the job lifts for itself.
    run -75 bash -c 'ulimit -Sf 100; exec "$@"' - yawatch "${QUICK[@]}" --retries 1 --report report.json -- \
        bash -c 'ulimit -Sf unlimited; exec >OUTPUT; seq 100000; exec sleep 600'
    [[ $output == *"no rerun: it would overwrite"*"OUTPUT.attempt1: File too large"* ]]
    [ "$(verdicts)" = stall ]
    [ "$(tail -n 1 OUTPUT)" = 100000 ]
    [ ! -e OUTPUT.attempt1 ]
}
