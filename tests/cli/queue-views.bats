#!/usr/bin/env bats
# What people see, also in a real terminal.
# shellcheck disable=SC2016

load queue

teardown() {
    [[ ! -S tmux.sock ]] || terminal kill-server
    stop_everything
}

terminal() {
    LC_ALL=C.UTF-8 SHELL=/bin/sh tmux -f /dev/null -S tmux.sock "$@" 3>&-
}

# open_terminal COLUMNS COMMAND
open_terminal() {
    need_program tmux
    terminal new-session -d -x "$1" -y 30 "$2; echo \"exit \$?\"; exec sleep 600"
}

# shows REGEX: on the terminal now. The screen is kept in the file screen, and with its colours in colours.
shows() {
    terminal capture-pane -p >screen && terminal capture-pane -p -e >colours && grep -qE "$1" screen
}

# The screen may be caught between two frames, so all of it is asked of one capture.
shows_chart_and_backlog() {
    shows '^ +1 .*[▁▂▃▄▅▆▇█]{1,}▁▁  sleeping' && grep -E '^1 running, 5000 waiting' screen &&
        grep -E '^ +2  held +later\[1]' screen &&
        [[ $(tail -n 1 screen) == "and $((5000 - $(grep -c ' held ' screen))) more" ]]
}

submit_sleeping_ranks() {
    build_ranks mpicc.mpich
    yasub -J sleepers -- mpirun.mpich -np 2 ./ranks
    await job_is 1 '"\(.status.ranks | length) \(.status.tail[0])"' '2 attempt 1: the sum is 3'
}

@test "-l tells failed from completed, and why a job waits, within 80 columns" {
    start_queue 2
    yasub -J good true
    yasub -J bad -- sh -c 'exit 3'
    run -1 yastatus --wait
    submit_gated -J "$(printf 'long%.0s' {1..30})"
    yasub -n 2 -J large true
    started 3
    LC_ALL=C COLUMNS=80 run -0 yastatus -l
    [[ ${lines[0]} =~ ^ID\ \ STATE\ +LABEL\ +CORES ]]
    [[ ${lines[1]} == ' 1  completed  good '* ]]
    [[ ${lines[2]} == ' 2  failed     bad '*'exit status 3' ]]
    [[ ${lines[3]} == ' 3  running    longlong'*'+  '* ]]
    [[ ${lines[4]} == ' 4  waiting    large '*'needs 2 cores, 1 free' ]]
    (($(wc -L <<<"$output") <= 80))
}

@test "colour is only for a terminal, and NO_COLOR turns it off" {
    yasub false
    run -1 yastatus --wait
    [[ $(yastatus -l) != *$'\e'* ]]
    open_terminal 80 'yastatus -l; NO_COLOR=1 yastatus -l'
    await shows '^exit 0'
    [[ $(grep -c "^ *1  failed" screen) == 2 && $(grep -c $'\e\[31mfailed' colours) == 1 ]]
}

@test "-v shows a running job's ranks, its time left and its last output" {
    submit_sleeping_ranks
    # Ranks are also quiet for a moment while they start.
    await job_is 1 '.status | .pending == "stall" and .quiet > 1 and .tail != []' true
    COLUMNS=80 run -0 yastatus -v
    [[ ${lines[0]} == 'Job 1 (sleepers): running for '*', attempt 1 of 3' ]]
    [[ $output == *'last progress '*' ago; without more, reaped in '*' (stall)'* ]]
    for rank in 0 1; do
        grep -E "^ +$rank  [^ ]+ +$(job 1 ".status.ranks[$rank].pid") +[0-9]+% +[a-z]+ +[0-9.]+M" <<<"$output"
    done
    [[ ${lines[-1]} == '  | attempt 1: the sum is 3' ]]
}

@test "-v shows the signatures seen, and only the last 15 lines" {
    yasub -- sh -c "seq 20; echo 'MPI_ABORT was invoked on rank 0 in communicator MPI_COMM_WORLD'; sleep 600"
    await job_is 1 '.status | (.signatures | length) == 1 and (.tail[-1] // "" | startswith("MPI_ABORT"))' true
    run -0 yastatus -v -j 1
    [[ $output == *'signature '*'(application), 1 time'* ]]
    [[ ${lines[-15]} == '  | 7' && ${lines[-16]} == '  Last output' ]]
}

@test "-v on a finished job shows every attempt with its diagnosis" {
    yasub --stall 0.3 -- sh -c '[ "$YAWATCH_ATTEMPT" = 2 ] || sleep 600; echo bad input; exit 4'
    run -1 yastatus --wait
    run -0 yastatus -v -j 1
    [[ $output == *'Attempt 1: stall after '*"$(job 1 '.attempts[0].diagnosis[0]')"*yawatch-1.1.out* ]]
    [[ $output == *'Attempt 2: failed after '*'exit status 4'*yawatch-1.2.out*'| bad input' ]]
}

@test "--follow streams the output of every attempt, and exits as --wait does" {
    yasub --hold --stall 1 -e errors -- sh -c \
        'echo "out $YAWATCH_ATTEMPT"; echo "err $YAWATCH_ATTEMPT" >&2; [ "$YAWATCH_ATTEMPT" = 2 ] || sleep 600
        until [ -e open ]; do date +%N; sleep 0.05; done; echo end'
    yastatus --follow -j 1 >seen 2>seen-errors 3>&- &
    follower=$!
    yactl release 1
    await grep -q 'out 2' seen
    touch open
    wait "$follower"
    cmp seen <(cat yawatch-1.{1,2}.out)
    grep -x 'yastatus: job 1, attempt 2' seen-errors
    cmp errors <(grep -v ^yastatus seen-errors)
    yasub false
    refused 1 'job 2: failed' yastatus --follow -j 2
}

@test "--watch charts each rank, follows a resize, and gives the terminal back" {
    submit_sleeping_ranks
    yasub --hold --array 1-5000 -J later true
    open_terminal 80 'echo before; stty -g >modes.1; yastatus --watch; stty -g >modes.2'
    await shows_chart_and_backlog
    terminal resize-window -x 200
    await shows '^ +1 .{70,}sleeping'
    terminal send-keys q
    await shows '^exit 0'
    [[ $(head -n 2 screen) == $'before\nexit 0' ]]
    cmp modes.1 modes.2
}

@test "--watch ends when the chosen jobs have" {
    submit_gated
    yastatus --watch -j 1 >frames 3>&- &
    watcher=$!
    await grep -q 'Job 1 (sh): running' frames
    touch open
    wait "$watcher"
    [[ $(tail -n 1 frames) == ' 1  completed  sh '* ]]
    run ! grep $'\e' frames
}

@test "a label that is cut keeps its index in the array" {
    yasub --hold --array 117 -J "$(printf 'long%.0s' {1..30})" true
    LC_ALL=C COLUMNS=80 run -0 yastatus -l
    [[ ${lines[1]} == *' longlong'*'+[117]  '* ]]
}

@test "-v counts most of the waiting jobs, so that the running ones stay in sight" {
    yasub --hold --array 1-100 true
    submit_gated
    started 101
    run -0 yastatus -v
    [[ ${lines[0]} == 'Job 101 (sh): running'* && ${lines[-2]} == 'Job 5 (true[5]): held' ]]
    [[ ${lines[-1]} == 'and 95 more waiting; see yastatus -l' ]]
}
