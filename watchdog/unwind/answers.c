#include "watchdog/unwind/answers.h"

#include "watchdog/probe/proc/procfile.h"
#include "watchdog/unwind/merge.h"
#include "watchdog/unwind/place.h"

void answers_about_python(struct space *space, int memory, struct exchange *exchange)
{
    struct python_process python;
    bool is_readable = python_process_find(space, memory, &python, exchange->python_problem,
                                           sizeof exchange->python_problem);
    exchange->python.chain = is_readable ? python_process_chain(&python, procfile_inner_tid(exchange->tid))
                                         : (struct python_chain){0};
}

static void read_python(struct space *space, int memory, struct exchange *exchange,
                        struct python_stack *stack)
{
    struct python_process python;
    char *problem = exchange->python_problem;
    stack->count = 0;
    if (exchange->python.chain.start &&
        python_process_find(space, memory, &python, problem, sizeof exchange->python_problem) &&
        !python_frames_read(&python, &exchange->python, exchange->question == QUESTION_DESCRIBE, stack))
        g_strlcpy(problem, "the chain of frames is torn or circular", sizeof exchange->python_problem);
}

/* Never 0, which stands for none. */
static uint32_t python_hash(uint64_t code, int64_t number)
{
    return (uint32_t)sample_mix(sample_mix(1, code), (uint64_t)number) | 1;
}

static struct python_place python_place_of(const struct python_stack *stack)
{
    struct python_place place = {0};
    for (size_t i = 0; i < MIN(stack->count, PYTHON_PLACE_LINES); i++)
        place.lines[i] = python_hash(stack->frames[i].code, stack->frames[i].description.line);
    place.instruction = stack->count > 0 ? python_hash(stack->frames[0].code, stack->frames[0].position) : 0;
    return place;
}

void answers_about_stack(struct space *space, int memory, struct exchange *exchange)
{
    static struct trace trace;
    static struct python_stack python;
    unwind(space, &exchange->snapshot, exchange->stack, &trace);
    read_python(space, memory, exchange, &python);
    exchange->stack_sample = place_of(&trace, &exchange->snapshot, exchange->stack, &exchange->own_frame);
    exchange->stack_sample.python = python_place_of(&python);
    bool in_library = trace.count > 0 && trace.frames[trace.count - 1].code != CODE_PROGRAM;
    bool partial = trace.truncated || exchange->snapshot.state.known == 1U << MACHINE_STACK_POINTER;
    exchange->needs_more = partial && !trace.complete && in_library && !*exchange->stack_sample.call &&
                           exchange->stack_sample.place != PLACE_PAUSE;
    exchange->links_mpi = false;
    for (size_t i = 0; i < trace.count; i++) {
        const struct module *module = trace.frames[i].location.module;
        exchange->links_mpi |= module && module->code == CODE_PROGRAM && module->symbols.implements_mpi;
        exchange->stack_sample.python.is_python |= module && module->is_python;
    }
    exchange->count = 0;
    if (exchange->question == QUESTION_DESCRIBE)
        merge_frames(&trace, &python, exchange);
}
