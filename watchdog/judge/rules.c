#include "watchdog/judge/rules.h"

#define ROW(reasons, plain, doubtful_error, error, done)                                                     \
    {                                                                                                        \
        reasons,                                                                                             \
        {                                                                                                    \
            WINDOW_##plain, WINDOW_##doubtful_error, WINDOW_##error, WINDOW_##done                           \
        }                                                                                                    \
    }

#define NO_BREAKPOINT (REASONS(UNSEEN_BREAKPOINT) | REASONS(UNSEEN_CALLS) | REASONS(UNSEEN_TRANSFER))
#define SURELY_BLIND (REASONS_BLIND & ~NO_BREAKPOINT)
#define SLOW_MPI (REASONS(RETRANSMITTING) | REASONS(INIT) | REASONS(FINALIZE))
#define SIGNS_OF_LIFE (REASONS(SIDE_ACTIVITY) | REASONS(REPEATED_LINES) | REASONS(UNWATCHED_CALLS))
#define LONG_WAITS (REASONS(STORAGE) | REASONS(PEER) | REASONS(GPU_WAIT))
#define IDLE_OR_RELEASABLE (REASONS(IDLE) | REASONS_MAY_RELEASE)

/* clang-format off */
const struct rule rules[] = {
    /*  Reasons                           Plain     Doubtful error  Error        After --done */
    ROW(REASONS_WORK,                     NEVER,    NEVER,          NEVER,       NEVER),
    ROW(REASONS_PRESUMED,                 NEVER,    NEVER,          NEVER,       NEVER),
    ROW(REASONS(GPU),                     NEVER,    NEVER,          NONE,        NEVER),
    ROW(SURELY_BLIND,                     NEVER,    NEVER,          NEVER,       NEVER),
    ROW(NO_BREAKPOINT,                    NEVER,    NEVER,          NONE,        NONE),
    ROW(LONG_WAITS,                       SLOW,     SLOW,           NONE,        SLOW),
    ROW(REASONS(INPUT),                   SLOW,     SLOW,           NONE,        NONE),
    ROW(SLOW_MPI,                         SLOW,     NONE,           NONE,        NONE),
    ROW(SIGNS_OF_LIFE,                    SLOW,     SLOW,           STALL,       STALL),
    ROW(REASONS(RENDEZVOUS),              SLOW,     SLOW,           STALL,       NONE),
    ROW(REASONS(NAP),                     NAP,      STALL,          AFTER_ERROR, AFTER_ERROR),
    ROW(REASONS(HELD_WITH_SIDE_ACTIVITY), STALL,    STALL,          STALL,       STALL),
    ROW(IDLE_OR_RELEASABLE,               STALL,    AFTER_ERROR,    AFTER_ERROR, AFTER_ERROR),
    ROW(REASONS(HELD),                    DEADLOCK, AFTER_ERROR,    AFTER_ERROR, AFTER_ERROR),
};
/* clang-format on */

const size_t rules_count = sizeof rules / sizeof *rules;

const char *rules_window_name(enum window window)
{
    static const char *const names[WINDOW_COUNT] = {
        [WINDOW_NONE] = "none",   [WINDOW_DEADLOCK] = "deadlock", [WINDOW_AFTER_ERROR] = "after-error",
        [WINDOW_STALL] = "stall", [WINDOW_NAP] = "nap",           [WINDOW_SLOW] = "slow",
        [WINDOW_NEVER] = "never"};
    return names[window];
}

const char *rules_reason_name(enum reason reason)
{
    static const char *const names[REASON_COUNT] = {
        [REASON_OUTPUT] = "output",
        [REASON_READ] = "read",
        [REASON_WRITE] = "write",
        [REASON_TCP] = "tcp",
        [REASON_COMPUTING] = "computing",
        [REASON_MEMORY] = "memory",
        [REASON_MPI_CALL] = "mpi-call",
        [REASON_OTHER_CALL] = "other-call",
        [REASON_HEAVY_SIDE_ACTIVITY] = "heavy-side-activity",
        [REASON_SIDE_WORK] = "side-work",
        [REASON_RECENT_WORK] = "recent-work",
        [REASON_RANKS_CHANGED] = "ranks-changed",
        [REASON_READER_BLOCKED] = "reader-blocked",
        [REASON_GPU] = "gpu",
        [REASON_UNSEEN_NODE] = "unseen-node",
        [REASON_UNSEEN_REMOTE] = "unseen-remote",
        [REASON_UNSEEN_RANKS] = "unseen-ranks",
        [REASON_UNSEEN_COUNTERS] = "unseen-counters",
        [REASON_UNSEEN_SOCKETS] = "unseen-sockets",
        [REASON_UNSEEN_DEBUGGER] = "unseen-debugger",
        [REASON_UNSEEN_PTRACE] = "unseen-ptrace",
        [REASON_UNSEEN_STACK] = "unseen-stack",
        [REASON_UNSEEN_BREAKPOINT] = "unseen-breakpoint",
        [REASON_UNSEEN_CALLS] = "unseen-calls",
        [REASON_UNSEEN_TRANSFER] = "unseen-transfer",
        [REASON_STORAGE] = "storage",
        [REASON_PEER] = "peer",
        [REASON_GPU_WAIT] = "gpu-wait",
        [REASON_RENDEZVOUS] = "rendezvous",
        [REASON_INPUT] = "input",
        [REASON_RETRANSMITTING] = "retransmitting",
        [REASON_INIT] = "init",
        [REASON_FINALIZE] = "finalize",
        [REASON_SIDE_ACTIVITY] = "side-activity",
        [REASON_REPEATED_LINES] = "repeated-lines",
        [REASON_UNWATCHED_CALLS] = "unwatched-calls",
        [REASON_NAP] = "nap",
        [REASON_HELD_WITH_SIDE_ACTIVITY] = "held-with-side-activity",
        [REASON_HELD_WITH_GPU] = "held-with-gpu",
        [REASON_HELD_WITH_FABRIC] = "held-with-fabric",
        [REASON_HELD_WITH_THREAD] = "held-with-thread",
        [REASON_IDLE] = "idle",
        [REASON_HELD] = "held",
    };
    return names[reason];
}
