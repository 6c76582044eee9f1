#!/usr/bin/env bats
# Python's own frames, and launchers that set RANK and WORLD_SIZE.
# shellcheck disable=SC2016,SC2030,SC2031

load watch

setup() {
    watch_setup
}

teardown() {
    watch_teardown
}

START_WORKERS=$SRCDIR/tests/scenarios/bin/start-workers
BLOCKS='import signal
def wait_for_data():
    signal.pause()
wait_for_data()'

# use_python VERSION: sets PYTHON to conda-forge's.
use_python() {
    local variable=PYTHON_${1/./_}_PREFIX
    [[ -n ${!variable:-} ]] || lacking "needs $variable"
    PYTHON=${!variable}/bin/python3
}

has_threads() {
    local threads=(/proc/"$1"/task/*)
    ((${#threads[@]} == $2))
}

# park_threads PYTHON [fork]: leaves our frames in "ours", a sorted list for each thread. We are its ancestor, for Yama.
park_threads() {
    cc -g -shared -fPIC "$SRCDIR/tests/programs/extension.c" -o extension.so
    (
        "$1" -B "$SRCDIR/tests/programs/python-frames.py" "${@:2}" >log 2>&1 3>&- &
        await test -e expected.json
        await has_threads "$(<pid)" 9
        exec thread-stacks "$(<pid)" >stacks
    )
    jq -s 'map([.stack[] | select(.python) | [.function, .file, .line]]) | sort' stacks >ours
}

equals_its_own_view() {
    park_threads "$@"
    jq sort expected.json | diff - ours
    # The extension's frames stand between those that called it and those that it has called.
    jq -se 'any([.stack[] | select(.python or .module == "extension.so") | .function][:6] ==
        ["park", "call_from_c", "<lambda>", "<lambda>", "call_from_c", "through_c"])' stacks
}

equals_py_spy() {
    [[ -n ${PY_SPY_PREFIX:-} ]] || lacking "needs PY_SPY_PREFIX"
    need_root
    # In 3.13 it also shows a frame of the interpreter's own below __init__, which tracebacks leave out.
    "$PY_SPY_PREFIX/bin/py-spy" dump --json --full-filenames --pid "$(<pid)" |
        jq 'map([.frames[] | select(.filename != "__init__") | [.name, .filename, .line]]) | sort' | diff - ours
}

conda_equals_both() {
    use_python "$1"
    equals_its_own_view "$PYTHON"
    equals_py_spy
}

@test "the system's Python: our frames equal its own view" { equals_its_own_view /usr/bin/python3; }
@test "the system's Python: our frames equal py-spy's" {
    park_threads /usr/bin/python3
    equals_py_spy
}
@test "the system's Python: a forked process has its frames too" { equals_its_own_view /usr/bin/python3 fork; }
@test "Python 3.9: our frames equal its own view and py-spy's" { conda_equals_both 3.9; }
@test "Python 3.10: our frames equal its own view and py-spy's" { conda_equals_both 3.10; }
@test "Python 3.11: our frames equal its own view and py-spy's" { conda_equals_both 3.11; }
@test "Python 3.12: our frames equal its own view and py-spy's" { conda_equals_both 3.12; }
@test "Python 3.13: our frames equal its own view and py-spy's" { conda_equals_both 3.13; }
@test "Python 3.14: our frames equal its own view and py-spy's" { conda_equals_both 3.14; }

# has_only_native_frames WHY COMMAND...
has_only_native_frames() {
    run -75 yawatch --stall 1s --grace 1s --report report.json -- "${@:2}"
    [[ $output == *"  Python's frames are not shown: $1"* ]]
    reports '.ranks[0].stack | [any(.python), any(.function == "pause")]' '[false,true]'
}

@test "a Python that is too new gives the native stack, and says why" {
    use_python 3.15
    has_only_native_frames 'this is Python 3.15, and yawatch reads 3.9 to 3.14' "$PYTHON" -c "$BLOCKS"
}

@test "a free-threaded Python gives the native stack, and says why" {
    use_python FREE_THREADED
    has_only_native_frames 'this Python 3.14 is a free-threaded build' "$PYTHON" -c "$BLOCKS"
}

@test "PyPy gives the native stack, and says why" {
    need_program pypy3
    has_only_native_frames 'PyPy is not CPython' pypy3 -c "$BLOCKS"
}

@test "a damaged chain of frames gives the native stack, and no line" {
    for damage in circle dangling code; do
        has_only_native_frames 'the chain of frames is torn or circular' \
            /usr/bin/python3 "$SRCDIR/tests/programs/damage-frames.py" "$damage"
    done
}

@test "Python's frames are found in a container's own namespace of pids" {
    need_root
    run -75 yawatch --stall 1s --grace 1s -- unshare --pid --kill-child /usr/bin/python3 -c "$BLOCKS"
    [[ $output == *"wait_for_data (<string>:3)"* ]]
}

@test "the names of files and functions stay text" {
    printf '%s\n' "${BLOCKS%wait_for_data()}" \
        'wait_for_data.__code__ = wait_for_data.__code__.replace(co_name="<b>\x1b[2J\0\ud800")' 'wait_for_data()' >$'<i>\e[1m\xff.py'
    run -75 yawatch --stall 1s --grace 1s --report report.json -- sh -c 'exec /usr/bin/python3 ./*.py'
    [[ $output == *"<b>"*" (<i>"*".py:3)"* && $output != *$'\e'* ]]
    iconv -f utf-8 -t utf-8 <<<"$output" >/dev/null
    yareport -o page.html report.json
    grep -q '&lt;b&gt;.* (&lt;i&gt;.*\.py:3)' page.html
}

@test "the Python line is in --attach, and in yastatus -v while the job is suspected" {
    echo "$BLOCKS" >solver.py
    run -0 yasub --stall 4s --nap 1h --slow 1h --retries 0 -- "$START_WORKERS" 2 sh -c 'mkfifo "input.$RANK"; exec /usr/bin/python3 -c "def load(): open(\"input.$RANK\")
load()"'
    await sh -c 'COLUMNS=150 yastatus -v | grep -q "^ *1 .*load (<string>:1)"'
    yacancel 1
    yastatus --wait || true
    yaqueued --stop
    background "$START_WORKERS" 2 /usr/bin/python3 solver.py
    await sh -c "yawatch --attach $WATCHER --deadlock 1s | grep -q 'ranks 0-1 .* asleep  wait_for_data (solver.py:3)'"
}

@test "workers that one of a launcher's ranks starts are the ranks" {
    use_mpi openmpi
    run -75 yawatch "${QUICK[@]}" --report report.json -- "${MPIRUN[@]}" -np 1 "$START_WORKERS" 3 /usr/bin/python3 -c "$BLOCKS"
    reports '.ranks | map([.rank, .where])' '[[0,"wait_for_data (<string>:3)"],[1,"wait_for_data (<string>:3)"],[2,"wait_for_data (<string>:3)"]]'
}

@test "RANK and WORLD_SIZE that are only inherited or copied change no rank" {
    use_mpi openmpi
    RANK=0 WORLD_SIZE=1 run -75 yawatch "${QUICK[@]}" --report report.json -- "${MPIRUN[@]}" -np 2 sh -c "$RANKS deadlock; exit"
    reports '[.verdict, (.ranks | map(.rank))]' '["deadlock",[0,1]]'
    run -75 yawatch "${QUICK[@]}" --report report.json -- "${MPIRUN[@]}" -np 2 sh -c \
        "RANK=\$OMPI_COMM_WORLD_RANK WORLD_SIZE=2 $RANKS deadlock; exit"
    reports '[.verdict, (.ranks | map(.rank))]' '["deadlock",[0,1]]'
}

@test "a worker whose peers were started elsewhere is left alone" {
    background yawatch --stall 1s -- sh -c 'RANK=1 WORLD_SIZE=2 sleep 1d; exit'
    logged 'left alone: some of its ranks are out of sight'
}
