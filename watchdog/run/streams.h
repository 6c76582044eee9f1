/* The job's standard output and error, on their way to ours. */
#pragma once

#include "watchdog/loop/session.h"
#include "watchdog/probe/output/relay.h"

struct streams {
    struct relay *relays[KEEPER_STREAMS]; /* only the first when ours are one file, which keeps their order */
    int count;                            /* 0 for a site's job, which keeps its own files */
    bool dropped[KEEPER_STREAMS];
    bool complained;
    bool abandoned; /* the reader did not take the rest in time */
};

/* Fills in JOB's ends. */
bool streams_open(struct streams *streams, struct scanner *scanner, struct keeper_job *job, GError **error);
void streams_on_job_start(struct streams *streams);

/* Call it after each wait for events. */
void streams_tend(struct streams *streams, struct session *session, struct events *events);

bool streams_are_blocked(const struct streams *streams);

/* Passes on what is left, however slow the reader. Returns false if a signal or --time did not allow that. */
bool streams_drain(struct streams *streams, struct session *session, struct events *events);

/* Notes in RESULT what could not be written. A job whose standard output is incomplete has not completed. */
void streams_conclude(const struct streams *streams, struct result *result);

/* Not after a drain that failed. */
void streams_close(struct streams *streams);
