#include "launchers/slurm.h"

#include "launchers/launcher.h"
#include "tests/unit/unit.h"

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

static GPtrArray *plan(const char *program, char **answer, char **environment)
{
    const struct reach *reach = &launcher_of_program(program)->reach;
    g_autoptr(GPtrArray) parts = reach_new_parts();
    g_autoptr(GError) error = NULL;
    bool planned = reach->plan(reach, answer, environment, parts, &error);
    CU_ASSERT_EQUAL(planned, error == NULL);
    return planned ? g_steal_pointer(&parts) : NULL;
}

static const struct reach_part *part(const GPtrArray *parts, unsigned index)
{
    g_assert(parts && index < parts->len);
    return parts->pdata[index];
}

TEST(our_step_inherits_no_option_of_the_jobs_own)
{
    g_autoptr(GPtrArray) parts = plan(
        "srun", WORDS("a banner", "slurm 25.05.1"),
        WORDS("SLURM_JOB_NUM_NODES=3", "SLURM_NTASKS_PER_GPU=2", "SLURM_GPUS_PER_NODE=4", "SRUN_OUTPUT=x",
              "SLURM_DISTRIBUTION=arbitrary", "SLURM_MEM_PER_CPU=1", "SLURM_CONF=/GPU=", "PATH=/bin"));
    g_autofree char *kept = g_strjoinv(" ", part(parts, 0)->environment);
    ASSERT_TEXT(kept, "SLURM_JOB_NUM_NODES=3 SLURM_CONF=/GPU= PATH=/bin");
    CU_ASSERT_EQUAL(part(parts, 0)->nodes, 3);
}

TEST(an_old_or_unknown_slurm_gets_no_step)
{
    CU_ASSERT_PTR_NULL(
        plan("srun", WORDS("slurm-wlm 21.08.5"), WORDS("SLURM_JOB_NUM_NODES=2", "SLURMD_NODENAME=a")));
    CU_ASSERT_PTR_NULL(plan("srun", WORDS("slurm x"), WORDS("SLURM_JOB_NUM_NODES=2")));
    CU_ASSERT_PTR_NULL(plan("srun", WORDS("slurm 20.11.4"), WORDS("SLURM_JOB_NUM_NODES=1")));
    g_autoptr(GPtrArray) parts =
        plan("srun", WORDS("slurm 20.11.4"), WORDS("SLURM_JOB_NUM_NODES=1", "SLURMD_NODENAME=a"));
    CU_ASSERT_EQUAL(part(parts, 0)->way, REACH_HERE);
}

TEST(variables_inherited_from_another_job_are_ignored)
{
    char **environment = WORDS("SLURM_JOB_ID=7", "SLURM_JOB_ID_HET_GROUP_0=7", "SLURM_JOB_ID_HET_GROUP_1=8",
                               "SLURM_ARRAY_JOB_ID=7", "SLURM_ARRAY_TASK_ID=3");
    g_autofree char *ids = slurm_component_ids(environment);
    g_autofree char *task = slurm_own_job(environment);
    ASSERT_TEXT(ids, "7+8");
    ASSERT_TEXT(task, "7_3");
    environment[0] = "SLURM_JOB_ID=9";
    g_autofree char *child = slurm_own_job(environment);
    CU_ASSERT_PTR_NULL(slurm_component_ids(environment));
    ASSERT_TEXT(child, "9");
}

TEST(a_schedulers_answer_is_checked)
{
    g_autofree char *own = g_strconcat(g_get_host_name(), ".example.org", NULL);
    g_autofree char *longer = g_strconcat(g_get_host_name(), "0", NULL);
    g_autoptr(GPtrArray) parts = plan("qrsh", WORDS(own, longer), NULL);
    CU_ASSERT_EQUAL(part(parts, 0)->way, REACH_HERE);
    CU_ASSERT_EQUAL(part(parts, 1)->way, REACH_SSH);
    CU_ASSERT_PTR_NULL(plan("pbsdsh", WORDS("n1", "-oProxyCommand=x"), NULL));
    CU_ASSERT_PTR_NULL(plan("flux-job", WORDS("20001"), NULL));
    CU_ASSERT_PTR_NULL(plan("srun", WORDS("slurm 24.11.5"), WORDS("SLURM_JOB_NUM_NODES=-1")));
}
