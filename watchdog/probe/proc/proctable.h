/* The process table: the one file that uses libproc2, or its predecessor libprocps 3.3. For the main thread
 * only. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct proctable_row {
    int pid;
    int parent;
    int64_t start;
    bool ended; /* a zombie with no thread left */
    bool stopped;
    char name[16];
    uint64_t stack_start; /* changes at exec */
    int64_t cpu_us;
    int64_t children_cpu_us;
    int64_t children_faults;
    int64_t major_faults;
    int64_t memory;
    int64_t address_space;
};

/* The rows of those of PIDS, of int, that exist; of every process for NULL. NULL when /proc fails us. */
GArray *proctable_read(const GArray *pids);

bool proctable_read_one(int pid, struct proctable_row *row);

/* Signals PID if it is still the process that started at START. */
bool proctable_signal(int pid, int64_t start, int signal);
