/* One list of a thread's native and Python frames, in the order of their calls. */
#pragma once

#include "watchdog/unwind/python_frames.h"
#include "watchdog/unwind/unwind.h"

/* Sets the exchange's frames and count, and turns its own_frame from an index of TRACE into one of those.
 * Python's frames stand in for the interpreter's native ones. */
void merge_frames(const struct trace *trace, const struct python_stack *python, struct exchange *exchange);
