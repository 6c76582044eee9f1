#include "watchdog/allocation/requeue.h"

#include <stdlib.h>
#include <string.h>

#include "launchers/slurm_command.h"
#include "watchdog/allocation/allocation.h"

enum job_field {
    JOB_PARTITION,
    JOB_NODE_COUNT,
    JOB_EXCLUDED,
    JOB_REQUIRED,
    JOB_RESERVATION,
    JOB_FIELDS,
};

enum node_field {
    NODE_NAME,
    NODE_HOST,
    NODE_STATE,
    NODE_KIND,
    NODE_FIELDS,
};

/* None if the command fails. */
static char **lines_of(const char *const *argv)
{
    char **lines = slurm_command_lines(argv, NULL);
    return lines ? lines : g_new0(char *, 1);
}

static bool is_unset(const char *field)
{
    return !*field || strcmp(field, "(null)") == 0;
}

static bool is_same_host(const char *left, const char *right)
{
    size_t length = strcspn(left, ".");
    return length == strcspn(right, ".") && strncmp(left, right, length) == 0;
}

/* A state with a sign after it, such as "idle*", is not. One that only saves power ends in "~". */
static bool is_usable(const char *state)
{
    static const char *const states[] = {"idle", "idle~", "mix", "alloc", "comp", "plnd", NULL};
    return g_strv_contains(states, state);
}

/* Returns HOST's name in Slurm, or NULL. ALIKE gets the count of the partition's other nodes that have the
 * same cores, memory, features and GPUs, and so satisfy whatever the job has asked for. */
static char *find_node(const char *partition, const char *host, unsigned *alike)
{
    g_auto(GStrv) lines = lines_of((const char *const[]){"sinfo", "--noheader", "--Node", "--partition",
                                                         partition, "--format=%N|%n|%t|%c %m %f %G", NULL});
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *kind = NULL;
    char *name = NULL;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) node = g_strsplit(*line, "|", NODE_FIELDS);
        if (g_strv_length(node) != NODE_FIELDS)
            continue;
        if (!name && (is_same_host(node[NODE_HOST], host) || strcmp(node[NODE_NAME], host) == 0)) {
            name = g_strdup(node[NODE_NAME]);
            kind = g_strdup(node[NODE_KIND]);
        } else if (is_usable(node[NODE_STATE])) {
            g_ptr_array_add(others, g_strdup(node[NODE_KIND]));
        }
    }
    for (unsigned i = 0; i < others->len; i++)
        *alike += g_strcmp0(others->pdata[i], kind) == 0;
    return name;
}

char *requeue_nodes_to_avoid(const char *host)
{
    g_autofree char *id = allocation_own_job();
    g_auto(GStrv) lines = lines_of(
        (const char *const[]){"squeue", "--noheader", "--format=%P|%D|%x|%n|%v", "--jobs", id, NULL});
    /* A heterogeneous job has several lines, and nodes of several kinds. */
    g_auto(GStrv) job = g_strsplit(g_strv_length(lines) == 1 ? lines[0] : "", "|", JOB_FIELDS);
    if (g_strv_length(job) != JOB_FIELDS || !is_unset(job[JOB_REQUIRED]) || !is_unset(job[JOB_RESERVATION]))
        return NULL;
    bool has_excluded = !is_unset(job[JOB_EXCLUDED]);
    g_auto(GStrv) excluded =
        has_excluded
            ? lines_of((const char *const[]){"scontrol", "show", "hostnames", job[JOB_EXCLUDED], NULL})
            : NULL;
    unsigned alike = 0;
    g_autofree char *name = find_node(job[JOB_PARTITION], host, &alike);
    if (!name || alike < strtoul(job[JOB_NODE_COUNT], NULL, 10) + (excluded ? g_strv_length(excluded) : 0))
        return NULL;
    return has_excluded ? g_strconcat(job[JOB_EXCLUDED], ",", name, NULL) : g_steal_pointer(&name);
}

bool requeue_job(const char *avoided, GError **error)
{
    /* Only a pending job's nodes can be changed. One scontrol does both, since we have only moments after the
     * first. */
    static const char both[] = "trap '' TERM; printf 'requeue %s\\nupdate JobId=%s ExcNodeList=%s\\n' \"$0\" "
                               "\"$0\" \"$1\" | scontrol";
    g_autofree char *id = allocation_own_job();
    g_auto(GStrv) output =
        slurm_command_lines(avoided ? (const char *const[]){"sh", "-c", both, id, avoided, NULL}
                                    : (const char *const[]){"scontrol", "requeue", id, NULL},
                            error);
    return output != NULL;
}
