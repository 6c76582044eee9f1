# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Scenes of Slurm as sites run it. The file "scenes" reads this one.

# The task that has the array's own id hangs once.
array_task_requeued() {
    cat >task <<'END'
echo "$SLURM_ARRAY_TASK_ID" >>starts
[[ $SLURM_JOB_ID == "$SLURM_ARRAY_JOB_ID" ]] || { until [[ -e go ]]; do date +%N; sleep 0.1; done >/dev/null; touch sibling.done; exit; }
[[ $YAWATCH_ATTEMPT == 1 ]] || exec touch go
until [[ $(wc -l <starts) == 2 ]]; do sleep 0.1; done
exec sleep infinity
END
    sbatch --array 1-2 --output log --open-mode append \
        --wrap '[ "$SLURM_JOB_ID" = "$SLURM_ARRAY_JOB_ID" ] || exec bash task; exec yawatch --requeue --stall 3s --grace 1s -- bash task'
    await test -e sibling.done
    [[ $(sort starts | paste -s) == $'1\t2\t2' ]]
}

heterogeneous() {
    launcher+=("$RANKS" works-then-deadlock :)
    BATCH_OPTIONS='--nodes 1 : --nodes 1' spared_then_reaped
}

with_gpus() {
    BATCH_OPTIONS="--nodes $NODES --gpus-per-node 1 --ntasks-per-gpu 1" deadlock
    reports .program "\"${RANKS##*/}\""
}

# Ranks behind a starter with an emptied environment get the SIGTERM that asks for a checkpoint, and so do we.
checkpoint_behind_starter() {
    cat >rank <<'END'
trap 'asked=1' TERM
echo $$ >"pid.$SLURM_PROCID"
until [[ -n $asked ]]; do :; done
touch "asked.$SLURM_PROCID"
until [[ -e go ]]; do :; done
touch "saved.$SLURM_PROCID"
END
    cat >starter <<'END'
export -p >"env.$SLURM_PROCID"
exec env -i bash -c 'trap : TERM; bash -c ". ./$0; exec bash rank"; exit' "env.$SLURM_PROCID"
END
    launcher+=(bash starter)
    start none
    await test -s pid.0
    await node_is_watched
    scancel --signal TERM "$(<id)"
    await test -e asked.0 -a -e "asked.$last"
    outlasts_windows
    touch go
    ends_with 0
    [[ -e saved.0 && -e saved.$last ]]
}

# Nothing stops the head, which is on no node of the allocation.
salloc_suspended() {
    SUBMIT=(salloc --nodes "$NODES" bash)
    start reductions --lost-after 3s
    await node_is_watched
    await ssh -n node1 'pgrep -x yakeeper'
    await test -e connected
    local id
    id=$(squeue --noheader --format %i)
    scontrol suspend "$id"
    await ssh -n "node$NODES" 'ps -o stat= -C yawatch | grep -q T'
    outlasts_windows
    outlasts_windows
    scontrol resume "$id"
    touch go
    ends_with 0
}

too_old_for_a_step() {
    mkdir old
    printf '#!/bin/sh\n[ "$1" != --version ] || exec echo slurm 21.08.5\nexec %s "$@"\n' "$(command -v srun)" >old/srun
    chmod +x old/srun
    PATH=$PWD/old:$PATH start held
    await grep -q 'this Slurm is too old' log
    outlasts_windows
    [[ $(squeue --noheader --steps --format %j) != *yawatch* ]]
    touch go
    ends_with 0
    [[ $(grep -c 'cannot watch' log) == 1 ]]
}

# The job has two of three nodes.
requeued_elsewhere() {
    last=1
    BATCH_OPTIONS='--nodes 2' start last-one-stops --requeue --retries 1
    await grep -qs 'asking Slurm to avoid node2' log
    await sh -c "squeue --noheader --format '%T %N' --jobs $(<id) | grep -Fx 'RUNNING node[1,3]'"
}
