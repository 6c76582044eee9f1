/* Finds busy threads that are bound to shared cores while allowed cores sit idle. */
#pragma once

#include <hwloc.h>

#include "watchdog/probe/trace/exchange.h"

struct crowding;

/* What the machine shows of one busy thread. */
struct placement {
    hwloc_bitmap_t binding;
    hwloc_bitmap_t last_cpu;
};

/* Marks THREADS as crowded, adds their CPUs to CROWDED_CPUS, and returns the number of idle cores. */
int crowding_assess(hwloc_topology_t topology, hwloc_const_bitmap_t idle_cpus,
                    const struct placement *placements, struct busy_thread *threads, size_t count,
                    hwloc_bitmap_t crowded_cpus);

/* Answers QUESTION_CROWDING for the time since the last call. *STATE starts as NULL. */
void crowding_answer(struct crowding **state, struct exchange *exchange);
