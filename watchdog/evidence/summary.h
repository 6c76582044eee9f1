/* One round's evidence about a job, boiled down to what a verdict and a diagnosis need. */
#pragma once

#include "watchdog/evidence/sample.h"

enum rank_status {
    RANK_UNKNOWN, /* running, and its stack was not sampled */
    RANK_WORKING,
    RANK_ASLEEP,
    RANK_DOZING, /* it keeps waking, and was not seen in MPI */
    RANK_STOPPED,
    RANK_GONE,
    RANK_HELD,
    RANK_POLLING,
    RANK_OTHER_CALL,
    RANK_INIT,
    RANK_FINALIZE,
    RANK_STATUS_COUNT,
};

struct rank_view {
    int launch;
    int rank;
    int pid;
    int tid; /* the thread that gave the status */
    int state;
    enum rank_status status;
    reason_set excuses;
    char call[sizeof((struct stack_sample *)0)->call];
    uint64_t path; /* equal for ranks with the same whole stack; 0 until a diagnosis has read it */
    bool uses_collectives;
    bool lacks_mpi;
    bool suspect;
    bool has_share; /* of its time in MPI, as last known */
    double in_mpi;
    bool launch_ended; /* it is shown only for want of a later launch on this node */
    double cpu;        /* shares of one core */
    double queue;
    int64_t cpu_us;
    int64_t memory;
    int64_t read;
    int64_t written;
};

/* The facts of several nodes merge by OR and by sum. judge/reasons.c derives what depends on all ranks. */
struct summary {
    int64_t now_us;
    int64_t since_us; /* the round before */
    reason_set reasons;
    reason_set script_excuses; /* of the script beside a live launch, which cannot release held ranks */
    struct sign main_sign;
    struct sign side_sign;
    struct writers writers; /* since the last sample */
    struct output_sample output;
    int64_t statuses[RANK_STATUS_COUNT];
    bool node_unreachable;
    bool new_ranks;
    bool restarted;         /* an agent has replaced its ranks */
    bool waits_outside_mpi; /* some rank does, in a call of another library */
    bool launch_ended;
    bool program_ended;      /* one of the script's that had written something, while no launch is live */
    int64_t written_by_live; /* threads, since the last sample */
    bool error_is_live;      /* the last one was printed by a process that is still there */
    bool only_script;        /* no launch is live, and no program uses MPI */
    bool finalized;          /* every live rank is in MPI_Finalize */
    GArray *ranks;           /* of struct rank_view, in order */
};

static inline struct rank_view *summary_rank(const struct summary *summary, unsigned index)
{
    return &g_array_index(summary->ranks, struct rank_view, index);
}

static inline bool summary_in_mpi(enum rank_status status)
{
    return status == RANK_HELD || status == RANK_POLLING || status == RANK_OTHER_CALL ||
           status == RANK_INIT || status == RANK_FINALIZE;
}

static inline int64_t summary_live_ranks(const struct summary *summary)
{
    int64_t live = 0;
    for (enum rank_status status = 0; status < RANK_STATUS_COUNT; status++)
        live += status == RANK_GONE ? 0 : summary->statuses[status];
    return live;
}

static inline void summary_note_work(struct summary *summary, struct sign sign)
{
    summary->reasons |= REASON_BIT(sign.kind);
    if (summary->main_sign.kind == REASON_NONE)
        summary->main_sign = sign;
}

static inline void summary_note_side_activity(struct summary *summary, struct sign sign, bool heavy)
{
    reason_set at_least_as_strong = REASONS(HEAVY_SIDE_ACTIVITY) | (heavy ? 0 : REASONS(SIDE_ACTIVITY));
    if (!(summary->reasons & at_least_as_strong))
        summary->side_sign = sign;
    summary->reasons |= heavy ? REASONS(HEAVY_SIDE_ACTIVITY) : REASONS(SIDE_ACTIVITY);
}
