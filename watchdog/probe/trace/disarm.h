#pragma once

#include <stddef.h>

/* Clears the debug registers that a tracer which has just died left in these threads, which would
 * otherwise die of SIGTRAP. It may change TIDS. */
void disarm_orphans(int *tids, size_t count);
