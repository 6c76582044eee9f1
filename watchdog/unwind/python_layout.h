/* Where each version of CPython keeps what we read, on a 64-bit processor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PYTHON_OLDEST 9
#define PYTHON_NEWEST 14
/* From 3.13 on, the run-time's state begins with a table of offsets. We need no more of it than this. */
#define PYTHON_PUBLISHED_BYTES 512

/* Offsets in bytes. One that a version lacks is 0, which none of the optional ones can be. */
struct python_layout {
    int minor;
    uint32_t first_interpreter;
    struct {
        uint32_t next, first_thread;
    } interpreter;
    struct {
        uint32_t next, frame, pthread;
        uint32_t tid; /* optional */
    } thread;
    struct {
        bool is_used;
        uint32_t frame;
    } cframe;
    struct {
        uint32_t previous, code, instruction;
        uint32_t owner, is_entry; /* optional */
    } frame;
    struct {
        uint32_t file, name, first_line, line_table;
        uint32_t bytecode; /* optional */
    } code;
    struct {
        uint32_t ascii, wide;
    } string; /* where the characters begin */
};

enum python_support {
    PYTHON_SUPPORTED,
    PYTHON_UNKNOWN,
    PYTHON_FREE_THREADED,
};

/* For Python 3.MINOR, whose run-time's state begins with PUBLISHED. */
enum python_support python_layout_find(int minor, const unsigned char published[PYTHON_PUBLISHED_BYTES],
                                       struct python_layout *layout);

/* How many of a frame's bytes hold its fields above. */
uint32_t python_layout_frame_size(const struct python_layout *layout);
