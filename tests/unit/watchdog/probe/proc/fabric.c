#include "watchdog/probe/proc/fabric.h"

#include "src/base/duration.h"
#include "tests/unit/unit.h"

static bool busy_after(struct fabric *fabric, const char *sysfs, const char *words)
{
    g_autofree char *folder = g_build_filename(sysfs, "class/infiniband/mlx5_0/ports/1/counters", NULL);
    g_autofree char *counter = g_build_filename(folder, "port_rcv_data", NULL);
    g_mkdir_with_parents(folder, 0700);
    g_file_set_contents(counter, words, -1, NULL);
    return fabric_is_busy(fabric, sysfs, fabric->read_us + SECOND_US);
}

TEST(a_fabric_is_quiet_only_when_its_counters_say_so)
{
    g_autofree char *sysfs = unit_scratch_path("sys");
    struct fabric fabric = {0};
    CU_ASSERT(fabric_is_busy(&fabric, sysfs, SECOND_US));
    CU_ASSERT(busy_after(&fabric, sysfs, "1000\n"));
    CU_ASSERT(!busy_after(&fabric, sysfs, "2000\n"));
    CU_ASSERT(busy_after(&fabric, sysfs, "90000000\n"));
    busy_after(&fabric, sysfs, "4294967295\n");
    CU_ASSERT(busy_after(&fabric, sysfs, "4294967295\n"));
}

TEST(devices_are_told_by_name)
{
    CU_ASSERT(fabric_is_gpu("/dev/nvidia3") && fabric_is_gpu("/dev/kfd") && !fabric_is_gpu("/dev/nvidiactl"));
    CU_ASSERT(fabric_is_device("/dev/infiniband/uverbs0") && !fabric_is_device("/dev/null"));
}
