#!/usr/bin/env bats
# Submitting, running, rerunning and cancelling jobs.
# shellcheck disable=SC2016

load queue

@test "the first client starts the queue, and the job runs as its submitter would run it" {
    mkdir elsewhere
    (cd elsewhere && ulimit -S -f 1 && ONLY_FIRST=1 yastatus)
    umask 027
    ulimit -S -s 4321
    id=$(GREETING='two  words' yasub sh -c \
        'echo "$PWD|$GREETING|$ONLY_FIRST|$(umask)|$(ulimit -s)|$YAWATCH_JOB_ID|$YAWATCH_NCPUS|$(cat)"')
    [[ $id == 1 ]]
    yastatus --wait -j "$id"
    [[ $(<yawatch-1.1.out) == "$PWD|two  words||0027|4321|1|1|" ]]
    [[ $(stat -c %a yawatch-1.1.out) == 640 ]]
}

@test "a job inherits no descriptor and no ignored or blocked signal from whoever started the queue" {
    (trap '' INT QUIT USR1 && yaqueued 7>held-open)
    yasub -o out -- sh -c 'ls -l /proc/$$/fd; exec grep -E "^Sig(Ign|Blk)" /proc/self/status'
    yastatus --wait
    run ! grep -E "held-open|socket:|$YAWATCH_STATE_DIR" out
    [[ $(grep -cE '^Sig...:.*[08]0000000$' out) == 2 ]]
}

@test "the listings keep their formats, and hide finished jobs unless asked" {
    start_queue 1
    yasub false
    submit_gated -J 'second one'
    yasub true
    started 2
    [[ $(yastatus) == $'2   RUNNING\n3   TO_DO' ]]
    [[ $(yastatus --jobs 3 1 1-2) == $'1   DONE\n2   RUNNING\n3   TO_DO' ]]
    [[ $(yastatus -i -j 2) == $'task_id=2\tstatus=RUNNING\tlabel=second one\tip='"$(uname -n)" ]]
    [[ $(yastatus -i -J true) == $'task_id=3\tstatus=TO_DO\tlabel=true\tip=-' ]]
    [[ $(yastatus --json | jq -c '[.format, (.jobs[] | [.id, .outcome, [.attempts[].exit_status]])]') == \
        '[1,[1,"failed",[1]],[2,null,[]],[3,null,[]]]' ]]
    touch open
    yastatus --wait -j 2 3
    refused 1 'job 1: failed (exit status 1)' yastatus --wait
}

stalls_once_and_completes() {
    build_ranks "mpicc.$1"
    yasub --stall 5 --grace 1 --report report.json -- "mpirun.$1" "${@:2}" -np 2 ./ranks
    yastatus --wait
    [[ $(verdicts 1) == 'stall completed' ]]
    grep -q 'attempt 1: the sum is 3' yawatch-1.1.out
    grep -q 'yawatch: stall' yawatch-1.1.out
    [[ $(<yawatch-1.2.out) == 'attempt 2: the sum is 3' ]]
    [[ $(jq -cS .attempts report.json) == "$(job 1 .attempts | jq -cS .)" ]]
}

@test "an Open MPI job that stalls is reaped and requeued, and each attempt's output is kept" {
    # Without TCP, or Open MPI 5 may complain of the machine's interfaces in the job's output.
    stalls_once_and_completes openmpi --oversubscribe --mca btl self,vader
}

@test "an MPICH job that stalls is reaped and requeued, and each attempt's output is kept" {
    stalls_once_and_completes mpich
}

@test "a job is requeued twice by default, after a pause the second time, or as the configuration says" {
    start_queue 2
    yasub --stall 0.3 -o all.out -- sh -c 'echo "try $YAWATCH_ATTEMPT"; exec sleep 600'
    printf '[yawatch]\nretries = 0\n' >"$YAWATCH_SITE_CONFIG"
    yasub --stall 0.3 sleep 600
    run -1 yastatus --wait
    [[ $(verdicts 1) == 'stall stall stall' && $(verdicts 2) == stall ]]
    job_is 1 '.attempts[2].started - .attempts[1].ended >= 1.99' true
    [[ $(grep ^try all.out | xargs) == 'try 1 try 2 try 3' ]]
}

@test "yacancel takes ids, ranges and labels, and reaps what runs" {
    start_queue 1
    submit_gated
    for label in a a b '*' c; do
        submit_gated -J "$label"
    done
    started 1
    yacancel 2-3
    yacancel --label '*'
    [[ $(yastatus) == $'1   RUNNING\n4   TO_DO\n6   TO_DO' ]]
    yacancel 6,4 1
    run -1 yastatus --wait
    [[ $(yastatus --json | jq -c '[.jobs[].outcome] | unique') == '["cancelled"]' ]]
    [[ $(verdicts 1) == cancelled && -z $(verdicts 4) ]]
    gone "$(<started.1.1)"
    yacancel 1
}

@test "a script is copied at submission, and the command line beats its #YA lines" {
    start_queue 4
    printf '%s\n' '#!/bin/bash -u' '#YA -n 3 -J from-script' '#YA --output "my %x.out" --error=%j.err --hold' \
        'echo "${BASH_VERSION:+bash} $YAWATCH_NCPUS $1"; echo oops >&2' >job.sh
    yasub -n2 job.sh 'an argument'
    echo 'exit 9' >job.sh
    yactl release 1
    yastatus --wait
    [[ $(<'my from-script.out') == 'bash 2 an argument' && $(<1.err) == oops ]]
}

@test "a script runs when saved with CRLF and a BOM, or piped in" {
    printf '\xef\xbb\xbf#!/bin/sh\r\n#ya -o crlf.out\r\nif true; then\r\n  echo ran\r\nfi\r\n' >job.sh
    yasub job.sh
    printf '#YA -o piped.out\necho piped\n' | yasub -
    yastatus --wait
    [[ $(<crlf.out) == ran && $(<piped.out) == piped ]]
}

@test "a file that only shares a command's name is not taken for a script" {
    echo 'exit 9' >true
    yasub true
    yastatus --wait
}

@test "an output file is emptied for a new job, but never under another job of an array" {
    echo stale | tee own.out shared.out
    mkdir sub
    yasub -D sub -o ../own.out pwd
    yasub --array 1-2 -o shared.out -- sh -c 'echo "$YAWATCH_ARRAY_INDEX"'
    yastatus --wait
    [[ $(<own.out) == "$PWD/sub" && $(sort shared.out | xargs) == '1 2 stale' ]]
    echo stale >yawatch-4.2.out
    yasub -e 100%%t.err -- sh -c 'echo out; echo err >&2'
    yastatus --wait
    yactl rerun 4
    yastatus --wait
    [[ $(cat yawatch-4.2.out 100%t.err | xargs) == 'out err err' ]]
}

@test "higher priorities start first, and a held job waits for its release" {
    start_queue 1
    submit_gated
    started 1
    for priority in 0 -5 7 0 0; do
        yasub --priority "$priority" -- sh -c 'echo "$YAWATCH_JOB_ID" >>order'
    done
    yactl priority --to 3 5
    yactl hold 2
    touch open
    yastatus --wait -j 3-6
    job_is 2 .reason held
    yactl release --all
    yastatus --wait
    [[ $(xargs <order) == '4 5 6 3 2' ]]
}

@test "an array prints a range of ids, and runs no more at once than it asks" {
    start_queue 8
    [[ $(submit_gated --array 10-40:10%2 -o '%A_%a.out') == 1-4 ]]
    started 1
    started 2
    job_is 3 .reason 'its array runs 2 at a time'
    touch open
    yastatus --wait -j 1-4
    [[ $(echo ./*.out) == './1_10.out ./1_20.out ./1_30.out ./1_40.out' ]]
}

@test "--after waits for completion and gives up on a failure, and a rerun keeps the order" {
    start_queue 4
    yasub -- sh -c "$GATED; test -e fixed && touch made"
    yasub --after 1 test -e made
    yasub --after-any 2 true
    job_is 2 .reason 'runs after job 1'
    touch open
    yastatus --wait -j 3
    job_is 2 '"\(.outcome): \(.reason)"' 'cancelled: job 1 did not complete'
    run -0 yasub --after 1 true
    [[ $output == *'job 1 did not complete, so this one is cancelled'* ]]
    refused 1 'job 2 runs after job 1, which did not complete; rerun that one too' yactl rerun 2
    touch fixed
    [[ $(yactl rerun --failed --all) == 'rerun: 3 jobs' ]]
    yastatus --wait
    [[ $(verdicts 1) == 'failed completed' && $(verdicts 3) == completed ]]
}

@test "cancelling a waiting job cancels those that run after it" {
    yasub --hold --array 1-2 true
    yasub --after 2 --array 1-2 true
    yasub --after 1 true
    yasub --after 4 true
    yacancel 2
    [[ $(yastatus) == $'1   TO_DO\n5   TO_DO' ]]
    job_is 6 .reason 'job 4 did not complete'
}

@test "purging forgets finished jobs and their environments, and no id comes back" {
    yasub --hold true
    TOKEN=purged-secret yasub true
    yastatus --wait -j 2
    [[ $(yactl purge --older-than 1d) == 'purge: 0 jobs' ]]
    refused 1 'job 1 has not ended' yactl purge 1
    [[ $(yactl purge --all) == 'purge: 1 job' ]]
    refused 1 'there is no job 2' yastatus -j 2
    yaqueued --stop
    run ! grep -rq purged-secret "$YAWATCH_STATE_DIR"
    [[ $(yasub true) == 3 && -e yawatch-2.1.out ]]
}

@test "listings and changes reach past one page" {
    yasub --hold --array 1-4500 true
    [[ $(yastatus | cut -d ' ' -f 1) == "$(seq 4500)" ]]
    [[ $(yastatus --json | jq '.jobs | length') == 4500 ]]
    yacancel 2-4499
    [[ $(yastatus) == $'1   TO_DO\n4500   TO_DO' ]]
}

@test "a job that submits jobs hands on nothing of its own" {
    yasub --array 7 -- yasub -o inner.out printenv
    yastatus --wait -j 1
    yastatus --wait
    grep -qx YAWATCH_JOB_ID=2 inner.out
    run ! grep ARRAY_INDEX inner.out
}

@test "purging a job that did not complete does not free those that run after it" {
    yasub --hold true
    yasub --after 1 true
    yasub true
    yasub --after 3 true
    yacancel 1
    yastatus --wait -j 4
    yactl purge 1 3
    refused 1 'job 2 runs after job 1, which did not complete and was purged' yactl rerun 2
    yactl rerun 4
    yastatus --wait -j 4
}
