#!/usr/bin/env bats
# Faults around a running queue, none of which may lose a job or repeat one.
# shellcheck disable=SC2016,SC2030,SC2031 # a test that changes the state folder does so for itself alone

load queue

# submit_counted [LAST-COMMAND]: a gated job that adds a line to ./ends when it gets there.
submit_counted() {
    yasub -- sh -c "$GATED; echo \$YAWATCH_JOB_ID >>ends; ${1:-}"
}

@test "a job that ends by itself after its supervisor has died keeps its own status, and one that is killed is rerun" {
    start_queue 3
    submit_counted 'echo last words'
    submit_counted 'exit 3'
    submit_counted
    for id in 1 2 3; do started "$id"; done
    mapfile -t supervisors < <(yastatus --json | jq '.jobs[].status.pid')
    kill_and_await "$(queue_pid)" "${supervisors[@]}" "$(<started.3.1)"
    touch open
    await gone "$(<started.1.1)"
    await gone "$(<started.2.1)"
    refused 1 'job 2: failed (exit status 3; its supervisor had died)' yastatus --wait
    [[ "$(verdicts 1), $(verdicts 2), $(verdicts 3)" == 'completed, failed, lost completed' ]]
    [[ $(sort ends) == $'1\n2\n3' && $(<yawatch-1.1.out) == 'last words' ]]
}

@test "a job that exits with 0 only because it is swept is rerun" {
    yasub -- sh -c "trap 'exit 0' TERM; $GATED"
    lose_and_rerun
}

@test "a storm of kills on the queue, supervisors and keepers runs no job to its end twice" {
    python3 "$SRCDIR/tests/cli/queue-storm.py" --jobs "${STORM_JOBS:-24}"
}

@test "a queue whose state folder is moved leaves, and one in the new place adopts and cancels its jobs" {
    start_queue 2
    submit_counted
    submit_counted
    submit_counted
    started 1
    started 2
    old=$YAWATCH_STATE_DIR queue=$(queue_pid)
    mv "$old" "$old.moved"
    [[ -z $(yastatus) ]]
    await gone "$queue"
    [[ -z $(ls "$old/running") ]]
    yaqueued --stop
    YAWATCH_STATE_DIR=$old.moved
    yacancel 2
    refused 1 'job 2: cancelled' yastatus --wait -j 2
    touch open
    yastatus --wait -j 1 3
    [[ "$(verdicts 1) $(verdicts 3)" == 'completed completed' && $(sort ends) == $'1\n3' ]]
}

@test "a queue notices by its next request that a folder above its own was moved" {
    YAWATCH_STATE_DIR=$PWD/above/state
    yasub --hold true
    queue=$(queue_pid)
    mv above moved
    YAWATCH_STATE_DIR=$PWD/moved/state
    yactl release 1
    yastatus --wait
    await gone "$queue"
    [[ ! -e above && $(verdicts 1) == completed ]]
}

# copy_state FOLDER: as a backup would. A file that is replaced meanwhile may be missed.
copy_state() {
    kill -STOP "$(queue_pid)"
    cp -a "$YAWATCH_STATE_DIR" "$1" || [[ -s $1/queue.db ]]
    kill -CONT "$(queue_pid)"
}

@test "a copy that takes the state folder's place learns how its jobs end" {
    submit_counted
    started 1
    queue=$(queue_pid)
    copy_state copy
    mv "$YAWATCH_STATE_DIR" original
    mv copy "$YAWATCH_STATE_DIR"
    await gone "$queue"
    job_is 1 .state RUNNING
    touch open
    yastatus --wait
    [[ $(verdicts 1) == completed && $(<ends) == 1 ]]
}

@test "a job whose end a copy in another place cannot know is not rerun unasked" {
    submit_counted
    started 1
    copy_state copy
    touch open
    yastatus --wait
    yaqueued --stop
    YAWATCH_STATE_DIR=$PWD/copy
    refused 1 'job 1: lost (the state folder was copied while it ran' yastatus --wait
    [[ $(<ends) == 1 ]]
}

@test "a job whose record is removed is not started again, and later jobs run" {
    submit_counted
    started 1
    mv "$YAWATCH_STATE_DIR/running" elsewhere
    touch open
    refused 1 'job 1: lost (its record was removed' yastatus --wait
    yastatus --wait -j "$(yasub true)"
    [[ $(<ends) == 1 ]]
}

@test "a yasub that is interrupted leaves no copy of its inputs, and one at work keeps its own" {
    need_program strace
    touch one two
    # signalled_yasub SIGNAL: it gets that as it begins to copy.
    signalled_yasub() {
        ASAN_OPTIONS=detect_leaks=0 strace -f -o "trace.$1" -e trace=sendfile -e "inject=sendfile:signal=$1:when=1" \
            yasub --hold --input one --input two true
    }
    yaqueued
    run -143 signalled_yasub TERM
    [[ -z $(ls "$YAWATCH_STATE_DIR/inputs") ]]
    run -137 signalled_yasub KILL
    abandoned=$(echo "$YAWATCH_STATE_DIR"/inputs/*)
    [[ -d $abandoned ]]
    signalled_yasub STOP 3>&- &
    await grep -qs 'stopped by SIGSTOP' trace.STOP
    yactl purge --all
    kill -CONT "$(awk '{ print $1; exit }' trace.STOP)"
    wait "$!"
    [[ ! -e $abandoned && $(find "$YAWATCH_STATE_DIR/inputs" -type f | wc -l) == 2 ]]
}

@test "a queue without descriptors sleeps between its tries, and serves again once it has some" {
    need_program prlimit
    yaqueued
    queue=$(queue_pid)
    sleeps() { awk '/^voluntary_ctxt_switches/ { print $2 }' "/proc/$queue/status"; }
    slept_more_than() { (($(sleeps) > $1)); }
    # With 1, it may not even poll those that it has.
    for limit in 5 1; do
        prlimit --pid "$queue" --nofile="$limit:"
        yasub --hold true 3>&- &
        await slept_more_than $(($(sleeps) + 8))
        prlimit --pid "$queue" --nofile=200:
        wait "$!"
    done
    [[ $(queue_pid) == "$queue" && $(yastatus | wc -l) == 2 ]]
}

@test "an output name that is too long is refused at submission" {
    name=$(printf 'x%.0s' {1..250})
    refused 1 'too long' yasub -o "$name-output" true
    refused 1 'too long' yasub --hold -e %x.error -J "$name" true
    refused 1 'too long' yasub --array 1,1000000 -o "$name%a" true
    refused 1 'too long' yasub --report "$name" true
    refused 1 'too long' yasub --fetch "$name-output" true
    yastatus --wait -j "$(yasub -o "$name-fits" true)"
    [[ -e $name-fits && $(yastatus --json | jq '.jobs | length') == 1 ]]
}

@test "a job that is submitted from a traced one does not get the recorder" {
    export ASAN_OPTIONS=verify_asan_link_order=0:${ASAN_OPTIONS:-}
    yaqueued
    yawatch --trace on -- sh -c 'printenv LD_PRELOAD >outer; LD_PRELOAD=libm.so.6:$LD_PRELOAD yasub -o inner env'
    yastatus --wait
    grep -q libyarecorder outer
    grep -qx LD_PRELOAD=libm.so.6 inner
    run -1 grep -e libyarecorder -e ^PMIX_MCA_pmdl inner
}

@test "a host's name reaches no terminal as a control" {
    yastatus --wait -j "$(yasub true)"
    yaqueued --stop
    sqlite3 "$YAWATCH_STATE_DIR/queue.db" "UPDATE jobs SET backend = 'ssh'; UPDATE attempts SET host = 'h' || char(27) || '[31m'"
    run -0 yastatus -i -j 1
    [[ $output == *ip=h* && $output != *$'\e'* ]]
}

@test "a report of countless empty values is refused before it fills the memory" {
    python3 -c 'print("""{"format":1,"attempts":[{"verdict":"stall"}""" + ",{}" * 2000000 + "]}")' >dense.json
    refused 1 'it holds too many values for its size' yareport dense.json
}
