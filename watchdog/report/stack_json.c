#include "watchdog/report/stack_json.h"

#include <fnmatch.h>
#include <string.h>

#include "src/base/text.h"

/* Libraries that a program calls and that wait in turn, by file and, when linked statically, by function. */
#define LIBRARY_MODULES                                                                                      \
    "lib@(hdf5|netcdf|pnetcdf|adios|cgns|exodus|pio|petsc|slepc|HYPRE|scalapack|blacs|elpa|fftw|parmetis|"   \
    "?mumps|superlu|mkl|boost_|stdc++|gfortran|ifcore|c[.-]|pthread|gomp|mpi)*"
#define LIBRARY_FUNCTIONS                                                                                    \
    "@(H5[A-Z_]*|h5*_[cf]?(_)|__h5*_MOD_*|nc?(4|mpi|mpio)_*|NC*_*|nf?(mpi)_*|__netcdf_MOD_*)"
#define LIBRARY_FILES "/usr/include/*"

static json_t *text_or_null(const char *text, size_t size)
{
    g_autofree char *printable = text_printable(text, (gssize)strnlen(text, size));
    return *printable ? json_string(printable) : json_null();
}

static json_t *frame_to_json(const struct frame_description *frame)
{
    return json_pack("{so so so so sI}", "function", text_or_null(frame->function, sizeof frame->function),
                     "file", text_or_null(frame->file, sizeof frame->file), "line",
                     frame->line > 0 ? json_integer(frame->line) : json_null(), "module",
                     text_or_null(frame->module, sizeof frame->module), "offset", (json_int_t)frame->offset);
}

static bool matches(const json_t *frame, const char *key, const char *pattern)
{
    return json_get_text(frame, key) && fnmatch(pattern, json_get_text(frame, key), FNM_EXTMATCH) == 0;
}

static bool is_library(const json_t *frame)
{
    return matches(frame, "module", LIBRARY_MODULES) || matches(frame, "function", LIBRARY_FUNCTIONS) ||
           matches(frame, "file", LIBRARY_FILES);
}

/* The first frame with a source line outside the known libraries; else the first outside them; else FROM. */
static size_t users_frame(const json_t *stack, size_t from)
{
    for (int needs_line = 1; needs_line >= 0; needs_line--)
        for (size_t i = from; i < json_array_size(stack); i++)
            if (!is_library(json_array_get(stack, i)) &&
                (!needs_line || json_get_text(json_array_get(stack, i), "file")))
                return i;
    return from;
}

char *stack_json_frame_text(const json_t *frame)
{
    const char *function = json_get_text(frame, "function");
    /* gfortran's name for a module's procedure. */
    if (function && g_str_has_prefix(function, "__") && strstr(function, "_MOD_"))
        function = strstr(function, "_MOD_") + strlen("_MOD_");
    const char *file = json_get_text(frame, "file");
    const char *module = json_get_text(frame, "module");
    g_autofree char *base = g_path_get_basename(file ? file : module ? module : "?");
    if (file)
        return g_strdup_printf("%s (%s:%lld)", function ? function : "?", base,
                               json_integer_value(json_object_get(frame, "line")));
    if (function)
        return g_strdup_printf("%s (%s)", function, base);
    return g_strdup_printf("%s+0x%llx", base,
                           (unsigned long long)json_integer_value(json_object_get(frame, "offset")));
}

/* Of offsets within modules, which are the same in every rank. */
static json_t *path_of(const json_t *stack, size_t from)
{
    uint64_t hash = 1;
    for (size_t i = from; i < json_array_size(stack); i++) {
        const json_t *frame = json_array_get(stack, i);
        if (json_get_text(frame, "module"))
            hash = sample_mix(hash, (uint64_t)json_integer_value(json_object_get(frame, "offset")));
    }
    return json_sprintf("%016" G_GINT64_MODIFIER "x", hash);
}

void stack_json_set(json_t *entry, json_t *stack, size_t own_frame)
{
    json_object_set_new(entry, "stack", stack);
    if (own_frame >= json_array_size(stack))
        return;
    size_t users = users_frame(stack, own_frame);
    g_autofree char *where = stack_json_frame_text(json_array_get(stack, users));
    const char *library_call =
        users > own_frame ? json_get_text(json_array_get(stack, users - 1), "function") : NULL;
    json_object_set_new(entry, "where", json_text(where));
    json_object_set_new(entry, "own_frame", json_integer((json_int_t)users));
    json_object_set_new(entry, "library_call", json_text(library_call));
    json_object_set_new(entry, "path", path_of(stack, users));
}

void stack_json_add(json_t *entry, const struct exchange *answer)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < MIN(answer->count, EXCHANGE_FRAMES); i++)
        json_array_append_new(stack, frame_to_json(&answer->frames[i]));
    stack_json_set(entry, stack, answer->own_frame);
}

uint64_t stack_json_path(const json_t *entry)
{
    const char *path = json_get_text(entry, "path");
    return path ? g_ascii_strtoull(path, NULL, 16) : 0;
}
