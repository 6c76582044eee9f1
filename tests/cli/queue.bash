# shellcheck shell=bash
# Shared by the queue's bats files.

load common

# Writes its shell's pid to started.ID.ATTEMPT, and ends once the file open or open.ID exists.
# shellcheck disable=SC2016
GATED='echo $$ >"pid.$$" && mv "pid.$$" "started.$YAWATCH_JOB_ID.$YAWATCH_ATTEMPT"
    until [ -e open ] || [ -e "open.$YAWATCH_JOB_ID" ] || [ ! -d "$PWD" ]; do sleep 0.05; done'

setup() {
    common_setup
    unset COLUMNS NO_COLOR NOTIFY_SOCKET
}

teardown() {
    stop_everything
}

stop_everything() {
    if [[ -e $YAWATCH_STATE_DIR/queue.db ]] && yacancel --all 2>/dev/null; then
        yastatus --wait 2>/dev/null || true
    fi
    yaqueued --stop 2>/dev/null || true
}

# start_queue CORES: a queue on a made-up machine, so that the test does not depend on the real one.
start_queue() {
    HWLOC_SYNTHETIC="core:$1 pu:1" yaqueued
}

queue_pid() {
    cat "$YAWATCH_STATE_DIR/yaqueued.pid"
}

# kill_and_await PID...
kill_and_await() {
    kill -KILL "$@"
    local pid
    for pid; do
        await gone "$pid"
    done
}

# submit_gated [OPTION...]
submit_gated() {
    yasub "$@" -- sh -c "$GATED"
}

# started ID [ATTEMPT]: waits until a gated job runs, and its supervisor has published its first status.
started() {
    await test -e "started.$1.${2:-1}"
    await job_is "$1" .status.attempt "${2:-1}"
}

# job ID FILTER: what jq's FILTER makes of the job.
job() {
    yastatus --json -j "$1" | jq -r ".jobs[0] | $2"
}

# job_is ID FILTER EXPECTED
job_is() {
    [[ $(job "$1" "$2") == "$3" ]]
}

verdicts() {
    job "$1" '[.attempts[].verdict] | join(" ")'
}

# lose_and_rerun: kills the supervisor of the gated job 1, which must then complete in its second attempt.
lose_and_rerun() {
    started 1
    kill -KILL "$(job 1 .status.pid)"
    started 1 2
    touch open
    yastatus --wait
    [[ $(verdicts 1) == 'lost completed' ]]
}

# refused STATUS PATTERN COMMAND...: it exits with STATUS, and prints only one line, on standard error.
refused() {
    local status=0 printed said
    printed=$("${@:3}" 2>"$BATS_TEST_TMPDIR/said") || status=$?
    said=$(<"$BATS_TEST_TMPDIR/said")
    echo "${*:3}: status $status: $said" | cut -c 1-500
    # shellcheck disable=SC2053
    [[ $status == "$1" && -z $printed && $said == *$2* && $said != *$'\n'* ]]
}

# build_ranks MPICC: ./ranks, whose ranks all fall asleep in a job's first attempt.
build_ranks() {
    need_program "$1"
    "$1" -o ranks "$SRCDIR/tests/cli/queue-ranks.c"
}
