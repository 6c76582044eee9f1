# shellcheck shell=bash
# Shared by the tests of traced jobs.

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

# use_waits MPI: as use_mpi, and sets WAITS to tests/programs/waits.c built for it.
# shellcheck disable=SC2034
use_waits() {
    use_mpi "$1"
    build "waits-$1" programs/waits.c "$MPICC"
    WAITS=$PROGRAMS/waits-$1
}

# traced STATUS COMMAND...
traced() {
    run "-$1" yawatch "${QUICK[@]}" --trace on --report report.json -- "${@:2}"
}

finds_wrong_tag() {
    traced 75 "${MPIRUN[@]}" -np 2 "$@"
    reports '[.finding.kind, (.ranks | map(.waits_for))]' '["tag-mismatch",[[1],[0]]]'
    # shellcheck disable=SC2154
    [[ $output == *"yawatch: deadlock: rank 1 waits for tag 17 from rank 0, which sent it tag 71"* ]]
}
