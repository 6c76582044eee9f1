#include "src/queue/placement/placement.h"

#include <hwloc.h>
#include <string.h>

#include "tests/unit/unit.h"

/* 128 cores: two packages of two NUMA nodes of four caches of eight. */
#define LARGE_MACHINE "package:2 numa:2 l3:4 core:8 pu:1"

static struct placement *open_machine(const char *description, const char *cpus)
{
    g_setenv("HWLOC_SYNTHETIC", description, TRUE);
    g_setenv("HWLOC_PLUGINS_PATH", "", TRUE);
    return placement_new(cpus, NULL);
}

static void assert_gets(struct placement *placement, int cores, const char *expected)
{
    g_autofree char *cpus = placement_choose(placement, cores);
    ASSERT_TEXT(cpus, expected);
    if (cpus)
        placement_take(placement, cpus);
}

TEST(a_job_lies_in_one_cache_node_or_package_when_one_has_room)
{
    struct placement *placement = open_machine(LARGE_MACHINE, NULL);
    CU_ASSERT_FALSE(placement_is_real(placement));
    assert_gets(placement, 6, "0-5");
    assert_gets(placement, 4, "8-11");
    assert_gets(placement, 32, "32-63");
    assert_gets(placement, 40, "64-103");
    assert_gets(placement, 47, NULL);
    placement_free(placement);
}

TEST(small_jobs_fill_used_caches_and_leave_whole_ones)
{
    struct placement *placement = open_machine(LARGE_MACHINE, NULL);
    placement_take(placement, "64-67,72-77");
    assert_gets(placement, 2, "78-79");
    assert_gets(placement, 1, "68");
    assert_gets(placement, 8, "80-87");
    assert_gets(placement, 64, "0-63");
    placement_free(placement);
}

TEST(a_core_comes_with_its_threads)
{
    struct placement *placement = open_machine("core:4 pu:2(indexes=0,4,1,5,2,6,3,7)", NULL);
    CU_ASSERT_EQUAL(placement_total(placement), 4);
    assert_gets(placement, 2, "0-1,4-5");
    placement_release(placement, "0-1,4-5");
    CU_ASSERT_EQUAL(placement_available(placement), 4);
    placement_free(placement);
}

TEST(only_the_given_cpus_are_used)
{
    struct placement *placement = open_machine(LARGE_MACHINE, "6-11, 100, 4000");
    ASSERT_TEXT(placement_all_cpus(placement), "6-11,100");
    assert_gets(placement, 7, "6-11,100");
    assert_gets(placement, 1, NULL);
    placement_free(placement);
    CU_ASSERT_PTR_NULL(open_machine(LARGE_MACHINE, "128-200"));
}

TEST(the_launcher_is_shown_the_jobs_cores_alone)
{
    struct placement *placement = open_machine(LARGE_MACHINE, NULL);
    g_autofree char *xml = placement_describe(placement, "40-43");
    CU_ASSERT_PTR_NULL(placement_describe(placement, "0-127"));
    placement_free(placement);
    g_unsetenv("HWLOC_SYNTHETIC");
    hwloc_topology_t seen;
    hwloc_topology_init(&seen);
    CU_ASSERT_FATAL(xml && hwloc_topology_set_xmlbuffer(seen, xml, (int)strlen(xml) + 1) == 0);
    CU_ASSERT_FATAL(hwloc_topology_load(seen) == 0);
    g_autofree char *cpus = NULL;
    hwloc_bitmap_list_asprintf(&cpus, hwloc_topology_get_allowed_cpuset(seen));
    ASSERT_TEXT(cpus, "40-43");
    CU_ASSERT_EQUAL(hwloc_get_nbobjs_by_type(seen, HWLOC_OBJ_NUMANODE), 1);
    hwloc_topology_destroy(seen);
}

TEST(no_two_jobs_ever_share_a_core)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(10);
    struct placement *placement = open_machine("package:4 numa:4 l3:4 core:8 pu:2", NULL);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(g_free);
    hwloc_bitmap_t used = hwloc_bitmap_alloc();
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    for (int round = 0; round < 2000; round++) {
        int cores = g_rand_int_range(random, 1, round % 10 ? 12 : 200);
        char *cpus = placement_choose(placement, cores);
        CU_ASSERT_EQUAL(cpus != NULL, cores <= 512 - hwloc_bitmap_weight(used) / 2);
        if (cpus) {
            hwloc_bitmap_list_sscanf(set, cpus);
            CU_ASSERT(hwloc_bitmap_weight(set) == 2 * cores && !hwloc_bitmap_intersects(set, used));
            placement_take(placement, cpus);
            g_ptr_array_add(jobs, cpus);
        } else {
            unsigned ending = (unsigned)g_rand_int_range(random, 0, (int)jobs->len);
            hwloc_bitmap_list_sscanf(set, jobs->pdata[ending]);
            placement_release(placement, jobs->pdata[ending]);
            g_ptr_array_remove_index(jobs, ending);
        }
        hwloc_bitmap_xor(used, used, set);
    }
    hwloc_bitmap_free(used);
    hwloc_bitmap_free(set);
    placement_free(placement);
}
