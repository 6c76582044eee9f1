# shellcheck shell=bash disable=SC2034
# A site on the head of a testbed cluster: yawatch installed, Slurm's one line, and two ordinary users.
ALICE=nobody
BOB=daemon
SITE=$CLUSTER/site
REPORTS=$SITE/reports
PLUGSTACK=$CLUSTER/slurm/plugstack.conf

await() {
    local give_up=$((SECONDS + 120))
    until "$@"; do
        ((SECONDS < give_up)) || return 1
        sleep 0.1
    done
}

install_site() {
    local built
    built=$(dirname "$(command -v yawatch)")/..
    mkdir -p "$SITE/bin"
    cp -rL "$built"/{lib,libexec,share} "$SITE"
    cp "$built"/bin/{yawatch,yahistory,yareport} "$SITE/bin"
    cp -r "$(dirname "${BASH_SOURCE[0]}")/../../etc/hooks" "$SITE"
    [[ ! -f ${RANKS:-} ]] || cp "$RANKS" "$SITE/bin/ranks"
    chmod -R a+rX "$SITE"
    mkdir -m 1733 "$REPORTS"
    mkdir -m 777 "$SITE/work"
    cd "$SITE/work" || return
    export PATH=$SITE/bin:$PATH HOME=$SITE/work YAWATCH_SITE_CONFIG=$SITE/yawatch.conf OMPI_MCA_btl=self,tcp
    unset YAWATCH_STATE_DIR XDG_STATE_HOME XDG_CONFIG_HOME
    echo "optional $SITE/lib/yawatch/spank.so config=$SITE/yawatch.conf" >"$PLUGSTACK"
}

# configure [LINE...]: the lines follow [site].
configure() {
    printf '%s\n' '[yawatch]' "reports = $REPORTS" 'deadlock = 2s' 'stall = 4s' 'grace = 1s' '[site]' "$@" >"$SITE/draft"
    mv "$SITE/draft" "$SITE/yawatch.conf"
}

as() {
    setpriv --reuid "$1" --regid "$(id -g "$1")" --clear-groups "${@:2}"
}

# submit USER NAME SBATCH'S-ARGUMENT...: in the folder NAME, which gets the files "id" and "out".
submit() {
    mkdir -p "$2"
    chmod 777 "$2"
    as "$1" sbatch --parsable --job-name "$2" --chdir "$PWD/$2" --output out "${@:3}" >"$2/id"
}

has_ended() {
    [[ -z $(squeue --noheader --jobs "$(<"$1/id")") ]]
}

# ends_with NAME STATUS:SIGNAL
ends_with() {
    await has_ended "$1"
    scontrol show job "$(<"$1/id")" | grep -w ExitCode >"$1/end"
    grep -qw "ExitCode=$2" "$1/end"
}

report_of() {
    compgen -G "$REPORTS/$(<"$1/id")-*.json"
}

# reports NAME FILTER VALUE
reports() {
    local value
    value=$(jq -c "$2" "$(report_of "$1")")
    [[ $value == "$3" ]] || { echo "$1: $2 is $value" && false; }
}

says() {
    grep -qs -- "$2" "$1/out"
}

logged() {
    grep -q "\[$(<"$1/id").batch\].*$2" "$CLUSTER"/slurm/slurmd.*.log
}

# A script that shows no sign of life until it is released.
# shellcheck disable=SC2016
STUCK='sleep 9999 & echo $(uname -n) kill $! >ready; wait'

release() {
    await test -s "$1/ready"
    xargs ssh -n <"$1/ready"
}
