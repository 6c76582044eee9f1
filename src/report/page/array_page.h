/* Many jobs of the queue, such as an array, as one HTML file. */
#pragma once

#include "src/record/json.h"

/* IDS are as "1-12" or "3,7". The caller frees the result. */
char *array_page_render(const char *ids, GError **error);
