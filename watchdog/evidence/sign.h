/* A sign of life, and whose it is. */
#pragma once

#include "watchdog/evidence/reason.h"

enum actor {
    ACTOR_JOB,     /* nobody in particular */
    ACTOR_RANK,    /* its own process, or that process's main thread */
    ACTOR_THREAD,  /* another thread */
    ACTOR_PROCESS, /* a child or a wrapper */
    ACTOR_COUNT,
};

#define SIGN_OF_SCRIPT (-1)

struct sign {
    enum reason kind; /* what it would be on a main thread; REASON_NONE for no sign */
    enum actor actor;
    int rank; /* or SIGN_OF_SCRIPT */
    int tid;
    char name[16];  /* of the thread or process; empty for a thread that has none of its own */
    int64_t amount; /* bytes, or microseconds of CPU, for each second; 0 when not measured */
};

/* Who has written how much in one round, to files and to the output alike. */
struct writers {
    int64_t main_bytes;
    int64_t side_bytes;
    struct sign main;
    struct sign side; /* the fastest */
};

static inline void sign_keep_larger(struct sign *kept, const struct sign *other)
{
    if (other->kind != REASON_NONE && (kept->kind == REASON_NONE || other->amount > kept->amount))
        *kept = *other;
}

static inline void sign_add_writers(struct writers *sum, const struct writers *more)
{
    sum->main_bytes += more->main_bytes;
    sum->side_bytes += more->side_bytes;
    sign_keep_larger(&sum->main, &more->main);
    sign_keep_larger(&sum->side, &more->side);
}
