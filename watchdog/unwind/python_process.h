/* The Python in a process: which it is, and where it keeps a thread's frames. */
#pragma once

#include "watchdog/probe/trace/python_copy.h"
#include "watchdog/unwind/python_layout.h"
#include "watchdog/unwind/space.h"

struct python_process {
    int memory; /* its /proc/PID/mem, which the supervisor has opened: under Yama only an ancestor may */
    struct python_layout layout;
    uint64_t runtime;
    uint64_t code_type;
    uint64_t bytes_type;
};

/* Returns whether SPACE has a Python that we can read. If it has another, PROBLEM says so; else it is "". */
bool python_process_find(struct space *space, int memory, struct python_process *python, char *problem,
                         size_t size);

/* TID is the thread's id as its own process knows it. The chain's start is 0 if it runs no Python code. */
struct python_chain python_process_chain(const struct python_process *python, int tid);

bool python_process_read(const struct python_process *python, uint64_t address, void *buffer, size_t size);

/* 0 if it cannot be read. */
uint64_t python_process_pointer(const struct python_process *python, uint64_t address);
