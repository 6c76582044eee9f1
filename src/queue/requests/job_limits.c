#include "src/queue/requests/job_limits.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "src/base/error.h"

bool job_limits_check_cores(const struct backend *backend, int64_t cores, int total, GError **error)
{
    return backend->cores != CORES_OWN || cores <= total ||
           error_set(error, "the job can never start: it needs %" PRId64 " cores, and the queue has %d",
                     cores, total);
}

/* SPARE bytes are kept for the ending of a draft. */
static bool check_length(const char *path, size_t spare, GError **error)
{
    g_auto(GStrv) names = g_strsplit(path, "/", 0);
    for (char **name = names; *name; name++) {
        size_t most = NAME_MAX - (name[1] ? 0 : spare);
        if (strlen(*name) > most)
            return error_set(error,
                             "the output name '%.40s...' is too long: it has %zu bytes, and may have %zu",
                             *name, strlen(*name), most);
    }
    return strlen(path) + spare < PATH_MAX ||
           error_set(error, "the output path '%.40s...' is too long: it has %zu bytes, and may have %zu",
                     path, strlen(path), PATH_MAX - 1 - spare);
}

bool job_limits_check_output_names(const struct spec *spec, const struct spec_marks *marks, GError **error)
{
    const struct {
        const char *pattern;
        size_t spare;
    } files[] = {{spec->output, 0}, {spec->error, 0}, {spec->report, strlen(".XXXXXX")}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = spec_expand(spec, files[i].pattern, marks);
        if (path && !check_length(path, files[i].spare, error))
            return false;
    }
    for (char **pattern = spec->fetch; pattern && *pattern; pattern++) {
        /* Only with brackets can a glob be much longer than what it names. */
        g_autofree char *path = strchr(*pattern, '[') ? NULL : spec_expand(spec, *pattern, marks);
        if (path && !check_length(path, 0, error))
            return false;
    }
    return true;
}
