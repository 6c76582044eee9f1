/* Evidence as lines that a person can act on. However many ranks there are, they fit one screen. */
#pragma once

#include "src/record/json.h"

/* HEADING with the cause, the ranks grouped by where they wait, and the errors. */
json_t *diagnosis_lines(const char *heading, const json_t *evidence);

/* The same under a heading of the VERDICT and its GROUNDS. The wait-for graph's finding takes their place. */
json_t *diagnosis_of_verdict(const char *verdict, const char *grounds, const json_t *evidence);
