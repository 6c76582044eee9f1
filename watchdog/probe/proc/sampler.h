/* Reads a job's counters into the judge's sample. */
#pragma once

#include "watchdog/probe/proc/roles.h"

struct sampler;

typedef void sampler_redirection_fn(const struct member *member, int fd, const char *path, void *context);

/* ON_REDIRECTION hears of each standard output or error that is open on a file, in every round. */
struct sampler *sampler_new(struct proctree *tree, struct roles *roles,
                            sampler_redirection_fn *on_redirection, void *context);
void sampler_free(struct sampler *sampler);

/* All but the sample's output. It is valid until the next call. */
struct sample *sampler_take(struct sampler *sampler);

/* The costlier part, for a round in which the counters show nothing. */
void sampler_inspect(struct sampler *sampler, struct sample *sample);

/* As last inspected. */
struct sockets *sampler_sockets(const struct sampler *sampler);
