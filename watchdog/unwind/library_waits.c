#include "watchdog/unwind/library_waits.h"

#include <fnmatch.h>

#include "watchdog/evidence/calls.h"

#define MODULES "lib@(cuda|cudart|nccl|rccl|gloo|amdhip64|hsa-runtime64|hsakmt)[.-]*"

/* What starts a thread, or puts it to sleep. */
static bool is_runtime(const struct frame *frame)
{
    const struct module *module = frame->location.module;
    return frame->code == CODE_SYSTEM || (module && g_str_has_prefix(module->name, "libstdc++")) ||
           fnmatch("@(execute_native_thread_routine*|_ZNSt18condition_variable*|_ZNSt6thread*)",
                   unwind_function(frame), FNM_EXTMATCH) == 0;
}

static bool is_theirs(const struct frame *frame)
{
    const struct module *module = frame->location.module;
    const char *function = unwind_function(frame);
    return module && (g_str_has_prefix(function, "_ZN4c10d") || g_str_has_prefix(function, "_ZN4gloo") ||
                      fnmatch(MODULES, module->name, FNM_EXTMATCH) == 0);
}

/* Most stacks have none of these libraries, and are done with at this price. */
static bool may_matter(const struct trace *trace)
{
    for (size_t i = 0; i < trace->count; i++) {
        const struct module *module = trace->frames[i].location.module;
        if (module && module->symbols.other_calls->len > 0)
            return true;
    }
    return false;
}

bool library_waits_is_service(const struct trace *trace)
{
    const struct frame *innermost = NULL;
    const struct frame *outermost = NULL;
    if (!trace->complete || !may_matter(trace))
        return false;
    for (const struct frame *frame = trace->frames; frame < trace->frames + trace->count; frame++) {
        if (is_runtime(frame))
            continue;
        if (!is_theirs(frame) &&
            (frame->code == CODE_PROGRAM || !frame->location.module || frame->location.module->is_python))
            return false;
        innermost = innermost ? innermost : frame;
        outermost = frame;
    }
    return outermost && is_theirs(outermost) && (is_theirs(innermost) || trace->frames[0].state.syscall >= 0);
}

size_t library_waits_find(const struct trace *trace, char *name, size_t size)
{
    size_t found = trace->count;
    bool only_theirs = true;
    if (!may_matter(trace))
        return found;
    for (size_t i = 0; i + 1 < trace->count; i++) {
        const struct frame *frame = &trace->frames[i];
        char call[sizeof((struct stack_sample *)0)->call];
        bool is_call = calls_name_outside_mpi(unwind_function(frame), call, sizeof call);
        enum call_kind kind = is_call ? calls_kind(call) : CALL_OTHER;
        /* A wait for a GPU spins. Any other sleeps, and what runs below it is work, such as a copy. */
        bool counts =
            kind == CALL_GPU || (is_call && only_theirs && !(found < i && calls_kind(name) == CALL_GPU) &&
                                 (kind == CALL_POLL || trace->frames[0].state.syscall >= 0));
        if (counts) {
            found = i;
            g_strlcpy(name, call, size);
        }
        only_theirs &= is_runtime(frame) || is_theirs(frame);
    }
    return found;
}
