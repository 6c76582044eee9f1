/* Turns each sample into a summary, using the cheapest evidence that settles the round. It reads nothing
 * itself: all that it knows comes from the samples and the probes. */
#pragma once

#include "watchdog/evidence/pace.h"
#include "watchdog/evidence/summary.h"

struct activity;

struct activity *activity_new(struct pace pace);
void activity_free(struct activity *activity);

/* For a job whose main threads moved in the last round: the summary, with the ranks as they were, if new
 * output or one thread's stack shows that they still do. Else NULL, and it takes a sample to tell. */
const struct summary *activity_quick_check(struct activity *activity, int64_t now_us,
                                           const struct output_sample *output, bool resting,
                                           const struct probes *probes);

/* RESTING, here and above: another node shows work, so no stack is sampled. The result is valid until the
 * next call. */
const struct summary *activity_update(struct activity *activity, struct sample *sample, bool resting,
                                      const struct probes *probes);
