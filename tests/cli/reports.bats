#!/usr/bin/env bats
# yareport and yahistory.
# shellcheck disable=SC2016

load queue

HOSTILE='</title></pre><script>alert(1)</script><img src=x>'\''"&amp;'

# page FILE QUESTION...: what tests/programs/read-page.py finds in it.
page() {
    python3 "$SRCDIR/tests/programs/read-page.py" "$@"
}

# report FILE VERDICT [JSON]: one attempt of an hour on four ranks, with JSON laid over it.
report() {
    jq -n --arg verdict "$2" '{format: 1, attempts: [{attempt: 1, $verdict, command: ["/opt/solver"], started: (now - 3600),
        ended: now, suspects: [], longest: {deadlock: 1, stall: 10, silence: 30},
        ranks: [range(4) | {rank: ., host: "node\(. / 2 | floor)"}]} * ('"${3:-null}"' // {})]}' >"$1"
}

@test "a queued job's page shows the sleepers, the error and the verdict, and its text stays text" {
    build_ranks mpicc.openmpi
    yasub -J "$HOSTILE" --stall 3s --grace 1s -- mpirun.openmpi --oversubscribe -np 2 \
        sh -c 'echo "mca_btl_tcp_frag_recv: readv failed: Connection reset by peer (104) $1"; exec ./ranks' - "$HOSTILE"
    yastatus --wait
    [[ $(yareport 1) == yawatch-1.html ]]
    run -0 page yawatch-1.html text
    [[ $output == *"Job 1: $HOSTILE"*'Attempt 1: stall'*'stall at '*"(104) $HOSTILE"*'Where the ranks were'*'2 ranks: 0-1'*'Attempt 2: completed'* ]]
    [[ $(page yawatch-1.html outside) == '' ]]
    job_is 1 '.attempts[0].timeline[0] | "\(.cpu | length) \(.cpu[1][-1:]) \(.quiet[-1:]) \(.output[-1] > 100) \(.errors != [])"' '2 a u true true'
    job_is 1 '.attempts[0] | .longest.stall >= 3 and .signatures[0].time > .started and .program == "ranks"' true
    run -0 yahistory
    [[ $output == "$HOSTILE: 1 job; 1 of 2 attempts stalled (50.0%)"* ]]
}

@test "a week of 1,000 ranks gives a small page, with a pixel for each rank and a merged tree" {
    "$BUILDDIR/tests/programs/long-report" 1000 7 >week.json
    yareport week.json
    (($(stat -c %s week.html) < 600000))
    [[ $(page week.html darkest) == $'148x1000 none\n200x1000 617' ]]
    run -0 page week.html text
    [[ $output == *'Its last minutes'*'main (scf.f90:7)'*'1000 ranks: 0-999'*'halo (scf.f90:88)'*'rank 617'*'997 ranks: 0-615, 619-999'* ]]
    [[ $output != *opal_progress* ]]
}

@test "the oldest report is drawn, and so is any damaged one that is still a report" {
    yareport -o - - <"$SRCDIR/tests/fixtures/report-1.json" >old.html
    [[ $(page old.html text) == *'No timeline was kept'* ]]
    yahistory "$SRCDIR/tests/fixtures/report-1.json"
    python3 "$SRCDIR/tests/programs/damage-report.py" "$SRCDIR/tests/fixtures/report-1-timeline.json" 60
    for file in damaged-*.json; do
        yareport "$file" >/dev/null
    done
    [[ $(cat damaged-*.html | page /dev/stdin outside) == '' ]]
    yahistory damaged-*.json >/dev/null
    yahistory --json damaged-*.json | jq -e '[.groups[].jobs] | add == 60'
}

@test "what is no report, or no job, is refused with its cause" {
    printf '{\n"format": 1,\n]' >broken.json
    echo '{"format": 2, "attempts": []}' >newer.json
    echo '[]' >other.json
    refused 1 'broken.json:3: not a report' yareport broken.json
    refused 1 'needs a newer yawatch' yareport newer.json
    refused 1 'other.json: not a report' yareport other.json
    refused 1 'cannot read missing: No such file' yareport missing
    refused 1 'cannot read .: Is a directory' yareport .
    refused 2 'name one job id' yareport
    refused 1 'no job 7' yareport 7
    yasub --hold true
    refused 1 'no attempt of job 1 has ended' yareport 1
    report good.json completed
    refused 1 'cannot write /dev/full: No space' yareport -o /dev/full good.json
    [[ $(yahistory) == 'No job has ended yet.' && $(yahistory -J other) == 'No such job has ended yet.' ]]
    run -1 yahistory missing
    [[ $output != *'ended yet'* ]]
    [[ $(yareport -o - good.json) == *'<th>Host<th>Started'* ]]
    run -1 yahistory broken.json good.json
    [[ $output == *'broken.json:3'*'solver: 1 job'* ]]
}

@test "history counts stalls, their cost and their nodes, and names what a dry run would have killed" {
    report a.json deadlock '{quiet: 900}'
    report b.json stall '{quiet: 1800, suspects: [3], ranks: [range(4) | {rank: ., host: "node\(. / 2 | floor)", suspect: (. == 3)}]}'
    report c.json completed '{spared: [{verdict: "deadlock"}], longest: {deadlock: 70}}'
    report d.json failed
    report e.json completed '{command: ["mpirun", "lmp"], program: "lmp", ended: 1000}'
    yahistory --json ./?.json >history
    jq -e '.groups[0] | .name == "solver" and .stall_rate == 0.5 and .stuck_core_hours == 3 and (.reaped_core_hours | round) == 8
        and .worst_nodes == [{host: "node1", stalls: 2, attempts: 4}, {host: "node0", stalls: 1, attempts: 4}]
        and .spared == [{id: null, file: "./c.json", verdict: "deadlock"}]
        and .windows.deadlock == {longest: 70, default: 60, suggested: 240}' history
    [[ $(yahistory --json -J lmp ./?.json | jq -c '[.groups[].name]') == '["lmp"]' ]]
    [[ $(yahistory --json --since 1d ./?.json | jq -c '[.groups[].name]') == '["solver"]' ]]
    [[ $(yahistory ./?.json) == *'would have killed 1 that finished: ./c.json (deadlock)'* ]]
}

@test "a window shorter than its default is suggested only after ten healthy runs" {
    for i in {0..9}; do
        report "$i.json" completed
    done
    [[ $(yahistory --json [1-9].json | jq '[.groups[0].windows[].suggested] == [60, 60, 600, 7200, null]') == true ]]
    [[ $(yahistory --json ./?.json | jq '[.groups[0].windows[].suggested] == [60, 60, 120, 7200, 600]') == true ]]
}
