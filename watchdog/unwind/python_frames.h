/* Turns a copied chain of Python frames into functions, files and lines. The process runs on meanwhile, and
 * its memory may be corrupt, so all that is read is checked. */
#pragma once

#include "watchdog/probe/trace/exchange.h"
#include "watchdog/unwind/python_process.h"

struct python_frame {
    struct frame_description description;
    uint64_t code;
    int64_t position; /* in the bytecode */
    bool is_entry;    /* native code has called it */
};

struct python_stack {
    size_t count;
    struct python_frame frames[PYTHON_COPY_FRAMES];
};

/* Returns false, and no frame, if any of them is damaged. Without NAMES it finds only the lines. */
bool python_frames_read(const struct python_process *python, const struct python_copy *copy, bool names,
                        struct python_stack *stack);
