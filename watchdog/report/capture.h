/* Writes down each round's sample, looks and breakpoints as a line of JSON, so that a verdict can be
 * replayed through the judge. */
#pragma once

#include <stdio.h>

#include "src/record/json.h"
#include "watchdog/evidence/sample.h"

#define CAPTURE_FORMAT 1

struct capture {
    struct probes real;
    json_t *looks;
    json_t *breakpoints;
};

/* Eyes that note what REAL answers. They are good for one sample, which capture_end ends, and for no
 * quick_check.
 */
struct probes capture_begin(struct capture *capture, const struct probes *real);
void capture_end(struct capture *capture, const struct sample *sample, FILE *file);
