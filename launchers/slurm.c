#include "launchers/slurm.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/error.h"
#include "src/base/words.h"

/* Before it, a step with --overlap still holds CPUs and memory, for which the job's next srun would wait. */
#define FIRST_WITH_OVERLAP 2205
#define MOST_COMPONENTS 128

/* srun reads these as options. They describe the job's own steps; ours would fail by them, or run their
 * prologs, containers and redirections. */
static const char step_options[] =
    "@(SRUN_*|_SLURM_SPANK_OPTION_*|SLURM_SPANK_*|SLURM_@(*GPU*|*GRES*|*TRES*|NTASKS*|NPROCS*|MEM_*|CPU_*|"
    "CPUS_*"
    "|DIST*|HOSTFILE|ARBITRARY_*|EXCLUSIVE|EXACT|OVERCOMMIT|HINT|THREAD*|CORE_SPEC|NCORES_*|NSOCKETS_*|"
    "CONSTRAINT"
    "|LABELIO|UNBUFFEREDIO|STD*MODE|BCAST*|SEND_LIBS|*PROLOG|*EPILOG|TIMELIMIT|SIGNAL|RESV_PORTS|PROFILE"
    "|EXTERNAL_LAUNCHER|OOM_KILL_STEP))=*";

static const char *of_component(char **environment, const char *variable, int component)
{
    g_autofree char *name = g_strdup_printf("%s_HET_GROUP_%d", variable, component);
    return g_environ_getenv(environment, name);
}

/* 0 for a job that is not heterogeneous, though it may have inherited the variables of one that is. */
static int count_components(char **environment)
{
    const char *first = of_component(environment, "SLURM_JOB_ID", 0);
    int count = 0;
    if (!first || g_strcmp0(first, g_environ_getenv(environment, "SLURM_JOB_ID")) != 0)
        return 0;
    while (count < MOST_COMPONENTS && of_component(environment, "SLURM_JOB_ID", count))
        count++;
    return count;
}

char *slurm_component_ids(char **environment)
{
    int count = count_components(environment);
    GString *ids = g_string_new(NULL);
    for (int i = 0; i < count; i++)
        g_string_append_printf(ids, "%s%s", i ? "+" : "", of_component(environment, "SLURM_JOB_ID", i));
    return g_string_free(ids, count == 0);
}

char *slurm_own_job(char **environment)
{
    const char *id = g_environ_getenv(environment, "SLURM_JOB_ID");
    const char *task = g_environ_getenv(environment, "SLURM_ARRAY_TASK_ID");
    /* One task of an array has the array's own id, which stands for all of them. */
    if (id && task && g_strcmp0(id, g_environ_getenv(environment, "SLURM_ARRAY_JOB_ID")) == 0)
        return g_strdup_printf("%s_%s", id, task);
    return g_strdup(id);
}

/* 2205 for "slurm-wlm 22.05.8", or 0. */
static long parse_version(const char *line)
{
    const char *space = strchr(line, ' ');
    char *end = NULL;
    long year = space && g_str_has_prefix(line, "slurm") ? strtol(space, &end, 10) : 0;
    return year > 0 && year < 1000 && *end == '.' ? year * 100 + CLAMP(strtol(end + 1, NULL, 10), 0, 99) : 0;
}

static char **without_step_options(char **environment)
{
    GPtrArray *kept = g_ptr_array_new();
    for (; *environment; environment++) {
        g_autofree char *name = g_strndup(*environment, strcspn(*environment, "=") + 1);
        if (fnmatch(step_options, name, FNM_EXTMATCH) != 0)
            g_ptr_array_add(kept, g_strdup(*environment));
    }
    g_ptr_array_add(kept, NULL);
    return (char **)g_ptr_array_free(kept, FALSE);
}

void slurm_add_step(GPtrArray *parts, int nodes, const char *const *options, char **environment)
{
    g_autofree char *count = g_strdup_printf("%d", nodes);
    GPtrArray *words = g_ptr_array_new();
    WORDS_ADD(words, "srun", "--overlap", "--job-name=yawatch", "--nodes", count, "--ntasks", count,
              "--ntasks-per-node=1", "--cpus-per-task=1", "--cpu-bind=none", "--gres=none", "--mpi=none",
              "--kill-on-bad-exit=0", "--no-kill", "--wait=0", "--input=all", "--output=all", "--error=all",
              "--export=ALL", "--chdir=/");
    words_append(words, options);
    g_ptr_array_add(words, NULL);
    reach_add(parts, (struct reach_part){.way = REACH_ALL_AT_ONCE,
                                         .nodes = nodes,
                                         .words = (char **)g_ptr_array_free(words, FALSE),
                                         .environment = without_step_options(environment)});
}

bool slurm_can_overlap(char *const *answer, GError **error)
{
    long version = 0;
    /* A site's wrapper may print more. */
    for (; *answer && !version; answer++)
        version = parse_version(*answer);
    return version >= FIRST_WITH_OVERLAP ||
           error_set(error, "%s, so yawatch starts no step: before 22.05 it would hold up the job's own",
                     version ? "this Slurm is too old" : "srun does not tell its version");
}

/* COMPONENT is -1 unless the job is heterogeneous. */
static bool add_step(GPtrArray *parts, char **environment, int component, GError **error)
{
    const char *nodes = component < 0 ? g_environ_getenv(environment, "SLURM_JOB_NUM_NODES")
                                      : of_component(environment, "SLURM_JOB_NUM_NODES", component);
    nodes = nodes ? nodes : "1";
    if (!reach_parse_count(nodes))
        return error_set(error, "SLURM_JOB_NUM_NODES is not a number from 1 to %d", REACH_MOST_NODES);
    g_autofree char *group = component < 0 ? NULL : g_strdup_printf("--het-group=%d", component);
    slurm_add_step(parts, reach_parse_count(nodes), (const char *const[]){group, NULL}, environment);
    return true;
}

bool slurm_plan_steps(G_GNUC_UNUSED const struct reach *reach, char *const *answer, char **environment,
                      GPtrArray *parts, GError **error)
{
    int components = count_components(environment);
    if (slurm_can_overlap(answer, NULL)) {
        bool planned = components > 0 || add_step(parts, environment, -1, error);
        for (int i = 0; planned && i < components; i++)
            planned = add_step(parts, environment, i, error);
        return planned;
    }
    bool only_this_node = components == 0 && g_environ_getenv(environment, "SLURMD_NODENAME") &&
                          reach_parse_count(g_environ_getenv(environment, "SLURM_JOB_NUM_NODES")) == 1;
    if (!only_this_node)
        return slurm_can_overlap(answer, error);
    reach_add(parts, (struct reach_part){.way = REACH_HERE, .host = g_strdup(g_get_host_name()), .nodes = 1});
    return true;
}
