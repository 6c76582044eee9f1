/* A user's SQUEUE_*, SINFO_* and SCONTROL_* must not reach the commands whose answers we act on. */
#include <sys/stat.h>

#include "src/base/duration.h"
#include "tests/unit/unit.h"
#include "watchdog/allocation/allocation.h"
#include "watchdog/allocation/outside_work.h"
#include "watchdog/allocation/requeue.h"

static const char *const variables[][2] = {{"SQUEUE_PARTITION", "other"},
                                           {"SINFO_PARTITION", "other"},
                                           {"SCONTROL_FEDERATION", "1"},
                                           {"SLURM_JOB_ID", "12"},
                                           {"SLURM_CONF", "site.conf"}};

/* The stand-in hides everything if it sees a filter, and fails without the way to the controller. */
static void add_stand_in(const char *folder, const char *name, const char *answer, int filtered_status)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *script =
        g_strdup_printf("#!/bin/sh\n[ -n \"$SLURM_CONF\" ] || exit 1\n"
                        "[ -z \"$SQUEUE_PARTITION$SINFO_PARTITION$SCONTROL_FEDERATION\" ] || exit %d\n%s\n",
                        filtered_status, answer);
    CU_ASSERT(g_file_set_contents(path, script, -1, NULL) && chmod(path, 0700) == 0);
}

TEST(a_users_filters_hide_no_step_node_or_time_limit)
{
    g_autofree char *path = g_strdup(g_getenv("PATH"));
    g_autofree char *folder = unit_scratch_path("slurm");
    mkdir(folder, 0700);
    add_stand_in(folder, "squeue",
                 "case $* in *--steps*) echo 12.0 bash;; *%L*) echo 5:00;; *) echo 'main|1|||';; esac", 0);
    add_stand_in(folder, "sinfo", "echo 'n1|n1|alloc|4'; echo 'n2|n2|idle|4'", 0);
    add_stand_in(folder, "scontrol", "", 1);
    g_setenv("PATH", folder, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        g_setenv(variables[i][0], variables[i][1], TRUE);

    struct proctree *tree = proctree_new(0);
    ASSERT_TEXT(outside_work_find(tree), "it has a step that its script did not start");
    proctree_free(tree);
    CU_ASSERT_EQUAL(allocation_time_left(), 300 * SECOND_US);
    g_autofree char *avoided = requeue_nodes_to_avoid("n1");
    ASSERT_TEXT(avoided, "n1");
    CU_ASSERT(requeue_job(NULL, NULL));

    g_setenv("PATH", path, TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        g_unsetenv(variables[i][0]);
}
