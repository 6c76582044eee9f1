/* What a submission to the pool has that others do not. */
#pragma once

#include "src/queue/client/submit/job_options.h"
#include "src/queue/protocol/spec.h"

/* The configuration's backend for a job that names none, or NULL. The caller frees it. */
char *staging_default_backend(void);

/* The node lacks our configuration files, so what they have set goes along as flags. */
void staging_carry_settings(struct settings *settings);

/* Refuses a command, REST, that is rather a second name for the --input or --fetch that ends WORDS. */
bool staging_check_words(char *const *words, char *const *rest, GError **error);

/* Copies the input files, and fills in SPEC's part for the pool. A program that the command names by a
 * relative path is an input too, unless it is the script. */
bool staging_prepare(const struct job_options *options, bool is_script, struct spec *spec,
                     GPtrArray *warnings, GError **error);

/* Only the variables that the options name; the rest are the node's own. */
GBytes *staging_environment(const struct job_options *options);
