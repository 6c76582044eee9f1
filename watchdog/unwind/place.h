/* Says from a thread's frames whether it is in MPI, and in which call of which caller. */
#pragma once

#include "watchdog/unwind/unwind.h"

/* OWN_FRAME gets the index of the innermost frame of the program's own code, or the count if there is none.
 */
struct stack_sample place_of(const struct trace *trace, const struct snapshot *snapshot,
                             const unsigned char *stack, size_t *own_frame);
