#include "watchdog/unwind/merge.h"

#include <fnmatch.h>

#include "watchdog/unwind/describe.h"

/* What was installed, and not written by the user. */
#define PYTHON_LIBRARY_PATHS "@(*/@(site|dist)-packages/*|*/lib?(64)/python[0-9].+([0-9])?(t)/*|<frozen *)"

static void add(struct exchange *exchange, struct frame_description description, const char *path)
{
    description.is_installed = path && fnmatch(PYTHON_LIBRARY_PATHS, path, FNM_EXTMATCH) == 0;
    if (exchange->count < EXCHANGE_FRAMES)
        exchange->frames[exchange->count++] = description;
}

/* The interpreter's loop, which runs the Python frames from one entry up to the next. */
static bool runs_python(const struct frame *frame)
{
    return g_str_has_prefix(unwind_function(frame), "_PyEval_EvalFrameDefault");
}

static bool is_interpreter(const struct frame *frame)
{
    return frame->location.module && (frame->location.module->is_python || runs_python(frame));
}

/* The native frame that takes all Python frames which are left. The loop may have been split into parts
 * without names, and a walk may end early. */
static size_t last_host(const struct trace *trace)
{
    size_t last = trace->count;
    for (size_t i = 0; i < trace->count; i++)
        if (runs_python(&trace->frames[i]) || (last == trace->count && is_interpreter(&trace->frames[i])))
            last = i;
    return last;
}

/* Returns the index after those that it has added. */
static size_t add_python(struct exchange *exchange, const struct python_stack *python, size_t next, bool all)
{
    for (bool done = false; !done && next < python->count; next++) {
        const struct python_frame *frame = &python->frames[next];
        add(exchange, frame->description, frame->description.file);
        done = frame->is_entry && !all;
    }
    return next;
}

void merge_frames(const struct trace *trace, const struct python_stack *python, struct exchange *exchange)
{
    size_t own_frame = exchange->own_frame;
    size_t last = last_host(trace);
    size_t next = 0;
    exchange->count = 0;
    for (size_t i = 0; i < trace->count; i++) {
        const struct frame *frame = &trace->frames[i];
        const struct module *module = frame->location.module;
        exchange->own_frame = i == own_frame ? exchange->count : exchange->own_frame;
        if (python->count == 0 || !is_interpreter(frame))
            add(exchange, describe_location(&frame->location), module ? module->path : NULL);
        else if (i == last || runs_python(frame))
            next = add_python(exchange, python, next, i == last);
    }
    exchange->own_frame = own_frame >= trace->count ? exchange->count : exchange->own_frame;
    add_python(exchange, python, next, true);
}
