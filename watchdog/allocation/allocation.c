#include "watchdog/allocation/allocation.h"

#include <stdlib.h>
#include <string.h>

#include "launchers/slurm.h"
#include "launchers/slurm_command.h"
#include "src/base/duration.h"

bool allocation_exists(void)
{
    return g_getenv("SLURM_JOB_ID") != NULL;
}

int allocation_restarts(void)
{
    gint64 count;
    const char *text = g_getenv("SLURM_RESTART_COUNT");
    return text && g_ascii_string_to_signed(text, 10, 0, 1000000, &count, NULL) ? (int)count : 0;
}

char *allocation_own_job(void)
{
    g_auto(GStrv) environment = g_get_environ();
    return slurm_own_job(environment);
}

int64_t allocation_time_left(void)
{
    if (!allocation_exists())
        return DURATION_OFF;
    g_autofree char *job = allocation_own_job();
    g_auto(GStrv) lines = slurm_command_lines(
        (const char *const[]){"squeue", "--noheader", "--format=%L", "--jobs", job, NULL}, NULL);
    /* A heterogeneous job has a line for each component. */
    char *left = lines ? lines[0] : NULL;
    /* [DAYS-][HOURS:]MINUTES:SECONDS, or a word. */
    const char *dash = left ? strchr(g_strstrip(left), '-') : NULL;
    int64_t left_us;
    if (!left || !duration_parse(dash ? dash + 1 : left, &left_us, NULL))
        return DURATION_OFF;
    return left_us + (dash ? MIN(strtol(left, NULL, 10), 3650) * 86400 * SECOND_US : 0);
}

char *allocation_id(void)
{
    const char *array = g_getenv("SLURM_ARRAY_JOB_ID");
    const char *task = g_getenv("SLURM_ARRAY_TASK_ID");
    return array && task ? g_strconcat(array, "_", task, NULL) : g_strdup(g_getenv("SLURM_JOB_ID"));
}

struct size {
    json_int_t cores;
    json_int_t nodes;
};

/* TEXT is as "72(x2),36". */
static void add_size(struct size *size, const char *text)
{
    enum {
        MOST = 1000000
    };
    g_auto(GStrv) runs = g_strsplit(text ? text : "", ",", 0);
    for (char **run = runs; *run; run++) {
        char *end;
        long cores = strtol(*run, &end, 10);
        long nodes = g_str_has_prefix(end, "(x") ? strtol(end + 2, NULL, 10) : 1;
        size->cores += CLAMP(cores, 0, MOST) * CLAMP(nodes, 0, MOST);
        size->nodes += CLAMP(nodes, 0, MOST);
    }
}

static struct size allocation_size(void)
{
    struct size size = {0};
    for (int group = 0;; group++) {
        g_autofree char *name = g_strdup_printf("SLURM_JOB_CPUS_PER_NODE_HET_GROUP_%d", group);
        if (!g_getenv(name))
            break;
        add_size(&size, g_getenv(name));
    }
    if (size.nodes == 0)
        add_size(&size, g_getenv("SLURM_JOB_CPUS_PER_NODE"));
    return size;
}

json_t *allocation_describe(void)
{
    static const char *const variables[][2] = {{"name", "SLURM_JOB_NAME"},
                                               {"account", "SLURM_JOB_ACCOUNT"},
                                               {"partition", "SLURM_JOB_PARTITION"},
                                               {"qos", "SLURM_JOB_QOS"},
                                               {"cluster", "SLURM_CLUSTER_NAME"}};
    g_autofree char *id = allocation_id();
    struct size size = allocation_size();
    /* Asking a directory service may block. */
    const char *user = g_getenv(g_getenv("SLURM_JOB_USER") ? "SLURM_JOB_USER" : "USER");
    json_t *job =
        json_pack("{so so so so si}", "id", json_text(id), "user", json_text(user), "cores",
                  size.cores ? json_integer(size.cores) : json_null(), "nodes",
                  size.nodes ? json_integer(size.nodes) : json_null(), "restarts", allocation_restarts());
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        json_object_set_new(job, variables[i][0], json_text(g_getenv(variables[i][1])));
    return job;
}
