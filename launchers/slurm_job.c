#include "launchers/slurm_job.h"

#include <fnmatch.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launchers/slurm.h"
#include "launchers/slurm_command.h"
#include "src/base/error.h"

/* squeue would wrap a larger number around, to another job's. */
#define LARGEST_ID G_MAXINT32

/* The columns that we ask squeue for. */
#define FORMAT "--format=%A|%i|%U|%T|%D|%r"
enum column {
    ID,
    NAME,
    USER,
    STATE,
    NODES,
    REASON,
    COLUMN_COUNT
};

/* TEXT as Slurm spells it. A component, as in 120+1, stands for its whole job. */
static char *parse_name(const char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "_+", 2);
    guint64 id;
    guint64 task = 0;
    if (!parts[0] || !g_ascii_string_to_unsigned(parts[0], 10, 1, LARGEST_ID, &id, NULL) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, LARGEST_ID, &task, NULL))) {
        error_set(error, "'%s' is not a Slurm job id, such as 120, or 120_3 for a task of an array", text);
        return NULL;
    }
    return strchr(text, '_') ? g_strdup_printf("%d_%d", (int)id, (int)task) : g_strdup_printf("%d", (int)id);
}

static bool has_commands(GError **error)
{
    static const char *const commands[] = {"squeue", "srun"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autofree char *path = g_find_program_in_path(commands[i]);
        if (!path)
            return error_set(error, "Slurm's %s is not in PATH; run this on a login node of the cluster",
                             commands[i]);
    }
    return true;
}

/* At least one row of columns, or NULL. */
static GPtrArray *list_rows(const char *name, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_auto(GStrv) lines = slurm_command_lines(
        (const char *const[]){"squeue", "--noheader", "--all", "--states=all", FORMAT, "--jobs", name, NULL},
        &failure);
    if (!lines && !strstr(failure->message, "Invalid job id")) {
        error_set(error, "cannot ask Slurm about job %s: %s", name, failure->message);
        return NULL;
    }
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (char **line = lines; line && *line; line++) {
        g_auto(GStrv) row = g_strsplit(*line, "|", COLUMN_COUNT);
        /* A site's wrapper may print more. */
        if (g_strv_length(row) == COLUMN_COUNT &&
            g_ascii_string_to_unsigned(row[ID], 10, 1, LARGEST_ID, NULL, NULL))
            g_ptr_array_add(rows, g_steal_pointer(&row));
    }
    if (rows->len == 0)
        error_set(error, "Slurm knows no job %s; it forgets a job some minutes after its end", name);
    return rows->len > 0 ? g_steal_pointer(&rows) : NULL;
}

static bool check_owner(const char *name, char *const *row, GError **error)
{
    uid_t owner = (uid_t)strtoul(row[USER], NULL, 10);
    if (owner == getuid())
        return true;
    const struct passwd *entry = getpwuid(owner);
    return error_set(
        error, "job %s belongs to another user, %s; only its owner can diagnose it, or root through sudo -u",
        name, entry ? entry->pw_name : row[USER]);
}

static bool check_state(const char *name, char *const *row, GError **error)
{
    static const struct {
        const char *states;
        const char *words;
        enum column detail;
    } phrases[] = {
        {"PENDING", "is pending, so nothing of it runs yet", REASON},
        {"@(CONFIGURING|REQUEUE*|RESV_DEL_HOLD|SPECIAL_EXIT)", "is pending, so nothing of it runs yet",
         STATE},
        {"@(SUSPENDED|STOPPED)", "is suspended, so it cannot be diagnosed until it is resumed", STATE},
        {"@(RESIZING|SIGNALING)", "is being changed by Slurm; try again in a moment", STATE},
        {"*", "has finished", STATE},
    };
    if (strcmp(row[STATE], "RUNNING") == 0)
        return true;
    size_t i = 0;
    while (fnmatch(phrases[i].states, row[STATE], FNM_EXTMATCH) != 0)
        i++;
    return error_set(error, "job %s %s (Slurm says: %s)", name, phrases[i].words, row[phrases[i].detail]);
}

/* An array's own id stands for all its tasks, which will do while only one of them runs. */
static bool choose_task(const char *name, GPtrArray *rows, GError **error)
{
    char **running = NULL;
    char **pending = NULL;
    for (unsigned i = 0; i < rows->len; i++) {
        char **row = rows->pdata[i];
        bool runs = strcmp(row[STATE], "RUNNING") == 0;
        if (runs && running)
            return error_set(error, "job %s is an array; name one of its tasks, such as %s", name,
                             running[NAME]);
        running = runs ? row : running;
        pending = strcmp(row[STATE], "PENDING") == 0 ? row : pending;
    }
    char **chosen = g_strdupv(running ? running : pending ? pending : rows->pdata[0]);
    g_ptr_array_set_size(rows, 0);
    g_ptr_array_add(rows, chosen);
    return true;
}

/* One row for each component of the job, if it is ours and runs. */
static GPtrArray *list_components(const char *name, GError **error)
{
    g_autoptr(GPtrArray) rows = list_rows(name, error);
    if (!rows || !check_owner(name, rows->pdata[0], error))
        return NULL;
    const char *shown = ((char **)rows->pdata[0])[NAME];
    g_autofree char *leader = strchr(shown, '+') ? g_strndup(shown, strcspn(shown, "+")) : NULL;
    if (leader && strcmp(leader, name) != 0) {
        g_ptr_array_unref(rows);
        rows = list_rows(leader, error);
    }
    if (!rows || (!leader && !choose_task(name, rows, error)))
        return NULL;
    for (unsigned i = 0; i < rows->len; i++)
        if (!check_state(name, rows->pdata[i], error))
            return NULL;
    return g_steal_pointer(&rows);
}

static bool add_component(struct slurm_job *job, char *const *row, GError **error)
{
    int nodes = reach_parse_count(row[NODES]);
    if (!nodes)
        return error_set(error, "job %s has %s nodes, and yawatch follows 1 to %d", job->name, row[NODES],
                         REACH_MOST_NODES);
    g_auto(GStrv) environment = slurm_command_environment();
    /* srun knows a component only by its place in the whole job. */
    const char *place = strchr(row[NAME], '+');
    g_autofree char *id = g_strconcat("--jobid=", place ? job->name : row[ID], NULL);
    g_autofree char *group = place ? g_strconcat("--het-group=", place + 1, NULL) : NULL;
    slurm_add_step(job->steps, nodes, (const char *const[]){id, group, NULL}, environment);
    g_ptr_array_add(job->ids, g_strdup(row[ID]));
    return true;
}

struct slurm_job *slurm_job_find(const char *text, GError **error)
{
    g_autofree char *name = parse_name(text, error);
    g_autoptr(GPtrArray) rows = name && has_commands(error) ? list_components(name, error) : NULL;
    g_auto(GStrv) version =
        rows ? slurm_command_lines((const char *const[]){"srun", "--version", NULL}, error) : NULL;
    if (!version || !slurm_can_overlap(version, error))
        return NULL;
    const char *shown = ((char **)rows->pdata[0])[NAME];
    g_autoptr(SlurmJob) job = g_new(struct slurm_job, 1);
    *job = (struct slurm_job){g_strndup(shown, strcspn(shown, "+")), g_ptr_array_new_with_free_func(g_free),
                              reach_new_parts()};
    for (unsigned i = 0; i < rows->len; i++)
        if (!add_component(job, rows->pdata[i], error))
            return NULL;
    g_ptr_array_add(job->ids, NULL);
    return g_steal_pointer(&job);
}

void slurm_job_free(struct slurm_job *job)
{
    g_free(job->name);
    g_ptr_array_unref(job->ids);
    g_ptr_array_unref(job->steps);
    g_free(job);
}

bool slurm_job_still_runs(const struct slurm_job *job, GError **error)
{
    g_autoptr(GPtrArray) rows = list_components(job->name, error);
    return rows != NULL;
}

char **slurm_job_output_files(const struct slurm_job *job)
{
    /* Unlike squeue, scontrol fills in the patterns of a file's name. */
    g_auto(GStrv) lines =
        slurm_command_lines((const char *const[]){"scontrol", "show", "job", job->name, NULL}, NULL);
    GPtrArray *files = g_ptr_array_new();
    for (char **line = lines; line && *line; line++) {
        if (fnmatch("Std@(Out|Err)=/*", g_strchug(*line), FNM_EXTMATCH) == 0)
            g_ptr_array_add(files, g_strdup(strchr(*line, '/')));
    }
    g_ptr_array_add(files, NULL);
    return (char **)g_ptr_array_free(files, FALSE);
}
