/* What we know of each way to start ranks: how they are known, and how their nodes are reached. */
#pragma once

#include "launchers/reach.h"

struct launcher {
    const char *name;
    const char *const *programs; /* globs for the executables of the launcher and its daemons */
    const char *const *scripts;  /* the same for its commands that are written in Python */
    const char *const *services; /* names of the scheduler's own processes, which stand above its tasks */

    const char *rank_variable;
    const char *size_variable;
    const char *local_size_variable;
    const char *session_variable;        /* names a folder in the launch's session folder */
    const char *const *segments;         /* globs for its files in /dev/shm */
    const char *const *launch_variables; /* their values tell one launch of an agent's from another */

    /* An agent starts workers that need no MPI, and may start them anew. Their variables are anybody's to
     * set, so they count only where they differ from the parent's. */
    bool is_agent;
    bool remote;        /* what it starts is not below it, and may be on another host */
    bool may_be_remote; /* the same, unless a rank is seen below it */
    bool is_ssh;        /* its command line names the host, which the same ssh then reaches for us */
    bool is_shell;      /* it starts any command on one host; only a launcher passes our marker through it */
    bool has_library;   /* launchers start their daemons through it with no process that we could see */
    const char *allocation_variable; /* set inside an allocation */
    const char *job_variable;        /* the allocation's id */
    struct reach reach;              /* from inside an allocation; without a question, it is out of sight */
};

/* What a process's environment says of its place in a launch. */
struct launcher_place {
    int rank;
    int size;            /* 0 when not told */
    int local_size;      /* the same */
    bool all_here;       /* every rank was started on this host */
    unsigned launch_key; /* equal for the ranks of one launch; 0 when not told */
};

/* The row for an executable's base name, or NULL for any other program. */
const struct launcher *launcher_of_program(const char *name);
/* The same for a Python with these ARGUMENTS. */
const struct launcher *launcher_of_python(char *const *arguments);
bool launcher_is_service(const char *name);

/* The row that started a process with this ENVIRONMENT, and its PLACE. With no rank variable it is the
 * plain command's: rank 0 of 1. */
const struct launcher *launcher_of_rank(char **environment, struct launcher_place *place);
/* The place that an agent's variables give; its size is 0 without them. */
struct launcher_place launcher_place_of_worker(char **environment);
bool launcher_is_plain(const struct launcher *launcher);

/* Whether we run in an allocation of LAUNCHER's whose nodes we can reach. */
bool launcher_can_reach(const struct launcher *launcher);

/* The row with has_library whose allocation we run in, or NULL. */
const struct launcher *launcher_of_library(void);

/* The id of the batch job that a process with this ENVIRONMENT runs in, or "". */
const char *launcher_job_id(char **environment);

/* The session folder that belongs to the process LAUNCHER_PID alone, from a rank's ENVIRONMENT, or NULL.
 * The caller frees it. */
char *launcher_session_folder(char **environment, int launcher_pid);

/* Whether NAME in /dev/shm is an MPI library's, and of no use once its job has ended. */
bool launcher_owns_segment(const char *name);
