/* The job's standard output and error, on their way to ours. */
#pragma once

#include "watchdog/loop/events.h"
#include "watchdog/loop/stderr_writer.h"
#include "watchdog/probe/output/relay.h"

struct streams {
    struct relay *relays[KEEPER_STREAMS]; /* only the first when ours are one file, which keeps their order */
    int count;
    bool dropped[KEEPER_STREAMS];
    bool complained;
};

/* Fills in JOB's ends. */
bool streams_open(struct streams *streams, struct scanner *scanner, struct keeper_job *job, GError **error);
void streams_start(struct streams *streams);

/* Call it after each wait for events. */
void streams_tend(struct streams *streams, struct events *events, struct stderr_writer *stderr_writer);

bool streams_are_blocked(const struct streams *streams);

/* Passes on what is left, however slow the reader. Returns false if a signal asked us to end first. */
bool streams_drain(struct streams *streams, struct events *events, struct stderr_writer *stderr_writer);

/* Not after a drain that failed. */
void streams_close(struct streams *streams);
