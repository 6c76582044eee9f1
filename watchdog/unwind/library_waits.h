/* What a stack says about the libraries that ranks wait in besides MPI: c10d and gloo, NCCL and RCCL, and the
 * run-times of CUDA and HIP. They are often linked into larger files, so their functions go by name too. */
#pragma once

#include "watchdog/unwind/unwind.h"

/* Whether one of them has started the thread for itself, and it does none of the program's work now. */
bool library_waits_is_service(const struct trace *trace);

/* The index of the frame of the call that the thread waits in, and its NAME; or the trace's count. */
size_t library_waits_find(const struct trace *trace, char *name, size_t size);
