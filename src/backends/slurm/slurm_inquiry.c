/* The child that asks Slurm about all attempts at once, and passes cancellations on. */
#include <string.h>
#include <unistd.h>

#include "src/backends/slurm/slurm.h"
#include "src/backends/slurm/slurm_shared.h"
#include "src/backends/starter.h"
#include "src/base/child.h"
#include "src/base/command.h"
#include "src/base/error.h"

#define COMMAND_PATIENCE_S 60
/* How long a running supervisor has to obey a cancellation by itself. */
#define REAPING_PATIENCE_S 60
/* Far longer than a request of a dead sbatch can be on its way. */
#define SUBMISSION_PATIENCE_S 120
#define UNLISTED "squeue does not list it"

enum column {
    COLUMN_ID,
    COLUMN_STATE,
    COLUMN_REASON,
    COLUMN_NAME,
    COLUMN_COUNT
};

struct subject {
    const struct attempt *attempt;
    char *name;
    char *id;     /* as known before squeue ran, or NULL */
    char *access; /* NULL once it has been asked about */
};

/* Leaves an equal finding alone, so that its time tells since when it holds. */
static void note(const struct subject *subject, const char *state, const char *reason, const char *trouble)
{
    g_autoptr(json_t) earlier = slurm_read_finding(subject->attempt);
    g_autoptr(json_t) finding = json_pack("{so so so}", "state", json_text(state), "reason",
                                          json_text(reason), "trouble", json_text(trouble));
    json_object_del(earlier, "time");
    if (json_equal(earlier, finding) || slurm_verdict(json_get_text(earlier, "state")) != VERDICT_NONE)
        return;
    g_autofree char *path = g_build_filename(subject->attempt->folder, SLURM_FINDING_FILE, NULL);
    json_object_set_new(finding, "time", json_seconds(g_get_real_time()));
    json_replace_file(path, finding, JSON_COMPACT | JSON_NUMBERS, false, NULL);
}

/* Only the controller's own denial counts, and only for a job that it once had. */
static void note_unlisted(const struct subject *subject, char **environment)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) earlier = slurm_read_finding(subject->attempt);
    if (subject->id) {
        g_free(command_output((const char *const[]){"scontrol", "show", "job", subject->id, NULL},
                              environment, COMMAND_PATIENCE_S, &error));
        bool denied = error && strstr(error->message, "Invalid job id");
        note(subject, denied ? SLURM_FORGOTTEN : NULL, NULL, denied ? NULL : UNLISTED);
    } else if (g_strcmp0(json_get_text(earlier, "trouble"), UNLISTED) == 0 &&
               slurm_finding_age(earlier) > SUBMISSION_PATIENCE_S &&
               starter_make_link(subject->attempt->folder, SLURM_JOB_LINK, SLURM_NO_JOB)) {
        note(subject, SLURM_UNSUBMITTED, NULL, NULL);
    } else {
        note(subject, NULL, NULL, UNLISTED);
    }
}

static void note_listed(const struct subject *subject, char **row)
{
    starter_make_link(subject->attempt->folder, SLURM_JOB_LINK, row[COLUMN_ID]);
    note(subject, row[COLUMN_STATE], strcmp(row[COLUMN_REASON], "None") == 0 ? NULL : row[COLUMN_REASON],
         NULL);
}

/* By name, which no other job has even after Slurm's ids have begun anew. */
static void pass_on_cancel(const struct subject *subject, char **environment)
{
    double age = slurm_cancel_age(subject->attempt);
    g_autoptr(json_t) start = age < 0 ? NULL : record_read_start(subject->attempt->folder);
    if (age < 0 || (start && age < REAPING_PATIENCE_S))
        return;
    g_autofree char *name = g_strconcat("--name=", subject->name, NULL);
    g_free(
        command_output((const char *const[]){"scancel", name, NULL}, environment, COMMAND_PATIENCE_S, NULL));
}

/* squeue's rows by id and by name, or NULL. */
static GHashTable *list_jobs(char **environment, GError **error)
{
    g_autofree char *user = g_strdup_printf("--user=%u", getuid());
    g_autofree char *output =
        command_output((const char *const[]){"squeue", "--noheader", "--all", "--states=all", user,
                                             "--format=%i|%T|%r|%j", NULL},
                       environment, COMMAND_PATIENCE_S, error);
    if (!output)
        return NULL;
    GHashTable *rows = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
        g_auto(GStrv) row = g_strsplit(line, "|", COLUMN_COUNT);
        if (g_strv_length(row) < COLUMN_COUNT)
            continue;
        g_hash_table_insert(rows, g_strdup(row[COLUMN_ID]), g_strdupv(row));
        g_hash_table_insert(rows, g_strdup(row[COLUMN_NAME]), g_strdupv(row));
    }
    return rows;
}

/* For the SUBJECTS that share the first one's Slurm; nearly always all. */
static void ask_one_slurm(struct subject *subjects, size_t count)
{
    g_autofree char *access = g_strdup(subjects->access);
    g_auto(GStrv) environment = g_strsplit(access, "\n", 0);
    for (size_t i = 0; i < count; i++)
        if (g_strcmp0(subjects[i].access, access) == 0)
            pass_on_cancel(&subjects[i], environment);
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) rows = list_jobs(environment, &error);
    for (struct subject *subject = subjects; subject < subjects + count; subject++) {
        if (g_strcmp0(subject->access, access) != 0)
            continue;
        char **row = rows ? g_hash_table_lookup(rows, subject->id ? subject->id : subject->name) : NULL;
        if (row)
            note_listed(subject, row);
        else if (rows)
            note_unlisted(subject, environment);
        else
            note(subject, NULL, NULL, error->message);
        g_clear_pointer(&subject->access, g_free);
    }
}

G_GNUC_NORETURN static void inquire(const GPtrArray *attempts)
{
    struct subject *subjects = g_new0(struct subject, attempts->len);
    for (unsigned i = 0; i < attempts->len; i++) {
        const struct attempt *attempt = attempts->pdata[i];
        bool submitting = starter_check(attempt->folder) != STARTER_GONE;
        subjects[i] = (struct subject){attempt, slurm_job_name(attempt),
                                       .id = starter_read_link(attempt->folder, SLURM_JOB_LINK)};
        g_autofree char *path = g_build_filename(attempt->folder, SLURM_ACCESS_FILE, NULL);
        if (g_strcmp0(subjects[i].id, SLURM_NO_JOB) == 0)
            note(&subjects[i], SLURM_UNSUBMITTED, NULL, NULL);
        else if (subjects[i].id || !submitting)
            g_file_get_contents(path, &subjects[i].access, NULL, NULL);
    }
    for (unsigned i = 0; i < attempts->len; i++)
        if (subjects[i].access)
            ask_one_slurm(subjects + i, attempts->len - i);
    _exit(0);
}

pid_t slurm_inquire(const GPtrArray *attempts, GError **error)
{
    pid_t child = child_fork(NULL, error);
    if (child == 0)
        inquire(attempts);
    return child;
}
