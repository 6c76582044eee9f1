/* A job, as the store keeps it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "src/backends/backend.h"
#include "src/queue/protocol/spec.h"
#include "src/record/verdict.h"

/* These numbers are stored. */
enum job_state {
    JOB_TO_DO = 0,
    JOB_RUNNING = 1,
    JOB_DONE = 2,
};

struct job {
    int64_t id;
    int64_t submission; /* the id of the first job submitted with it */
    int array_index;    /* -1 outside an array */
    int array_limit;    /* how many jobs of the submission may run at once; 0 for all */
    char *label;
    char *backend;
    char *engine;     /* or NULL */
    char **platforms; /* that its engine runs on; NULL for any */
    int announced;    /* how many of its three states its webhook has been given; 0 without one */
    int cores;        /* as its backend's enum backend_cores says */
    int priority;
    enum job_state state;
    enum verdict outcome; /* VERDICT_NONE until DONE */
    char *note;           /* on its end, or on why a node turned it away; or NULL */
    bool held;
    bool cancelling;
    int attempt;          /* the latest, or 0 */
    int earlier_attempts; /* those before the user had it rerun, which use up no retries */
    int64_t not_before_us;
    int64_t submitted_us;
    int64_t started_us; /* of the latest attempt, or 0 */
    int64_t ended_us;

    /* Derived, and only while TO_DO: an unfinished job that it must run after, or 0. */
    int64_t blocker;
};

static inline void job_clear(struct job *job)
{
    g_free(job->label);
    g_free(job->backend);
    g_free(job->engine);
    g_strfreev(job->platforms);
    g_free(job->note);
    *job = (struct job){0};
}

/* The default stands in for one that this version lacks. */
static inline const struct backend *job_backend(const struct job *job)
{
    const struct backend *backend = backend_find(job->backend);
    return backend ? backend : backend_table[0];
}

static inline const char *job_state_name(enum job_state state)
{
    return state == JOB_TO_DO ? "TO_DO" : state == JOB_RUNNING ? "RUNNING" : "DONE";
}

static inline struct spec_marks job_marks(const struct job *job, int attempt)
{
    return (struct spec_marks){job->id, job->submission, job->array_index, attempt, job->label};
}

typedef struct job Job;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)
