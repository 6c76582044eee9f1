#include "watchdog/probe/trace/stack_probe.h"

#include "src/base/duration.h"
#include "watchdog/probe/trace/call_breakpoints.h"

/* MPI's own frames nearly always fit, and the copy is most of the time that a thread is held. */
#define SHALLOW_STACK (16 * 1024)
#define SAMPLE_TIMEOUT_US SECOND_US

struct stack_probe {
    const struct family *family;
    struct tracer *tracer;
    struct unwinder *unwinder;
    struct breakpoints *breakpoints;
    struct call_breakpoints *call_breakpoints;
    struct call_breakpoints *poll_breakpoints;
};

struct stack_probe *stack_probe_new(const struct family *family, struct tracer *tracer,
                                    struct unwinder *unwinder, enum breakpoint_choice choice)
{
    struct stack_probe *stack_probe = g_new(struct stack_probe, 1);
    struct breakpoints *breakpoints = breakpoints_new(tracer, choice);
    *stack_probe = (struct stack_probe){family,
                                        tracer,
                                        unwinder,
                                        breakpoints,
                                        call_breakpoints_new(family, tracer, breakpoints),
                                        call_breakpoints_new(family, tracer, breakpoints)};
    return stack_probe;
}

void stack_probe_free(struct stack_probe *stack_probe)
{
    breakpoints_free(stack_probe->breakpoints);
    call_breakpoints_free(stack_probe->call_breakpoints);
    call_breakpoints_free(stack_probe->poll_breakpoints);
    g_free(stack_probe);
}

/* It changes when the process's mappings may have. */
static uint64_t image_of(const struct stack_probe *stack_probe, int pid)
{
    const struct member *member = family_find(stack_probe->family, pid);
    if (!member)
        return 0;
    return sample_mix(sample_mix((uint64_t)member->row.start, member->row.stack_start),
                      (uint64_t)member->row.address_space);
}

static struct exchange *prepare(struct stack_probe *stack_probe, int pid)
{
    struct exchange *exchange = unwinder_prepare(stack_probe->unwinder);
    if (exchange) {
        exchange->pid = pid;
        exchange->image = image_of(stack_probe, pid);
    }
    return exchange;
}

/* The answer, or NULL with FAILURE set. */
static const struct exchange *unwind(struct stack_probe *stack_probe, int pid, int tid,
                                     enum question question, bool thorough, int64_t patience_us,
                                     enum place *failure)
{
    struct exchange *exchange = prepare(stack_probe, pid);
    enum snapshot_result result =
        exchange ? tracer_snapshot(stack_probe->tracer, pid, tid, thorough, &exchange->snapshot,
                                   exchange->stack, thorough ? EXCHANGE_STACK : SHALLOW_STACK)
                 : SNAPSHOT_MISSED;
    *failure = result == SNAPSHOT_DENIED ? PLACE_DENIED : PLACE_UNKNOWN;
    return result == SNAPSHOT_TAKEN && unwinder_ask(stack_probe->unwinder, question, patience_us) ? exchange
                                                                                                  : NULL;
}

struct stack_sample stack_probe_sample(struct stack_probe *stack_probe, int pid, int tid)
{
    enum place failure;
    unsigned stops = tracer_stops(stack_probe->tracer);
    const struct exchange *answer =
        unwind(stack_probe, pid, tid, QUESTION_PLACE, false, SAMPLE_TIMEOUT_US, &failure);
    if (answer ? answer->needs_more : failure == PLACE_UNKNOWN)
        answer = unwind(stack_probe, pid, tid, QUESTION_PLACE, true, SAMPLE_TIMEOUT_US, &failure);
    stops = tracer_stops(stack_probe->tracer) - stops;
    call_breakpoints_discount(stack_probe->call_breakpoints, tid, stops);
    call_breakpoints_discount(stack_probe->poll_breakpoints, tid, stops);
    /* No mapping tells of an MPI that is linked statically. */
    if (answer && answer->links_mpi && family_find(stack_probe->family, pid))
        family_find(stack_probe->family, pid)->uses_mpi = true;
    struct stack_sample stack = answer ? answer->stack_sample : (struct stack_sample){.place = failure};
    stack.stopped = stops > 0;
    return stack;
}

enum breakpoint_state stack_probe_keep_breakpoint(struct stack_probe *stack_probe, int pid, int tid,
                                                  uint64_t address)
{
    if (address != BREAKPOINT_ON_MESSAGES && address != BREAKPOINT_ON_POLLS)
        return breakpoints_keep(
            stack_probe->breakpoints,
            &(struct breakpoint_request){.pid = pid, .tid = tid, .addresses = &address, .count = 1});
    bool polls = address == BREAKPOINT_ON_POLLS;
    struct call_breakpoints *calls = polls ? stack_probe->poll_breakpoints : stack_probe->call_breakpoints;
    if (!call_breakpoints_knows(calls, pid, image_of(stack_probe, pid))) {
        const struct exchange *exchange = prepare(stack_probe, pid);
        if (!exchange || !unwinder_ask(stack_probe->unwinder, polls ? QUESTION_POLLS : QUESTION_ENTRIES,
                                       SAMPLE_TIMEOUT_US))
            return BREAKPOINT_UNAVAILABLE;
        call_breakpoints_learn(calls, pid, exchange->image, exchange->entries,
                               MIN(exchange->count, EXCHANGE_ENTRIES));
    }
    return call_breakpoints_keep(calls, pid, tid);
}

void stack_probe_end_round(struct stack_probe *stack_probe)
{
    call_breakpoints_end_round(stack_probe->call_breakpoints);
    call_breakpoints_end_round(stack_probe->poll_breakpoints);
    breakpoints_sweep(stack_probe->breakpoints);
}

void stack_probe_disarm(struct stack_probe *stack_probe)
{
    call_breakpoints_start_over(stack_probe->call_breakpoints);
    call_breakpoints_start_over(stack_probe->poll_breakpoints);
    breakpoints_sweep(stack_probe->breakpoints);
    breakpoints_sweep(stack_probe->breakpoints);
}

const struct exchange *stack_probe_describe(struct stack_probe *stack_probe, int pid, int tid, bool in_mpi,
                                            int64_t patience_us)
{
    enum {
        TRIES = 4
    };
    enum place failure = PLACE_UNKNOWN;
    const struct exchange *answer = NULL;
    /* A rank that polls is sometimes caught between two calls. */
    for (int tries = 0; tries < TRIES && failure != PLACE_DENIED &&
                        !(answer && (!in_mpi || answer->stack_sample.place == PLACE_MPI));
         tries++)
        answer = unwind(stack_probe, pid, tid, QUESTION_DESCRIBE, true, patience_us, &failure);
    return answer;
}
