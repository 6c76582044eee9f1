/* A job's post-mortem, as one HTML file that has no script and loads nothing. */
#pragma once

#include "src/record/json.h"

/* JOB is as source.h gives it. Once the page has MOST_BYTES, further attempts are only listed. The caller
 * frees the result. */
char *page_render(const json_t *job, size_t most_bytes);

/* The start of any of our pages, up to its heading. MORE_STYLE is CSS of our own. */
GString *page_open(const char *title, const char *more_style);

/* All that a report's ATTEMPT shows, without a heading. */
void page_add_evidence(GString *page, const json_t *attempt);
