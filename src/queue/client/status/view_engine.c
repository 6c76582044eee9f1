/* The output files of a job from yasubmit. */
#include <inttypes.h>

#include "src/base/excerpt.h"
#include "src/queue/client/status/view.h"
#include "src/queue/protocol/engine_spec.h"
#include "src/queue/protocol/wire.h"

#define HEADING_DOTS 50

static const char *text_or_none(const json_t *job, const char *key)
{
    return json_get_text(job, key) ? json_get_text(job, key) : "";
}

static void add_lines(struct screen *screen, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++)
        screen_paragraph(screen, "", STYLE_PLAIN, "%s", json_string_value(json_array_get(lines, i)));
}

void view_engine_running(struct screen *screen, const json_t *job, bool with_convergence)
{
    const json_t *status = json_object_get(job, "status");
    const json_t *files = json_object_get(status, "files");
    g_autofree char *dots = g_strnfill(HEADING_DOTS, '.');
    int width = screen->width;
    screen->width = SCREEN_UNLIMITED;
    screen_paragraph(screen, "", STYLE_TITLE, "%sID%" PRId64 " %s at %s@%s:%s:%s", dots,
                     wire_integer(job, "id"), text_or_none(job, "label"), text_or_none(job, "node_user"),
                     text_or_none(job, "host"), text_or_none(job, "node_cloud"),
                     text_or_none(job, "node_folder"));
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        /* It comes first, and yascheduler shows it bare. */
        if (g_strcmp0(json_get_text(file, "name"), ENGINE_SPEC_MAIN_OUTPUT) != 0)
            screen_paragraph(screen, "", STYLE_TITLE, "==> %s <==", text_or_none(file, "name"));
        add_lines(screen, json_object_get(file, "lines"));
    }
    if (json_array_size(files) == 0)
        g_string_append(screen->text, "NO OUTPUT YET\n");
    g_string_append_c(screen->text, '\n');
    if (with_convergence && json_array_size(json_object_get(status, "convergence")) > 0) {
        add_lines(screen, json_object_get(status, "convergence"));
        g_string_append_c(screen->text, '\n');
    }
    screen->width = width;
}

void view_engine_ended(struct screen *screen, const json_t *job)
{
    g_auto(GStrv) outputs = wire_unpack_words(json_object_get(job, "output_files"));
    const json_t *attempts = json_object_get(job, "attempts");
    const json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);
    /* A file that the job did not bring home is another job's. Only an attempt that came home has the list.
     */
    g_auto(GStrv) missing = wire_unpack_words(json_object_get(last, "missing"));
    for (char **output = outputs; missing && output && *output; output++) {
        if (g_strv_contains((const char *const *)missing, *output))
            continue;
        g_autofree char *name = g_path_get_basename(*output);
        g_autofree char *path = g_build_filename(text_or_none(job, "folder"), name, NULL);
        g_auto(GStrv) lines =
            excerpt_is_text(path) ? excerpt_last_lines(path, ENGINE_SPEC_LINES_SHOWN) : NULL;
        if (lines)
            screen_paragraph(screen, "  ", STYLE_TITLE, "End of %s", name);
        for (char **line = lines; line && *line; line++)
            screen_paragraph(screen, **line ? "  | " : "  |", STYLE_PLAIN, "%s", *line);
    }
}
