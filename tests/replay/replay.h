/* Plays a capture of any format through the evidence, the merge of nodes and the judge. */
#pragma once

#include "watchdog/evidence/activity.h"
#include "watchdog/report/capture.h"

struct replay {
    /* To be set before playing. */
    struct policy policy; /* the capture's own, or for format 1 the scenarios' */
    bool without_ptrace;
    bool without_breakpoints;

    const struct summary *summary;
    struct ruling ruling;
    unsigned notices;
    int quick_rounds;
    int node_rounds;
    int differences; /* rounds whose reason or verdict is not the captured one */

    json_t *rounds;
    const json_t *round;
    GHashTable *samples_used; /* by thread */
    struct sample sample;
    struct activity *activity;
    struct roster roster;
    struct judge judge;
};

/* ROUNDS is empty if the file cannot be read. */
struct replay replay_open(const char *path);
void replay_close(struct replay *replay);

/* Up to the first verdict, or TO_THE_END. */
enum verdict replay_play(struct replay *replay, bool to_the_end);

/* The job stays as last captured, and its running threads keep running. */
enum verdict replay_prolong(struct replay *replay, int64_t duration_us);
