/* Turns each sample into a summary, using the cheapest evidence that settles the round. It reads nothing
 * itself: all that it knows comes from the samples and the probes. */
#pragma once

#include "watchdog/judge/judge.h"

struct activity;

/* A job that has printed something new within PACE's delay is not looked at. */
struct activity *activity_new(struct pace pace);
void activity_free(struct activity *activity);

/* For a job that made progress in the last round: the summary, with the ranks as they were, if new output or
 * one look shows that it still does. Else NULL, and it takes a sample to tell. */
const struct summary *activity_quick_check(struct activity *activity, int64_t now_us,
                                           const struct output_sample *output, const struct probes *probes);

/* The result is valid until the next call. */
const struct summary *activity_update(struct activity *activity, struct sample *sample,
                                      const struct probes *probes);
