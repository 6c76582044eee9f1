/* Where attempts run. The queue commits an attempt first, and may then repeat any of these calls. */
#pragma once

#include "src/record/record.h"
#include "src/record/verdict.h"

#define BACKEND_TOPOLOGY_FILE "yawatch-topology.xml"

struct job;
struct queue;
struct request;
struct request_handler;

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
    void *handle;   /* what its backend's attach has left, or NULL */
    bool signalled; /* the process that start gave is known to have died of a signal */
};

struct launch {
    char **flags;              /* the supervisor's */
    char **batch_options;      /* for a batch system's submit command */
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

/* What a job's "cores" count. */
enum backend_cores {
    CORES_OWN,     /* the queue's own, which it plans and binds */
    CORES_TASKS,   /* the tasks that were asked for; 0 leaves that to the batch system */
    CORES_OF_NODE, /* those of the host that the backend chooses; 0 for all of them */
};

/* A job that starts, and where. */
struct allotment {
    int64_t job;
    const char *host; /* NULL for the queue's own */
};

/* The part of a backend that lives in the queue between attempts. Every member is set. STATE is open's. */
struct backend_service {
    void *(*open)(struct queue *queue, GPtrArray *warnings, GError **error);
    /* After its attempts are detached. They go on. */
    void (*close)(void *state);
    /* Once a round, after jobs were started, outside any transaction. */
    void (*tend)(void *state);
    void (*add_metrics)(void *state, GString *text);

    /* Its own requests, ended by an empty row. */
    const struct request_handler *handlers;
    /* Sees every request before its handler does. */
    void (*note_request)(void *state, const json_t *body);
    /* Takes the ENVIRONMENT of any submission, and gives what may be stored. REPLY may get warnings. */
    GBytes *(*screen_environment)(void *state, GBytes *environment, json_t *reply);

    /* In a transaction: appends a struct allotment to STARTING for each of its waiting jobs that starts, and
     * offers that job to the queue's plan. */
    void (*allot)(void *state, GArray *starting, int64_t now_us);
    /* Why a JOB that the plan would start still waits. The caller frees it. */
    char *(*explain)(void *state, const struct job *job, int64_t now_us);

    /* Bracket the time in which the queue follows an attempt. The backend wakes the queue when it changes. */
    void (*attach)(void *state, struct attempt *attempt, const struct job *job);
    void (*detach)(struct attempt *attempt);
    /* In the transaction that stores RESULT, to which it may add; and after that is committed. */
    void (*conclude)(void *state, const struct attempt *attempt, json_t *result);
    void (*release)(void *state, const struct attempt *attempt);
};

/* start, sweep and inquire give a child process, which the queue collects; or -1. */
struct backend {
    const char *name;
    enum backend_cores cores;
    /* For RECORD_ENDED, RESULT gets the report's entry. RECORD_ALIVE may come with an ERROR too. */
    enum record_state (*check)(const struct attempt *attempt, json_t **result, GError **error);
    /* Needed unless check starts the attempt itself, and so never gives RECORD_UNSTARTED. */
    pid_t (*start)(const struct attempt *attempt, const struct launch *launch, GError **error);
    bool (*cancel)(const struct attempt *attempt, GError **error);
    /* The live status; before the first one, the start event; before that, NULL. */
    json_t *(*status)(const struct attempt *attempt);

    /* The rest may be NULL or 0. */

    /* Ends what a RECORD_LOST attempt left. The child exits 0 once nothing is left. */
    pid_t (*sweep)(const struct attempt *attempt, GError **error);
    /* The result of that attempt, once it is swept; or NULL if that cannot be told now. */
    json_t *(*explain_loss)(const struct attempt *attempt, GError **error);
    /* Puts what only the backend knows into a running job's ENTRY of a listing. */
    void (*describe)(const struct attempt *attempt, json_t *entry);
    /* A key of describe's that every job's entry has, as null. */
    const char *listing_key;

    /* The name, for people, of the system in whose own line an attempt waits. */
    const char *batch_system;
    int most_at_once;
    /* Asks that system about all its ATTEMPTS at once, and leaves the answers for check. */
    pid_t (*inquire)(const GPtrArray *attempts, GError **error);

    const struct backend_service *service;
};

/* The table, ended by NULL. The first is the default. */
extern const struct backend *const backend_table[];

/* NULL for an unknown name. */
const struct backend *backend_find(const char *name);

/* Differs after each reboot. */
const char *backend_boot_id(void);

/* The report's entry for an attempt that left none. WHY becomes its diagnosis. */
json_t *backend_result(const struct attempt *attempt, enum verdict verdict, const char *why);

/* The same for one that may well have run to its end. It is lost, and is not rerun unasked. */
json_t *backend_unknown_end(const struct attempt *attempt, const char *cause);

void backend_clear_attempt(struct attempt *attempt);
