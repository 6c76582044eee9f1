#!/usr/bin/env bats
# yahistory on a cluster's folder of reports.
# shellcheck disable=SC2016

load queue

HOSTILE=$'</td><script>alert(1)</script>\'"\\ \e[31m\n&amp;'
# The same without its escape sequence and its newline.
SHOWN=$'</td><script>alert(1)</script>\'"\\  &amp;'

page() {
    python3 "$SRCDIR/tests/programs/read-page.py" "$@"
}

# report ID [ATTEMPT [JOB]]: reports/ID.json, of a job that has just completed two hours on ten cores of two nodes.
# ATTEMPT and JOB are laid over it, and may use $now and $hostile.
report() {
    mkdir -p reports
    jq -n --arg id "$1" --arg hostile "$HOSTILE" '(now | floor) as $now | {format: 1,
        job: ({$id, name: "relax", user: "alice", account: "chem", partition: "cpu", cores: 10} + '"${3:-null}"'),
        attempts: [{attempt: 1, verdict: "completed", command: ["/spool/slurm_script"], program: "solver",
            started: ($now - 7200), ended: $now, suspects: [], longest: {deadlock: 1},
            ranks: [range(2) | {rank: ., host: "node\(.)"}]} + '"${2:-null}"']}' >"reports/$1.json"
}

# A job of each kind. They use 120 core-hours, and lose 20 and 5.
trial() {
    report 1
    report 2 '{verdict: "deadlock", quiet: 1800, diagnosis: ["deadlock: in job two"]}'
    report 120_3 '{verdict: "cancelled", program: "lmp", suspects: [1], ranks: [{host: "node0"}, {host: "node1", suspect: true}],
        spared: [{verdict: "stall", time: ($now - 2700), quiet: 900}]}' '{account: "bio", cores: 20, restarts: 1}'
    report 4 '{spared: [{verdict: "deadlock", time: ($now - 600), quiet: 60, recovered: ($now - 480)}]}'
    report 5 '{verdict: "failed", spared: [{verdict: "stall", time: ($now - 600), quiet: 60, recovered: ($now - 590)}]}' \
        '{account: null}'
}

# summary_is FILTER EXPECTED [OPTION...]: jq 1.7 prints 120.0 as it was written, unless it has computed with it.
summary_is() {
    local actual
    actual=$(yahistory --json "${@:3}" reports | jq -c ".summary | (.. | numbers) += 0 | $1")
    echo "$actual"
    [[ $actual == "$2" ]]
}

@test "hangs are counted in core-hours of the allocation, apart from the jobs that went on" {
    trial
    summary_is '[.jobs, .hung_jobs, .watched_core_hours, .lost_core_hours, .saveable_core_hours]' '[5,2,120,25,15]'
    summary_is '[.worst_jobs[] | [.id, .verdict, .killed, .quiet]]' '[["120_3","stall",false,3600],["2","deadlock",true,1800]]'
    summary_is '[.spared_finished, .spared_recovered, (.spared_jobs[] | .id, .outcome, .quiet)]' '[1,1,"4","completed",180,"5","failed",70]'
    summary_is '[.days | length, (map(.lost_core_hours) | add | round), (map(.hangs) | add)]' '[7,25,2]'
    summary_is '[.worst_jobs[].id, .hung_jobs]' '["120_3",2]' --top 1
    summary_is .jobs 1 -J lmp
    run -0 yahistory reports
    [[ $output == '5 jobs, from '*'; 2 hung'*'25.0 core-hours in hangs, of 120 watched (20.8%)'*'saved 15.0'* ]]
    [[ $output == *'The worst jobs'*'120_3 (restart 1)'*'bio'*'lmp'*'1h00m  20.0'*'would have been killed'*'completed'*'3m00s'* ]]
}

@test "the same is summed by account, partition, program and node" {
    trial
    local rows='[.by[][] | "\(.name) \(.jobs) \(.hung_jobs) \(.watched_core_hours) \(.lost_core_hours) \(.worst_job)"]'
    summary_is "$rows" '["bio 1 1 40 20 120_3","chem 3 1 60 5 2","(unknown) 1 0 20 0 null"]' --by account
    summary_is "$rows" '["cpu 5 2 120 25 120_3","lmp 1 1 40 20 120_3","solver 4 1 80 5 2"]' --by program --by partition
    summary_is "$rows" '["node1 5 2 60 22.5 120_3","node0 5 1 60 2.5 2"]' --by node
    [[ $(yahistory --by account reports | tr -s ' ') == *$'ACCOUNT JOBS HUNG SPARED WATCHED LOST SHARE WORST JOB\n bio 1 1 0 40.0 20.0 50.0% 120_3'* ]]
}

@test "a job belongs to the owner of its file, whatever the report says" {
    need_root
    trial
    chown nobody reports/2.json
    chown 54321 reports/120_3.json
    summary_is '[.by.user[].name, .worst_jobs[].user]' '["54321","nobody","root","54321","nobody"]'
    yahistory --html site.html reports
    run ! grep -r alice site.html site-jobs
    [[ $(yareport -o - reports/2.json | page /dev/stdin text) == *'Job 2: relax'*'user alice'*'belongs to nobody'* ]]
    chmod 600 reports/*
    for i in {10..20}; do
        cp reports/1.json "reports/$i.json"
    done
    chown nobody reports/??.json
    run -0 setpriv --bounding-set -dac_override,-dac_read_search yahistory reports
    [[ $output == *'reports/10.json: Permission denied'*'cannot read 3 more files'*'3 jobs, from'* ]]
}

@test "a bad file is passed over with its name and its cause" {
    report good
    report linked && mv reports/linked.json . && ln -s ../linked.json reports/symbolic.json
    report hard && ln reports/hard.json elsewhere
    mkfifo reports/fifo.json
    mkdir reports/folder.json
    truncate -s 65M reports/huge.json
    head -c 200 reports/good.json >reports/cut.json
    : >reports/empty.json
    jq -nc '{attempts: [range(70000) | {}]}' >reports/many.json
    echo '{"format": 2}' >reports/newer.json
    echo 7 >reports/$'\e[2Jnumber.json'
    echo draft >reports/good.json.a1b2c3
    report cores null '{cores: 1e12}'
    report negative '{quiet: -5}'
    report long '{started: 1}'
    report future '{ended: 1e300}'
    report word null '{cores: "many"}'
    run -0 --separate-stderr yahistory reports
    [[ $output == '1 job, from '*'of 20.0 watched'* ]]
    # shellcheck disable=SC2154
    for cause in 'symbolic.json: it is a symbolic link' 'hard.json: it has several hard links' \
        {fifo,folder}'.json: not a regular file' 'huge.json: larger than 64 MiB' {cut,empty}'.json: bad JSON in line' \
        'many.json: .* too many values' 'newer.json: .* newer yawatch' 'number.json: .* no attempt' \
        'cores.json: .*"cores" cannot be 1e+12' 'negative.json: .*"quiet" cannot be -5' 'long.json: .* more than a year' \
        'future.json: .*"ended" cannot' 'word.json: .*"cores" is not a number'; do
        grep "^yahistory: reports/$cause" <<<"$stderr"
    done
    summary_is .passed_over 15
    run -1 yahistory reports reports/cores.json
    run -1 yahistory reports missing
}

@test "damaged reports give sound metrics and pages" {
    mkdir reports
    (cd reports && python3 "$SRCDIR/tests/programs/damage-report.py" "$SRCDIR/tests/fixtures/report-1-timeline.json" 60)
    summary_is '[.jobs > 10, .jobs + .passed_over, .lost_core_hours <= .watched_core_hours]' '[true,60,true]'
    yahistory --prometheus --top 60 --html site.html reports >metrics
    run ! grep -vE '^(# (HELP|TYPE) .*|[a-z_]+(\{[a-z]+="[^"]*"\})? [0-9][0-9.e+-]*)$' metrics
    [[ $(cat site-jobs/* | page /dev/stdin outside) == '' ]]
}

@test "what users write stays text in the terminal, the JSON, the metrics and the pages" {
    report 1 '{verdict: "stall", quiet: 3600, program: $hostile, ranks: [{host: $hostile}]}' \
        '{id: $hostile, name: $hostile, account: $hostile, partition: $hostile}'
    mv reports/1.json "reports/${HOSTILE//\//}.json"
    for options in '--top 1' '--by account --by node'; do
        # shellcheck disable=SC2086
        run -0 yahistory $options reports
        [[ $output == *"$SHOWN"* && $output != *$'\e'* ]]
    done
    [[ $(yahistory --json reports | jq -r '.summary.by.node[0].name') == "$SHOWN" ]]
    yahistory --prometheus reports >metrics
    grep -Fx 'yawatch_history_account_lost_core_seconds{account="</td><script>alert(1)</script>'\''\"\\  &amp;"} 36000' metrics
    yahistory --html site.html reports
    [[ $(page site.html text) == *"$SHOWN"* && $(page site.html outside) =~ ^href=site-jobs/job-[0-9a-f]+\.html$ ]]
    [[ $(page site-jobs/*.html outside) == '' ]]
}

@test "the metrics have the totals and each breakdown, also before any job has ended" {
    mkdir reports
    yahistory --prometheus reports | grep -x 'yawatch_history_jobs 0'
    trial
    yahistory --prometheus --by node reports >metrics
    grep -x '# TYPE yawatch_history_lost_core_seconds gauge' metrics
    grep -x 'yawatch_history_lost_core_seconds 90000' metrics
    grep -x 'yawatch_history_spared_finished_jobs 1' metrics
    grep -x 'yawatch_history_node_hung_jobs{node="node1"} 2' metrics
    run ! grep account metrics
}

@test "the page links to private post-mortems of its jobs, and leaves none of an earlier page" {
    trial
    umask 0
    [[ $(yahistory --html 'my #1.html' reports) == 'my #1.html' ]]
    [[ $(page 'my #1.html' text) == *'25.0 core-hours lost'*'The last seven days'*'120_3'*'by user'*'by node'* ]]
    mapfile -t links < <(page 'my #1.html' outside | sed 's/^href=my%20%231-jobs/my #1-jobs/')
    ((${#links[@]} == 4))
    [[ $(page "${links[1]}" text) == *'Job 2: relax'*'account chem'*'deadlock: in job two'* ]]
    [[ $(stat -c %a 'my #1-jobs' 'my #1.html' "${links[@]}" | xargs) == '700 600 600 600 600 600' ]]
    touch 'my #1-jobs/notes'
    rm reports/2.json
    yahistory --html 'my #1.html' reports
    [[ ! -e ${links[1]} && -e ${links[0]} && -e 'my #1-jobs/notes' ]]
}

@test "a report too large to draw is still counted, and has no link" {
    report 1 '{verdict: "stall", quiet: 3600}'
    jq -c '.attempts[0].timeline = [range(300000) | []]' reports/1.json >large && mv large reports/1.json
    run -0 yahistory --html site.html reports
    [[ $output == *'no post-mortem of job 1: reports/1.json'*'too many values'* ]]
    [[ $(page site.html text) == *'10.0 core-hours lost'* && $(page site.html outside) == '' ]]
}

@test "one user's names are kept only up to a limit, and all the hours still count" {
    report 1 '{verdict: "stall", quiet: 3600, ranks: [range(25000) | {host: "n\(.)"}]}'
    summary_is '.by.node | [length, .[-1].name, (map(.lost_core_hours) | add | round)]' '[1001,"(other)",10]'
}

@test "older reports keep their view by label, and the queue's jobs can be summarised too" {
    report 1
    [[ $(yahistory --windows reports) == 'solver: 1 job; 0 of 1 attempt stalled'*'SUGGESTED'* ]]
    touch -d '3 days ago' reports/1.json
    summary_is .jobs 0 --since 1d
    cp "$SRCDIR/tests/fixtures/report-1.json" reports/1.json
    [[ $(yahistory reports) == *': 1 job; '*' stalled ('* && $(yahistory --by user reports) == '1 job, from '*"$(id -un)"* ]]
    yasub -J sleeper --silence 0.2s --retries 0 -- sleep 600
    run -1 yastatus --wait
    yahistory --html site.html
    [[ $(page site.html text) == *'1 job hung'* && $(page site-jobs/*.html text) == *'Job 1: sleeper'* ]]
}

@test "a mistake in the options, or a page that cannot be written, is refused with its cause" {
    report 1
    refused 2 'takes user, account, partition, program or node, not group' yahistory --by group reports
    refused 2 'from 1 to 10000, not 0' yahistory --top 0 reports
    refused 2 'choose one' yahistory --json --prometheus reports
    refused 2 'does not go with' yahistory --windows --by user reports
    refused 2 'needs the name of a file' yahistory --html - reports
    refused 1 'cannot write missing/site-jobs: No such file' yahistory --html missing/site.html reports
    ln -s reports link-jobs
    ln -s reports/1.json target.html
    refused 1 'cannot write link-jobs' yahistory --html link.html reports
    refused 1 'cannot write target.html: not a regular file' yahistory --html target.html reports
}
