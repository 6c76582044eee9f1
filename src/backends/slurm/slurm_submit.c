/* The starter's work: it writes the batch script, and runs sbatch once. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "src/backends/slurm/slurm.h"
#include "src/backends/slurm/slurm_shared.h"
#include "src/backends/starter.h"
#include "src/base/command.h"
#include "src/base/disk.h"
#include "src/base/error.h"
#include "src/base/inheritance.h"

/* The link lets one batch job run the attempt, and none once the queue has given up on it. The command has a
 * file of its own, where sbatch looks for neither #SBATCH lines nor CRs. bash, because dash would drop
 * exported functions such as module. */
#define BATCH_SCRIPT                                                                                         \
    "#!/bin/bash\n"                                                                                          \
    "yawatch_record=%s\n"                                                                                    \
    "ln -sT \"$SLURM_JOB_ID\" \"$yawatch_record/" SLURM_JOB_LINK "\" 2>/dev/null\n"                          \
    "if [ \"$(readlink \"$yawatch_record/" SLURM_JOB_LINK "\")\" != \"$SLURM_JOB_ID\" ]; then\n"             \
    "    echo \"yawatch: $HOSTNAME does not share the queue's state folder, \"\\\n"                          \
    "\"or the attempt was withdrawn\" >&2\n"                                                                 \
    "    exit 125\n"                                                                                         \
    "fi\n"                                                                                                   \
    ". \"$yawatch_record/slurm-command\"\n"

static bool write_text(const struct attempt *attempt, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(attempt->folder, name, NULL);
    return starter_write_file(path, text, strlen(text), error);
}

static bool write_scripts(char **argv, const struct attempt *attempt, const struct launch *launch,
                          GError **error)
{
    g_autofree char *record = g_shell_quote(attempt->folder);
    g_autofree char *batch = g_strdup_printf(BATCH_SCRIPT, record);
    g_autofree char *folder = g_shell_quote(launch->folder);
    g_autoptr(GString) command = g_string_new(NULL);
    /* Slurm itself would run the job in /tmp on a node that lacks its folder. */
    g_string_printf(command,
                    "cd %s || { echo \"yawatch: $HOSTNAME lacks the job's folder\" >&2; exit 125; }\nexec",
                    folder);
    for (; *argv; argv++) {
        g_autofree char *word = g_shell_quote(*argv);
        g_string_append_printf(command, " %s", word);
    }
    return write_text(attempt, "slurm-batch", batch, error) &&
           write_text(attempt, "slurm-command", command->str, error);
}

/* The queue's own environment may lead to no Slurm, or to another, which would deny knowing the job. */
static bool write_access(const struct attempt *attempt, char **environment, GError **error)
{
    static const char *const kept[] = {"SLURM_CONF", "SLURM_CONF_SERVER", "LD_LIBRARY_PATH"};
    const char *path = g_environ_getenv(environment, "PATH");
    g_setenv("PATH", path ? path : "/usr/bin:/bin", TRUE);
    g_autofree char *squeue = g_find_program_in_path("squeue");
    if (!squeue)
        return error_set(error, "Slurm's commands are not in the job's PATH");
    g_autofree char *folder = g_path_get_dirname(squeue);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "PATH=%s:/usr/bin:/bin", folder);
    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (g_environ_getenv(environment, kept[i]))
            g_string_append_printf(text, "\n%s=%s", kept[i], g_environ_getenv(environment, kept[i]));
    return write_text(attempt, SLURM_ACCESS_FILE, text->str, error);
}

/* The claim must survive a power cut, or the attempt would be submitted again after it. */
static bool sync_claim(const struct attempt *attempt, GError **error)
{
    static const char *const names[] = {SLURM_ACCESS_FILE, "slurm-command", ".", ".."};
    bool synced = true;
    for (size_t i = 0; synced && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(attempt->folder, names[i], NULL);
        synced = disk_sync(path, error);
    }
    return synced;
}

/* Slurm expands % in a path, unless the path has a backslash, which it then takes for an escape. */
static char *path_option(const char *option, const char *path)
{
    char special = strchr(path, '\\') ? '\\' : '%';
    GString *word = g_string_new(option);
    for (; *path; path++) {
        if (*path == special)
            g_string_append_c(word, special);
        g_string_append_c(word, *path);
    }
    return g_string_free(word, FALSE);
}

/* MORE has further options, and ends in NULL. */
static char *run_sbatch(const struct attempt *attempt, const struct launch *launch, const char *const *more,
                        GError **error)
{
    static const char *const fixed[] = {"sbatch", "--parsable", "--no-requeue", "--export=ALL",
                                        "--open-mode=append"};
    /* With these, sbatch would make something other than one job on this cluster. */
    static const char *const dropped[] = {"SBATCH_ARRAY_INX", "SBATCH_CLUSTERS", "SLURM_CLUSTERS",
                                          "SBATCH_WAIT"};
    g_autofree char *name = slurm_job_name(attempt);
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        g_ptr_array_add(argv, g_strdup(fixed[i]));
    g_ptr_array_add(argv, g_strconcat("--job-name=", name, NULL));
    g_ptr_array_add(argv, path_option("--output=", attempt->output));
    g_ptr_array_add(argv, path_option("--error=", attempt->error ? attempt->error : attempt->output));
    for (char **option = launch->batch_options; option && *option; option++)
        g_ptr_array_add(argv, g_strdup(*option));
    for (; *more; more++)
        g_ptr_array_add(argv, g_strdup(*more));
    g_ptr_array_add(argv, g_build_filename(attempt->folder, "slurm-batch", NULL));
    g_ptr_array_add(argv, NULL);
    g_auto(GStrv) environment = g_strdupv(launch->environment);
    for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
        environment = g_environ_unsetenv(environment, dropped[i]);
    return command_output((const char *const *)argv->pdata, environment, 0, error);
}

/* NULL unless there are nodes to avoid, and Slurm says that the job could run without them. */
static char *exclusion_option(const struct attempt *attempt, const struct launch *launch)
{
    if (!launch->avoided_hosts)
        return NULL;
    const char *own = NULL;
    for (char **word = launch->batch_options; word && *word; word++)
        own = g_str_has_prefix(*word, "--exclude=") ? strchr(*word, '=') + 1
              : g_str_has_prefix(*word, "-x")       ? *word + 2
                                                    : own;
    g_autofree char *option = g_strconcat("--exclude=", launch->avoided_hosts, own ? "," : NULL, own, NULL);
    g_autofree char *answer =
        run_sbatch(attempt, launch, (const char *const[]){"--test-only", option, NULL}, NULL);
    return answer ? g_steal_pointer(&option) : NULL;
}

/* After these, the controller may have the job all the same, or take it later. Only the beginning of sbatch's
 * last error counts: the others quote the user's options, and a site's filter may say anything. */
static bool is_no_refusal(const char *complaint)
{
    static const char *const failures[] = {
        "Socket timed out on send/recv operation",
        "Unable to contact slurm controller",
        "Zero Bytes were transmitted or received",
        "Communication connection failure",
        "Communication shutdown failure",
        "Message send failure",
        "Message receive failure",
        "Connection reset by peer",
        "Connection refused",
        "Connection timed out",
        "Connection closed by",
        "Transport endpoint is not connected",
        "sbatch timed out or was killed",
    };
    static const char *const leads[] = {"sbatch: error: ", "Batch job submission failed: "};
    const char *last = g_strrstr(complaint, leads[0]);
    last = last ? last : complaint;
    for (size_t i = 0; i < G_N_ELEMENTS(leads); i++)
        last += g_str_has_prefix(last, leads[i]) ? strlen(leads[i]) : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(failures); i++)
        if (g_str_has_prefix(last, failures[i]))
            return true;
    return false;
}

static bool submit(char **argv, const struct attempt *attempt, const struct launch *launch, GError **error)
{
    if (!write_scripts(argv, attempt, launch, error) || !starter_enter_folder(attempt, launch, error) ||
        !write_access(attempt, launch->environment, error) || !sync_claim(attempt, error))
        return false;
    inheritance_apply_limits(launch->limits);
    g_autofree char *exclusion = exclusion_option(attempt, launch);
    g_autofree char *output = run_sbatch(attempt, launch, (const char *const[]){exclusion, NULL}, error);
    if (!output) {
        dprintf(STDERR_FILENO, "%s\n", (*error)->message);
        return is_no_refusal((*error)->message);
    }
    /* A site's wrapper may print more than the id. An inquiry then finds the job by its name. */
    if (g_ascii_string_to_unsigned(g_strstrip(output), 10, 1, G_MAXUINT32, NULL, NULL))
        starter_make_link(attempt->folder, SLURM_JOB_LINK, output);
    return true;
}

pid_t slurm_start(const struct attempt *attempt, const struct launch *launch, GError **error)
{
    return starter_fork(attempt, launch, submit, error);
}
