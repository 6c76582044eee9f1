# shellcheck shell=bash
# queue-slurm.bash SCENE: the scenes of queue-slurm.bats. Only for the head of a testbed cluster.
# shellcheck disable=SC2016
set -eEuo pipefail
: "${CLUSTER:?}" "${SLURM_CONF:?}"
load() {
    # shellcheck disable=SC1090
    source "$BATS_TEST_DIRNAME/$1.bash"
}
bats_require_minimum_version() { :; }
load queue
trap 'echo "failed at line $LINENO"; yastatus -v -j 1-9; tail "$YAWATCH_STATE_DIR/yaqueued.log"' ERR

# stand_in COMMAND TEXT: TEXT runs first, in the test's folder and with the real command in $real.
stand_in() {
    mkdir -p bin
    printf '#!/bin/bash\nreal=%q\npushd %q >/dev/null\n%s\npopd >/dev/null\nexec "$real" "$@"\n' \
        "$(command -v "$1")" "$PWD" "$2" >"bin/$1"
    chmod +x "bin/$1"
    PATH=$PWD/bin:$PATH
}

slurm_lists() {
    [[ $(squeue --noheader --states=all --sort=i --format="$1" | paste -sd ' ') == "$2" ]]
}

# submit_ranks [ARGUMENT]: Debian's srun dies of SIGSEGV by itself, about once in 500 starts. If no rank has run by
# then, the job starts it again, beside the step that it may have left.
submit_ranks() {
    OMPI_MCA_btl=self,tcp yasub -N 2 --stall 4s --grace 1s -- bash -c 'srun "$@"; status=$?
        ((status == 139)) && ! compgen -G "joined.slurm.pmix.$SLURM_JOB_ID.*" || exit $status
        exec srun --overlap "$@"' bash --mpi=pmix ./ranks "$@"
}

stall_and_rerun() {
    submit_ranks
    await job_is 1 '[.status.ranks[]?.host] | join(" ")' 'node1 node2'
    yastatus -v >view
    kill_and_await "$(queue_pid)"
    grep -E '^ +\*?0  node1 ' view
    grep -E '^ +\*?1  node2 ' view
    grep 'job 1, supervised on node1' view
    await grep -qs '"event":"end"' "$YAWATCH_STATE_DIR"/running/1.1-*/events
    yastatus --wait
    [[ $(verdicts 1) == 'stall completed' ]]
    job_is 1 '[.attempts[].slurm_job] | join(" ")' '1 2'
    grep -x 'attempt 2: the sum is 3' yawatch-1.2.out
}

rerun_elsewhere() {
    submit_ranks last
    await job_is 1 .outcome completed
    job_is 1 '.attempts[0].ranks | map(select(.suspect).host) | join(" ")' node2
    [[ $(squeue --noheader --states=all --format=%N --jobs "$(yastatus --json | jq '.jobs[0].attempts[1].slurm_job')") == 'node[1,3]' ]]
}

batch_lines() {
    printf '%s\r\n' '#!/bin/bash' '#SBATCH -J melt -N 2' '#SBATCH --time=5:00 --ntasks-per-node 1  # short' '#SBATCH --array=1-3' \
        '#SBATCH -A lines' 'echo "$SLURM_JOB_NUM_NODES $SLURM_NTASKS" # not mpirun -np 9' >job.sh
    yasub --sbatch '--comment "a b"' -A flags job.sh 2>said
    [[ $(<said) == 'yasub: job.sh:4: #SBATCH --array=1-3 is dropped: '* ]]
    yastatus --wait -J melt
    [[ $(<yawatch-1.1.out) == '2 2' && $(scontrol --oneliner show job 1) == *Account=flags*TimeLimit=00:05:00*'Comment=a b'* ]]
    yactl rerun 1 -- --sbatch=--time=7
    yastatus --wait
    [[ $(scontrol --oneliner show job 2) == *TimeLimit=00:07:00*NumNodes=2* ]]
    yasub --hold job.sh 2>said
    [[ $(<said) == *'job.sh:2: #SBATCH lines are ignored without --slurm'* ]]
}

in_order() {
    yasub --slurm --array 1-6 -- true
    yastatus --wait
    yastatus --json | jq -e '[.jobs[].attempts[0].slurm_job] | length == 6 and . == sort'
}

options_and_text() {
    printf '[queue]\nbackend = slurm\n' >"$YAWATCH_SITE_CONFIG"
    start_queue 1
    stand_in sbatch 'echo "$@" >>sbatch-arguments'
    submit_gated --local
    started 1
    local text=$'it\'s $(touch x) `touch x`\r\n#SBATCH --hold\n\xff'
    TOKEN=secret yasub -p all -A physics -N 2 -n 2 --time 10m -o '100%%j.out' -- \
        sh -c 'printf %s "$1$TOKEN"' - "$text"
    echo 'echo "$SLURM_JOB_ID $YAWATCH_JOB_ID" >&2' >job.sh
    yasub --after 2 -e 'back\slash%%j' job.sh
    yastatus --wait -j 2 3
    [[ $(<'100%j.out') == "${text}secret" && $(<'back\slash%j') == '2 3' && ! -e x ]]
    [[ $(scontrol --oneliner show job 1) == *Account=physics*Requeue=0*TimeLimit=00:12:00*NumNodes=2*NumTasks=2* ]]
    [[ $(<sbatch-arguments) == *--partition=all* && $(<sbatch-arguments) != *secret* ]]
    job_is 1 '"\(.backend) \(.state)"' 'local RUNNING'
}

cancel() {
    submit_gated -N 2 -n $((2 * $(nproc)))
    started 1
    submit_gated --slurm
    await job_is 2 .reason 'Slurm: Resources'
    [[ $(yastatus -l -j 2) == *' 2  pending '*'Slurm: Resources'* ]]
    [[ $(yastatus -v | tail -n 1) == 'Job 2 (sh): pending; Slurm: Resources' ]]
    yacancel 2
    refused 1 'job 2: cancelled' yastatus --wait -j 2
    await slurm_lists %T 'RUNNING CANCELLED'
    yacancel 1
    refused 1 'job 1: cancelled' yastatus --wait -j 1
    await slurm_lists %T 'FAILED CANCELLED'
    # Slurm's limit comes to the supervisor as a plain SIGTERM.
    stand_in squeue '"$real" "$@" | sed -E "s/CANCELLED|FAILED/TIMEOUT/"; exit'
    submit_gated --slurm
    started 3
    scancel 3
    refused 1 'job 3: time-limit' yastatus --wait -j 3
    # And it may reach the job first, which is then over before the supervisor hears of it.
    yasub --slurm -- sh -c 'kill -TERM $$'
    refused 1 'job 4: time-limit' yastatus --wait -j 4
}

refusal() {
    yasub -p nowhere true
    refused 1 'job 1: failed (sbatch: error: invalid partition specified: nowhere' yastatus --wait -j 1
    [[ $(verdicts 1) == failed ]]
    yasub --slurm -- sh -c 'exit 3'
    refused 1 'job 2: failed (exit status 3)' yastatus --wait -j 2
    # Its words look like those for a broken connection.
    yasub -p 'Connection refused, timed out' true
    refused 1 'job 3: failed (sbatch: error: invalid partition specified' yastatus --wait -j 3
    yaqueued --stop
    # The nodes do not see the head's mounts.
    mount -t tmpfs -o mode=700 tmpfs "$YAWATCH_STATE_DIR"
    yasub --slurm touch ran
    refused 1 "does not share the queue's state folder" yastatus --wait
    [[ ! -e ran ]]
}

failing_squeue() {
    stand_in squeue '[ ! -e empty ] || exit 0; [ ! -e broken ] || { echo "no controller" >&2; exit 1; }'
    submit_gated --slurm
    started 1
    touch broken
    await job_is 1 .reason 'its state in Slurm is unknown: no controller'
    ssh -n node1 kill -KILL "$(job 1 .status.pid)"
    await sh -c 'scontrol show job 1 | grep -q JobState=FAILED'
    touch empty
    await job_is 1 .reason 'its state in Slurm is unknown: squeue does not list it'
    job_is 1 .attempt 1
    rm empty broken
    touch open
    yastatus --wait
    [[ $(verdicts 1) == 'lost completed' ]]
    job_is 1 '.attempts[0].diagnosis[0]' 'Slurm ended it as FAILED'

    # Slurm forgets a job some minutes after its end. Here the controller is asked for an id that it never had.
    stand_in scontrol '[ ! -e empty ] || exec "$real" show job 999'
    touch empty
    yasub --slurm --retries 0 -- sh -c 'until [ -e never ]; do sleep 1; done'
    refused 1 'job 2: lost (it recorded no end, and Slurm no longer knows it)' yastatus --wait -j 2
}

crash() {
    stand_in sbatch 'if rm crash 2>/dev/null; then
            "$real" --hold "$@" >/dev/null; kill -KILL "$(cat "$YAWATCH_STATE_DIR/yaqueued.pid")" $PPID; touch crashed; exit
        elif rm cut 2>/dev/null; then
            echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1
        fi'
    touch crash
    yasub --slurm -- sh -c 'echo ran >>ran'
    await test -e crashed
    await job_is 1 .slurm_job 1
    scontrol release 1
    yastatus --wait
    [[ $(verdicts 1) == completed && $(<ran) == ran ]]
    slurm_lists %i 1

    touch cut
    yasub --slurm true
    await job_is 2 .reason 'its state in Slurm is unknown: squeue does not list it'
    # As if that had been so for long.
    sed -i 's/"time":[0-9.]*/"time":1/' "$YAWATCH_STATE_DIR"/running/2.1-*/slurm-finding.json
    yastatus --wait
    [[ $(verdicts 2) == 'lost completed' ]]
}

"$1"
yaqueued --stop
