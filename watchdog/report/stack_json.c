#include "watchdog/report/stack_json.h"

#include <fnmatch.h>
#include <string.h>

#include "src/base/text.h"
#include "watchdog/evidence/calls.h"

/* Libraries that a program calls and that wait in turn, by file and, when linked statically, by function. */
#define LIBRARY_MODULES                                                                                      \
    "lib@(hdf5|netcdf|pnetcdf|adios|cgns|exodus|pio|petsc|slepc|HYPRE|scalapack|blacs|elpa|fftw|parmetis|"   \
    "?mumps|superlu|mkl|boost_|stdc++|gfortran|ifcore|c[.-]|pthread|gomp|mpi|"                               \
    "torch|c10|gloo|nccl|rccl|cuda|amdhip|ffi|openblas|python)*"
#define LIBRARY_FUNCTIONS                                                                                    \
    "@(H5[A-Z_]*|h5*_[cf]?(_)|__h5*_MOD_*|nc?(4|mpi|mpio)_*|NC*_*|nf?(mpi)_*|__netcdf_MOD_*|c10d::*|gloo::*" \
    ")"
#define LIBRARY_FILES "/usr/include/*"
/* What decorators and bindings put between the user's line and the function that it names. */
#define WRAPPER_FUNCTIONS "@(?(_)?(sync_)wrap*|?(_)inner*|?(_)decorate*|<lambda>|pybind11::*|__pyx_*)"
#define MPI4PY_MODULE "MPI.*.so"

static json_t *text_or_null(const char *text, size_t size)
{
    g_autofree char *printable = text_printable(text, (gssize)strnlen(text, size));
    return *printable ? json_string(printable) : json_null();
}

static json_t *frame_to_json(const struct frame_description *frame)
{
    json_t *json =
        json_pack("{so so so so sI}", "function", text_or_null(frame->function, sizeof frame->function),
                  "file", text_or_null(frame->file, sizeof frame->file), "line",
                  frame->line > 0 ? json_integer(frame->line) : json_null(), "module",
                  text_or_null(frame->module, sizeof frame->module), "offset", (json_int_t)frame->offset);
    if (frame->is_python)
        json_object_set_new(json, "python", json_true());
    if (frame->is_installed)
        json_object_set_new(json, "installed", json_true());
    return json;
}

static bool is_python(const json_t *frame)
{
    return json_is_true(json_object_get(frame, "python"));
}

static size_t first_python_frame(const json_t *stack, size_t from)
{
    while (from < json_array_size(stack) && !is_python(json_array_get(stack, from)))
        from++;
    return from;
}

static bool matches(const json_t *frame, const char *key, const char *pattern)
{
    return json_get_text(frame, key) && fnmatch(pattern, json_get_text(frame, key), FNM_EXTMATCH) == 0;
}

static bool is_library(const json_t *frame)
{
    bool is_installed = json_is_true(json_object_get(frame, "installed"));
    if (is_python(frame))
        return is_installed;
    return is_installed || matches(frame, "module", LIBRARY_MODULES) ||
           matches(frame, "function", LIBRARY_FUNCTIONS) || matches(frame, "file", LIBRARY_FILES);
}

/* Outside this frame, a process of multiprocessing's has its parent's frames, or a line that is not the
 * user's. */
static bool starts_process(const json_t *frame)
{
    return matches(frame, "function", "@(_bootstrap|main|spawn_main)") &&
           matches(frame, "file", "*/multiprocessing/@(process|resource_tracker|forkserver|spawn).py");
}

/* The first frame with a source line outside the known libraries; else the first of Python's; else the first
 * outside the libraries; else FROM. */
static size_t users_frame(const json_t *stack, size_t from)
{
    size_t count = json_array_size(stack);
    for (size_t i = from; i < count && !starts_process(json_array_get(stack, i)); i++)
        if (!is_library(json_array_get(stack, i)) && json_get_text(json_array_get(stack, i), "file"))
            return i;
    if (first_python_frame(stack, from) < count)
        return first_python_frame(stack, from);
    for (size_t i = from; i < count; i++)
        if (!is_library(json_array_get(stack, i)))
            return i;
    return from;
}

/* What the user's line has called, or NULL. A native function that serves Python has no name that the user
 * would know. */
static const char *library_call(const json_t *stack, size_t own_frame, size_t users)
{
    if (!is_python(json_array_get(stack, users)))
        return users > own_frame ? json_get_text(json_array_get(stack, users - 1), "function") : NULL;
    for (size_t i = users; i-- > own_frame;) {
        const json_t *frame = json_array_get(stack, i);
        if ((is_python(frame) || !is_library(frame)) && !matches(frame, "function", WRAPPER_FUNCTIONS))
            return json_get_text(frame, "function");
    }
    return NULL;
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
    if (file && json_is_integer(json_object_get(frame, "line")))
        return g_strdup_printf("%s (%s:%lld)", function ? function : "?", base,
                               json_integer_value(json_object_get(frame, "line")));
    if (function)
        return g_strdup_printf("%s (%s)", function, base);
    return g_strdup_printf("%s+0x%llx", base,
                           (unsigned long long)json_integer_value(json_object_get(frame, "offset")));
}

/* Of what is the same in every rank: offsets within modules, and Python's functions and lines. One method of
 * mpi4py's is several MPI calls, so its frames are left out. */
static json_t *path_of(const json_t *stack, size_t from)
{
    uint64_t hash = 1;
    for (size_t i = from; i < json_array_size(stack); i++) {
        const json_t *frame = json_array_get(stack, i);
        const char *function = json_get_text(frame, "function");
        if (is_python(frame))
            hash = sample_mix(sample_mix(hash, function ? g_str_hash(function) : 0),
                              (uint64_t)json_integer_value(json_object_get(frame, "line")));
        else if (json_get_text(frame, "module") && !matches(frame, "module", MPI4PY_MODULE))
            hash = sample_mix(hash, (uint64_t)json_integer_value(json_object_get(frame, "offset")));
    }
    return json_sprintf("%016" G_GINT64_MODIFIER "x", hash);
}

/* A library below Python's line may make several calls, and a rank may be behind in them. But how a rank
 * sleeps, or where a poll was caught, says nothing. */
static size_t path_start(const json_t *entry, const json_t *stack, size_t own_frame, size_t users)
{
    const char *call = json_get_text(entry, "call");
    bool is_held = call && calls_kind(call) != CALL_POLL;
    return is_python(json_array_get(stack, users)) && is_held ? own_frame : users;
}

/* Of the frames in STACK, OWN_FRAME is the first outside MPI and the C library. */
static void set_frames(json_t *entry, json_t *stack, size_t own_frame)
{
    json_object_set_new(entry, "stack", stack);
    if (own_frame >= json_array_size(stack))
        return;
    size_t users = users_frame(stack, own_frame);
    g_autofree char *where = stack_json_frame_text(json_array_get(stack, users));
    json_object_set_new(entry, "where", json_text(where));
    json_object_set_new(entry, "own_frame", json_integer((json_int_t)users));
    json_object_set_new(entry, "library_call", json_text(library_call(stack, own_frame, users)));
    json_object_set_new(entry, "path", path_of(stack, path_start(entry, stack, own_frame, users)));
}

void stack_json_add(json_t *entry, const struct exchange *answer)
{
    json_t *stack = json_array();
    for (size_t i = 0; i < MIN(answer->count, EXCHANGE_FRAMES); i++)
        json_array_append_new(stack, frame_to_json(&answer->frames[i]));
    set_frames(entry, stack, answer->own_frame);
    if (*answer->python_problem)
        json_object_set_new(entry, "no_python_frames",
                            text_or_null(answer->python_problem, sizeof answer->python_problem));
}

static const json_t *own_frame_of(const json_t *entry)
{
    const json_t *own = json_object_get(entry, "own_frame");
    return json_is_integer(own)
               ? json_array_get(json_object_get(entry, "stack"), (size_t)json_integer_value(own))
               : NULL;
}

bool stack_json_is_in_python(const json_t *entry)
{
    return is_python(own_frame_of(entry));
}

bool stack_json_is_in_own_code(const json_t *entry)
{
    return json_get_text(own_frame_of(entry), "file") && !is_library(own_frame_of(entry));
}

uint64_t stack_json_path(const json_t *entry)
{
    const char *path = json_get_text(entry, "path");
    return path ? g_ascii_strtoull(path, NULL, 16) : 0;
}
