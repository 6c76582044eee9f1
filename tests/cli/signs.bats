#!/usr/bin/env bats
# What counts as a sign of life, and how yawatch shows it.
# shellcheck disable=SC2016

load watch

setup() {
    watch_setup
}

teardown() {
    watch_teardown
}

# replays_to VERDICT FILTER: the file "rounds" gives every round's reason again, and the result passes FILTER.
replays_to() {
    "$BUILDDIR/tests/replay/replay" rounds >replayed
    cat replayed
    jq -e --arg verdict "$1" ".verdict == \$verdict and .differences == 0 and $2" replayed
}

# has_rounds_of REASON COUNT
has_rounds_of() {
    [[ -e rounds ]] && (($(grep -c "\"reason\":\"$1\"" rounds) >= $2))
}

# A shell's > makes a file its standard output for an instant. If a sample falls in it, the file is followed as output
# from then on. That never happens to a device.
MONITOR='while echo $((count += 1)) >/dev/null; do sleep 0.5; done'

@test "a short --stall ends a sleep, unless --nap covers it" {
    run -75 yawatch --stall 1s --report report.json -- sleep 100
    [[ $output == *"the script sleeps for up to 1m"* && $output != *"rank 0"* ]]
    reports '[.reason, .window, .ranks[0].rank]' '["idle","stall",0]'
    background yawatch --stall 0.5s --nap 1h -- sleep 100
    logged 'but it sleeps on a timer.* more (--nap)'
    logged 'the script sleeps for up to 1m'
    kill "$WATCHER"
    finishes_with 143
}

@test "a script that follows a file until a line comes is napping" {
    touch upstream.log
    background yawatch --stall 0.5s --nap 1h -- sh -c 'tail -F upstream.log | grep -m 1 READY'
    logged 'more (--nap)'
    echo READY >>upstream.log
    logged '^READY'
    # An old tail notices only at its next write that grep has gone.
    ends_at_a_write() { echo more >>upstream.log && gone "$WATCHER"; }
    await ends_at_a_write
    finishes_with 0
}

@test "an error of a program that has ended does not shorten the script's pause" {
    echo 'MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD' >message
    background yawatch --after-error 2s --stall 3s --nap 1h -- sh -c 'cat message; sleep 100'
    logged 'more (--nap)'
    kill "$WATCHER"
    finishes_with 143
    run -70 yawatch --after-error 0.5s --nap 1h -- sh -c 'date; line=$(cat message); echo "$line"; exec sleep 100'
}

@test "a monitor in the background of a stuck script spares it, but gets a warning that names it" {
    # A shell ignores these two in what it starts with &, and this test's own shell has done so.
    background env --default-signal=INT,QUIT yawatch --stall 3s -- sh -c "$MONITOR & sleep 1d"
    logged 'no progress in the main threads for .*--progress with --silence would end the job'
    logged 'sign of life.*: process sh of the script writes'
    kill "$WATCHER"
    finishes_with 143
}

@test "--scan does not blame an error that a later verdict has set aside" {
    printf '%s\n' 'MPI_ABORT was invoked on rank 1 in communicator MPI_COMM_WORLD' 'trying again' \
        'yawatch: deadlock: every rank has been held in MPI for 1m00s' >log
    yawatch --scan --json log | jq -e '[.cause, .verdict, .name, .signatures[0].standing] == ["none", "deadlock", null, false]'
}

@test "with --progress, only its lines count against --silence" {
    run -75 yawatch --progress '^step' --silence 1s --report report.json -- \
        sh -c 'echo step 1; while date +%s.%N; do sleep 0.1; done'
    [[ $output == *"silence: the job has printed no --progress line for "* ]]
    background yawatch --progress '^step' --deadlock 1s --capture rounds -- sh -c 'while echo step; do sleep 0.1; done'
    await has_rounds_of output 20
}

@test "ignored lines hide no write to a file" {
    background yawatch --stall 1h --deadlock 1s --ignore beat --capture rounds -- python3 -uc '
import time
results = open("results", "wb", buffering=0)
while results.write(b"1\n"):
    print("beat")
    time.sleep(0.1)'
    await has_rounds_of write 10
}

@test "a duration in a configuration file may have quotes or a comment" {
    printf '[yawatch]\nstall = "20m"\nnap = 3h  # the forecast is late\nslow = '\''4h'\'' ; tape\ngrace = " 5 s " #\n' >my.conf
    YAWATCH_CONFIG=my.conf run -0 yawatch --show-config
    [[ $output =~ stall\ +=\ 20m\  && $output =~ nap\ +=\ 3h\  && $output =~ slow\ +=\ 4h\  && $output =~ grace\ +=\ 5\ s\  ]]
    printf '[yawatch]\nprogress = "^step"\n' >my.conf
    YAWATCH_CONFIG=my.conf run -0 yawatch -- true
    [[ $output == *"my.conf:2: progress: the quotes are part of the value"* ]]
    printf '[yawatch]\nstall = "20m\n' >my.conf
    YAWATCH_CONFIG=my.conf run -125 yawatch -- true
    [[ $output == *"my.conf:2: stall: '\"20m' is not a duration"* ]]
}

@test "--attach, the report and yastatus -v name the only sign of life" {
    use_mpi openmpi
    run -0 yasub --deadlock 4s --stall 1h --retries 0 -- sh -c "$MONITOR & ${MPIRUN[*]} -np 2 $RANKS deadlock"
    await sh -c 'yastatus -v | grep -q "only sign of life: process .* of the script"'
    yacancel 1
    yastatus --wait || true
    yaqueued --stop
    rm pid.*
    background sh -c "$MONITOR & ${MPIRUN[*]} -np 2 $RANKS deadlock"
    await test -s pid.1
    await sh -c "yawatch --attach $WATCHER --deadlock 3s --report report.json >said &&
        grep -q 'only sign of life: process .* of the script writes' said"
    reports '.last_progress | [.sign, .rank, .side, .time > now - 600]' '["write",null,true,true]'
}

@test "the diagnosis names a lock's holder, a FIFO and a pipe's other end" {
    flock data sh -c 'touch locked; exec sleep 600' 3>&- &
    await test -e locked
    run -75 yawatch --stall 0.5s --slow 1s -- flock data true
    [[ $output == *"the script waits for a lock on $PWD/data, held by flock (pid $!)"* ]]
    mkfifo coupler
    run -75 yawatch --stall 0.5s --slow 1s -- cat coupler
    [[ $output == *"the script waits to open coupler"* ]]
    run -75 yawatch --stall 0.5s -- sh -c 'sleep 600 | cat'
    [[ $output == *"has started cat, pid "*", which waits to read from a pipe, which is written by sleep (pid "* ]]
}

@test "without an answer about its sockets, a job is warned of and left alone" {
    background deny netlink yawatch --stall 0.5s --capture rounds -- \
        python3 -c 'import signal, socket; held = socket.socket(); open("ready", "w"); signal.pause()'
    logged 'left alone: the kernel does not tell what its sockets carry'
    rounds_pass 40
    kill "$WATCHER"
    finishes_with 143
}

@test "a capture holds the quick checks, and replays to the same verdict" {
    use_mpi openmpi
    # It computes until a round has needed no sample.
    background yawatch --deadlock 2s --stall 1m --grace 1s --capture rounds -- \
        sh -c "until [ -e stop ]; do :; done; ${MPIRUN[*]} -np 2 $RANKS deadlock"
    await jq -se 'any(.quick and (.sample | not))' rounds
    touch stop
    finishes_with 75
    replays_to deadlock '.quick_rounds > 0'
}

@test "a capture holds the other nodes' digests, and replays to the same verdict" {
    use_mpi openmpi
    # Not under run, which would swallow the skip where there is no cluster.
    status=0
    on_cluster ssh 2 yawatch --deadlock 4s --stall 6s --grace 2s --capture rounds -- sh -c \
        "mpirun.openmpi --host node1,node2 -np 2 sh -c '$MONITOR & exec $RANKS deadlock'" >log 2>&1 || status=$?
    cat log
    ((status == 75))
    grep -q 'sign of life.*: process sh of rank ' log
    replays_to deadlock '.node_rounds > 0'
}
