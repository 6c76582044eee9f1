/* Finds text that a pattern cannot match without, so that most lines never meet the pattern. */
#pragma once

#include <glib.h>

/* One literal for each top-level branch of PATTERN: every match contains one of them, letter case aside.
 * NULL when some branch has none of SHORTEST bytes, or the pattern is beyond us. */
GPtrArray *literals_required(const char *pattern, size_t shortest);
