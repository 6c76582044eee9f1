/* The reasons to wait for a job. judge/rules.c says how long each is worth, and doc/maintainers/rules.md
 * explains them. */
#pragma once

#include <stdint.h>

enum reason {
    REASON_NONE,

    REASON_OUTPUT,
    REASON_READ,
    REASON_WRITE,
    REASON_TCP,
    REASON_COMPUTING,
    REASON_MEMORY,
    REASON_MPI_CALL,
    REASON_HEAVY_SIDE_ACTIVITY,
    REASON_SIDE_WORK, /* side activity while no rank waits, or for a main thread */

    REASON_RECENT_WORK,
    REASON_RANKS_CHANGED,
    REASON_READER_BLOCKED,
    REASON_GPU,

    REASON_UNSEEN_NODE,
    REASON_UNSEEN_REMOTE,
    REASON_UNSEEN_RANKS,
    REASON_UNSEEN_COUNTERS,
    REASON_UNSEEN_SOCKETS,
    REASON_UNSEEN_DEBUGGER,
    REASON_UNSEEN_PTRACE,
    REASON_UNSEEN_STACK,
    REASON_UNSEEN_BREAKPOINT,

    REASON_STORAGE,
    REASON_PEER,
    REASON_INPUT,
    REASON_RETRANSMITTING,
    REASON_INIT,
    REASON_FINALIZE,
    REASON_SIDE_ACTIVITY,
    REASON_REPEATED_LINES,
    REASON_UNWATCHED_CALLS,

    REASON_NAP,

    REASON_HELD_WITH_SIDE_ACTIVITY,
    REASON_HELD_WITH_GPU,
    REASON_HELD_WITH_FABRIC,
    REASON_HELD_WITH_THREAD,
    REASON_IDLE,

    REASON_HELD,

    /* Captures store these as bits, so new ones go last. */
    REASON_UNSEEN_CALLS,
    REASON_OTHER_CALL,
    REASON_GPU_WAIT,
    REASON_RENDEZVOUS,
    REASON_UNSEEN_TRANSFER,
    REASON_COUNT,
};

typedef uint64_t reason_set;

#define REASON_BIT(reason) ((reason) == REASON_NONE ? 0 : UINT64_C(1) << (reason))
#define REASONS(name) (UINT64_C(1) << REASON_##name)

#define REASONS_MAIN_THREAD                                                                                  \
    (REASONS(OUTPUT) | REASONS(READ) | REASONS(WRITE) | REASONS(TCP) | REASONS(COMPUTING) |                  \
     REASONS(MEMORY) | REASONS(MPI_CALL) | REASONS(OTHER_CALL))
#define REASONS_WORK (REASONS_MAIN_THREAD | REASONS(HEAVY_SIDE_ACTIVITY) | REASONS(SIDE_WORK))
/* Progress that is not shown, but likely enough that the job is not examined further. */
#define REASONS_PRESUMED (REASONS(RECENT_WORK) | REASONS(RANKS_CHANGED) | REASONS(READER_BLOCKED))
#define REASONS_MOVING (REASONS_MAIN_THREAD | REASONS_PRESUMED)
/* These are events, and most rounds fall between two of them. */
#define REASONS_NOW_AND_THEN                                                                                 \
    (REASONS(HEAVY_SIDE_ACTIVITY) | REASONS(SIDE_WORK) | REASONS(SIDE_ACTIVITY) | REASONS(REPEATED_LINES) |  \
     REASONS(NAP) | REASONS(HELD_WITH_SIDE_ACTIVITY))
/* These count only while all ranks are held. */
#define REASONS_MAY_RELEASE (REASONS(HELD_WITH_GPU) | REASONS(HELD_WITH_FABRIC) | REASONS(HELD_WITH_THREAD))
/* What the supervisors on other nodes can make up for. */
#define REASONS_ELSEWHERE (REASONS(UNSEEN_NODE) | REASONS(UNSEEN_REMOTE) | REASONS(UNSEEN_RANKS))
#define REASONS_BLIND                                                                                        \
    (REASONS_ELSEWHERE | REASONS(UNSEEN_COUNTERS) | REASONS(UNSEEN_SOCKETS) | REASONS(UNSEEN_DEBUGGER) |     \
     REASONS(UNSEEN_PTRACE) | REASONS(UNSEEN_STACK) | REASONS(UNSEEN_BREAKPOINT) | REASONS(UNSEEN_CALLS) |   \
     REASONS(UNSEEN_TRANSFER))

/* The one to name when several are worth the same. It never decides a verdict. */
static inline enum reason reason_first(reason_set reasons)
{
    return reasons ? (enum reason)__builtin_ctzll(reasons) : REASON_NONE;
}
