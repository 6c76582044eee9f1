#!/usr/bin/env bats
# What yawatch has seen of a hang is not lost.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

@test "a dry run that is ended from outside keeps its diagnosis, and counts as a stall" {
    use_mpi openmpi
    background yawatch "${QUICK[@]}" --dry-run --report report.json -- "${MPIRUN[@]}" -np 3 "$RANKS" odd-one-out
    logged "dry run"
    kill -TERM "$WATCHER"
    await gone "$WATCHER"
    reports '[.suspects, .ranks[1].call, (.diagnosis[0] | test("^deadlock")), .spared[-1].recovered]' '[[1],"MPI_Recv",true,null]'
    yahistory --json report.json | jq -e '.groups[0] | .stalls == 1 and .stuck_core_hours >= 3 / 3600 and .spared == []'
    yawatch --scan --json log | jq -e '.verdict == "deadlock" and .verdict_line.dry_run'
}

@test "a dry run that had recovered before it was ended is no stall" {
    background yawatch --stall 1s --dry-run --report report.json -- \
        sh -c 'trap : USR1; sleep 600 & wait; kill $!; i=0; while :; do echo "step $((i += 1))"; done'
    logged "dry run"
    kill -USR1 "$WATCHER"
    logged recovered
    kill -TERM "$WATCHER"
    finishes_with 143
    reports '[.verdict, .spared[0].recovered > 0]' '["cancelled",true]'
    jq -e '.attempts[0] | (.diagnosis == []) == (.spared | all(.recovered))' report.json
}

@test "a reap without --report leaves one, and says how to draw it" {
    export YAWATCH_STATE_DIR="$PWD/my state"
    yawatch true
    [ ! -e "$YAWATCH_STATE_DIR" ]
    run -0 yawatch "${QUICK[@]}" --retries 1 -- sh -c '[ "$YAWATCH_ATTEMPT" = 2 ] || exec sleep 600'
    eval "$(sed -n 's/^yawatch: a report is kept; to draw it: //p' <<<"$output")"
    grep -q 'The whole run' "$YAWATCH_STATE_DIR"/reports/*.html
    [ "$(stat -c %a "$YAWATCH_STATE_DIR/reports")" = 700 ]
    yahistory --json "$YAWATCH_STATE_DIR/reports" | jq -e '.groups[0] | .attempts == 2 and .stalls == 1 and .windows.nap.default == 7200'
}

@test "the folder of reports is bounded, and only its own files are removed" {
    unset YAWATCH_STATE_DIR
    folder=$XDG_STATE_HOME/yawatch/reports
    mkdir -p "$folder"
    touch "$folder"/20010101T000{100..220}Z-node-1.json "$folder"/{mine.json,20010101T000100Z-node-1.html}
    run -124 yawatch --time 0.2s -- sleep 600
    [ "$(find "$folder" -type f | wc -l)" = 101 ]
    ls "$folder"/{mine,20010101T000122Z-node-1}.json
    truncate -s 101M "$folder/20010101T000219Z-node-1.json"
    run -124 yawatch --time 0.2s -- sleep 600
    [ "$(find "$folder" -type f | wc -l)" = 4 ]
}

@test "a folder that cannot be made costs one warning" {
    touch "$YAWATCH_STATE_DIR"
    run -124 yawatch --time 0.2s -- sleep 600
    [[ $output == *"warning: no report is kept: cannot make $YAWATCH_STATE_DIR/reports"* ]]
}

@test "--scan knows yawatch's own verdicts" {
    run -75 yawatch --stall 1s -- sh -c 'seq 3; exec sleep 600'
    echo "$output" >log
    run -0 yawatch --scan log
    [[ $output == "log: cause: none"*"verdict, line $(grep -n '^yawatch: stall' log | cut -d: -f1): stall: "* ]]
    while IFS='|' read -r text expected; do
        actual=$(printf '%b' "$text" | yawatch --scan --json | jq -c '[.verdict, .cause, .verdict_line.line]')
        [ "$actual" = "$expected" ] || { echo "$text: $actual"; false; }
    done <<'EOF'
a\n12:00 yawatch: deadlock: held (cause: transport)\r\n|["deadlock","transport",2]
yawatch: stall: a\nyawatch: time-limit: b|["time-limit","none",2]
yawatch: stall: a (cause: setup)\nyawatch: the job has recovered, and is making progress again\n|[null,"none",null]
yawatch: warning: stall: a\nmyawatch: stall: b\nyawatch: stall\n|[null,"none",null]
EOF
}
