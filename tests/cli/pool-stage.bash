# shellcheck shell=bash
# What the scenes on the testbed's head share.
# shellcheck disable=SC2016
set -eEu
trap 'echo "line $LINENO failed: $BASH_COMMAND"; yanodes -l; yastatus -l; tail -n 40 "$YAWATCH_STATE_DIR/yaqueued.log"' ERR

# The hosts share the file system, so jobs can be watched and steered through STAGE.
STAGE=$(dirname "$PWD")/stage
mkdir "$STAGE"
# The last two are for speed.
printf '%s\n' 'SendEnv *SAN_OPTIONS' 'KexAlgorithms curve25519-sha256' 'Ciphers aes128-gcm@openssh.com' >>"$CLUSTER/ssh_config"

await() {
    local give_up=$((SECONDS + 90))
    until "$@"; do
        ((SECONDS < give_up)) || { echo "gave up waiting for: $*" && return 1; }
        sleep 0.1
    done
}

same() { [[ $1 == "$2" ]] || { echo "got '$1', not '$2'" && return 1; }; }
has() { [[ $1 == *"$2"* ]] || { echo "no '$2' in '$1'" && return 1; }; }
absent() { ! compgen -G "$1" >/dev/null; }
job() { yastatus --json -j "$1" | jq -r ".jobs[0] | $2"; }
job_is() { [[ $(job "$1" "$2") == "$3" ]]; }
history_of() { job "$1" '[.attempts[] | .verdict + "@" + .host] | join(" ")'; }
job_has() { has "$(job "$1" "$2")" "$3"; }
node() { yanodes --json | jq -r ".nodes[] | select(.host == \"$1\") | $2"; }
node_is() { [[ $(node "$1" .state) == "$2" ]]; }

# Until it has ended, it could still answer a client or start a helper.
kill_queue() {
    local pid
    pid=$(<"$YAWATCH_STATE_DIR/yaqueued.pid")
    kill -KILL "$pid"
    await sh -c "! grep -qs '^State:.[^ZX]' /proc/$pid/task/*/status"
}

configure() {
    printf '%s\n' '[queue]' "$@" >"$YAWATCH_SITE_CONFIG"
}

# add ADDRESS [OPTION...]: with a folder of its own, and patient with a loaded machine.
add() {
    local name=${1%%[~:]*}
    yasetnode --folder "$STAGE/${name#*@}" "$@" -o ServerAliveInterval=60 -o ConnectTimeout=60 &&
        await node_is "${name#*@}" alive
}

# The same for a node that will be cut off, which is soon noticed.
add_frail() {
    await add "$1" -o ServerAliveInterval=1 -o ServerAliveCountMax=1 -o ConnectTimeout=2
}

# refused PATTERN COMMAND...
refused() {
    local said
    if said=$("${@:2}" 2>&1); then return 1; fi
    has "$said" "$1"
}
