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

static const struct {
    const char *name;
    const char *text;
} reason_words[REASON_COUNT] = {
    [REASON_OUTPUT] = {"output", NULL},
    [REASON_READ] = {"read", NULL},
    [REASON_WRITE] = {"write", NULL},
    [REASON_TCP] = {"tcp", NULL},
    [REASON_COMPUTING] = {"computing", NULL},
    [REASON_MEMORY] = {"memory", NULL},
    [REASON_MPI_CALL] = {"mpi-call", NULL},
    [REASON_OTHER_CALL] = {"other-call", NULL},
    [REASON_HEAVY_SIDE_ACTIVITY] = {"heavy-side-activity", "another thread or process is hard at work"},
    [REASON_SIDE_WORK] = {"side-work", "another thread or process seems to do the work"},
    [REASON_RECENT_WORK] = {"recent-work", NULL},
    [REASON_RANKS_CHANGED] = {"ranks-changed", NULL},
    [REASON_READER_BLOCKED] = {"reader-blocked", NULL},
    [REASON_GPU] = {"gpu", NULL},
    [REASON_UNSEEN_NODE] = {"unseen-node", "one of its nodes does not answer"},
    [REASON_UNSEEN_REMOTE] = {"unseen-remote", "it has started work out of sight, as through ssh or srun"},
    [REASON_UNSEEN_RANKS] = {"unseen-ranks", "some of its ranks are out of sight, on other hosts"},
    [REASON_UNSEEN_COUNTERS] = {"unseen-counters", "the counters of some of its processes cannot be read"},
    [REASON_UNSEEN_SOCKETS] = {"unseen-sockets",
                               "the kernel does not tell what its sockets carry (sock_diag)"},
    [REASON_UNSEEN_DEBUGGER] = {"unseen-debugger", "a debugger is attached to it, or another yawatch"},
    [REASON_UNSEEN_PTRACE] = {"unseen-ptrace", "ptrace is denied, so a busy rank may be working or spinning"},
    [REASON_UNSEEN_STACK] = {"unseen-stack", "the stack of a busy rank cannot be read"},
    [REASON_UNSEEN_BREAKPOINT] =
        {"unseen-breakpoint",
         "no hardware breakpoint can be set to tell whether the ranks' MPI calls return"},
    [REASON_UNSEEN_CALLS] =
        {"unseen-calls",
         "ranks keep waking, and no hardware breakpoint can be set to tell whether they send messages"},
    [REASON_UNSEEN_TRANSFER] =
        {"unseen-transfer",
         "its MPI calls stand still, but no stack can be read, so they may be in one long transfer"},
    [REASON_STORAGE] = {"storage", "it is waiting for storage"},
    [REASON_PEER] = {"peer", "it is waiting for a peer outside the job"},
    [REASON_GPU_WAIT] = {"gpu-wait", "it is waiting for a GPU, which may be busy with one long kernel"},
    [REASON_RENDEZVOUS] = {"rendezvous", "its launcher has no workers, and may be waiting for other nodes"},
    [REASON_INPUT] = {"input", "it is waiting for standard input"},
    [REASON_RETRANSMITTING] = {"retransmitting", "a TCP connection is retransmitting"},
    [REASON_INIT] = {"init", "all ranks are in MPI_Init"},
    [REASON_FINALIZE] = {"finalize", "all ranks are in MPI_Finalize"},
    [REASON_SIDE_ACTIVITY] = {"side-activity", "another thread or process is active"},
    [REASON_REPEATED_LINES] = {"repeated-lines", "it keeps repeating its last lines"},
    [REASON_UNWATCHED_CALLS] = {"unwatched-calls",
                                "ranks keep waking, and not all their MPI calls have been watched"},
    [REASON_NAP] = {"nap", "it sleeps on a timer, or keeps waking to check something"},
    [REASON_HELD_WITH_SIDE_ACTIVITY] = {"held-with-side-activity", "another thread or process is active"},
    [REASON_HELD_WITH_GPU] = {"held-with-gpu", "a rank has a GPU open"},
    [REASON_HELD_WITH_FABRIC] = {"held-with-fabric", "its network fabric is busy"},
    [REASON_HELD_WITH_THREAD] = {"held-with-thread", "another thread sleeps on a timer, or is in MPI"},
    [REASON_IDLE] = {"idle", NULL},
    [REASON_HELD] = {"held", NULL},
};

const char *rules_reason_name(enum reason reason)
{
    return reason_words[reason].name;
}

const char *rules_reason_text(enum reason reason)
{
    return reason_words[reason].text;
}
