#!/usr/bin/env bats
# Workflow tools, with the queue or the supervisor below them.

load queue

@test "a Snakemake workflow with a hanging rule ends by itself, and reports that rule as failed" {
    only_in_wide_check
    need_program snakemake
    printf '[yawatch]\nstall = 8s\ngrace = 1s\n' >"$YAWATCH_SITE_CONFIG"
    printf '%s\n' 'rule all:' '    input: "good", "bad"' 'rule works:' '    output: "good"' '    shell: "touch {output}"' \
        'rule hangs:' '    output: "bad"' "    shell: \"trap '' TERM; echo partial >{output}; sleep infinity\"" >Snakefile
    HOME=$PWD run -1 timeout 200 snakemake --profile "$SRCDIR/etc/snakemake" --keep-going --restart-times 0
    [[ $output == *'Error in rule hangs'* && $output != *'Error in rule works'* && -e good && ! -e bad ]]
    [[ $(yastatus --outcome -J works) == completed && $(yastatus --outcome -J hangs) == stall ]]
}

@test "Snakemake is told of a job that is unknown, and of none while the queue does not answer" {
    yasub --hold true
    [[ $("$SRCDIR/etc/snakemake/job-status" 1) == running && $("$SRCDIR/etc/snakemake/job-status" 2) == failed ]]
    [[ $(YAWATCH_STATE_DIR=/dev/null/state "$SRCDIR/etc/snakemake/job-status" 1) == running ]]
}

@test "the manual's recipe for ASE gives an energy, though its first attempt hangs" {
    only_in_wide_check
    need_program pw.x
    /usr/bin/python3 -c 'import ase' || lacking "needs python3-ase"
    sed -n '/^from ase.build/,/^print/p' "$SRCDIR/doc/recipes/workflows.md" >recipe.py
    mkdir bin
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n[ "$YAWATCH_ATTEMPT" != 1 ] || exec sleep infinity\nexec mpirun.openmpi --oversubscribe --bind-to none "$@"\n' >bin/mpirun
    chmod +x bin/mpirun
    printf '[yawatch]\nstall = 5s\n' >"$YAWATCH_SITE_CONFIG"
    PATH=$PWD/bin:$PATH HOME=$PWD OMP_NUM_THREADS=1 run -0 /usr/bin/python3 recipe.py
    [[ $output == *'starting attempt 2 of 3'* && ${lines[-1]} == -19[0-9].* ]]
}
