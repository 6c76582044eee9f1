/* The children that act for a job, in its submitter's folder and with its umask. */
#pragma once

#include "src/queue/queue.h"

/* Has BACKEND start the attempt's supervisor. Gives the child, or -1. */
pid_t launch_attempt(struct queue *queue, const struct backend *backend, const struct attempt *attempt,
                     GError **error);

/* Writes the job's report with RESULT as its last attempt. Gives the child that does so, 0 when the job has
 * no report, or -1. */
pid_t launch_report(struct queue *queue, const struct attempt *attempt, json_t *result, GError **error);

/* What the store has for an attempt's start. */
struct launch_source {
    struct job job;
    struct spec spec;
    GBytes *environment;
    GBytes *script;  /* NULL for a command */
    json_t *earlier; /* the results of the attempts that count against its retries */
};

/* In a transaction of its own. SOURCE is zeroed, and needs clearing even after a failure. */
bool launch_read_source(struct store *store, const struct attempt *attempt, struct launch_source *source,
                        GError **error);
void launch_source_clear(struct launch_source *source);

/* Takes ENVIRONMENT, and gives it with the variables that a job gets wherever it runs. */
char **launch_set_variables(char **environment, const struct launch_source *source, int cores);

/* Whether PATTERN's file is the latest attempt's own: no earlier one, and no other job of the array, writes
 * to it. */
bool launch_may_empty(const struct job *job, const struct spec *spec, const char *pattern);

typedef struct launch_source LaunchSource;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LaunchSource, launch_source_clear)
