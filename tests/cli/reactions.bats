#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

user_config() {
    mkdir -p "$XDG_CONFIG_HOME/yawatch"
    cat >"$XDG_CONFIG_HOME/yawatch/yawatch.conf"
}

setting() {
    local name=$1
    shift
    yawatch --show-config "$@" | sed -nE "s/^$name +=  *(.*[^ ]) +\((.*\/)?(.*)\)$/\1 \3/p" | paste -sd,
}

@test "flags beat the user's profile, the user's file, and the site's, in that order" {
    printf '[yawatch]\nstall = 1m\nslow = 1h\ngrace = 1s\ntime = 1d\n' >"$YAWATCH_SITE_CONFIG"
    user_config <<'EOF'
[yawatch]
stall = 2m
slow = 2h
grace = 2s
[profile.espresso]
match = pw.x ph.x
stall = 3m
slow = 3h
ignore = one
    two
EOF
    job=(--stall 4m -- sh -c 'mpirun /opt/qe/pw.x >out')
    [ "$(setting stall "${job[@]}")" = "4m flag" ]
    [ "$(setting slow "${job[@]}")" = "3h yawatch.conf:8" ]
    [ "$(setting grace "${job[@]}")" = "2s yawatch.conf:4" ]
    [ "$(setting time "${job[@]}")" = "1d site.conf:5" ]
    [ "$(setting deadlock "${job[@]}")" = "1m default" ]
    [ "$(setting ignore "${job[@]}")" = "one yawatch.conf:9,two yawatch.conf:9" ]
    [ "$(setting slow -- lmp)" = "2h yawatch.conf:3" ]
    [ "$(setting slow --profile Espresso)" = "3h yawatch.conf:8" ]
}

@test "a file saved on Windows, with tabs and capitals, takes effect" {
    printf '\357\273\277\r\n[YaWatch]\r\nSTALL\t:\t1S\r\nAfter_Error = OFF \r\n' | user_config
    run -75 yawatch -- sleep 600
    [[ $output != *unknown* ]]
}

@test "a bad setting is refused before the job starts, with file, line and cause" {
    while IFS='|' read -r text expected; do
        printf '%b' "$text" | user_config
        run -125 yawatch -- touch ran
        [[ $output == *"yawatch.conf:$expected"* ]] || { echo "$output"; false; }
    done <<'EOF'
[yawatch]\n\nstall = soon\n|3: stall: 'soon' is not a duration
[profile.unused]\ndone = (\n|2: done: bad pattern
[yawatch]\nstall = 1m\nStall = 2m\n|3: the key 'stall' appears twice
stall = 1m\n|1: this line comes before the first [section]
[yawatch]\non-stall = date +%s\n|2: on-stall: a lone %
\xff\xfe[\0y\0|1: this is not UTF-8
EOF
    [ ! -e ran ]
    YAWATCH_CONFIG=absent run -125 yawatch true
}

@test "a misspelt key gets a warning, and the job runs" {
    printf '[yawatch]\ndedlock = 5m\n' | user_config
    run -0 yawatch -- echo ran
    [[ $output == *"yawatch.conf:2: unknown key 'dedlock'"*ran ]]
}

@test "the site's dry-run pauses kills while it stands, whatever the flags" {
    background yawatch --stall 3s --no-dry-run --report report.json -- sh -c \
        'printf "[yawatch]\ndry-run = yes\n" >"$YAWATCH_SITE_CONFIG"; exec sleep 600'
    logged "dry run"
    echo '[yawatch' >"$YAWATCH_SITE_CONFIG.new"
    mv "$YAWATCH_SITE_CONFIG.new" "$YAWATCH_SITE_CONFIG"
    logged "nothing is ended until"
    rm "$YAWATCH_SITE_CONFIG"
    finishes_with 75
    reports '.spared | length' 1
}

@test "the parser agrees with Python's configparser" {
    python3 "$SRCDIR/tests/programs/ini-oracle.py" "$BUILDDIR/tests/programs/ini-dump"
}

@test "--done ends a job that hangs in shutdown, as completed" {
    use_mpi openmpi
    run -0 yawatch --after-error 1s --done 'JOB DONE' --retries 1 --report report.json -- "${MPIRUN[@]}" -np 2 "$RANKS" hang-in-shutdown
    [ "$(verdicts)" = completed ]
    gone "$(<pid.1)"
}

@test "--on-stall runs before the kill, with the report, and within its time limit" {
    use_mpi openmpi
    run -75 yawatch "${QUICK[@]}" --on-stall-time 6s --on-stall \
        'kill -0 $YAWATCH_PIDS && cp "$YAWATCH_REPORT" report.json && cat >piped &&
         echo "$YAWATCH_VERDICT $YAWATCH_SUSPECTS $YAWATCH_SUSPECT_PIDS" >told; sleep 600' \
        -- "${MPIRUN[@]}" -np 3 "$RANKS" odd-one-out
    [ "$(<told)" = "deadlock 1 $(<pid.1)" ]
    reports .suspects '[1]'
    cmp report.json piped
    [[ $output == *"had not finished"* ]]
    await nothing_runs
}

@test "reruns stop once two attempts deadlock in the same place" {
    use_mpi mpich
    run -75 yawatch "${QUICK[@]}" --retries 5 --report report.json -- "${MPIRUN[@]}" -np 2 "$RANKS" deadlock
    [ "$(verdicts)" = "deadlock deadlock" ]
    [[ $output == *"a bug in the program"* ]]
}

@test "LAMMPS, stalled in mid-run, resumes through --restart and reaches its last step" {
    use_mpi openmpi
    need_program lmp
    build fault-shim.so scenarios/programs/fault-shim.c mpicc.openmpi -shared -fPIC
    cp "$SRCDIR/tests/scenarios/inputs/liquid.lammps" .
    lammps=(lmp -in liquid.lammps -var steps 1000 -var seconds 600 -var checkpoint 100)
    run -0 yawatch "${QUICK[@]}" --retries 1 --report report.json --restart "${MPIRUN[*]} -np 2 ${lammps[*]} -var resume 1" -- \
        "${MPIRUN[@]}" -np 2 -x LD_PRELOAD="$PROGRAMS/fault-shim.so" -x SHIM_FAULT=drop-sends -x SHIM_CALL=2500 "${lammps[@]}"
    [ "$(verdicts)" = "deadlock completed" ]
    awk '$1 == "Step" { getline; first = $1; getline; last = $1 } END { exit !(first >= 100 && first < 1000 && last == 1000) }' log.lammps
}

@test "--done in a script ends only the launch, and later steps still run" {
    use_mpi openmpi
    options=(--after-error 1s --done 'JOB DONE' --report report.json)
    run -5 yawatch "${options[@]}" -- sh -c '"$@" "$0" hang-in-shutdown; "$@" sleep 2 && exit 5' "$RANKS" "${MPIRUN[@]}" -np 2
    [ "$(verdicts)" = failed ]
    run -0 yawatch "${options[@]}" -- sh -c '"$@" "$0" hang-in-shutdown >OUTPUT; exit' "$RANKS" "${MPIRUN[@]}" -np 2
    [ "$(verdicts)" = completed ]
}

@test "the diagnosis for a warning wakes a sleeper, which is not taken for a nap" {
    run -75 yawatch --stall 4s --nap 1h --on-warning true --capture rounds -- sleep infinity
    jq -se 'map(select(.described).reason) | length > 0 and all(. != "nap")' rounds
}

@test "a snooze is confirmed in a terminal, and is silent elsewhere" {
    background yawatch -- sh -c 'echo started; exec sleep infinity'
    logged started
    run -0 yawatch --snooze "$WATCHER" 90m
    [[ -z $output ]]
    run -0 python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' yawatch --snooze "$WATCHER" 90m </dev/null
    [[ $output == 'yawatch: snoozed: the job gets 1h30m more'* ]]
}

@test "ptrace's breakpoints pass their trial each time, also for a caller that blocks SIGTRAP" {
    yawatch --doctor >bare
    seq 100 | xargs -P 6 -I{} env --block-signal=TRAP yawatch --doctor >blocked
    [[ $(grep 'by ptrace' blocked | sort -u) == "$(grep 'by ptrace' bare)" ]]
}

@test "what an agent has forked is no rank by the variables of the agent's own launcher" {
    printf '%s\n' 'import os, signal' 'if os.fork() and not os.fork():' \
        '    os.execvpe("sleep", ["sleep", "infinity"], {**os.environ, "RANK": "0", "WORLD_SIZE": "1"})' 'signal.pause()' >torchrun
    run yawatch --stall 2s --silence 10s --grace 1s --report report.json -- \
        env OMPI_COMM_WORLD_RANK=7 OMPI_COMM_WORLD_SIZE=8 /usr/bin/python3 torchrun
    reports '.ranks | map(.rank)' '[0]'
}
