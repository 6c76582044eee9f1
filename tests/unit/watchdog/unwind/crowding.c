#include "watchdog/unwind/crowding.h"

#include "tests/unit/unit.h"

static hwloc_bitmap_t cpus(const char *list)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(set, list);
    return set;
}

/* Two busy ranks, each bound to one CPU of four cores with two hardware threads each. */
static bool are_crowded(const char *first, const char *second, bool wait, const char *idle_list)
{
    hwloc_topology_t topology;
    hwloc_topology_init(&topology);
    hwloc_topology_set_synthetic(topology, "core:4 pu:2");
    hwloc_topology_load(topology);
    hwloc_bitmap_t sets[] = {cpus(first), cpus(second), cpus(idle_list), hwloc_bitmap_alloc()};
    struct placement placements[] = {{sets[0], sets[0]}, {sets[1], sets[1]}};
    struct busy_thread threads[] = {{.rank = 0, .waits_for_core = wait}, {.rank = 1, .waits_for_core = wait}};
    crowding_assess(topology, sets[2], placements, threads, 2, sets[3]);
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        hwloc_bitmap_free(sets[i]);
    hwloc_topology_destroy(topology);
    return threads[0].crowded && threads[1].crowded;
}

TEST(sharing_a_core_matters_only_while_a_whole_core_is_idle)
{
    CU_ASSERT(are_crowded("0", "0", true, "1-7"));
    CU_ASSERT(are_crowded("0", "1", false, "2-7"));
    CU_ASSERT(!are_crowded("0", "2", false, "1,3-7"));
    CU_ASSERT(!are_crowded("0", "0", true, "1,3,5,7"));
}
