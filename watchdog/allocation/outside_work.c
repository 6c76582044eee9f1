#include "watchdog/allocation/outside_work.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launchers/slurm_command.h"
#include "watchdog/allocation/allocation.h"
#include "watchdog/probe/proc/procfile.h"

static unsigned count_sruns(const struct proctree *tree)
{
    const GPtrArray *members = proctree_members(tree);
    unsigned count = 0;
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        const struct member *parent = proctree_parent(tree, member);
        /* Each srun forks a helper. */
        count += strcmp(member->row.name, "srun") == 0 && !(parent && strcmp(parent->row.name, "srun") == 0);
    }
    return count;
}

/* LINES are such as "12.3 NAME". The components of a heterogeneous step share its number. */
static unsigned count_steps(char *const *lines)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char *const *line = lines; *line; line++) {
        const char *number = strchr(*line, '.');
        if (number && g_ascii_isdigit(number[1]) && !g_str_has_suffix(*line, " yawatch"))
            g_hash_table_add(numbers, g_strndup(number, strcspn(number, "+ ")));
    }
    return g_hash_table_size(numbers);
}

/* pam_slurm_adopt puts a login in the job's extern step, which otherwise has only root's processes. */
static bool has_login(void)
{
    g_autofree char *step = g_strdup_printf("/job_%s/step_extern", g_getenv("SLURM_JOB_ID"));
    g_autoptr(GArray) rows = proctable_read(NULL);
    for (unsigned i = 0; rows && i < rows->len; i++) {
        int pid = g_array_index(rows, struct proctable_row, i).pid;
        g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
        struct stat status;
        char groups[8192];
        if (stat(folder, &status) == 0 && status.st_uid == getuid() &&
            procfile_read(groups, sizeof groups, "%d/cgroup", pid) && strstr(groups, step))
            return true;
    }
    return false;
}

const char *outside_work_find(const struct proctree *tree)
{
    g_autofree char *job = allocation_own_job();
    g_auto(GStrv) listing = slurm_command_lines(
        (const char *const[]){"squeue", "--noheader", "--steps", "--format=%i %j", "--jobs", job, NULL},
        NULL);
    return !listing                                   ? "squeue does not tell which steps it has"
           : count_steps(listing) > count_sruns(tree) ? "it has a step that its script did not start"
           : has_login()                              ? "its owner is logged in to its node"
                                                      : NULL;
}
