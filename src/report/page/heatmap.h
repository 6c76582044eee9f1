/* A timeline's rows of letters as a bitmap, one pixel a cell: a shape for each would make a page too slow. */
#pragma once

#include "src/record/json.h"

/* The most that any rank used, and at least one core. */
double heatmap_most_cores(const json_t *rows);

/* 0xRRGGBB for a SHARE of that, from 0 to 1. */
unsigned heatmap_colour(double share);

/* A data URL. The caller frees it. */
char *heatmap_image(const json_t *rows, size_t columns);
