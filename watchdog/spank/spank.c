/* The SPANK plugin that puts a site's batch jobs under yawatch. It has one entry point, which Slurm calls in
 * the job's own process once that has become the user's, and before the prologs and limits. */

#include <dlfcn.h>
#include <errno.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "watchdog/probe/proc/marker.h"
#include "watchdog/spank/ancestors.h"

#define CONFIG_OPTION "config="
#define CONFIG_VARIABLE "YAWATCH_SITE_CONFIG="
#define LONGEST_MARKER 2048

SPANK_PLUGIN(yawatch, 1)

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_batch_script(spank_t spank)
{
    uint32_t step;
    return spank_get_item(spank, S_JOB_STEPID, &step) == ESPANK_SUCCESS && step == SLURM_BATCH_SCRIPT;
}

static bool has_root(void)
{
    uid_t real, effective, saved;
    return getresuid(&real, &effective, &saved) != 0 || real == 0 || effective == 0 || saved == 0;
}

/* In the form of proctree_new_marker. */
static void make_marker(spank_t spank, char *marker)
{
    char id[16] = "";
    int length = snprintf(marker, LONGEST_MARKER, "%lld.%d@", (long long)time(NULL), getpid());
    for (int group = 0; length < LONGEST_MARKER - (int)sizeof id - 1; group++) {
        char name[64];
        snprintf(name, sizeof name, "SLURM_JOB_ID_HET_GROUP_%d", group);
        if (spank_getenv(spank, name, id, sizeof id) != ESPANK_SUCCESS)
            break;
        length += sprintf(marker + length, "%s+", id);
    }
    spank_getenv(spank, "SLURM_JOB_ID", id, sizeof id);
    sprintf(marker + length, "%s", id);
}

/* The job's, but for what would load the user's libraries into ours, or choose the site's file. The first
 * entry is left for the keeper's marker. */
static char **own_environment(char *const *job, char *config)
{
    static const char *const dropped[] = {"LD_", CONFIG_VARIABLE, MARKER_VARIABLE "=",
                                          MARKER_SLURM_VARIABLE "="};
    size_t count = 0;
    while (job[count])
        count++;
    char **environment = calloc(count + 3, sizeof *environment);
    for (count = 1; environment && *job; job++) {
        bool is_kept = true;
        for (size_t i = 0; i < sizeof dropped / sizeof *dropped; i++)
            is_kept &= !starts_with(*job, dropped[i]);
        if (is_kept)
            environment[count++] = *job;
    }
    if (environment)
        environment[count] = config;
    return environment;
}

/* We are PREFIX/lib/yawatch/spank.so. */
static void find_programs(struct ancestors_plan *plan)
{
    Dl_info self;
    const char *path = dladdr(plugin_name, &self) ? self.dli_fname : "";
    const char *slash = strrchr(path, '/');
    int length = slash ? (int)(slash - path) : 0;
    snprintf(plan->supervisor, sizeof plan->supervisor, "%.*s/../../bin/yawatch", length, path);
    snprintf(plan->keeper, sizeof plan->keeper, "%.*s/../../libexec/yawatch/yakeeper", length, path);
}

static bool read_options(int count, char **options, char *config, size_t size)
{
    for (int i = 0; i < count; i++) {
        if (!starts_with(options[i], CONFIG_OPTION)) {
            slurm_info("yawatch: the job is not watched: plugstack.conf: '%s' is not config=FILE",
                       options[i]);
            return false;
        }
        snprintf(config, size, CONFIG_VARIABLE "%s", options[i] + strlen(CONFIG_OPTION));
    }
    return true;
}

static void watch_job(spank_t spank, char *config)
{
    char marker[LONGEST_MARKER];
    char marker_variable[sizeof MARKER_VARIABLE + LONGEST_MARKER];
    char **job_environment;
    char **argv;
    int argc;
    if (spank_get_item(spank, S_JOB_ENV, &job_environment) != ESPANK_SUCCESS ||
        spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS || argc < 1)
        return;
    make_marker(spank, marker);
    snprintf(marker_variable, sizeof marker_variable, MARKER_VARIABLE "=%s", marker);
    char **environment = own_environment(job_environment, config);
    if (!environment)
        return;
    environment[0] = marker_variable;
    struct ancestors_plan plan = {.marker = marker,
                                  .script = argv[0],
                                  .keeper_environment = environment,
                                  .supervisor_environment = environment + 1};
    find_programs(&plan);
    bool is_watched = ancestors_insert(&plan);
    if (!is_watched)
        slurm_info("yawatch: the job is not watched: cannot start a process: %s", strerror(errno));
    free(environment);
    if (!is_watched)
        return;
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    spank_setenv(spank, "SLURM_TASK_PID", pid, 1);
    spank_setenv(spank, MARKER_VARIABLE, marker, 1);
    spank_setenv(spank, MARKER_SLURM_VARIABLE, marker, 1);
    spank_setenv(spank, MARKER_APPTAINER_VARIABLE, marker, 1);
}

/* It never fails, since Slurm would then fail the job. Nor does it call slurm_error, which also writes to the
 * job's output. */
int slurm_spank_task_init(spank_t spank, int ac, char *argv[])
{
    char config[sizeof CONFIG_VARIABLE + PATH_MAX] = "";
    if (!is_batch_script(spank) || !read_options(ac, argv, config, sizeof config))
        return ESPANK_SUCCESS;
    if (has_root())
        slurm_info("yawatch: the job is not watched: it runs as root");
    else
        watch_job(spank, *config ? config : NULL);
    return ESPANK_SUCCESS;
}
