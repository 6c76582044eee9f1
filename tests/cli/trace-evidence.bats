#!/usr/bin/env bats
# The recorder's counts as evidence, and slow ranks.

load trace

# is_spared [COMMAND...] -- SHAPE: for many windows, and then it finishes.
is_spared() {
    background "${@:1:$#-2}" "${QUICK[@]}" --trace on --capture rounds --report report.json -- "${MPIRUN[@]}" -np 2 "$WAITS" "${!#}"
    await test -s pid.1
    rounds_pass 30
    touch stop
    finishes_with 0
}

@test "without breakpoints, a spinning deadlock is reaped and its twin is spared" {
    use_waits openmpi
    run -75 yawatch "${QUICK[@]}" --breakpoints off --trace on -- "${MPIRUN[@]}" -np 2 "$WAITS" ring
    [[ $output == *"deadlock: ranks 0 and 1 wait for each other"* ]]
    rm pid.*
    is_spared yawatch --breakpoints off -- meets
    reports '.reasons | has("mpi-call")' true
}

@test "without ptrace, a deadlock that its graph proves is reaped, and the capture replays" {
    use_waits openmpi
    background deny both yawatch "${QUICK[@]}" --trace on --capture rounds --report report.json -- "${MPIRUN[@]}" -np 3 "$WAITS" wrong_tag
    finishes_with 75
    reports '[.verdict, .finding.kind, .finding.proven, (.ranks | map(.call))]' \
        '["deadlock","tag-mismatch",true,["MPI_Barrier","MPI_Recv","MPI_Barrier"]]'
    "$BUILDDIR/tests/replay/replay" rounds | jq -e '.verdict == "deadlock" and .differences == 0'
}

@test "without ptrace, counts that move spare a job" {
    use_waits openmpi
    is_spared deny both yawatch -- meets
    reports '.reasons | has("mpi-call")' true
}

@test "without ptrace, counts that stand still are no proof" {
    use_waits openmpi
    background deny both yawatch "${QUICK[@]}" --trace on --capture rounds -- "${MPIRUN[@]}" -np 2 "$WAITS" long_reduction
    logged 'left alone: its MPI calls stand still'
    rounds_pass 40
    touch stop
    finishes_with 0
}

@test "--attach names a slow rank, and none in an even job" {
    use_waits openmpi
    background "${MPIRUN[@]}" -np 3 "$WAITS" one_is_slow
    await test -s pid.0 -a -s pid.1 -a -s pid.2
    run -0 yawatch --attach "$WATCHER" --report report.json
    [[ $output == *"  rank 1 on "*" is slow: in MPI for "*"% of the core-hours"* ]]
    reports '[.slow_ranks, (.ranks | map(.in_mpi > 50))]' '[[1],[true,false,true]]'
    touch stop
    finishes_with 0
    rm stop pid.*
    background "${MPIRUN[@]}" -np 3 "$WAITS" all_are_even
    await test -s pid.0 -a -s pid.1 -a -s pid.2
    run -0 yawatch --attach "$WATCHER" --report report.json
    reports '[.slow_ranks, (.ranks | map(.in_mpi < 50))]' '[[],[true,true,true]]'
    touch stop
    finishes_with 0
}

names_slow_rank() {
    yastatus -v >shown
    grep -q 'slow  *rank 1 on .* is slow' shown
}

@test "a traced job has its slow rank in yastatus -v and yareport, and is not killed for it" {
    use_waits openmpi
    yasub --trace on --deadlock 3s -- "${MPIRUN[@]}" -np 3 "$WAITS" threads_and_naps
    await names_slow_rank
    grep -q 'IN MPI' shown
    touch stop
    yastatus --wait -j 1
    yastatus --json -j 1 | jq -e '.jobs[0].attempts[0].slow_ranks == [1]'
    yareport -o page.html 1
    grep -q '<p>rank 1 on .* is slow' page.html
    yaqueued --stop
}

# random_programs MPI FIRST-SEED
random_programs() {
    use_mpi "$1"
    build "scripted-$1" programs/scripted.c "$MPICC"
    python3 "$SRCDIR/tests/programs/random-waits.py" "$2" "${RANDOM_PROGRAMS:-8}" "$PROGRAMS/scripted-$1" "${MPIRUN[@]}"
}

@test "Open MPI: random programs get no wrong edge, and healthy ones no finding" { random_programs openmpi 0; }
@test "MPICH: random programs get no wrong edge, and healthy ones no finding" {
    only_in_wide_check
    random_programs mpich 1000
}
