# shellcheck shell=bash
# Shared by the tests of Slurm's plugin. The scenes are in tests/testbed/site-scenes.

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

# at_site NODES SCENE
at_site() {
    local status
    only_in_wide_check
    [[ -e $BUILDDIR/lib/yawatch/spank.so ]] || lacking "needs slurm/spank.h"
    use_mpi openmpi
    for _ in 1 2 3; do
        status=0
        NODE_CPUS=8 RANKS=$RANKS on_cluster slurm "$1" "$SRCDIR/tests/testbed/site-scenes" "$2" || status=$?
        ((status == 99)) || break
    done
    return "$status"
}
