#!/usr/bin/env bats
# The morning after: being told, a table that explains, and rerunning what was fixed.
# shellcheck disable=SC2016

load queue

logged() {
    grep -q -- "$1" "$YAWATCH_STATE_DIR/yaqueued.log"
}

@test "yawatch runs --on-end once, after the last attempt and after a signal" {
    local hook='{ echo "$YAWATCH_EVENT $YAWATCH_VERDICT $(jq ".attempts | length" "$YAWATCH_REPORT")"; cat; } >>told'
    run -75 yawatch --stall 0.5s --retries 1 --on-end "$hook" -- sleep 999
    [[ $(<told) == $'end stall 2\nstall in attempt 2: the script is '* ]]
    rm told
    run -143 yawatch --on-end "$hook" -- sh -c 'kill $(ps -o ppid= $PPID); exec sleep 999'
    [[ $(<told) == $'end cancelled 1\ncancelled' ]]
    run -3 yawatch --on-end 'exit 9' -- sh -c 'exit 3'
    [[ $output == *'the --on-end command failed with status 9'* ]]
}

@test "--on-end runs once for a whole array, in its folder and environment, and again after a rerun" {
    TOKEN=mine yasub -J 'a $(sweep)' --array 1-4 --on-end '{ echo "$TOKEN $YAWATCH_JOB_ID $YAWATCH_VERDICT $YAWATCH_FAILED"; cat; } >>told' \
        -- sh -c '[ $YAWATCH_ARRAY_INDEX != 2 ] || [ -e fixed ] || { echo no input >&2; exit 3; }'
    await logged 'job 1-4: the --on-end command succeeded'
    [[ $(<told) == 'mine 1-4 failed 2
Jobs 1-4 (a $(sweep)): 3 completed, 1 failed
  job 2 [2]: failed: exit status 3: no input
To run those again: yactl rerun 2' ]]
    touch fixed
    yactl rerun 2
    await grep -qx 'mine 1-4 completed ' told
    yasub --hold false
    yacancel 5
    yasub --after 5 --array 1-3 --on-end 'echo "$YAWATCH_JOB_ID $YAWATCH_VERDICT" >>abandoned' true
    await logged 'job 6-8: the --on-end command succeeded'
    [[ $(<abandoned) == '6-8 cancelled' && $(grep -c ^mine told) == 2 ]]
}

@test "a queue that is killed neither forgets --on-end nor repeats it" {
    submit_gated --on-end 'echo begun >>told; until [ -e heard ]; do sleep 0.05; done'
    started 1
    kill_and_await "$(queue_pid)"
    touch open
    yastatus --wait
    await test -s told
    kill_and_await "$(queue_pid)"
    yactl purge 1
    touch heard
    await logged 'the --on-end command succeeded'
    [[ $(<told) == begun ]]
    run ! compgen -G "$YAWATCH_STATE_DIR/on-end-*"
}

@test "an --on-end command that hangs or fails holds up nothing, and is logged" {
    yasub --on-end 'until [ -e heard ]; do sleep 0.05; done' true
    yasub --after 1 --on-end 'echo no mailer >&2; exit 4' true
    yasub --after 2 --on-stall-time 0.2s --on-end 'sleep 999' true
    await logged 'job 2: the --on-end command failed with status 4: no mailer'
    await logged 'job 3: the --on-end command had not finished after 0.2s'
    touch heard
    await logged 'job 1: the --on-end command succeeded'
}

@test "the table gives each reason in the job's own words, with totals and the command that reruns" {
    yasub -J missing -- cat no-such-input
    yasub -J killed -- sh -c 'kill -SEGV $$'
    yasub -J stuck --stall 0.5s --retries 1 -- sh -c 'sleep 999; exit'
    yasub -J crashed -- sh -c 'echo "mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal 11 (Segmentation fault)."; echo done'
    yasub -J fine --array 7-8 true
    run -1 yastatus --wait
    run -0 yastatus -l
    [[ ${lines[1]} == *' exit status 1: cat: no-such-input: No such file or directory'* ]]
    [[ ${lines[2]} == *' exit status 139 (Segmentation fault)'* ]]
    [[ ${lines[3]} == *' the script is '*', running sleep'* ]]
    [[ ${lines[4]} == ' 4  completed '*' completed, but a rank crashed: mpirun noticed that process rank 1 '* ]]
    [[ ${lines[7]} == '6 jobs: 2 failed, 1 stall, 1 completed with an error, 2 completed; 0.'*' core-hours' ]]
    [[ ${lines[8]} == 'To run the failures again: yactl rerun 1-3' ]]
    COLUMNS=80 yastatus -l | grep -Fx 'Job 1: exit status 1: cat: no-such-input: No such file or directory'
    job_is 3 '(.run_seconds - ([.attempts[] | .ended - .started] | add) | fabs < 0.01) and (.attempts | length) == 2' true
    [[ $(yastatus --outcome | paste -sd ' ') == 'failed failed stall completed completed completed' ]]
    [[ $(yastatus --failed | paste -sd ,) == '1   DONE,2   DONE,3   DONE' ]]
    [[ $(yastatus --since 1h | wc -l) == 6 && -z $(yastatus --since 0) && $(yastatus -J 'fine[8]') == '6   DONE' ]]
    refused 2 'do not go with --wait' yastatus --failed --wait
    yahistory --json | jq -e '.groups | map(select(.failures == 1).name) | sort == ["killed", "missing"]'
    [[ $(yareport 1-6) == yawatch-1-6.html ]]
    [[ $(grep -c "^<tr><td>.*class='when'" yawatch-1-6.html) == 6 && $(grep -c "<h2 id='job-" yawatch-1-6.html) == 4 ]]
}

@test "a rerun says that its script has changed, and takes the new one and new options when told to" {
    start_queue 2
    mkdir elsewhere
    printf '#!/bin/sh\n#YA -o old.out\nexit 3\n' >job.sh
    yasub -D elsewhere -o chosen.out job.sh
    run -1 yastatus --wait
    run -0 yactl rerun 1
    [[ $output == 'rerun: 1 job' ]]
    run -1 yastatus --wait
    printf '#!/bin/bash\r\n#YA -o old.out\r\n#YA -n 2\r\necho "${BASH:+bash} $YAWATCH_NCPUS"\r\n[ -e ../go ] || sleep 999\r\n' >job.sh
    run -0 yactl rerun 1
    [[ $output == *"$PWD/job.sh has changed since job 1 was submitted"*--new-script* ]]
    refused 1 'exit status 3' yastatus --wait
    yactl rerun --new-script 1 -- --stall 0.5s --retries 0
    refused 1 'job 1: stall' yastatus --wait
    [[ $(<elsewhere/chosen.out) == 'bash 2'* && $(verdicts 1) == 'failed failed failed stall' ]]
    refused 1 'cannot change --array' yactl rerun 1 -- --array 1-2
    refused 1 'it needs 3 cores' yactl rerun 1 -- -n 3
    rm job.sh
    refused 1 'job.sh: No such file' yactl rerun --new-script 1
    job_is 1 '"\(.state) \(.cores)"' 'DONE 2'
}

@test "a new script gets the cores that it needs, and a warning for a line that it has lost" {
    start_queue 2
    printf '#YA --stall 1h\n: mpirun -np 1 x\nexit 1\n' >job.sh
    yasub job.sh
    run -1 yastatus --wait
    printf ': mpirun -np 2 x\n[ $YAWATCH_NCPUS = 2 ]\n' >job.sh
    run -0 yactl rerun --new-script 1
    [[ $output == *'Their options still hold'* ]]
    yastatus --wait
}

@test "new options are refused while another job of the array would get them too" {
    yasub --hold --array 1-2 false
    yactl release 1
    run -1 yastatus --wait -j 1
    refused 1 'job 1 shares its script and options with job 2, which has not ended' yactl rerun 1 -- --stall 1h
}
