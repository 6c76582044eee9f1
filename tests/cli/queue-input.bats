#!/usr/bin/env bats
# Bad and unusual input.
# shellcheck disable=SC2016,SC2030,SC2031

load queue

teardown() {
    stop_everything
    ! mountpoint -q "$YAWATCH_STATE_DIR" || umount --lazy "$YAWATCH_STATE_DIR"
}

client() {
    python3 "$SRCDIR/tests/cli/queue-clients.py" "$@"
}

@test "a mistake on the command line gets one line and status 2, and starts no queue" {
    refused 2 --bogus yasub --bogus true
    refused 2 "--stall: 'soon' is not a duration" yasub --stall soon true
    refused 2 "-n: '0' is not a whole number" yasub -n 0 true
    refused 2 'no command' yasub -n 1
    refused 2 "'%N'" yasub -o 'out.%N' true
    refused 2 'at most 10000 jobs' yasub --array 1-999999999 true
    refused 2 'a label has 1 to 256 bytes' yasub -J "$(printf '%0257d' 0)" true
    refused 2 "'' is not a job id" yasub --after '' true
    refused 2 "'seven' is not a job id" yastatus -j seven
    refused 2 'do not go together' yastatus -l --json
    refused 2 'needs one job' yastatus --follow
    refused 2 'no jobs named' yacancel
    refused 2 'no jobs named' yactl purge
    refused 2 'the action is one of' yactl pause 1
    refused 2 "'30' needs a unit" yactl purge --older-than 30
    refused 2 'as in: yactl priority --to 5 ID' yactl priority 1 5
    refused 2 --bogus yaqueued --bogus
    [[ ! -e $YAWATCH_STATE_DIR/queue.db ]]
}

@test "a mistake in a script or a configuration file is named by file and line" {
    printf '#!/bin/sh\n\n#YA --stall soon\ntrue\n' >job.sh
    refused 2 "job.sh:3: --stall: 'soon' is not a duration" yasub job.sh
    printf '#YA -n 1 2\ntrue\n' >job.sh
    refused 2 "job.sh:1: '2' is not an option" yasub job.sh
    printf '#!/no/such/shell\ntrue\n' >job.sh
    refused 127 'job.sh:1: /no/such/shell: no such file' yasub job.sh
    head -c 1048577 /dev/zero | tr '\0' : >job.sh
    refused 2 'job.sh: larger than 1 MiB' yasub job.sh
    printf '[yawatch]\nstall = soon\n' >"$YAWATCH_SITE_CONFIG"
    refused 2 'site.conf:2: stall' yasub true
    printf '[Queue]\r\nCPUs = many\r\n' >"$YAWATCH_SITE_CONFIG"
    refused 1 "site.conf:2: cpus: 'many' is not a list of CPUs" yasub true
}

@test "a job that cannot run is refused at once, and uses up no id" {
    start_queue 4
    touch plain
    refused 127 'no-such-program: command not found' yasub no-such-program
    refused 126 './plain: not executable' yasub -- ./plain
    refused 1 "cannot write the job's output in $PWD/missing" yasub -o missing/%j.out true
    refused 1 'it needs 5 cores, and the queue has 4' yasub -n 5 true
    refused 1 'cannot run after 1: there is no such job' yasub --after 1 true
    [[ $(yasub true) == 1 ]]
    refused 1 'not all of those jobs exist' yasub --after-any 1-2 true
}

@test "the queue refuses jobs past its limit" {
    for _ in {1..10}; do
        yasub --hold --array 1-10000 true
    done
    refused 1 'at most 100000 unfinished jobs' yasub true
    yacancel 1
    yasub --hold true
    yaqueued --stop
    rm -r "$YAWATCH_STATE_DIR"
}

@test "an unknown id is named, and the known ones are still served" {
    yasub --hold true
    refused 1 'there is no job 7' yastatus -j 7
    refused 1 'there is no job 7' yastatus --wait -j 1 7
    refused 1 'there is no job 7' yastatus --follow -j 7
    refused 1 'there is no job 7' yastatus --watch -j 7
    refused 1 "no job has the label 'x'" yacancel --label x
    run -1 --separate-stderr yastatus -j 1 7
    [[ $output == '1   TO_DO' ]]
    refused 1 'there is no job 7' yacancel 7 1
    job_is 1 .outcome cancelled
}

@test "what breaks between submission and start fails the job once, with the cause" {
    mkdir doomed
    mkfifo unread
    yasub --hold -D doomed true
    yasub --hold ./not-built
    yasub --hold -o unread true
    rmdir doomed
    yactl release 1-3
    run -1 yastatus --wait
    yasub --hold true
    printf '[yawatch]\nstall = soon\n' >"$YAWATCH_SITE_CONFIG"
    yactl release 4
    run -1 yastatus --wait
    [[ ${lines[0]} == *"job 1: failed (cannot enter $PWD/doomed: No such file"* ]]
    [[ ${lines[1]} == *'job 2: failed (exit status 127'* ]]
    [[ ${lines[2]} == *"job 3: failed (cannot open $PWD/unread"* ]]
    [[ ${lines[3]} == *'job 4: failed ('*'site.conf:2: stall'* ]]
    [[ $(yastatus --json | jq '[.jobs[].attempts[]] | length') == 4 ]]
}

@test "paths may have spaces and any bytes, and the state folder any length" {
    odd=$'with space \xff\xfe %j'
    YAWATCH_STATE_DIR=$PWD/$odd/$(printf '%0200d' 0)/state
    mkdir "$odd"
    cd "$odd"
    printf 'printf "%%s|%%s" "$1" "$VALUE"\n' >"$odd.sh"
    VALUE=$'\xfd\n' yasub -o $'out \xff' "$odd.sh" $'\xfc"'
    yastatus --wait
    cmp $'out \xff' <(printf '\xfc"|\xfd\n')
    cmp $'out \xff' <(yastatus --follow -j 1)
    job_is 1 '.command[1]' $'\xef\xbf\xbd"'
}

@test "a state folder that cannot be used is named" {
    touch file
    YAWATCH_STATE_DIR=$PWD/file/state refused 1 "$PWD/file/state: Not a directory" yasub true
    mkdir -m 500 "$YAWATCH_STATE_DIR"
    ordinary=()
    ((EUID != 0)) || ordinary=(setpriv --bounding-set -all)
    refused 1 "cannot write in the state folder $YAWATCH_STATE_DIR: Permission denied" "${ordinary[@]}" yasub true
}

@test "a label stays text" {
    label=$'\'); DROP TABLE jobs; -- $(touch made) "\e[31m\t\n../%j'
    yasub -J "$label" -o %x true
    yastatus --wait -J "$label"
    job_is 1 .label "$label"
    [[ ! -e made && $(find . -type f -printf x) == x ]]
    [[ $(yastatus -i -j 1 | awk -F '\t' '{ print NF }') == 4 ]]
    { yastatus -l && yastatus -v -j 1 && yastatus --json && cat "$YAWATCH_STATE_DIR/yaqueued.log"; } >shown
    grep -q 'DROP TABLE' shown
    run ! grep $'\e' shown
}

@test "clients that send garbage, fall silent or stop reading hold up nobody" {
    yasub --hold --array 1-3000 -J "$(printf '%0256d' 0)" true
    queue=$(queue_pid)
    client misbehave sh -c 'yasub true && yastatus --wait -j 3001'
    [[ $(queue_pid) == "$queue" ]]
}

@test "the state folder and all in it are the owner's alone" {
    umask 000
    mkdir "$YAWATCH_STATE_DIR"
    submit_gated
    started 1
    cd "$YAWATCH_STATE_DIR"
    [[ $(stat -c %a . yaqueued.sock queue.db queue.db-wal yaqueued.log running | xargs) == \
        '700 600 600 600 600 700' ]]
    mkdir -m 1777 shared
    YAWATCH_STATE_DIR=$PWD/shared refused 1 'is shared with others' yastatus
}

@test "another user gets nothing, even through an open door" {
    need_root
    yasub --hold true
    chmod 777 "$YAWATCH_STATE_DIR" "$YAWATCH_STATE_DIR/yaqueued.sock"
    [[ $(client stranger) == '{"error":"this queue belongs to another user"}' ]]
    mkdir theirs
    chown 65534 theirs
    YAWATCH_STATE_DIR=$PWD/theirs refused 1 'belongs to another user' yastatus
}

@test "a job's environment is in no listing, report, log or command line" {
    yaqueued
    TOKEN=very-secret submit_gated --report report.json
    started 1
    { yastatus --json && yastatus -v && yastatus -l && yastatus -i; } >shown
    cat "/proc/$(job 1 .status.pid)/cmdline" >>shown
    touch open
    yastatus --wait
    { yastatus --json && yastatus -v -j 1; } >>shown
    yaqueued --stop
    grep -q very-secret "$YAWATCH_STATE_DIR/queue.db"
    run -1 grep very-secret shown report.json "$YAWATCH_STATE_DIR"/{yaqueued.log,metrics.prom}
}

@test "a full disk refuses submissions, harms nothing stored, and is got over" {
    need_root
    mkdir "$YAWATCH_STATE_DIR"
    mount -t tmpfs -o size=4m,mode=700 none "$YAWATCH_STATE_DIR"
    start_queue 1
    submit_gated
    yasub true
    started 1
    run ! cp /dev/zero "$YAWATCH_STATE_DIR/filler"
    refused 1 'the disk is full' yasub true
    kill_and_await "$(queue_pid)"
    start_queue 2
    [[ $(yastatus) == $'1   RUNNING\n2   TO_DO' ]]
    [[ $(job 2 .reason) == 'the disk is full'* ]]
    rm "$YAWATCH_STATE_DIR/filler"
    touch open
    yastatus --wait
    [[ $(yasub true) == 3 ]]
}

@test "a write that fails, as past a quota, refuses that submission alone" {
    yasub --hold true
    prlimit --pid "$(queue_pid)" --fsize=1:
    refused 1 queue.db yasub true
    [[ $(yastatus) == '1   TO_DO' ]]
    prlimit --pid "$(queue_pid)" --fsize=unlimited:
    [[ $(yasub true) == 2 ]]
}

# left_alone PATTERN: the database is refused by name, and not a byte of it changes.
left_alone() {
    before=$(cksum <"$YAWATCH_STATE_DIR/queue.db")
    refused 1 "$YAWATCH_STATE_DIR/queue.db $1" yasub true
    [[ $(cksum <"$YAWATCH_STATE_DIR/queue.db") == "$before" ]]
}

@test "a damaged, foreign or newer database is named and never overwritten" {
    database=$YAWATCH_STATE_DIR/queue.db
    yasub --hold --array 1-500 true
    yaqueued --stop
    cp "$database" sound.db
    sqlite3 "$database" 'PRAGMA user_version = 99'
    left_alone 'has format 99, from a newer yawatch'
    cp sound.db "$database"
    head -c 4096 /dev/zero | dd of="$database" bs=4096 seek=$(($(stat -c %s sound.db) / 4096 - 1)) conv=notrunc
    left_alone 'is damaged'
    head -c 20000 sound.db >"$database"
    left_alone 'is damaged'
    seq 1000 >"$database"
    left_alone 'is damaged'
    : >"$database"
    left_alone 'is damaged'
    sqlite3 "$database" 'CREATE TABLE other (x)'
    left_alone 'is damaged (it is not a queue'
    cp sound.db "$database"
    [[ $(yastatus | wc -l) == 500 ]]
}

@test "a program with CRLF line ends is refused, unless it is copied as a script" {
    printf '#!/bin/sh\r\ntrue\r\n' >cr.sh
    chmod +x cr.sh
    refused 126 './cr.sh: has CRLF line ends' yasub -- ./cr.sh
    yastatus --wait -j "$(yasub ./cr.sh)"
}

@test "output that would overwrite the job's script is refused" {
    echo true >c.sh
    refused 1 'would overwrite c.sh' yasub -o c.sh c.sh
    refused 1 'would overwrite c.sh' yasub --hold -e %x c.sh
    refused 1 'would overwrite ./c.sh' yasub --report "$PWD/c.sh" -- ./c.sh
}

@test "fewer cores than ranks get a warning, unless the job oversubscribes" {
    start_queue 4
    unset OMPI_MCA_rmaps_base_oversubscribe PRTE_MCA_rmaps_default_mapping_policy
    [[ $(yasub -H -n 2 mpirun -np 4 a.out 2>&1) == *'starts 4 ranks, but -n gives it 2 cores'*$'\n1' ]]
    [[ $(yasub -H -n 2 mpirun --oversubscribe -np 4 a.out 2>&1) == 2 ]]
    [[ $(yasub -H -n 2 mpirun a.out 2>&1) == 3 ]]
    [[ $(yasub -H -n 4 mpirun -np 4 a.out 2>&1) == 4 ]]
}

@test "an unknown backend is named, and so is a PATH without Slurm" {
    printf '[queue]\nbackend = pbs\n' >"$YAWATCH_SITE_CONFIG"
    refused 1 "backend: 'pbs' is not local, slurm or ssh" yasub true
    rm "$YAWATCH_SITE_CONFIG"
    refused 2 '-p: the value is empty' yasub -p '' true
    PATH=$BUILDDIR/bin yasub --slurm /bin/true
    refused 1 "job 1: failed (Slurm's commands are not in the job's PATH)" yastatus --wait
}

@test "an output name that is too long is refused for a rerun too" {
    name=$(printf 'x%.0s' {1..250})
    yastatus --wait -j "$(yasub --array 1,1000000 true)"
    refused 1 'too long' yactl rerun 1 -- -o "$name-output"
    refused 1 'too long' yactl rerun 1 -- -o "$name%a"
    refused 2 "--since: '12' needs a unit" yastatus --since 12
    yactl rerun 1 -- -o "$name-fits"
    yastatus --wait
    [[ -e $name-fits ]]
}
