#!/usr/bin/env bats
# yawatch --job, as an ordinary user on the testbed's login node.

load trace

# plays SCENE...: one after the other, on one cluster.
plays() {
    local status
    use_waits openmpi
    build deny programs/deny.c cc
    for _ in 1 2 3; do
        status=0
        RANKS=$RANKS WAITS=$WAITS DENY=$PROGRAMS/deny \
            on_cluster slurm "${NODES:-2}" "$SRCDIR/tests/testbed/job-scenes" "$@" || status=$?
        # srun has crashed by itself.
        ((status == 99)) || break
    done
    return "$status"
}

@test "--job tells a working rank and a slow one from a deadlock" { plays working_rank slow_rank deadlock yama; }
@test "--job harms nothing when it is cut short, and sees through a job's own yawatch" { plays cut_short supervised; }
@test "--job diagnoses an array's scripts, and names what it cannot diagnose" { plays scripts bad_input; }
