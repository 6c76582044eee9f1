/* The figures of jobs, summed for each user, account, partition, program or node. */
#pragma once

#include "src/record/json.h"

struct figures {
    int64_t jobs;
    int64_t hung_jobs;
    int64_t spared_finished;  /* a dry run would have killed them, and they completed */
    int64_t spared_recovered; /* the same, but they only made progress again */
    double watched_core_s;
    double lost_core_s;     /* from the last progress to the end */
    double saveable_core_s; /* the part of that after a dry run's verdict */
};

void figures_add(struct figures *sum, const struct figures *part);
json_t *figures_to_json(const struct figures *figures);

/* MOST_OF_ONE_OWNER is how many names the reports of one owner may add. */
struct breakdown *breakdown_new(unsigned most_of_one_owner);
void breakdown_free(struct breakdown *breakdown);

/* Adds one job's FIGURES to the row of NAME, which may be NULL. JOB_ID is kept if it is the row's worst. */
void breakdown_add(struct breakdown *breakdown, const char *name, const char *owner, const char *job_id,
                   const struct figures *figures);

/* The MOST rows that lost most, and then the sum of all others. */
json_t *breakdown_rows(const struct breakdown *breakdown, size_t most);
