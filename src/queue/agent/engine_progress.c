#include "src/queue/agent/engine_progress.h"

#include <string.h>
#include <sys/stat.h>

#include "src/base/excerpt.h"
#include "src/queue/agent/agent.h"
#include "src/queue/agent/spawn.h"
#include "src/queue/protocol/engine_spec.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/files.h"

#define MOST_FILES 10

static bool is_untouched_input(const json_t *spec, const char *name, const char *path, int64_t started_us)
{
    g_auto(GStrv) inputs = wire_unpack_words(json_object_get(spec, "inputs"));
    struct stat status;
    return inputs && g_strv_contains((const char *const *)inputs, name) && stat(path, &status) == 0 &&
           status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000 <= started_us;
}

static void add_file(json_t *files, const char *name, const char *path)
{
    if (json_array_size(files) == MOST_FILES || !excerpt_is_text(path))
        return;
    g_auto(GStrv) lines = excerpt_last_lines(path, ENGINE_SPEC_LINES_SHOWN);
    json_array_append_new(files,
                          json_pack("{so so}", "name", json_text(name), "lines", wire_pack_words(lines)));
}

/* A payload's worth at each poll, so that a huge file holds nothing up. */
static void read_on(struct engine_progress *progress, const char *path)
{
    int64_t size = files_size(path);
    if (size < progress->read) {
        progress->read = 0;
        convergence_clear(&progress->convergence);
    }
    g_autoptr(GBytes) data = size > progress->read ? files_read(path, progress->read, NULL) : NULL;
    if (data)
        progress->read += (int64_t)convergence_read(&progress->convergence, g_bytes_get_data(data, NULL),
                                                    g_bytes_get_size(data));
}

void engine_progress_add(struct engine_progress *progress, const char *folder, int64_t started_us,
                         json_t *status)
{
    if (!progress->spec)
        progress->spec = spawn_read(folder);
    if (!json_is_object(progress->spec)) {
        progress->spec = json_null();
        return;
    }
    json_t *files = json_array();
    g_autofree char *main_path = g_build_filename(folder, AGENT_WORK, ENGINE_SPEC_MAIN_OUTPUT, NULL);
    add_file(files, ENGINE_SPEC_MAIN_OUTPUT, main_path);
    g_auto(GStrv) outputs = wire_unpack_words(json_object_get(progress->spec, "outputs"));
    for (char **name = outputs; name && *name; name++) {
        g_autofree char *path = g_build_filename(folder, AGENT_WORK, *name, NULL);
        if (strcmp(*name, ENGINE_SPEC_MAIN_OUTPUT) != 0 &&
            !is_untouched_input(progress->spec, *name, path, started_us))
            add_file(files, *name, path);
    }
    read_on(progress, main_path);
    g_auto(GStrv) lines = convergence_lines(&progress->convergence);
    json_object_set_new(status, "files", files);
    json_object_set_new(status, "convergence", wire_pack_words(lines));
}

void engine_progress_clear(struct engine_progress *progress)
{
    json_decref(progress->spec);
    convergence_clear(&progress->convergence);
}
