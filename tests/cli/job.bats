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

@test "--job tells a working rank and a slow one from a deadlock, and says what Yama hides" {
    plays working_rank slow_rank deadlock yama
}

@test "--job harms nothing when cut short, sees past a job's own yawatch, and names what it cannot diagnose" {
    plays cut_short supervised scripts bad_input
}
