/* The head's side of a Slurm job's output, for --job. The nodes read what only they can reach. */
#pragma once

#include "watchdog/watch/watch.h"

struct job_output {
    char **paths;    /* real ones, of files that can be read here */
    char *newest;    /* the one that was written last, or NULL */
    int64_t idle_us; /* since then, when we found it */
};

/* Of the FILES that Slurm names. It finds none if their file system hangs, which may be why the job does. */
struct job_output job_output_find(struct session *session, struct events *events, char *const *files);
void job_output_clear(struct job_output *output);

/* Has WATCH follow the files, and takes a round so that their old lines will not pass for progress. */
void job_output_read(const struct job_output *output, struct watch *watch);

/* Adds a line to RESULT's diagnosis. */
void job_output_describe(const struct job_output *output, json_t *result);

typedef struct job_output JobOutput;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobOutput, job_output_clear)
