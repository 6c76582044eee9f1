/* Walks a copied stack by libdw's call frame information. libdw's own walker wants a session for each
 * process, which would load every library once a rank. */
#pragma once

#include "watchdog/probe/trace/tracer.h"
#include "watchdog/unwind/space.h"

#define UNWIND_FRAMES 128

struct frame {
    struct machine_state state;
    struct location location; /* of the instruction under way, which for a caller is its call */
    enum code code;
};

struct trace {
    size_t count;
    bool complete;  /* it reaches the thread's first frame */
    bool truncated; /* it stops at the end of the copy */
    struct frame frames[UNWIND_FRAMES];
};

/* The name of its symbol, or "". */
const char *unwind_function(const struct frame *frame);

void unwind(struct space *space, const struct snapshot *snapshot, const unsigned char *stack,
            struct trace *trace);
