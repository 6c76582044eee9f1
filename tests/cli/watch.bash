# shellcheck shell=bash
# Shared by the supervisor's tests: real MPI programs, and jobs in the background.

load common

# shellcheck disable=SC2034
QUICK=(--deadlock 1s --after-error 1s --stall 2s --grace 1s)
PROGRAMS=$BUILDDIR/tests/programs

# build OUTPUT SOURCE COMPILER...: once, unless the source has changed. The lock keeps a second test file from
# replacing a program that the first is running.
build() {
    local output=$PROGRAMS/$1 source=$SRCDIR/tests/$2
    shift 2
    mkdir -p "$PROGRAMS"
    {
        flock 8
        [[ $output -nt $source ]] && return
        OMPI_CC=cc "$@" -O1 -g -pthread "$source" -o "$output.$$"
        mv "$output.$$" "$output"
    } 8<"$PROGRAMS"
}

# use_mpi openmpi|openmpi5|mpich: sets MPIRUN and MPICC, and RANKS to tests/programs/ranks.c built for it.
# shellcheck disable=SC2034
use_mpi() {
    MPICC=mpicc.$1
    MPIRUN=("mpirun.$1")
    if [[ $1 == openmpi5 ]]; then
        [[ -n ${OPENMPI5_PREFIX:-} ]] || lacking "needs OPENMPI5_PREFIX"
        MPICC=$OPENMPI5_PREFIX/bin/mpicc
        MPIRUN=("$OPENMPI5_PREFIX/bin/mpirun")
    fi
    [[ $1 == mpich ]] || MPIRUN+=(--oversubscribe)
    need_program "$MPICC"
    build "ranks-$1" programs/ranks.c "$MPICC"
    RANKS=$PROGRAMS/ranks-$1
}

# deny ptrace|perf|both COMMAND...
deny() {
    build deny programs/deny.c cc
    # LeakSanitizer needs ptrace too.
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 exec "$PROGRAMS/deny" "$@"
}

watch_setup() {
    common_setup
    export TMPDIR=$BATS_TEST_TMPDIR/tmp
    mkdir "$TMPDIR"
    # Whatever a test starts carries this, so that a failed one leaves nothing running.
    export TEST_MARK=$BATS_TEST_TMPDIR
}

# The processes that this test has started and that still live.
started_here() {
    local file
    while read -r file; do
        file=${file#/proc/}
        grep -qsa 'bats-exec' "/proc/${file%/*}/cmdline" || echo "${file%/*}"
    done < <(exec env -u TEST_MARK grep -lsxzF "TEST_MARK=$TEST_MARK" /proc/[0-9]*/environ)
}

nothing_runs() {
    [[ -z $(started_here) ]]
}

watch_teardown() {
    local pid
    for pid in $(started_here); do
        kill -KILL "$pid" 2>/dev/null || true
    done
}

# background COMMAND...: its output goes to the file "log", and its pid to WATCHER.
background() {
    # The child would empty it too late for a reader of an earlier command's log.
    : >log
    "$@" >log 2>&1 3>&- &
    WATCHER=$!
}

# finishes_with STATUS: of the command in the background.
finishes_with() {
    local status=0
    await gone "$WATCHER"
    wait "$WATCHER" || status=$?
    ((status == $1)) || {
        echo "exit status $status, not $1"
        cat log
        return 1
    }
}

logged() {
    await grep -qs -- "$1" log || {
        cat log
        return 1
    }
}

# reports FILTER EXPECTED: of the last attempt in report.json.
reports() {
    local actual
    actual=$(jq -c ".attempts[-1] | $1" report.json)
    [[ $actual == "$2" ]] || {
        echo "$1 is $actual, not $2"
        return 1
    }
}

verdicts() {
    jq -r '[.attempts[].verdict] | join(" ")' report.json
}

# rounds_pass N: waits for N more rounds of a yawatch that runs with --capture rounds.
rounds_pass() {
    await test -s rounds
    await has_lines rounds $(($(wc -l <rounds) + $1))
}

has_lines() {
    [[ -e $1 ]] && (($(wc -l <"$1") >= $2))
}

status_field() {
    awk -v name="$2:" '$1 == name { print $2 }' "/proc/$1/status"
}
