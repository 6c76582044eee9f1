#include "src/backends/slurm/slurm_shared.h"

#include "src/backends/starter.h"
#include "src/base/duration.h"

char *slurm_job_name(const struct attempt *attempt)
{
    g_autofree char *unique = g_path_get_basename(attempt->folder);
    return g_strconcat("ya", unique, NULL);
}

json_t *slurm_read_finding(const struct attempt *attempt)
{
    g_autofree char *path = g_build_filename(attempt->folder, SLURM_FINDING_FILE, NULL);
    return json_load_file(path, 0, NULL);
}

double slurm_finding_age(const json_t *finding)
{
    return duration_seconds(g_get_real_time()) - json_number_value(json_object_get(finding, "time"));
}

enum verdict slurm_verdict(const char *state)
{
    static const struct {
        const char *state;
        enum verdict verdict;
    } ends[] = {
        {"CANCELLED", VERDICT_CANCELLED}, {"TIMEOUT", VERDICT_TIME_LIMIT},   {"DEADLINE", VERDICT_TIME_LIMIT},
        {"COMPLETED", VERDICT_LOST},      {"FAILED", VERDICT_LOST},          {"NODE_FAIL", VERDICT_LOST},
        {"BOOT_FAIL", VERDICT_LOST},      {"PREEMPTED", VERDICT_LOST},       {"OUT_OF_MEMORY", VERDICT_LOST},
        {SLURM_FORGOTTEN, VERDICT_LOST},  {SLURM_UNSUBMITTED, VERDICT_LOST},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
        if (g_strcmp0(state, ends[i].state) == 0)
            return ends[i].verdict;
    return VERDICT_NONE;
}

double slurm_cancel_age(const struct attempt *attempt)
{
    g_autofree char *time = starter_read_link(attempt->folder, SLURM_CANCEL_LINK);
    int64_t age_us = time ? g_get_real_time() - g_ascii_strtoll(time, NULL, 10) : 0;
    return time ? duration_seconds(MAX(age_us, 0)) : -1;
}
