#!/usr/bin/env bats
# What the queue does when it, a supervisor or the machine dies.
# shellcheck disable=SC2016

load queue

# queue_under_strace OPTION...: the leak checker cannot work in a traced process.
queue_under_strace() {
    need_program strace
    ASAN_OPTIONS=detect_leaks=0 strace -o trace "$@" yaqueued --foreground 3>&- &
    await test -S "$YAWATCH_STATE_DIR/yaqueued.sock"
}

# kill_attempt ID: kills the supervisor and all below it at once, as a power cut would.
kill_attempt() {
    local pids
    mapfile -t pids < <(ps -o pid= -s "$1" | tr -d ' ')
    kill -STOP "${pids[@]}" 2>/dev/null || true
    kill -KILL "${pids[@]}" 2>/dev/null || true
    await gone "$1"
}

@test "the database is synced between a submission's last write and its reply" {
    queue_under_strace -y -e trace=pwrite64,fdatasync,fsync,sendto
    yasub --hold true
    yaqueued --stop
    wait "$!"
    run -0 grep -B 2 -m 1 'sendto(.*ids' trace
    [[ ${lines[0]} == pwrite64*queue.db-wal* && ${lines[1]} == f*sync*queue.db-wal*' = 0' ]]
}

@test "a client whose reply is lost gets its id, and there is one job" {
    queue_under_strace -e trace=sendto -e inject=sendto:error=EPIPE:signal=KILL
    [[ $(yasub -- sh -c 'echo ran >>ran') == 1 ]]
    await grep -q 'killed by SIGKILL' trace
    yastatus --wait
    [[ $(yastatus --json | jq '.jobs | length') == 1 && $(<ran) == ran ]]
}

@test "a queue that dies between committing an attempt and starting it starts it later, once" {
    queue_under_strace -e trace=clone -e inject=clone:error=EAGAIN:signal=KILL
    yasub -- sh -c 'echo ran >>ran'
    await grep -q 'killed by SIGKILL' trace
    yastatus --wait
    [[ $(verdicts 1) == completed && $(<ran) == ran ]]
}

@test "jobs outlive the queue, keep their cores, and are adopted again" {
    start_queue 2
    submit_gated
    yasub -- sh -c "$GATED; exit 3"
    submit_gated -n 2
    started 1
    started 2
    supervisor=$(job 2 .status.pid)
    kill_and_await "$(queue_pid)"
    touch open.2
    await gone "$supervisor"
    start_queue 2
    job_is 2 '.attempts[0].exit_status' 3
    job_is 3 .reason 'needs 2 cores, 1 free'
    HWLOC_SYNTHETIC='core:2 pu:1' yaqueued --replace
    yacancel 1
    started 3
    [[ $(verdicts 1) == cancelled ]]
    gone "$(<started.1.1)"
}

@test "a waiting client outlives the queue" {
    submit_gated
    started 1
    yastatus --wait -j 1 3>&- &
    waiter=$!
    kill_and_await "$(queue_pid)"
    touch open
    wait "$waiter"
}

@test "when only the supervisor dies, what it left is ended before the rerun" {
    yasub -- sh -c '[ ! -e started.1.1 ] || ! grep -qs "^State:.[^Z]" "/proc/$(cat started.1.1)/status" || exit 9
        '"$GATED"
    lose_and_rerun
}

@test "ranks that outlive both the queue and all of their supervisor are ended before the rerun" {
    build_ranks mpicc.openmpi
    yasub -- sh -c '! grep -qs "^State:.[^Z]" /dev/null $(cat old-ranks) || exit 9
        mpirun.openmpi --oversubscribe -np 2 ./ranks'
    await job_is 1 '"\(.status.ranks | length) \(.status.tail[-1])"' '2 attempt 1: the sum is 3'
    job 1 '"/proc/\(.status.ranks[].pid)/status"' >old-ranks
    supervisor=$(job 1 .status.pid)
    # Once stopped, it neither starts nor collects a helper.
    kill -STOP "$supervisor"
    await grep -q '^State:.T' "/proc/$supervisor/status"
    mapfile -t helpers < <(ps -o pid= --ppid "$supervisor" | tr -d ' ')
    kill -STOP "${helpers[@]}"
    kill_and_await "$(queue_pid)" "${helpers[@]}" "$supervisor"
    xargs grep '^State:.[^Z]' <old-ranks
    yastatus --wait
    [[ $(verdicts 1) == 'lost completed' ]]
}

@test "after a reboot a job is lost and rerun, and the process that now has its pid is left alone" {
    submit_gated
    started 1
    supervisor=$(job 1 .status.pid)
    kill_and_await "$(queue_pid)"
    kill_attempt "$supervisor"
    sleep 600 3>&- &
    bystander=$!
    record=$(echo "$YAWATCH_STATE_DIR"/running/1.1-*)
    sed -i "s/\"pid\":$supervisor/\"pid\":$bystander/" "$record/events"
    ln -sfn "$bystander $(cut -d ' ' -f 22 "/proc/$bystander/stat")" "$record/starter"
    sqlite3 "$YAWATCH_STATE_DIR/queue.db" "UPDATE attempts SET boot = 'an earlier boot'"
    touch open
    yastatus --wait
    [[ $(verdicts 1) == 'lost completed' ]]
    job_is 1 '.attempts[0].diagnosis[0]' 'the machine was restarted'
    run ! gone "$bystander"
    kill "$bystander"
}

@test "a pid that is reused without a reboot does not keep a dead attempt running" {
    submit_gated --retries 0
    started 1
    supervisor=$(job 1 .status.pid)
    kill_and_await "$(queue_pid)"
    kill_attempt "$supervisor"
    claim=$(echo "$YAWATCH_STATE_DIR"/running/1.1-*/starter)
    ln -sfn "$$ $(readlink "$claim" | cut -d ' ' -f 2)" "$claim"
    refused 1 'job 1: lost (its supervisor died)' yastatus --wait
}

@test "an attempt from another host is unknown, and waits for the user's word" {
    submit_gated
    started 1
    supervisor=$(job 1 .status.pid)
    kill_and_await "$(queue_pid)"
    kill_attempt "$supervisor"
    sqlite3 "$YAWATCH_STATE_DIR/queue.db" "UPDATE attempts SET boot = 'its own', host = 'elsewhere'"
    job_is 1 '"\(.state): \(.reason)"' 'RUNNING: it was started on elsewhere, which cannot be checked from here'
    yacancel 1
    refused 1 'job 1: cancelled' yastatus --wait
}

@test "clients that start at once get one queue" {
    seq 12 | xargs -P 12 -I {} yasub --hold true >ids
    [[ $(sort -n ids) == "$(seq 12)" ]]
    [[ $(grep -c ' started on ' "$YAWATCH_STATE_DIR/yaqueued.log") == 1 ]]
    refused 1 'a queue is already running' yaqueued --foreground
}

@test "two state folders never meet" {
    submit_gated
    started 1
    [[ $(YAWATCH_STATE_DIR=other yasub -o other.out true) == 1 ]]
    YAWATCH_STATE_DIR=other yastatus --wait
    YAWATCH_STATE_DIR=other yacancel --all
    YAWATCH_STATE_DIR=other yaqueued --stop
    [[ $(yastatus) == '1   RUNNING' ]]
}

@test "a queue whose state folder is removed leaves" {
    yaqueued
    queue=$(queue_pid)
    rm "$YAWATCH_STATE_DIR/yaqueued.pid"
    await gone "$queue"
}

@test "20 kills under 200 submissions from 8 clients: none lost, none run twice" {
    python3 "$SRCDIR/tests/cli/queue-crash.py" --kills 20 --submissions 200 --seed 1
}

run_jobs_of_format() {
    # Their nodes are not to be reached.
    mkdir bin
    ln -s "$(type -P false)" bin/ssh
    PATH=$PWD/bin:$PATH
    mkdir "$YAWATCH_STATE_DIR"
    sed "s|@FOLDER@|$PWD|g" "$SRCDIR/tests/fixtures/queue-format-$1.sql" | sqlite3 "$YAWATCH_STATE_DIR/queue.db"
    [[ $(yastatus --json | jq -c '[.jobs[] | .outcome // .reason]') == \
        '["completed","failed","held","runs after job 3","runs after job 3"]' ]]
    [[ $(verdicts 1) == 'stall completed' ]]
    yactl release 3
    yastatus --wait -j 3-5
    [[ $(cat script.out array-{1,2}.out) == $'script \xff stored\n1\n2' && $(yasub true) == 6 ]]
}

@test "a database of format 1 opens, and its waiting jobs run" { run_jobs_of_format 1; }
@test "a database of format 2 opens, and its waiting jobs run" { run_jobs_of_format 2; }

@test "a database of format 3 opens, with its node, and its waiting jobs run" {
    run_jobs_of_format 3
    [[ $(yanodes) == 'ip=node1:2222 ncpus=4 enabled=False occupied_by=- (task_id=-) ' ]]
    [[ $(yanodes --json | jq -c '.nodes[0] | [.user, .folder, .quarantine]') == '["chem","yawatch-pool","stalled here"]' ]]
}

@test "a database of format 4 opens, with a rented node whose cloud is gone" {
    run_jobs_of_format 4
    run -0 yanodes
    [[ $output == 'ip=192.0.2.1 ncpus=MAX enabled=False '*' hetzner'$'\n'*'no longer configured'* ]]
    yasetnode --remove-hard yaw-012345-7
    yaqueued --replace
    [[ -z $(yanodes 2>&1) ]]
}

@test "a database of format 5 opens, with its webhooks, and its waiting jobs run" {
    run_jobs_of_format 5
    job_is 2 .engine gulp
    await grep -q 'job 2: the webhook for status 2 is given up on' "$YAWATCH_STATE_DIR/yaqueued.log"
}

@test "a database of format 6 opens, and its blocked jobs run" { run_jobs_of_format 6; }

@test "a database of format 7 opens, and the --on-end that it owes is run" {
    run_jobs_of_format 7
    await grep -qsx 'Job 2 (false): failed' told
}

@test "a database of format 5 is adopted with its running, throttled and dependent jobs" {
    start_queue 4
    submit_gated --array 1-3%2
    yasub --after 1-3 true
    started 1
    started 2
    supervisor=$(job 2 .status.pid)
    yaqueued --stop
    # The rows go into the tables of the older format.
    sqlite3 older.db <"$SRCDIR/tests/fixtures/queue-format-5.sql"
    for table in environments submissions dependencies jobs attempts replies webhooks; do
        columns=$(sqlite3 older.db "SELECT group_concat(name) FROM pragma_table_info('$table')")
        sqlite3 older.db "ATTACH '$YAWATCH_STATE_DIR/queue.db' AS newer; DELETE FROM main.$table;
            INSERT INTO main.$table SELECT $columns FROM newer.$table"
    done
    mv older.db "$YAWATCH_STATE_DIR/queue.db"
    touch open.2
    await gone "$supervisor"
    start_queue 4
    started 3
    job_is 4 .reason 'runs after job 1'
    touch open
    yastatus --wait
    [[ $(yastatus --json | jq -c '[.jobs[].attempt]') == '[1,1,1,1]' ]]
}

@test "a job that ended while the queue was away has its own time of ending" {
    submit_gated
    started 1
    supervisor=$(job 1 .status.pid)
    kill_and_await "$(queue_pid)"
    touch open
    await gone "$supervisor"
    before_restart=$(date +%s.%N)
    job_is 1 ".ended < $before_restart and (.ended - .attempts[0].ended | fabs) < 0.002" true
}
