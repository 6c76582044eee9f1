/* One round's evidence about a job, boiled down to what a verdict and a diagnosis need. */
#pragma once

#include "watchdog/evidence/sample.h"

enum stance {
    STANCE_UNKNOWN, /* busy, and not looked at */
    STANCE_WORKING,
    STANCE_ASLEEP,
    STANCE_DOZING, /* using a little CPU, and not looked at */
    STANCE_STOPPED,
    STANCE_GONE,
    STANCE_HELD, /* this and the following are inside MPI */
    STANCE_POLLING,
    STANCE_OTHER_CALL,
    STANCE_INIT,
    STANCE_FINALIZE,
    STANCE_COUNT,
};

/* A visible reason for a healthy job to wait long. The later ones yield to an error sooner. */
enum excuse {
    EXCUSE_NONE,
    EXCUSE_STORAGE,
    EXCUSE_PEER,
    EXCUSE_INPUT,
    EXCUSE_RETRANSMITTING,
    EXCUSE_INIT,
    EXCUSE_FINALIZE,
    EXCUSE_COUNT,
};

struct rank_view {
    int launch;
    int rank;
    int pid;
    int tid; /* the thread that gave the stance */
    int state;
    enum stance stance;
    enum excuse excuse;
    char call[sizeof((struct stack_sample *)0)->call];
    bool uses_mpi;
    bool suspect;
    bool launch_ended; /* it is shown only for want of a later launch on this node */
    double cpu;        /* shares of one core */
    double queue;
    int64_t cpu_us;
    int64_t memory;
    int64_t read;
    int64_t written;
};

enum progress {
    PROGRESS_NONE,
    PROGRESS_GPU,      /* a rank may be waiting for its GPU, always at the same place */
    PROGRESS_PRESUMED, /* not shown, but not ruled out */
    PROGRESS_SHOWN,
};

struct summary {
    int64_t now_us;
    int64_t since_us; /* the round before */
    enum progress progress;
    struct output_sample output;
    enum unseen unseen;
    enum unseen elsewhere;
    bool node_unreachable;
    int64_t written; /* so far */
    enum excuse excuse;
    bool new_ranks;
    bool all_held;     /* every live rank is held in a blocking call */
    bool may_wake;     /* but a GPU, a busy fabric or a thread's timer could yet release them */
    bool may_message;  /* ranks may be exchanging messages by calls that were not watched yet */
    bool two_are_free; /* a message to a rank that is held would show there */
    bool finalized;    /* every live rank is in MPI_Finalize */
    GArray *ranks;     /* of struct rank_view, in order */
};

static inline struct rank_view *summary_rank(const struct summary *summary, unsigned index)
{
    return &g_array_index(summary->ranks, struct rank_view, index);
}

static inline bool summary_in_mpi(enum stance stance)
{
    return stance >= STANCE_HELD;
}

static inline void summary_keep_stronger(enum excuse *kept, enum excuse other)
{
    if (other != EXCUSE_NONE && (*kept == EXCUSE_NONE || other < *kept))
        *kept = other;
}
