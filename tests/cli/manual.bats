#!/usr/bin/env bats
# The commands of the tutorial and the recipes print what those pages show.

load watch

setup() {
    watch_setup
    export HOME=$PWD LC_ALL=C.UTF-8 OMPI_MCA_hwloc_base_binding_policy=none
    unset COLUMNS
    # Debian's alternatives may stand for MPICH, and another Python may lack mpi4py.
    mkdir ../bin
    printf '#!/bin/sh\nexec mpicc.openmpi "$@"\n' | install /dev/stdin ../bin/mpicc
    ln -s "$(command -v mpirun.openmpi)" ../bin/mpirun
    ln -s /usr/bin/python3 ../bin/python3
    PATH=$BATS_TEST_TMPDIR/bin:$PATH
}

teardown() {
    yaqueued --stop 2>/dev/null || true
    watch_teardown
}

# What the tutorial's first section leaves.
get_ready() {
    cp "$SRCDIR"/doc/examples/* .
    mpicc -g halo.c -o halo
    mpicc -g relax.c -o relax
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}

# follow PAGE [OPTION...]
follow() {
    timeout 280 "$SRCDIR/tests/programs/run-page.py" "$SRCDIR/doc/$1" "${@:2}" 3>&-
}

# follow_on_slurm PAGE [OPTION...]
follow_on_slurm() {
    NODE_CPUS=8 on_cluster slurm 2 "$SRCDIR/tests/testbed/follow-page" "$SRCDIR/doc/$1" "${@:2}"
}

@test "a page that shows other output than its command prints is refused" {
    # shellcheck disable=SC2016
    printf '```console\n$ echo rank 1 waits 5s\nrank %s waits 1m10s\n```\n' 1 >right.md
    sed 's/^rank 1/rank 2/' right.md >wrong.md
    "$SRCDIR/tests/programs/run-page.py" right.md
    run -1 "$SRCDIR/tests/programs/run-page.py" wrong.md
    [[ $output == *'was not printed: rank 2 waits'* ]]
}

@test "the tutorial" {
    ln -s "$SRCDIR/doc" doc
    ln -s "$BUILDDIR" build
    follow tutorial.md
}

@test "my job is stuck now, on this machine" {
    get_ready
    follow recipes/stuck-now.md --section 'On this machine'
}

@test "my job is stuck now, under Slurm" {
    get_ready
    follow_on_slurm recipes/stuck-now.md --section 'Under Slurm'
}

@test "it killed a healthy job" { follow recipes/healthy-job.md; }
@test "it missed a hang" { follow recipes/missed-hang.md; }

@test "debug a deadlock" {
    get_ready
    follow recipes/deadlock.md
}

@test "mpi4py" {
    get_ready
    follow recipes/python.md --section mpi4py
}

@test "PyTorch" {
    [[ -n ${PYTORCH_PREFIX:-} ]] || lacking "needs PYTORCH_PREFIX"
    get_ready
    PATH=$PYTORCH_PREFIX/bin:$PATH follow recipes/python.md --section PyTorch
}

@test "in sbatch" {
    get_ready
    follow_on_slurm recipes/sbatch.md
}

@test "restart from a checkpoint" {
    get_ready
    follow recipes/checkpoint.md
}

@test "get told" {
    get_ready
    follow recipes/get-told.md
}

@test "a sweep" {
    get_ready
    HWLOC_SYNTHETIC='core:4 pu:1' yaqueued
    follow recipes/sweep.md
}

@test "workflow tools" {
    need_program snakemake
    get_ready
    HWLOC_SYNTHETIC='core:4 pu:1' yaqueued
    follow recipes/workflows.md --replace "/usr/share/yawatch=$SRCDIR/etc"
}

@test "a whole site" {
    [[ -e $BUILDDIR/lib/yawatch/spank.so ]] || lacking "needs slurm/spank.h"
    get_ready
    follow_on_slurm recipes/site.md
}
