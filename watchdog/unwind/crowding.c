#include "watchdog/unwind/crowding.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_CPUS 8192
#define IDLE_SHARE 0.8

struct crowding {
    hwloc_topology_t topology;
    unsigned long long idle_ticks[MOST_CPUS];
    unsigned long long all_ticks[MOST_CPUS];
};

static hwloc_const_bitmap_t core_of(hwloc_topology_t topology, hwloc_const_bitmap_t cpu)
{
    hwloc_obj_t core = hwloc_get_next_obj_covering_cpuset_by_type(topology, cpu, HWLOC_OBJ_CORE, NULL);
    return core ? core->cpuset : cpu;
}

int crowding_assess(hwloc_topology_t topology, hwloc_const_bitmap_t idle_cpus,
                    const struct placement *placements, struct busy_thread *threads, size_t count,
                    hwloc_bitmap_t crowded_cpus)
{
    hwloc_bitmap_t free_cpus = hwloc_bitmap_alloc();
    int idle_cores = 0;
    for (hwloc_obj_t core = NULL;
         (core = hwloc_get_next_obj_inside_cpuset_by_type(topology, idle_cpus, HWLOC_OBJ_CORE, core));) {
        hwloc_bitmap_or(free_cpus, free_cpus, core->cpuset);
        idle_cores++;
    }
    for (size_t i = 0; i < count; i++) {
        hwloc_const_bitmap_t core = core_of(topology, placements[i].last_cpu);
        bool shares = threads[i].waits_for_core;
        for (size_t other = 0; !shares && other < count; other++)
            shares = threads[other].rank != threads[i].rank &&
                     hwloc_bitmap_intersects(core, placements[other].last_cpu);
        threads[i].crowded = idle_cores > 0 && shares && !hwloc_bitmap_iszero(placements[i].binding) &&
                             !hwloc_bitmap_intersects(placements[i].binding, free_cpus);
        if (threads[i].crowded)
            hwloc_bitmap_or(crowded_cpus, crowded_cpus, placements[i].binding);
    }
    hwloc_bitmap_free(free_cpus);
    return idle_cores;
}

static void find_idle_cpus(struct crowding *state, hwloc_bitmap_t idle_cpus)
{
    FILE *file = fopen("/proc/stat", "re");
    char line[256];
    while (file && fgets(line, sizeof line, file) && g_str_has_prefix(line, "cpu")) {
        unsigned cpu;
        unsigned long long user, nice, system, idle;
        if (line[3] == ' ' ||
            sscanf(line, "cpu%u %llu %llu %llu %llu", &cpu, &user, &nice, &system, &idle) != 5 ||
            cpu >= MOST_CPUS)
            continue;
        unsigned long long all = user + nice + system + idle;
        if (state->all_ticks[cpu] &&
            (double)(idle - state->idle_ticks[cpu]) > IDLE_SHARE * (double)(all - state->all_ticks[cpu]))
            hwloc_bitmap_set(idle_cpus, cpu);
        state->idle_ticks[cpu] = idle;
        state->all_ticks[cpu] = all;
    }
    if (file)
        fclose(file);
}

void crowding_answer(struct crowding **state, struct exchange *exchange)
{
    if (!*state) {
        *state = g_new0(struct crowding, 1);
        if (hwloc_topology_init(&(*state)->topology) != 0 || hwloc_topology_load((*state)->topology) != 0)
            exit(EXIT_FAILURE);
    }
    hwloc_topology_t topology = (*state)->topology;
    size_t count = MIN(exchange->count, EXCHANGE_THREADS);
    g_autofree struct placement *placements = g_new(struct placement, count);
    for (size_t i = 0; i < count; i++) {
        placements[i] = (struct placement){hwloc_bitmap_alloc(), hwloc_bitmap_alloc()};
        hwloc_get_proc_cpubind(topology, exchange->threads[i].tid, placements[i].binding,
                               HWLOC_CPUBIND_THREAD);
        hwloc_get_proc_last_cpu_location(topology, exchange->threads[i].tid, placements[i].last_cpu,
                                         HWLOC_CPUBIND_THREAD);
    }
    hwloc_bitmap_t idle_cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    find_idle_cpus(*state, idle_cpus);
    hwloc_get_proc_cpubind(topology, exchange->pid, cpus, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_and(idle_cpus, idle_cpus, cpus);
    hwloc_bitmap_zero(cpus);
    exchange->idle_cores = crowding_assess(topology, idle_cpus, placements, exchange->threads, count, cpus);
    hwloc_bitmap_list_snprintf(exchange->crowded_cpus, sizeof exchange->crowded_cpus, cpus);
    hwloc_bitmap_free(cpus);
    hwloc_bitmap_free(idle_cpus);
    for (size_t i = 0; i < count; i++) {
        hwloc_bitmap_free(placements[i].binding);
        hwloc_bitmap_free(placements[i].last_cpu);
    }
}
