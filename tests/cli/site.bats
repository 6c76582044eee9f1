#!/usr/bin/env bats
# The site's file, and what Slurm's plugin leaves as it was.

load site

# mode_is MODE [VARIABLE=VALUE...]
mode_is() {
    run -0 env "${@:2}" yawatch --show-config
    [[ ${lines[-1]} == "# The site's mode for your batch jobs: $1" ]]
}

@test "a site starts as a dry run, and the mildest of a job's own modes holds" {
    printf '[site]\nquiet = yes\n' >"$YAWATCH_SITE_CONFIG"
    mode_is 'dry-run, quiet'
    printf '%s\r\n' '[Site]' '[site.partition.short, gpu*]' 'Mode = "Kill" # since May' '[site.qos.debug]' 'mode = dry_run' \
        '[site.account.Paying]' 'mode = off' "[site.user.$(id -un)]" 'stall = 1h' >"$YAWATCH_SITE_CONFIG"
    mode_is dry-run SLURM_JOB_PARTITION=long
    mode_is kill SLURM_JOB_PARTITION=gpu2
    mode_is dry-run SLURM_JOB_PARTITION=short SLURM_JOB_QOS=debug
    mode_is off SLURM_JOB_PARTITION=short SLURM_JOB_QOS=debug SLURM_JOB_ACCOUNT=paying
    echo 'mode = kill' >>"$YAWATCH_SITE_CONFIG"
    mode_is kill
    mode_is off SLURM_JOB_ACCOUNT=paying
}

@test "a slip in a site's section is named, and disturbs no job that calls yawatch itself" {
    printf '[site]\nmode = kill\n[site.users.ada]\nmode = off\n' >"$YAWATCH_SITE_CONFIG"
    run -125 yawatch --show-config
    [[ $output == *'site.conf:3: [site.users.ada] is not'* ]]
    printf '[site]\nmode = kil\n' >"$YAWATCH_SITE_CONFIG"
    run -125 yawatch --show-config
    [[ $output == *"site.conf:2: mode: 'kil' is not one of"* ]]
    run -75 yawatch --stall 0.5s -- sleep 999
    [[ $output != *site.conf* ]]
}

@test "--reports keeps a private report of each job, with the job's facts" {
    export SLURM_JOB_NAME='a <name>' SLURM_JOB_CPUS_PER_NODE='72(x2),36' SLURM_ARRAY_JOB_ID=120 SLURM_ARRAY_TASK_ID=3
    run -0 yawatch --reports new/folder -- true
    [[ -z $output && $(stat -c %a new/folder/120_3-*.json) == 600 ]]
    jq -e '[.format, .job.id, .job.name, .job.cores, .job.nodes, .attempts[0].verdict] == [1, "120_3", "a <name>", 180, 3, "completed"]' new/folder/*
    run -75 yawatch --reports new/folder --stall 0.5s --retries 1 -- sleep 999
    [[ $(jq -sc 'map(.attempts | length) | sort' new/folder/*) == '[1,2]' ]]
    run -3 yawatch --reports /dev/null/folder -- sh -c 'exit 3'
    [[ $output == 'yawatch: warning: --reports: cannot write to /dev/null/folder: Not a directory' ]]
}

@test "--reports has a report once a signal has come, though the job outlasts it" {
    background yawatch --reports folder -- sh -c 'trap "" TERM; touch ready; exec sleep 999'
    await test -e ready
    kill -TERM "$WATCHER"
    await compgen -G 'folder/*.json'
    jq -e '.attempts[0].verdict == "cancelled"' folder/*.json
}

@test "--on-warning runs while a snooze can still help" {
    # shellcheck disable=SC2016
    run -75 yawatch --stall 6s --on-stall 'echo "$YAWATCH_EVENT $YAWATCH_DRY_RUN" >>events' \
        --on-warning 'echo "$YAWATCH_EVENT $YAWATCH_VERDICT" >>events; echo "$YAWATCH_DIAGNOSIS" >text; yawatch --snooze $YAWATCH_PID 1s' -- sleep 999
    [[ $(paste -sd , events) == 'warning stall,stall no' && $output == *'snoozed: the job gets 1s more'* ]]
    grep -q 'the job will be ended in .*For more time' text
}

@test "a healthy job prints and ends as without the plugin, under the site's prolog and limits, and below us" {
    MORE_SLURM_CONF=TaskProlog=/run/prolog at_site 1 unchanged
}

@test "each kind of Slurm's signals reaches whom it would have, once" { at_site 1 signals; }
