/* Where attempts run. The queue commits an attempt first, and may then repeat any of these calls. */
#pragma once

#include "src/record/record.h"
#include "src/record/verdict.h"

#define BACKEND_LOCAL "local"
#define BACKEND_SLURM "slurm"
#define BACKEND_SSH "ssh"
#define BACKEND_TOPOLOGY_FILE "yawatch-topology.xml"

/* One try at a job, as committed before anything is started. */
struct attempt {
    int64_t job;
    int number;
    int64_t started_us;
    char *backend;
    char *host;
    char *boot; /* the host's boot id at the time */
    char *cpus; /* as "0-3,8"; NULL unless it runs on the queue's own cores */
    char *output;
    char *error; /* NULL when it shares the output's file */

    /* Not stored. */
    char *folder;   /* of its record; no other attempt ever has it */
    bool signalled; /* the process that start gave is known to have died of a signal */
};

struct launch {
    char **flags;              /* the supervisor's */
    char **batch_options;      /* sbatch's */
    const char *avoided_hosts; /* those that earlier attempts have blamed, with commas; or NULL */
    char **command;
    char **interpreter;
    GBytes *script; /* if set, a copy of it stands for the command's first word, after the interpreter */
    char **environment;
    const char *folder;
    int umask;
    const json_t *limits;
    bool empty_output; /* else the file is appended to */
    bool empty_error;
    bool bind;
    const char *topology; /* hwloc's XML for the attempt's CPUs alone, or NULL */
};

/* start, sweep and inquire give a child process, which the queue collects; or -1. */
struct backend {
    const char *name;
    pid_t (*start)(const struct attempt *attempt, const struct launch *launch, GError **error);
    /* For RECORD_ENDED, RESULT gets the report's entry. RECORD_ALIVE may come with an ERROR too. */
    enum record_state (*check)(const struct attempt *attempt, json_t **result, GError **error);
    bool (*cancel)(const struct attempt *attempt, GError **error);
    /* The live status; before the first one, the start event; before that, NULL. */
    json_t *(*status)(const struct attempt *attempt);

    /* The rest may be NULL. */

    /* Ends what a RECORD_LOST attempt left. The child exits 0 once nothing is left. */
    pid_t (*sweep)(const struct attempt *attempt, GError **error);
    /* Asks an engine about all its ATTEMPTS at once, and leaves the answers for check. */
    pid_t (*inquire)(const GPtrArray *attempts, GError **error);
    /* Puts what only the engine knows into a running job's ENTRY of a listing. */
    void (*describe)(const struct attempt *attempt, json_t *entry);
};

/* NULL for an unknown name. */
const struct backend *backend_find(const char *name);

/* The report's entry for an attempt that left none. WHY becomes its diagnosis. */
json_t *backend_result(const struct attempt *attempt, enum verdict verdict, const char *why);

void backend_clear_attempt(struct attempt *attempt);
