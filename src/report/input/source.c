#include "src/report/input/source.h"

#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "src/base/error.h"
#include "src/queue/client/cli.h"
#include "src/queue/client/submit/guess.h"
#include "src/queue/protocol/wire.h"
#include "src/record/record.h"

#define LARGEST_REPORT ((size_t)256 * 1024 * 1024)
/* Its values may take so many times the text's size in memory, beyond a fixed amount. */
#define MOST_GROWTH 16
#define FIXED_MEMORY ((size_t)32 * 1024 * 1024)

struct reader {
    FILE *file;
    size_t size;
    size_t memory; /* that jansson needs for the values so far, roughly */
    bool in_string;
    bool escaped;
};

static void weigh(struct reader *reader, char byte)
{
    enum {
        OBJECT_BYTES = 220,
        ARRAY_BYTES = 120,
        KEY_BYTES = 70,
        STRING_BYTES = 20,
        VALUE_BYTES = 32,
    };
    if (reader->in_string) {
        reader->in_string = reader->escaped || byte != '"';
        reader->escaped = !reader->escaped && byte == '\\';
        return;
    }
    reader->in_string = byte == '"';
    reader->memory += byte == '{'   ? OBJECT_BYTES
                      : byte == '[' ? ARRAY_BYTES
                      : byte == ':' ? KEY_BYTES
                      : byte == '"' ? STRING_BYTES
                      : byte == ',' ? VALUE_BYTES
                                    : 0;
}

static bool is_too_dense(const struct reader *reader)
{
    return reader->memory > FIXED_MEMORY + MOST_GROWTH * reader->size;
}

static size_t read_some(void *buffer, size_t room, void *context)
{
    struct reader *reader = context;
    size_t size = fread(buffer, 1, room, reader->file);
    reader->size += size;
    for (size_t i = 0; i < size; i++)
        weigh(reader, ((const char *)buffer)[i]);
    return reader->size > LARGEST_REPORT || is_too_dense(reader) || ferror(reader->file) ? (size_t)-1 : size;
}

static json_t *load(const char *path, struct stat *status, GError **error)
{
    struct reader reader = {.file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re")};
    json_error_t fault;
    json_t *report = reader.file ? json_load_callback(read_some, &reader, 0, &fault) : NULL;
    if (!reader.file || ferror(reader.file))
        error_from_errno(error, "cannot read %s", path);
    else if (reader.size > LARGEST_REPORT)
        error_set(error, "%s: larger than 256 MiB", path);
    else if (is_too_dense(&reader))
        error_set(error, "%s: not a report of yawatch --report: it holds too many values for its size", path);
    else if (!report)
        error_set(error, "%s:%d: not a report of yawatch --report: %s", path, fault.line, fault.text);
    if (reader.file && reader.file != stdin) {
        fstat(fileno(reader.file), status);
        fclose(reader.file);
    }
    return report;
}

static json_t *label_of(const json_t *attempt)
{
    const char *program = json_string_value(json_array_get(json_object_get(attempt, "command"), 0));
    g_autofree char *name = g_path_get_basename(program ? program : "unnamed");
    return json_text(name);
}

/* Each is looked up once, since a directory service may take milliseconds. */
static const char *user_name(uid_t uid)
{
    static GHashTable *names;
    if (!names)
        names = g_hash_table_new(NULL, NULL);
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(uid));
    if (!name) {
        const struct passwd *user = getpwuid(uid);
        name = user ? g_strdup(user->pw_name) : g_strdup_printf("%u", (unsigned)uid);
        g_hash_table_insert(names, GUINT_TO_POINTER(uid), name);
    }
    return name;
}

json_t *source_job_of_report(const json_t *report, const char *path, const struct stat *status,
                             GError **error)
{
    json_t *attempts = json_object_get(report, "attempts");
    json_t *facts = json_object_get(report, "job");
    if (wire_integer(report, "format") > REPORT_FORMAT)
        error_set(error, "%s: its format is %" G_GINT64_FORMAT ", so it needs a newer yawatch", path,
                  wire_integer(report, "format"));
    else if (!json_get_text(json_array_get(attempts, 0), "verdict"))
        error_set(error, "%s: not a report of yawatch --report: it lists no attempt", path);
    else
        return json_pack("{so sO so sO* so*}", "label", label_of(json_array_get(attempts, 0)), "attempts",
                         attempts, "file", json_text(path), "job", json_is_object(facts) ? facts : NULL,
                         "owner", S_ISREG(status->st_mode) ? json_text(user_name(status->st_uid)) : NULL);
    return NULL;
}

json_t *source_read_report(const char *path, GError **error)
{
    struct stat status = {0};
    g_autoptr(json_t) report = load(path, &status, error);
    return report ? source_job_of_report(report, path, &status, error) : NULL;
}

bool source_each_job(json_t *selection, client_job_fn *visit, void *context, GError **error)
{
    json_object_set_new(selection, "detail", json_integer(DETAIL_FULL));
    g_autoptr(json_t) remarks = client_list_jobs(selection, visit, context, error);
    const char *complaint = json_string_value(json_array_get(json_object_get(remarks, "complaints"), 0));
    return remarks && (!complaint || error_set(error, "%s", complaint));
}

static void keep_job(const json_t *job, void *kept)
{
    *(json_t **)kept = json_incref((json_t *)job);
}

json_t *source_read_queued(const char *id, GError **error)
{
    g_autoptr(json_t) selection = json_object();
    g_autoptr(json_t) job = NULL;
    if (!cli_select(selection, (char *[]){(char *)id, NULL}, NULL, error) ||
        !source_each_job(selection, keep_job, &job, error))
        return NULL;
    if (json_array_size(json_object_get(job, "attempts")) > 0)
        return g_steal_pointer(&job);
    if (json_get_text(job, "outcome"))
        error_set(error, "job %s never ran, so there is nothing to draw", id);
    else
        error_set(error, "no attempt of job %s has ended yet; yastatus -v -j %s shows it live", id, id);
    return NULL;
}

const char *source_name(const json_t *job)
{
    const char *label = json_get_text(job, json_get_text(job, "engine") ? "engine" : "label");
    const json_t *attempts = json_object_get(job, "attempts");
    bool says_little =
        json_object_get(job, "job") || (label && (guess_is_mpirun(label) || strcmp(label, "srun") == 0));
    for (size_t i = 0; says_little && i < json_array_size(attempts); i++)
        if (json_get_text(json_array_get(attempts, i), "program"))
            return json_get_text(json_array_get(attempts, i), "program");
    /* Every batch script is called slurm_script. */
    const char *name = json_get_text(json_object_get(job, "job"), "name");
    return name && g_strcmp0(label, "slurm_script") == 0 ? name : label ? label : "unnamed";
}
