#!/usr/bin/env bats

load common

# layer PLACE ALLOWED...: the C files directly in the folder PLACE, or the one file, include only their neighbours
# and what is directly in the ALLOWED folders. Each of those was named as a layer before, so there is no cycle.
layer() {
    local place=$1 folder file included
    for folder in "${@:2}"; do
        [[ -n ${layers[$folder]:-} ]] || { echo "$folder is not below $place"; return 1; }
    done
    layers[$place]=yes
    while IFS=: read -r file included; do
        [[ $file == "$place" || (${file%/*} == "$place" && -z ${layers[$file]:-}) ]] || continue
        [[ ${included%/*} == "${file%/*}" || " ${*:2} " == *" ${included%/*} "* ]] ||
            { echo "$file includes $included"; return 1; }
    done < <(grep "^$place" "$BATS_TEST_TMPDIR/includes")
}

supervisor_layers() {
    layer launchers src/base
    layer watchdog/recorder
    layer watchdog/evidence watchdog/recorder src/base
    layer watchdog/judge watchdog/recorder watchdog/evidence src/base src/record
    local lower=(watchdog/recorder watchdog/evidence launchers src/base src/record) folder
    layer watchdog/probe/proc "${lower[@]}"
    layer watchdog/probe/trace watchdog/probe/proc "${lower[@]}"
    layer watchdog/probe/output watchdog/probe/proc "${lower[@]}"
    lower+=(watchdog/probe/{proc,trace,output})
    layer watchdog/unwind "${lower[@]}"
    lower+=(watchdog/judge)
    for folder in watchdog/{loop,nodes,report,watch,allocation,run,modes}; do
        layer "$folder" "${lower[@]}"
        lower+=("$folder")
    done
    layer watchdog/spank watchdog/loop watchdog/probe/proc
}

queue_layers() {
    layer src/cloud src/base src/record
    layer src/cloud/web src/cloud src/base src/record
    layer src/yascheduler src/cloud src/base
    # The table is above the backends, and is checked after them.
    layers[src/backends/table.c]=later
    layer src/backends src/base src/record
    local below=(src/backends src/base src/record)
    layer src/backends/local "${below[@]}"
    layer src/backends/slurm "${below[@]}"
    layer src/queue/protocol src/yascheduler "${below[@]}"
    below+=(src/queue/protocol src/yascheduler)
    layer src/queue/store "${below[@]}"
    layer src/queue/placement "${below[@]}"
    layer src/queue/transfer "${below[@]}"
    below+=(src/queue/transfer)
    layer src/queue/client "${below[@]}"
    layer src/queue/client/submit src/queue/client "${below[@]}"
    layer src/queue/client/status src/queue/client "${below[@]}"
    local client=(src/queue/client src/queue/client/{submit,status} src/queue/protocol src/base src/record)
    layer src/report/input "${client[@]}"
    layer src/report/page src/report/input "${client[@]}"
    layer src/report/history src/report/{input,page} "${client[@]}"
    layer src/queue/agent src/backends/local src/queue/placement "${below[@]}"
    layer src/queue/courier src/queue/agent "${below[@]}"
    layer src/queue src/queue/{store,placement} "${below[@]}"
    layer src/queue/requests src/queue src/queue/{store,placement} "${below[@]}"
    layer src/queue/daemon src/queue src/queue/requests "${below[@]}"
    layer src/queue/pool src/queue src/queue/{store,courier,agent} "${below[@]}"
    layer src/queue/rental src/queue src/queue/{requests,pool} src/cloud "${below[@]}"
    layer src/backends/ssh src/queue src/queue/{requests,pool,rental} "${below[@]}"
    layer src/backends/table.c src/backends/{local,slurm,ssh}
}

@test "includes point one way, in every folder" {
    local -A layers
    cd "$SRCDIR"
    grep -r --include='*.[ch]' '^#include "' src watchdog launchers |
        sed 's/#include "\([^"]*\)".*/\1/' >"$BATS_TEST_TMPDIR/includes"
    layer src/base
    layer src/record src/base
    supervisor_layers
    queue_layers
    layer src/cmd "${!layers[@]}"
    for folder in $(find src watchdog launchers -name '*.[ch]' -printf '%h\n' | sort -u); do
        [[ -n ${layers[$folder]:-} ]] || { echo "$folder is in no layer"; false; }
    done
}

@test "no folder has more than 16 C files" {
    cd "$SRCDIR"
    crowded=$(find src watchdog launchers -name '*.c' -printf '%h\n' | sort | uniq -c | awk '$1 > 16')
    [[ -z $crowded ]] || { echo "$crowded"; false; }
}

@test "the queue names no backend" {
    cd "$SRCDIR"
    run -1 grep -iE 'slurm|sbatch|backends/names|BACKEND_(LOCAL|SSH)|"(local|ssh)"' src/queue/*.[ch] \
        src/queue/{store,requests,daemon}/*
}

@test "the supervisor links neither SQLite nor libdw nor hwloc" {
    run -0 ldd "$BUILDDIR/bin/yawatch"
    [[ $output == *libproc* && ! $output =~ sqlite|libdw|hwloc|curl ]]
}
