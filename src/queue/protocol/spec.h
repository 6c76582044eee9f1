/* What a job runs, and how. Its JSON is sent at submission and stored as it is. */
#pragma once

#include "src/record/json.h"

/* The most that a command line, an environment or a script may have. */
#define SPEC_LARGEST_PART (1024 * 1024)
#define SPEC_LONGEST_LABEL 256
#define SPEC_LARGEST_PRIORITY 1000000
#define SPEC_MOST_CORES 1000000

struct spec {
    char **command;       /* for a script: its name as typed, then its arguments */
    char **interpreter;   /* empty unless the job is a script */
    char **flags;         /* the supervisor's */
    char **batch_options; /* for sbatch, should the job go there; may be NULL */
    char *folder;
    char *output; /* patterns for spec_expand; only output is always set */
    char *error;
    char *report;
    char **fetch;      /* patterns for the files that come home; NULL unless it was made for the pool */
    char *inputs;      /* the name of its copied input files, or NULL */
    json_t *engine;    /* of a job from yasubmit, as in protocol/engine_spec.h; or NULL */
    json_t *webhook;   /* its "url", and the "limit" of deliveries at once; or NULL */
    json_t *on_end;    /* the hook's "command", and its "limit" in microseconds; or NULL */
    char *script_path; /* where its script was copied from; or NULL */
    json_t *limits;    /* the submitter's soft resource limits */
    int umask;
    int retries;
};

/* What the % marks in a path stand for. */
struct spec_marks {
    int64_t job;       /* %j */
    int64_t array;     /* %A, the first job of its submission */
    int index;         /* %a */
    int attempt;       /* %t */
    const char *label; /* %x */
};

json_t *spec_pack(const struct spec *spec);
bool spec_unpack(const json_t *value, struct spec *spec, GError **error);
void spec_clear(struct spec *spec);

/* Refuses unknown marks, which spec_expand would copy. */
bool spec_check_pattern(const char *pattern, GError **error);

/* The absolute path for PATTERN, or NULL for NULL. The caller frees it. */
char *spec_expand(const struct spec *spec, const char *pattern, const struct spec_marks *marks);

typedef struct spec Spec;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Spec, spec_clear)
