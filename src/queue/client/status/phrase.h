/* Facts about a job of a listing, in words. The caller frees each result that is not const. */
#pragma once

#include "src/queue/client/screen.h"
#include "src/record/json.h"

bool phrase_is_running(const json_t *job);
/* RUNNING to the queue, but still waiting in Slurm's line. */
bool phrase_is_pending(const json_t *job);

/* "waiting", "held", "running", or the outcome. */
const char *phrase_state(const json_t *job);
/* Its reason, less the "held" that its state says already; or NULL. */
const char *phrase_reason(const json_t *job);
enum style phrase_state_style(const json_t *job);
enum style phrase_verdict_style(const char *verdict);

/* From "started" of a job or an attempt until its "ended", or until NOW while it runs; or NULL. */
char *phrase_elapsed(const json_t *timed, double now);

/* The time of all of a job's attempts, or NULL. */
char *phrase_total_time(const json_t *job, double now);
/* Of the attempt that is running, or 0. */
double phrase_running_seconds(const json_t *job, double now);

/* It has ended, neither by completing nor by being cancelled. */
bool phrase_has_failed(const json_t *job);

/* A running job's progress, and how long it has left; NULL before its first status. BRIEF: for a table,
 * and NULL unless it needs attention. */
char *phrase_progress(const json_t *job, double now, bool brief);

char *phrase_command(const json_t *job);
char *phrase_seconds(double seconds);
char *phrase_bytes(double bytes);
char *phrase_time(const json_t *unix_time);
/* "0-3, 7" */
char *phrase_ranks(const json_t *numbers);

static inline double phrase_now(void)
{
    return (double)g_get_real_time() / G_USEC_PER_SEC;
}

/* With its index in an array, as "melt[7]". */
char *phrase_label(const json_t *job);
