/* A copy of the chain of a thread's Python frames. Like its stack, it is taken while the thread stands still,
 * and yaunwind makes sense of it afterwards. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PYTHON_COPY_FRAMES 128
/* Every field that we need lies in so many bytes. */
#define PYTHON_COPY_BYTES 112

/* Where the chain begins. yaunwind finds it. */
struct python_chain {
    uint64_t start;      /* the address of a pointer to the innermost frame; 0 for a thread without Python */
    bool is_indirect;    /* that pointer leads to another struct first, as in 3.11 and 3.12 */
    uint32_t indirect;   /* the offset of the frame's pointer in that struct */
    uint32_t previous;   /* the offset of the caller's pointer in a frame */
    uint32_t frame_size; /* how much of a frame is needed */
};

struct python_frame_copy {
    uint64_t address;
    unsigned char bytes[PYTHON_COPY_BYTES];
};

struct python_copy {
    struct python_chain chain;
    size_t most; /* how many frames are wanted */
    size_t count;
    bool is_torn; /* a pointer led nowhere, or back into the chain */
    struct python_frame_copy frames[PYTHON_COPY_FRAMES];
};

/* Fills in the frames of COPY, innermost first. */
void python_copy_take(int tid, struct python_copy *copy);
