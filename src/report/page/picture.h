/* One strip of an attempt's timeline as SVG: output, errors, progress, CPU and the verdict on one axis. */
#pragma once

#include "src/record/json.h"

/* The errors that are numbered on the axis. */
#define PICTURE_MOST_ERRORS 9

void picture_add(GString *page, const json_t *attempt, const json_t *strip);
