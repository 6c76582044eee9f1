#include "watchdog/unwind/place.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/syscall.h>

#include "watchdog/evidence/calls.h"
#include "watchdog/probe/proc/waits.h"
#include "watchdog/unwind/library_waits.h"

#define HASHED_STACK 2048

/* A library that MPI calls without being linked to it was handed over as a pointer: a callback. */
static bool is_own(const struct trace *trace, size_t index)
{
    const struct frame *frame = &trace->frames[index];
    if (frame->code != CODE_LIBRARY)
        return frame->code == CODE_PROGRAM;
    const struct frame *caller = index + 1 < trace->count ? frame + 1 : NULL;
    return caller && caller->code == CODE_MPI &&
           !module_needs(caller->location.module, frame->location.module);
}

/* One long call that copies or reduces is at work, though it does not return. */
static bool moves_data(const struct trace *trace, size_t outermost)
{
    long syscall = trace->frames[0].state.syscall;
    if (syscall == SYS_process_vm_readv || syscall == SYS_process_vm_writev)
        return true;
    for (size_t i = 0; i < outermost; i++)
        if (trace->frames[i].code == CODE_MPI &&
            (g_str_has_prefix(trace->frames[i].location.module->name, "mca_op_") ||
             fnmatch("@(ompi_op_*buff_*|opal_convertor_?(un)pack|opal_datatype_copy_content*|MPIR_@(SUM|PROD|"
                     "MAXF|MINF)"
                     "|MPIR_Typerep_@(?(i)?(un)pack|copy))",
                     unwind_function(&trace->frames[i]), FNM_EXTMATCH) == 0))
            return true;
    return false;
}

/* What a call jumps into as its last act, which leaves no frame of its own. Python calls it through a
 * pointer. */
static const char *call_of_internal(const char *symbol)
{
    if (fnmatch("@(ompi_mpi_finalize|MPII_Finalize|MPIR_Finalize_impl)", symbol, FNM_EXTMATCH) == 0)
        return "MPI_Finalize";
    return fnmatch("@(ompi_mpi_init|MPII_Init_thread)", symbol, FNM_EXTMATCH) == 0 ? "MPI_Init" : "";
}

static void name_call(const struct trace *trace, size_t outermost, struct stack_sample *stack_sample)
{
    const struct frame *caller = &trace->frames[outermost + 1];
    if (calls_name_of_symbol(unwind_function(caller - 1), stack_sample->call, sizeof stack_sample->call))
        return;
    const char *callee =
        caller->location.module ? module_callee(caller->location.module, caller->location.address + 1) : NULL;
    if (callee && calls_name_of_symbol(callee, stack_sample->call, sizeof stack_sample->call))
        return;
    for (size_t i = outermost; i-- > 0;)
        if (trace->frames[i].code == CODE_MPI &&
            calls_name_of_symbol(unwind_function(&trace->frames[i]), stack_sample->call,
                                 sizeof stack_sample->call))
            return;
    g_strlcpy(stack_sample->call, call_of_internal(unwind_function(caller - 1)), sizeof stack_sample->call);
}

static void note_caller(const struct frame *caller, const struct snapshot *snapshot,
                        const unsigned char *stack, struct stack_sample *stack_sample)
{
    const struct machine_state *state = &caller->state;
    stack_sample->return_address = state->program_counter;
    stack_sample->frame = state->registers[MACHINE_STACK_POINTER];
    for (unsigned number = 0, slot = 0; number < MACHINE_REGISTERS; number++) {
        if (!(MACHINE_CALLEE_SAVED >> number & 1))
            continue;
        stack_sample->registers[slot] = state->registers[number];
        stack_sample->known_registers |= (state->known >> number & 1) << slot++;
    }
    uint64_t start = MIN(stack_sample->frame - snapshot->stack_address, snapshot->stack_length);
    for (uint64_t at = start; at < start + HASHED_STACK && at + sizeof at <= snapshot->stack_length;
         at += sizeof at) {
        uint64_t word;
        memcpy(&word, stack + at, sizeof word);
        stack_sample->memory_hash = sample_mix(stack_sample->memory_hash, word);
    }
}

static enum place place_in_mpi(const struct trace *trace, size_t outermost, struct stack_sample *stack_sample)
{
    name_call(trace, outermost, stack_sample);
    enum call_kind kind = calls_kind(stack_sample->call);
    if (kind == CALL_CLOCK)
        return PLACE_CLOCK;
    return kind == CALL_LOCAL || (kind != CALL_INIT && moves_data(trace, outermost)) ? PLACE_OWN_CODE
                                                                                     : PLACE_MPI;
}

static enum place place_outside_mpi(const struct trace *trace, size_t innermost)
{
    const struct frame *leaf = &trace->frames[0];
    if (trace->frames[innermost].code == CODE_OPENMP)
        return PLACE_OPENMP;
    if (waits_is_pause(leaf->state.syscall))
        return PLACE_PAUSE;
    for (size_t i = 0; i < innermost; i++)
        if (strcmp(trace->frames[i].location.module->name, "[vdso]") == 0 ||
            strstr(unwind_function(&trace->frames[i]), "clock_gettime"))
            return PLACE_CLOCK;
    return PLACE_OWN_CODE;
}

/* A profiler's MPI_Recv stands between MPI's and the program. */
static size_t first_own_frame(const struct trace *trace, size_t from)
{
    char name[8];
    while (from < trace->count &&
           (trace->frames[from].code > CODE_LIBRARY ||
            (from + 1 < trace->count && trace->frames[from].code == CODE_LIBRARY &&
             calls_name_of_symbol(unwind_function(&trace->frames[from]), name, sizeof name))))
        from++;
    return from;
}

static bool is_in_other_call(const struct trace *trace, const struct snapshot *snapshot,
                             const unsigned char *stack, struct stack_sample *stack_sample, size_t *own_frame)
{
    size_t call = library_waits_find(trace, stack_sample->call, sizeof stack_sample->call);
    if (call == trace->count)
        return false;
    stack_sample->place = PLACE_MPI;
    *own_frame = call + 1;
    note_caller(&trace->frames[call + 1], snapshot, stack, stack_sample);
    return true;
}

struct stack_sample place_of(const struct trace *trace, const struct snapshot *snapshot,
                             const unsigned char *stack, size_t *own_frame)
{
    struct stack_sample stack_sample = {0};
    const size_t none = trace->count;
    size_t innermost = none, outermost = none, outermost_mpi = none;
    bool reached_own = false;
    for (size_t i = 0; i < trace->count; i++) {
        const struct frame *frame = &trace->frames[i];
        if (frame->code == CODE_PROGRAM && i > 0)
            stack_sample.path_hash = sample_mix(stack_sample.path_hash, frame->state.program_counter);
        if (frame->code == CODE_SYSTEM || reached_own)
            continue;
        innermost = MIN(innermost, i);
        outermost = i;
        outermost_mpi = frame->code == CODE_MPI ? i : outermost_mpi;
        reached_own = is_own(trace, i);
    }
    *own_frame = first_own_frame(trace, outermost_mpi == none ? 0 : outermost_mpi);
    if (innermost == none)
        return stack_sample;
    if (library_waits_is_service(trace)) {
        stack_sample.place = PLACE_SERVICE;
    } else if (trace->frames[outermost].code >= CODE_TRANSPORT) {
        /* Nothing of the program has called it, unless the walk ended early. */
        stack_sample.place = trace->complete ? PLACE_SERVICE : PLACE_UNKNOWN;
    } else if (outermost_mpi != none) {
        note_caller(&trace->frames[outermost_mpi + 1], snapshot, stack, &stack_sample);
        stack_sample.place = place_in_mpi(trace, outermost_mpi, &stack_sample);
        /* The frames of a library under MPI may be all that a broken walk shows. */
        if (!*stack_sample.call && !reached_own && !trace->complete)
            stack_sample.place = PLACE_UNKNOWN;
    } else if (!is_in_other_call(trace, snapshot, stack, &stack_sample, own_frame)) {
        stack_sample.place = place_outside_mpi(trace, innermost);
        if (stack_sample.place == PLACE_OPENMP && *own_frame < none)
            note_caller(&trace->frames[*own_frame], snapshot, stack, &stack_sample);
    }
    return stack_sample;
}
