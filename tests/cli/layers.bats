#!/usr/bin/env bats

load common

# includes_only FOLDER ALLOWED...: what the C files directly in or below FOLDER may include besides their own.
includes_only() {
    local folder=$1 allowed
    allowed=$(IFS='|'; echo "$*")
    cd "$SRCDIR" || return
    grep -r --include='*.[ch]' '^#include "' "$folder" >"$BATS_TEST_TMPDIR/includes"
    run ! grep -vE "#include \"($allowed)/" "$BATS_TEST_TMPDIR/includes"
}

@test "includes point one way" {
    includes_only src/base
    includes_only src/record src/base
    includes_only src/report src/queue/client src/queue/protocol src/base src/record
    includes_only launchers src/base
    includes_only watchdog/recorder
    includes_only watchdog/evidence watchdog/recorder src/base
    includes_only watchdog/judge watchdog/recorder watchdog/evidence src/base src/record
    local lower=(watchdog/recorder watchdog/evidence launchers src/base src/record) folder
    includes_only watchdog/probe/proc "${lower[@]}"
    includes_only watchdog/unwind watchdog/probe "${lower[@]}"
    for folder in watchdog/{probe,judge,loop,nodes,report,run,modes}; do
        includes_only "$folder" "${lower[@]}"
        lower+=("$folder")
    done
    includes_only watchdog/spank watchdog/loop watchdog/probe/proc
    includes_only watchdog launchers src/base src/record
    includes_only src/queue src/backends src/yascheduler src/cloud src/base src/record
    local below=(src/queue/protocol src/backends src/yascheduler src/base src/record)
    includes_only "${below[@]}"
    includes_only src/queue/store "${below[@]}"
    includes_only src/queue/placement "${below[@]}"
    includes_only src/queue/transfer "${below[@]}"
    includes_only src/queue/client src/queue/transfer "${below[@]}"
    includes_only src/queue/agent src/queue/placement src/queue/transfer "${below[@]}"
    includes_only src/queue/courier src/queue/agent src/queue/transfer "${below[@]}"
    includes_only src/cloud src/base src/record
    includes_only src/yascheduler src/cloud src/base
    includes_only src/backends src/base src/record
}

@test "the supervisor links neither SQLite nor libdw nor hwloc" {
    run -0 ldd "$BUILDDIR/bin/yawatch"
    [[ $output == *libproc* && ! $output =~ sqlite|libdw|hwloc|curl ]]
}
