/* The starter: the process that the queue forks for an attempt. It turns into the supervisor, or submits it.
 *
 * It does all that touches the user's folders, so that a hung mount holds up this job alone. Its first act
 * is to claim the attempt's folder, which one process ever can. So no attempt runs twice, however often
 * the queue dies while starting it. */
#pragma once

#include "src/backends/backend.h"

enum starter_state {
    STARTER_NONE,
    STARTER_ALIVE, /* or it cannot be told */
    STARTER_GONE,
};

/* What the starter does once it has the claim. ARGV is the supervisor's command line. */
typedef bool starter_fn(char **argv, const struct attempt *attempt, const struct launch *launch,
                        GError **error);

/* Gives the starter, or -1. */
pid_t starter_fork(const struct attempt *attempt, const struct launch *launch, starter_fn *start,
                   GError **error);

enum starter_state starter_check(const char *folder);

/* Why the starter gave up, or NULL. The caller frees it. */
char *starter_failure(const char *folder);

/* The result of an attempt that is over, and whose supervisor never came to start the job. */
json_t *starter_explain(const struct attempt *attempt);

/* The live status; before the first one, the start event; before that, NULL. */
json_t *starter_status(const struct attempt *attempt);

/* Has the supervisor reap the job, now or as soon as it starts. */
bool starter_cancel(const struct attempt *attempt, GError **error);

/* For a starter_fn: takes on the job's umask, folder and standard streams. */
bool starter_enter_folder(const struct attempt *attempt, const struct launch *launch, GError **error);
bool starter_write_file(const char *path, const void *data, size_t size, GError **error);

/* A symbolic link is a short text that is made whole or not at all, and only once. The caller frees it. */
bool starter_make_link(const char *folder, const char *name, const char *text);
char *starter_read_link(const char *folder, const char *name);
