#include "watchdog/unwind/python_process.h"

#include <unistd.h>

/* Of all interpreters together. It ends the walk of a list that is circular. */
#define MOST_THREADS 20000

/* Where glibc's struct pthread keeps the thread's id. */
#if defined(__aarch64__)
#define TID_IN_PTHREAD 208
#else
#define TID_IN_PTHREAD 720
#endif

bool python_process_read(const struct python_process *python, uint64_t address, void *buffer, size_t size)
{
    return address <= INT64_MAX && pread(python->memory, buffer, size, (off_t)address) == (ssize_t)size;
}

uint64_t python_process_pointer(const struct python_process *python, uint64_t address)
{
    uint64_t pointer;
    return python_process_read(python, address, &pointer, sizeof pointer) ? pointer : 0;
}

/* Before 3.11 no variable holds it, but each version has added functions. */
static int minor_version(struct space *space, const struct python_process *python)
{
    uint64_t variable = space_python_symbol(space, "Py_Version");
    uint64_t version = variable ? python_process_pointer(python, variable) : 0;
    if (variable)
        return version >> 24 == 3 ? (int)(version >> 16 & 0xff) : 0;
    return space_python_symbol(space, "Py_NewRef")         ? 10
           : space_python_symbol(space, "PyFrame_GetCode") ? 9
                                                           : 0;
}

static bool find_layout(struct space *space, struct python_process *python, char *problem, size_t size)
{
    unsigned char published[PYTHON_PUBLISHED_BYTES] = {0};
    if (python->runtime && !python_process_read(python, python->runtime, published, sizeof published)) {
        g_strlcpy(problem, "the interpreter's memory cannot be read", size);
        return false;
    }
    int minor = python->runtime ? minor_version(space, python) : 0;
    enum python_support support = python_layout_find(minor, published, &python->layout);
    if (support == PYTHON_FREE_THREADED)
        g_snprintf(problem, size, "this Python 3.%d is a free-threaded build, which yawatch cannot read",
                   minor);
    else if (support == PYTHON_UNKNOWN && minor)
        g_snprintf(problem, size, "this is Python 3.%d, and yawatch reads 3.%d to 3.%d", minor, PYTHON_OLDEST,
                   PYTHON_NEWEST);
    else if (support == PYTHON_UNKNOWN)
        g_snprintf(problem, size, "this Python is older than 3.%d", PYTHON_OLDEST);
    return support == PYTHON_SUPPORTED;
}

bool python_process_find(struct space *space, int memory, struct python_process *python, char *problem,
                         size_t size)
{
    *python = (struct python_process){.memory = memory,
                                      .runtime = space_python_symbol(space, "_PyRuntime"),
                                      .code_type = space_python_symbol(space, "PyCode_Type"),
                                      .bytes_type = space_python_symbol(space, "PyBytes_Type")};
    const char *other = space_other_python(space);
    *problem = '\0';
    if (other)
        g_snprintf(problem, size, "%s is not CPython, the only interpreter that yawatch reads", other);
    return !other && python->code_type && find_layout(space, python, problem, size);
}

/* Python notes the id only from 3.11 on, and its early releases keep the parent's after a fork. */
static bool is_of_thread(const struct python_process *python, uint64_t state, int tid)
{
    const struct python_layout *layout = &python->layout;
    uint64_t pthread = python_process_pointer(python, state + layout->thread.pthread);
    int32_t noted = 0;
    return (layout->thread.tid &&
            python_process_pointer(python, state + layout->thread.tid) == (uint64_t)tid) ||
           (python_process_read(python, pthread + TID_IN_PTHREAD, &noted, sizeof noted) && noted == tid);
}

/* A thread has a state for each interpreter that it has entered, and one for a thread that it is starting. */
static bool has_frames(const struct python_process *python, const struct python_chain *chain)
{
    uint64_t first = python_process_pointer(python, chain->start);
    return chain->is_indirect ? python_process_pointer(python, first + chain->indirect) : first;
}

struct python_chain python_process_chain(const struct python_process *python, int tid)
{
    const struct python_layout *layout = &python->layout;
    struct python_chain chain = {.is_indirect = layout->cframe.is_used,
                                 .indirect = layout->cframe.frame,
                                 .previous = layout->frame.previous,
                                 .frame_size = python_layout_frame_size(layout)};
    int steps = 0;
    uint64_t interpreter = python_process_pointer(python, python->runtime + layout->first_interpreter);
    for (; interpreter && steps++ < MOST_THREADS;
         interpreter = python_process_pointer(python, interpreter + layout->interpreter.next)) {
        uint64_t state = python_process_pointer(python, interpreter + layout->interpreter.first_thread);
        for (; state && steps++ < MOST_THREADS;
             state = python_process_pointer(python, state + layout->thread.next)) {
            chain.start = state + layout->thread.frame;
            if (is_of_thread(python, state, tid) && has_frames(python, &chain))
                return chain;
        }
    }
    return (struct python_chain){0};
}
