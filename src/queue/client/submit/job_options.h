/* yasub's options, from its command line or from a script's #YA lines. What is read later wins. */
#pragma once

#include "src/base/settings.h"
#include "src/queue/client/submit/sbatch_options.h"
#include "src/queue/client/submit/script.h"
#include "src/queue/protocol/spec.h"

struct job_options {
    struct settings *settings;
    int cores; /* 0 when not given */
    int priority;
    bool hold;
    char *label;
    char *output;
    char *error;
    char *folder;
    const char *backend; /* or NULL for the queue's default */
    char *partition;
    char *account;
    char *nodes;
    GPtrArray *sbatch_lines;      /* the values of --sbatch */
    struct sbatch_options sbatch; /* once they and the script's lines are read */
    GPtrArray *inputs;            /* these three are for the pool */
    GPtrArray *fetch;
    GPtrArray *variables; /* as NAME=VALUE */
    GArray *array;        /* of int, or NULL */
    int array_limit;
    GArray *after; /* of struct range */
    GArray *after_any;
};

struct job_options *job_options_new(void);
void job_options_free(struct job_options *options);

/* Reads the options at the start of WORDS, and gives the words after them, a "--" included; or NULL.
 * --help and --version end the program, and are taken only from the COMMAND_LINE. */
char **job_options_read(struct job_options *options, char **words, bool command_line, GError **error);

/* Reads the #YA lines of SCRIPT, which came from PATH. */
bool job_options_read_script(struct job_options *options, const struct script *script, const char *path,
                             GError **error);

/* Call it last. Reads the #SBATCH lines of SCRIPT, which may be NULL, and then --sbatch, if BACKEND takes
 * them. */
bool job_options_read_batch_lines(struct job_options *options, const struct script *script, const char *path,
                                  const char *backend, GPtrArray *warnings, GError **error);

/* All that sbatch is to get. TASKS may be 0. */
GPtrArray *job_options_for_sbatch(const struct job_options *options, int tasks);

/* Moves --on-end, if it is set, from the supervisor's settings to SPEC, since the queue runs it. */
void job_options_take_hook(struct job_options *options, struct spec *spec);

typedef struct job_options JobOptions;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobOptions, job_options_free)
