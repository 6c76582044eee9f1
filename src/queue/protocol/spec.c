#include "src/queue/protocol/spec.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "src/base/error.h"
#include "src/queue/protocol/wire.h"

json_t *spec_pack(const struct spec *spec)
{
    json_t *value =
        json_pack("{si si sO?}", "umask", spec->umask, "retries", spec->retries, "limits", spec->limits);
    json_object_set_new(value, "command", wire_pack_words(spec->command));
    json_object_set_new(value, "interpreter", wire_pack_words(spec->interpreter));
    json_object_set_new(value, "flags", wire_pack_words(spec->flags));
    if (spec->batch_options)
        json_object_set_new(value, "batch_options", wire_pack_words(spec->batch_options));
    if (spec->fetch)
        json_object_set_new(value, "fetch", wire_pack_words(spec->fetch));
    if (spec->inputs)
        json_object_set_new(value, "inputs", json_text(spec->inputs));
    if (spec->engine)
        json_object_set(value, "engine", spec->engine);
    if (spec->webhook)
        json_object_set(value, "webhook", spec->webhook);
    if (spec->on_end)
        json_object_set(value, "on_end", spec->on_end);
    if (spec->script_path)
        json_object_set_new(value, "script_path", wire_pack_bytes(spec->script_path));
    json_object_set_new(value, "folder", wire_pack_bytes(spec->folder));
    json_object_set_new(value, "output", wire_pack_bytes(spec->output));
    json_object_set_new(value, "error", wire_pack_bytes(spec->error));
    json_object_set_new(value, "report", wire_pack_bytes(spec->report));
    return value;
}

bool spec_unpack(const json_t *value, struct spec *spec, GError **error)
{
    *spec = (struct spec){
        .command = wire_unpack_words(json_object_get(value, "command")),
        .interpreter = wire_unpack_words(json_object_get(value, "interpreter")),
        .flags = wire_unpack_words(json_object_get(value, "flags")),
        .batch_options = wire_unpack_words(json_object_get(value, "batch_options")),
        .folder = wire_unpack_bytes(json_object_get(value, "folder")),
        .output = wire_unpack_bytes(json_object_get(value, "output")),
        .error = wire_unpack_bytes(json_object_get(value, "error")),
        .report = wire_unpack_bytes(json_object_get(value, "report")),
        .fetch = wire_unpack_words(json_object_get(value, "fetch")),
        .inputs = g_strdup(json_get_text(value, "inputs")),
        .engine = json_incref(json_object_get(value, "engine")),
        .webhook = json_incref(json_object_get(value, "webhook")),
        .on_end = json_incref(json_object_get(value, "on_end")),
        .script_path = wire_unpack_bytes(json_object_get(value, "script_path")),
        .limits = json_incref(json_object_get(value, "limits")),
        .umask = (int)(wire_integer(value, "umask") & 0777),
        .retries = (int)CLAMP(wire_integer(value, "retries"), 0, INT_MAX - 1),
    };
    if (spec->command && spec->command[0] && spec->interpreter && spec->flags && spec->output &&
        spec->folder && g_path_is_absolute(spec->folder))
        return true;
    spec_clear(spec);
    return error_set(error, "the job's description is malformed");
}

void spec_clear(struct spec *spec)
{
    g_strfreev(spec->command);
    g_strfreev(spec->interpreter);
    g_strfreev(spec->flags);
    g_strfreev(spec->batch_options);
    g_free(spec->folder);
    g_free(spec->output);
    g_free(spec->error);
    g_free(spec->report);
    g_strfreev(spec->fetch);
    g_free(spec->inputs);
    json_decref(spec->engine);
    json_decref(spec->webhook);
    json_decref(spec->on_end);
    g_free(spec->script_path);
    json_decref(spec->limits);
    *spec = (struct spec){0};
}

bool spec_check_pattern(const char *pattern, GError **error)
{
    if (!*pattern || strlen(pattern) >= PATH_MAX)
        return error_set(error, "a path has 1 to %d bytes", PATH_MAX - 1);
    for (const char *mark = strchr(pattern, '%'); mark; mark = strchr(mark + 2, '%'))
        if (!mark[1] || !strchr("jAatx%", mark[1]))
            return error_set(error, "'%.2s' in '%s' is not one of %%j, %%t, %%x, %%A, %%a and %%%%", mark,
                             pattern);
    return true;
}

static void append_mark(GString *path, char mark, const struct spec_marks *marks)
{
    if (mark == 'j' || mark == 'A') {
        g_string_append_printf(path, "%" PRId64, mark == 'j' ? marks->job : marks->array);
    } else if (mark == 'a' || mark == 't') {
        g_string_append_printf(path, "%d", mark == 'a' ? MAX(marks->index, 0) : marks->attempt);
    } else if (mark == 'x') {
        /* A label names a file, and never leads to another folder. */
        for (const char *at = marks->label; *at; at++) {
            bool leads_away = *at == '/' || (*at == '.' && at == marks->label);
            g_string_append_c(path, leads_away || g_ascii_iscntrl(*at) ? '_' : *at);
        }
    } else {
        g_string_append_c(path, mark);
    }
}

char *spec_expand(const struct spec *spec, const char *pattern, const struct spec_marks *marks)
{
    if (!pattern)
        return NULL;
    g_autoptr(GString) path = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        if (*at == '%' && at[1])
            append_mark(path, *++at, marks);
        else
            g_string_append_c(path, *at);
    }
    return g_build_filename(g_path_is_absolute(pattern) ? "/" : spec->folder, path->str, NULL);
}
