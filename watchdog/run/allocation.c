#include "watchdog/run/allocation.h"

#include <stdlib.h>
#include <string.h>

#include "launchers/slurm.h"
#include "src/base/command.h"
#include "src/base/duration.h"

#define SLURM_PATIENCE_S 30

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

static char *own_job(void)
{
    g_auto(GStrv) environment = g_get_environ();
    return slurm_own_job(environment);
}

int64_t allocation_time_left(void)
{
    if (!allocation_exists())
        return DURATION_OFF;
    g_autofree char *job = own_job();
    g_autofree char *left =
        command_output((const char *const[]){"squeue", "--noheader", "--format=%L", "--jobs", job, NULL},
                       NULL, SLURM_PATIENCE_S, NULL);
    /* A heterogeneous job has a line for each component. */
    if (left)
        left[strcspn(left, "\n")] = '\0';
    /* [DAYS-][HOURS:]MINUTES:SECONDS, or a word. */
    const char *dash = left ? strchr(g_strstrip(left), '-') : NULL;
    int64_t left_us;
    if (!left || !duration_parse(dash ? dash + 1 : left, &left_us, NULL))
        return DURATION_OFF;
    return left_us + (dash ? MIN(strtol(left, NULL, 10), 3650) * 86400 * SECOND_US : 0);
}

bool allocation_requeue(GError **error)
{
    g_autofree char *job = own_job();
    g_autofree char *output = command_output((const char *const[]){"scontrol", "requeue", job, NULL}, NULL,
                                             SLURM_PATIENCE_S, error);
    return output != NULL;
}
