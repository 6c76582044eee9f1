/* The summary, as one HTML file that has no script and loads nothing. */
#pragma once

#include "src/record/json.h"

/* A listed job that has a "page" links to that address. The caller frees the result. */
char *summary_page(const json_t *summary);
