# shellcheck shell=bash disable=SC2016,SC2154,SC2034
# Scenes of other schedulers, and of hidepid. The file "scenes" reads this one.

use_stand_ins() {
    local mock
    mock=$(dirname "$0")/../mocks/scheduler
    "$mock" install "$CLUSTER/scheduler"
    "$mock" serve "$CLUSTER/scheduler" >>log 2>&1 &
    PATH=$CLUSTER/scheduler:$PATH
    seq -f 'node%g' "$NODES" | sed p >nodes
}

# The stand-ins of Flux and PALS have no PMI, so their ranks are no MPI programs.
use_plain_ranks() {
    cat >rank <<END
#!/bin/bash
rank=\${FLUX_TASK_RANK:-\$PALS_RANKID}
echo \$\$ >pid.\$rank
until ((rank != $last)) || [[ -e go ]]; do :; done
exec sleep infinity
END
    chmod +x rank
    RANKS=$PWD/rank
}

# A batch script runs on the job's first node.
on_first_node() {
    # shellcheck disable=SC2029
    ssh -n node1 "$(export -p); cd ${PWD@Q}; bash $1"
}

# Under PBS, Hydra has the scheduler start all its proxies. With "-launcher manual" it asks us for that.
pbs() {
    use_stand_ins
    export PBS_JOBID='7[2].server' PBS_NODEFILE=$PWD/nodes
    SUBMIT=(on_first_node)
    launcher=(sh -c 'exec stdbuf -oL "$@" >proxies' sh "${launcher[@]}" -launcher manual -hosts "$(uniq nodes | paste -sd,)")
    {
        await grep -qs HYDRA_LAUNCH_END proxies
        for node in $(seq "$NODES"); do
            # shellcheck disable=SC2029
            ssh -n "node$node" "$(sed -n 's/^HYDRA_LAUNCH: //p' proxies | sed -n "${node}p")" &
        done
    } &
    spared_then_reaped
}

lsf() {
    use_stand_ins
    LSB_MCPU_HOSTS=$(seq -s ' ' -f 'node%g 1' "$NODES")
    export LSB_JOBID=7 LSB_MCPU_HOSTS LSF_BINDIR=$CLUSTER/scheduler
    spared_then_reaped
    grep -qx "blaunch node$NODES" "$CLUSTER/scheduler/calls"
}

flux() {
    use_stand_ins
    use_plain_ranks
    FLUX_URI=local:///stand-in spared_then_reaped stall
}

pals() {
    use_stand_ins
    use_plain_ranks
    SUBMIT=(on_first_node)
    PBS_JOBID=7.server PBS_NODEFILE=$PWD/nodes spared_then_reaped stall
}

# The last node has no sshd for us, as where only the scheduler may start anything.
pals_refused() {
    use_stand_ins
    use_plain_ranks
    mkdir closed
    printf '#!/bin/sh\nexec %s -p 1 "$@"\n' "$(command -v ssh)" >closed/ssh
    chmod +x closed/ssh
    touch go
    launcher=(env "PATH=$PATH" "${launcher[@]}")
    PATH=$PWD/closed:$PATH PBS_JOBID=7.server PBS_NODEFILE=$PWD/nodes start none
    await grep -q 'cannot watch node' log
    outlasts_windows
    [[ $(grep -c 'cannot watch' log) == 1 ]]
}

# Root sees through hidepid, so the job is nobody's, in a folder that nobody can enter. A program that may be
# run but not read is hidden like a set-id one.
hide_processes() {
    local built node
    built=$(dirname "$(command -v yawatch)")/..
    mkdir -p "$CLUSTER/own/bin"
    cp -rL "$built"/{libexec,share} "$CLUSTER/own"
    cp "$built/bin/yawatch" "$RANKS" "$CLUSTER/own/bin"
    cd "$CLUSTER/own" || return
    touch log
    chown -R nobody .
    install -m 111 "$(command -v timeout)" bin/hidden-starter
    install -m 111 "$BASH" bin/hidden-shell
    PATH=$PWD/bin:$PATH RANKS=$PWD/bin/${RANKS##*/}
    export HOME=$PWD XDG_CONFIG_HOME=$PWD YAWATCH_SITE_CONFIG=$PWD/site.conf
    AS_USER=(setpriv --reuid nobody --regid nogroup --clear-groups)
    mount -o remount,hidepid=2 /proc
    for node in $(seq "$NODES"); do ssh -n "node$node" mount -o remount,hidepid=2 /proc; done
    "${AS_USER[@]}" test ! -e /proc/1
}

hidepid() {
    hide_processes
    spared_then_reaped
}

hidden_starter() {
    hide_processes
    launcher+=(hidden-starter 600)
    start deadlock
    ends_with 75
    reports '[.verdict, (.ranks | map(.rank))]' '["deadlock",[0,1]]'
    rm status pid.*
    launcher=(sh -c 'hidden-shell -c "$0"; exit' "echo 1 >pid.$last; until [ -e go ]; do :; done")
    start none
    outlasts_windows
    touch go
    ends_with 0
}

# Two workers on each node. The diagnosis has each one's line, and the script around torchrun is no rank.
uneven_batches() {
    local program=${0%/*}/../scenarios/programs/training.py line
    line=$(grep -n '# waits for gradients' "$program" | cut -d: -f1)
    cat >train <<END
echo \$\$ >"pid.\$SLURM_PROCID"
GLOO_SOCKET_IFNAME=eth0 "$PYTORCH_PREFIX/bin/torchrun" --nnodes $NODES --node-rank "\$SLURM_PROCID" --nproc-per-node 2 \
    --master-addr node1 "$program" uneven-batches | cat
END
    launcher+=(bash train)
    start none
    # Loading PyTorch six times may outlast one wait.
    await test -s status || await test -s status
    ends_with 75
    reports '[.verdict, .suspects, (.ranks | map(.rank)), (.ranks | map(.host) | unique | length), .unswept_nodes]' \
        "[\"deadlock\",[1],[$(seq -s, 0 $((2 * NODES - 1)))],$NODES,[]]"
    reports '.ranks[1].where' "\"train (training.py:$line)\""
    for node in $(seq "$NODES"); do
        await ssh -n "node$node" '! pgrep -f "[t]raining.py"'
    done
}

# In these three, $RANKS is tests/programs/waits.c.
traced_wrong_tag() {
    start wrong_tag --trace on
    ends_with 75
    reports '[.finding.text, (.ranks | map(.waits_for)), (.ranks | map(.host) | unique | length)]' \
        '["rank 1 waits for tag 17 from rank 0, which sent it tag 71",[[1],[0]],2]'
}

status_is() {
    jq -e "$1" record/status.json >/dev/null 2>&1
}

# The script outlives its ranks.
traced_slow_rank() {
    local named='.slow_ranks == [1] and (.slow_ranks_text | startswith("rank 1 on node2 is slow"))'
    mkdir record
    launcher=(sh -c '"$@"; until [ -e go ]; do sleep 0.1; done' sh "${launcher[@]}")
    start one_is_slow --trace on --record record --deadlock off --stall off
    await status_is "$named"
    touch stop
    await status_is '.ranks == []'
    status_is "$named"
    touch go
    ends_with 0
}

# Each node's supervisor is a step of srun's, so it is denied ptrace by a wrapper of that name.
traced_without_ptrace() {
    mkdir wrappers
    cat >wrappers/srun <<END
#!/bin/bash
for word; do
    words+=("\$word")
    [[ \$word != --chdir=/ ]] || words+=("$DENY" both)
done
exec "$(command -v srun)" "\${words[@]}"
END
    chmod +x wrappers/srun
    PATH=$PWD/wrappers:$PATH ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 traced_wrong_tag
    reports '[.finding.proven, (.reasons | has("unseen-transfer")), (.ranks | map(.stack))]' '[true,true,[[],[]]]'
}
