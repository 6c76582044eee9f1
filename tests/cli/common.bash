# shellcheck shell=bash
# Shared by every bats file: the built programs on PATH, a scratch folder, and nobody's configuration.

bats_require_minimum_version 1.5.0

SRCDIR=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
BUILDDIR=${BUILDDIR:-$SRCDIR/build}

common_setup() {
    export PATH=$BUILDDIR/bin:$PATH
    export XDG_CONFIG_HOME=$BATS_TEST_TMPDIR/config YAWATCH_SITE_CONFIG=$BATS_TEST_TMPDIR/site.conf
    export YAWATCH_STATE_DIR=$BATS_TEST_TMPDIR/state XDG_STATE_HOME=$BATS_TEST_TMPDIR/xdg-state
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    unset YAWATCH_CONFIG
    mkdir "$BATS_TEST_TMPDIR/work"
    # The machine's own file may name a real cloud.
    export YASCHEDULER_CONF_PATH=$BATS_TEST_TMPDIR/yascheduler.conf
    cd "$BATS_TEST_TMPDIR/work" || return
}

# await COMMAND...: waits until COMMAND succeeds. The limit only keeps a broken build from hanging CI.
await() {
    local give_up=$((SECONDS + 60))
    until "$@"; do
        if ((SECONDS > give_up)); then
            echo "gave up waiting for: $*" >&2
            [[ ! -f log ]] || tail -n 20 log >&2
            return 1
        fi
        sleep 0.05
    done
}

# gone PID: all its threads have ended, though nobody may have collected it yet.
gone() {
    ! grep -qs '^State:.[^ZX]' "/proc/${1:?}"/task/*/status
}

# lacking REASON: skips the test, except in CI, where every test must run.
lacking() {
    if [[ -n ${CI:-} ]]; then
        echo "cannot run in CI: $1" >&2
        return 1
    fi
    skip "$1"
}

need_root() {
    ((EUID == 0)) || lacking "needs root"
}

need_program() {
    command -v "$1" >/dev/null || lacking "needs $1"
}

only_in_wide_check() {
    [[ -z ${NARROW_CHECK:-} ]] || skip "left to ./bootstrap check-wide"
}

# on_cluster ssh|slurm|gridengine NODES COMMAND...: on the head of a throwaway cluster, with which all that it starts ends.
on_cluster() {
    local testbed=$SRCDIR/tests/testbed scheduler=()
    only_in_wide_check
    need_root || return
    need_program /usr/sbin/sshd || return
    [[ $1 != slurm ]] || need_program slurmctld || return
    [[ $1 == ssh ]] || scheduler=("$testbed/$1")
    timeout 300 "$testbed/cluster" "$2" "${scheduler[@]}" "${@:3}" 3>&-
}
