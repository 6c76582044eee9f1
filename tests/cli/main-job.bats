#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2154

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

lammps_is_requeued() {
    local lammps=(lmp -in liquid.lammps -var steps 600 -var seconds 600 -var checkpoint 600)
    "$@" "${MPIRUN[@]}" -np 2 "${lammps[@]}" -log none -screen none
    mv liquid.restart expected.restart
    id=$("$@" yasub "${QUICK[@]}" -- "${MPIRUN[@]}" -np 2 sh -c \
        '[ "$YAWATCH_ATTEMPT" = 1 ] && export LD_PRELOAD=./fault-shim.so SHIM_FAULT=stop SHIM_CALL=60; exec "$@"' sh "${lammps[@]}" 3>&-)
    "$@" yastatus --wait -j "$id"
    "$@" yastatus --json -j "$id" | jq '.jobs[0]' >report.json
    "$@" yaqueued --stop
    [ "$(verdicts)" = "stall completed" ]
    [ "$(jq -c '.attempts[0].suspects' report.json)" = "[1]" ]
    cmp expected.restart liquid.restart
    grep -q "yawatch: stall" "$(jq -r '.attempts[0].output' report.json)"
}

@test "installed under a prefix, an ordinary user's LAMMPS stalls, is requeued, and gives the same result" {
    use_mpi openmpi
    need_program lmp
    # Another user cannot enter bats's own folders.
    home=$(mktemp -d -p /tmp)
    MAKEFLAGS='' make -s -C "$BUILDDIR" install-exec install-dist_signaturesDATA prefix="$home/prefix" >/dev/null
    cd "$home"
    build fault-shim.so scenarios/programs/fault-shim.c mpicc.openmpi -shared -fPIC
    cp "$PROGRAMS/fault-shim.so" "$SRCDIR/tests/scenarios/inputs/liquid.lammps" .
    as_user=(env HOME="$home" TMPDIR="$home" YAWATCH_STATE_DIR="$home/state" PATH="$home/prefix/bin:/usr/bin:/bin")
    if ((EUID == 0)); then
        chown -R nobody: "$home"
        as_user=(setpriv --reuid nobody --regid nogroup --clear-groups "${as_user[@]}")
    fi
    lammps_is_requeued "${as_user[@]}"
    rm -r "$home"
}

@test "the demo names a deadlock's cause, and shows a job being reaped, requeued and finished" {
    use_mpi openmpi
    run -0 "$SRCDIR/doc/examples/demo" 3>&-
    [[ $output == *"deadlock: rank 1 waits for tag 17 from rank 0, which sent it tag 71"*"? RESULT : BOUNDARY"* ]]
    [[ $output == *"yawatch: stall"*"the others wait for this rank"*"step 6"*"completed"* ]]
}
