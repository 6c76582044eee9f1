#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load watch

setup() { watch_setup; }
teardown() { watch_teardown; }

ABORT="MPI_ABORT was invoked on rank 2 in communicator MPI_COMM_WORLD"
RESET="[n7][[1,1],5][btl_tcp_frag.c:216:mca_btl_tcp_frag_recv] mca_btl_tcp_frag_recv: readv failed: Connection reset by peer (104)"
WAITS=(sh -c 'until [ -e go ]; do sleep 0.1; done')

@test "--scan names the root cause, its line, ranks, hosts and advice" {
    printf 'step 1\n%s\n%s\n[n3:77] %s\n' "$RESET" "$RESET" "$ABORT" >"a log"
    run -0 yawatch --scan "a log"
    [[ $output == "a log: cause: application"*"a log:4  "*"(once, rank 2, on n3)"*"advice: "*"(2 times, rank 5, on n7)" ]]
    echo fine >other
    yawatch --scan "a log" other - --json <<<"$RESET" | jq -c '[.cause, .line]' >found
    [ "$(paste -s found)" = $'["application",4]\t["none",null]\t["transport",1]' ]
}

# quoted LINE...: the reason that --scan finds in them.
quoted() {
    printf '%s\n' "$@" | yawatch --scan --json | jq -r .reason
}

@test "the reason below a heading is quoted" {
    [ "$(quoted '     Error in routine cdiaghg (41):' '     Error in routine cdiaghg (41):' '     S matrix not positive definite')" = "S matrix not positive definite" ]
    [ "$(quoted 'Source file: a.cpp (line 3)' 'MPI rank:    0 (out of 2)' '' 'Fatal error:' 'Too many warnings' 'more')" = "Too many warnings" ]
    [ "$(quoted ' * [ABORT]          *' ' *  \___/   no basis set found  *')" = "no basis set found" ]
    [ "$(quoted '|  EEEEEEE  RRRRRR   RRRRRR  |' '|  E        R     R  R     R |' '|      |' '|  No POTCAR found  |')" = "No POTCAR found" ]
    [ "$(quoted '[3] --> FOAM FATAL ERROR: ' '[3] cannot find patch')" = "cannot find patch" ]
    [ "$(quoted "$ABORT" 'step 12')" = null ]
    run -0 yawatch --scan <<<$'Fatal error:\nToo many warnings'
    [[ $output == *"stdin:1  Fatal error: Too many warnings  (once)"* ]]
}

@test "a harmless last line withdraws its own traceback, and no other" {
    local start=$'Traceback (most recent call last):\n  File "a.py", line 1, in f\n'
    local busy="OSError: [Errno 16] Device or resource busy: '.nfs00000000000000a100000002'"
    [ "$(yawatch --scan --json <<<"$start$busy" | jq -r .cause)" = none ]
    [ "$(yawatch --scan --json <<<"${start}KeyboardInterrupt"$'\n'"$start$busy" | jq -c '[.cause, .count]')" = '["application",1]' ]
    printf '[mine]\ncause = none\npattern = all is well\nwithdraws = nobody\n' >bad.conf
    run -125 yawatch --signatures bad.conf -- true
    [[ $output == *"bad.conf:4: withdraws:"*nobody* ]]
}

@test "--scan goes on past a file that it cannot read" {
    gzip <<<"$ABORT" >log.gz
    run -125 --separate-stderr yawatch --scan --json absent . log.gz - <<<"$ABORT"
    [ "$(jq -r .cause <<<"$output")" = application ]
    [ "${#stderr_lines[@]}" = 3 ]
}

@test "escape sequences never reach the terminal through our messages" {
    printf '\033]0;owned\a\033[2J%s \302\233 \033\n' "$ABORT" >$'\033[31mlog'
    yawatch --scan $'\033[31mlog' >shown
    yawatch "${QUICK[@]}" -- sh -c 'exec >>out 2>&1; cat ./*log; exec sleep 600' 2>>shown || true
    [ "$(grep -c MPI_ABORT shown)" = 2 ]
    run ! env LC_ALL=C grep -P '\x1b|\x07|\xc2\x9b' shown
}

@test "users add, change and switch off signatures without rebuilding" {
    mkdir -p "$XDG_CONFIG_HOME/yawatch/signatures.d"
    printf '\357\273\277[Mine]\r\nCAUSE:\tSetup\r\npattern = 100%% wrong\r\n  no fuel\r\n' >"$XDG_CONFIG_HOME/yawatch/signatures.d/a.conf"
    [ "$(yawatch --scan --json <<<"there is no fuel" | jq -r .cause)" = setup ]
    name=$(yawatch --scan --json <<<"$ABORT" | jq -r .name)
    printf '[%s]\ncause = transport\n' "$name" >change.conf
    [ "$(yawatch --signatures change.conf --scan --json <<<"$ABORT" | jq -r .cause)" = transport ]
    printf '[%s]\nenabled = no\n' "$name" >change.conf
    [ "$(yawatch --signatures change.conf --scan --json <<<"$ABORT" | jq -r .name)" != "$name" ]
}

@test "a bad signature is refused before the job starts, with its file and line" {
    printf '[mine]\ncause = setup\npattern = fine\n  # a note\n  broken(\n' >bad.conf
    run -125 yawatch --signatures bad.conf -- touch ran
    [[ $output == *"bad.conf:5: pattern:"*parenthesis* ]]
    [ ! -e ran ]
}

@test "a pattern that backtracks without end is switched off, and the output passes" {
    yes "$(printf 'a%.0s' {1..60})!" | head -n 200000 >input
    yawatch --ignore '^(a+)+$' --done '(a|aa)+$' -- cat input >output 2>log
    cmp input output
    [ "$(grep -c 'switched off' log)" = 2 ]
}

@test "old errors in a file that is appended to are not read again" {
    mkdir deep
    printf 'one\n%s\n' "$ABORT" | tee OUTPUT deep/OUTPUT >watched
    run -75 yawatch "${QUICK[@]}" --watch watched --report report.json -- \
        sh -c 'file=deep/OUTPUT; exec 2>>$file; exec >>OUTPUT; echo "$0"; exec sleep 600' "$RESET"
    reports '[.cause, .signatures[].source, .signatures[].line]' '["transport","OUTPUT",3]'
}

@test "a watched file may be late, vanish, shrink, rotate and become a FIFO" {
    background yawatch --after-error 2s --watch 'logs/*.out' --capture rounds --report report.json -- sleep 600
    for change in 'mkdir logs; seq 100 >logs/a.out' 'rm logs/a.out' 'seq 50 >logs/a.out' 'echo short >logs/a.out' \
        'mv logs/a.out logs/old.out; echo new >logs/a.out' 'rm logs/a.out; mkfifo logs/a.out' 'mkdir logs/b.out' \
        'ln -s c.out logs/c.out'; do
        eval "$change"
        rounds_pass 2
    done
    run ! gone "$WATCHER"
    # Longer than before, so that only its content shows that it was rewritten.
    printf '%s\nand more\n' "$RESET" >logs/old.out
    finishes_with 75
    reports '[.cause, .signatures[0].source, .signatures[0].line]' '["transport","logs/old.out",1]'
}

@test "our own warnings in a watched file are not the job's progress" {
    status=0
    yawatch --stall 2s --watch '*' -- sleep 600 >log 2>&1 || status=$?
    [ "$status" = 75 ]
    [ "$(grep -c warning log)" = 1 ]
}

@test "a watched file on a hung mount stops nothing, and does not count against the job" {
    need_root
    mkdir hung
    # A FUSE mount whose server never answers.
    background unshare --mount sh -c 'exec 9<>/dev/fuse; mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 none hung && exec "$@"' \
        sh env ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0" yawatch --stall 1s --watch hung/log -- "${WAITS[@]}"
    logged "waiting for storage"
    touch go
    finishes_with 0
}

cause_of() {
    local expected=$1
    shift
    # Input that never ends: Hydra dies of SIGPIPE, silently, if it passes the end on to a job that has failed.
    [[ -p input ]] || mkfifo input
    # MPICH 4.2's Hydra now and then exits with 0 after a rank has crashed: https://github.com/pmodels/mpich/issues/7057
    for _ in {1..10}; do
        yawatch "${QUICK[@]}" --watch errors --report report.json -- "$@" <>input >log 2>&1 || break
        [[ $1 == mpirun.mpich ]] || break
    done
    # Open MPI 4.1 now and then loses the one message that names the cause.
    grep -q show_help.c log || reports .cause "\"$expected\"" || { cat log; false; }
    reports '.exit_status > 0' true
}

real_failures_on() {
    use_mpi "$1"
    ulimit -c 0
    cause_of application "${MPIRUN[@]}" -np 2 "$RANKS" fail segfault
    cause_of application "${MPIRUN[@]}" -np 2 "$RANKS" fail kill
    # To a file, since Hydra may end before it has passed the message on.
    cause_of application "${MPIRUN[@]}" -np 2 sh -c 'exec "$0" fail abort 2>>errors' "$RANKS"
    cause_of setup "${MPIRUN[@]}" -np 2 ./absent
    echo 'int gone(void) { return 0; }' | cc -shared -x c - -o libgone.so
    echo 'int gone(void); int main(void) { return gone(); }' | cc -x c - -L. -lgone -o needy
    cause_of setup "${MPIRUN[@]}" -np 2 ./needy
}

@test "real failures get their cause: Open MPI" {
    real_failures_on openmpi
    cause_of setup "${MPIRUN[0]}" -np 9999 "$RANKS" deadlock
}

@test "real failures get their cause: Open MPI 5" {
    real_failures_on openmpi5
    cause_of setup "${MPIRUN[0]}" -np 9999 "$RANKS" deadlock
}

@test "real failures get their cause: MPICH" {
    real_failures_on mpich
}

# In a network of its own, every TCP connection of the ranks is reset once they have started.
with_reset_link() {
    rm -f pid.*
    unshare --net sh -c 'ip link set lo up
        "$@" &
        until [ -s pid.0 ] && [ -s pid.1 ]; do sleep 0.1; done
        nft "add table ip cut; add chain ip cut in { type filter hook input priority 0; }"
        ss -Htnp state established | grep \"ranks | awk "{ sub(/.*:/, \"\", \$3); print \$3 }" |
            xargs -I{} nft add rule ip cut in tcp dport {} reject with tcp reset
        wait' sh "$@"
}

@test "a reset link is a transport failure: MPICH" {
    use_mpi mpich
    need_root
    # When both ranks happen to be waiting, MPICH hangs without a word. Else its message goes to a file, as above.
    for _ in 1 2 3 4 5 6 7 8; do
        with_reset_link env UCX_TLS=tcp,self MPIR_CVAR_NOLOCAL=1 yawatch "${QUICK[@]}" --slow 3s --time 15s --watch errors \
            --report report.json -- "${MPIRUN[@]}" -np 2 sh -c 'exec "$0" broadcasts 2>>errors' "$RANKS" >log 2>&1
        grep -q 'UCX\|Fatal error' log errors && break
    done
    reports .cause '"transport"' || { cat log errors; false; }
}
