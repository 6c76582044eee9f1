#!/usr/bin/env bats
# The recorder, and the wait-for graph of real jobs.
# shellcheck disable=SC2016

load trace

@test "the recorder needs only the C library, in a version that old containers have" {
    objdump -p "$BUILDDIR/libexec/yawatch/libyarecorder.so" >headers
    run ! grep -vE 'lib(c|dl)\.so' <(grep NEEDED headers)
    grep -o 'GLIBC_2[0-9.]*' headers | sort -V >versions
    echo GLIBC_2.17 >>versions
    sort -V -c versions
}

@test "only a rerun after a deadlock is traced, and the first attempt says how to learn more" {
    use_waits openmpi
    run -75 yawatch "${QUICK[@]}" --retries 1 --report report.json -- "${MPIRUN[@]}" -np 2 "$WAITS" wrong_tag
    jq -e '.attempts | map([.traced, .finding.kind, .ranks[0].waits_for]) == [[false, null, null], [true, "tag-mismatch", [1]]]' report.json
    jq -e '.attempts | map(.diagnosis[-1] | test("--trace on")) == [true, false] and .[0].place == .[1].place' report.json
    run -75 yawatch --stall 0.3s --retries 1 -- sh -c 'echo "preloaded:$LD_PRELOAD."; exec sleep 100'
    [[ $output != *libyarecorder* ]]
    run -125 yawatch --trace sometimes -- true
    [[ $output == *"'sometimes' is not one of auto, on and off"* ]]
}

@test "a queued job's second attempt explains the first, unless --trace is off" {
    use_waits openmpi
    for trace in auto off; do
        yasub "${QUICK[@]}" --trace "$trace" --retries 1 -- "${MPIRUN[@]}" -np 2 "$WAITS" wrong_tag
    done
    run ! yastatus --wait -j 1 2
    yastatus --json | jq -e '.jobs | map(.attempts | map(.finding.kind)) == [[null, "tag-mismatch"], [null, null]]'
    yastatus -v -j 1 | grep -q 'which sent it tag 71'
    yaqueued --stop
}

@test "Open MPI 5 is traced" {
    use_waits openmpi5
    finds_wrong_tag "$WAITS" wrong_tag
}

# fortran_is_traced MPI
fortran_is_traced() {
    use_mpi "$1"
    for binding in MPIF_H USE_MPI USE_MPI_F08; do
        "mpif90.$1" -w -s "-D$binding" -fallow-argument-mismatch "$SRCDIR/tests/programs/wrong-tag.F90" -o program
        finds_wrong_tag ./program
    done
}

@test "Open MPI's three Fortran bindings are traced" { fortran_is_traced openmpi; }
@test "MPICH's three Fortran bindings are traced" {
    only_in_wide_check
    fortran_is_traced mpich
}

@test "mpi4py is traced, and shows its line" {
    use_mpi openmpi
    finds_wrong_tag /usr/bin/python3 -c 'from mpi4py.MPI import COMM_WORLD as world
world.send("mesh", 1, tag=71) if world.rank == 0 else world.recv(source=0, tag=17)
world.barrier()'
    [[ $output == *"MPI_Mprobe from 0, tag 17 "*"<module> (<string>:2)"* ]]
}

@test "threads, polls, a cancelled receive and an intercommunicator get their edges" {
    use_waits mpich
    for shape in threads polls; do
        traced 75 "${MPIRUN[@]}" -np 2 "$WAITS" "$shape"
        reports '[.finding.kind, (.ranks | map(.waits_for))]' '["cycle",[[1],[0]]]'
    done
    finds_wrong_tag "$WAITS" cancelled
    traced 75 "${MPIRUN[@]}" -np 3 "$WAITS" between_groups
    reports '[.finding.text, (.ranks | map(.waits_for))]' '["rank 1 waits for tag 17 from rank 2, which sent it tag 71",[[1],[2],[1]]]'
}

@test "a window and a file have their own order of collectives" {
    use_waits mpich
    traced 75 "${MPIRUN[@]}" -np 2 "$WAITS" skips_a_fence
    reports .finding.text '"rank 0 called MPI_Win_fence where rank 1 called MPI_Win_free, as collective 1 on a window from MPI_Win_allocate"'
    traced 75 "${MPIRUN[@]}" -np 2 "$WAITS" skips_a_write
    [[ $output == *"MPI_File_write_all on a file from MPI_File_open, waiting for rank 1"* ]]
}

@test "a job that outlives every table keeps its graph, in bounded memory" {
    use_waits mpich
    finds_wrong_tag "$WAITS" long_life
    [[ $output =~ grew\ by\ ([0-9]+)\ KiB ]]
    ((BASH_REMATCH[1] < 8000))
}

@test "a rank that overwrites its notes is unknown, and runs on" {
    use_waits openmpi
    traced 75 "${MPIRUN[@]}" -np 3 "$WAITS" overwrites
    reports '[.verdict, .finding, (.ranks | map(.waits_for))]' '["deadlock",null,[[1],null,[0]]]'
}

@test "a communicator's name stays text, and yareport draws the graph" {
    use_waits openmpi
    finds_wrong_tag "$WAITS" odd_name
    [[ $output == *'tag 17, on "<b>'* && $output != *$'\e'* ]]
    yareport -o page.html report.json
    grep -q "<svg class='graph'" page.html
    grep -q '>rank 1</text>.*MPI_Recv from 0, tag 17, on &quot;&lt;b&gt;' page.html
}

@test "another tool keeps working, whether it is preloaded or linked" {
    use_waits openmpi
    "$MPICC" -shared -fPIC "$SRCDIR/tests/programs/other-tool.c" -o libtool.so
    finds_wrong_tag sh -c "LD_PRELOAD=$PWD/libtool.so:\$LD_PRELOAD exec $WAITS wrong_tag"
    [[ $(grep -c 'the tool saw tag 71' <<<"$output") == 1 ]]
    "$MPICC" -pthread "$SRCDIR/tests/programs/waits.c" -L. -ltool -Wl,-rpath,"$PWD" -o linked
    finds_wrong_tag ./linked wrong_tag
    [[ $(grep -c 'the tool saw tag 71' <<<"$output") == 1 ]]
    LD_PRELOAD=libm.so.6 ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 run -0 yawatch --trace on -- printenv LD_PRELOAD
    [[ $output == libm.so.6:/*/libyarecorder.so ]]
}

# runs_untraced WHY COMMAND...: the job goes on until the file "stop" is there.
runs_untraced() {
    background yawatch --trace on --deadlock 2s -- "${@:2}"
    logged "warning: the job is not traced: $1"
    touch stop
    finishes_with 0
    [[ $(grep -c 'not traced' log) == 1 ]]
}

@test "a program with a sanitizer runs, and is not traced" {
    use_mpi mpich
    "$MPICC" -fsanitize=address -pthread "$SRCDIR/tests/programs/waits.c" -o program
    runs_untraced 'the program is built with a sanitizer' "${MPIRUN[@]}" -np 2 env ASAN_OPTIONS=detect_leaks=0 ./program meets
}

@test "a program with a static MPI runs, and is not traced" {
    use_mpi mpich
    read -ra flags < <(pkg-config --cflags --libs-only-L mpich)
    cc -pthread "${flags[@]}" "$SRCDIR/tests/programs/waits.c" -l:libmpich.a -lhwloc -lucp -lucs -lm -o program
    runs_untraced 'MPI is linked statically' "${MPIRUN[@]}" -np 2 ./program meets
}

@test "a program with an unknown MPI runs, and is not traced" {
    cc -DSERIAL -shared -fPIC "$SRCDIR/tests/programs/other-tool.c" -o libserial.so
    echo 'int MPI_Init(void *, void *), MPI_Finalize(void), access(const char *, int);
        int main(void) { if (MPI_Init(0, 0)) return 1; while (access("stop", 0)) {} return MPI_Finalize(); }' >main.c
    cc main.c -L. -lserial -Wl,-rpath,"$PWD" -o program
    runs_untraced "its MPI is of neither" ./program
    grep -q finalized log
}

@test "a program in a container without the recorder runs, and is not traced" {
    need_root
    use_waits mpich
    runs_untraced 'the recorder did not reach its ranks' "${MPIRUN[@]}" -np 2 unshare --mount sh -c \
        "mount -t tmpfs none $BUILDDIR/libexec; exec $WAITS meets"
}
