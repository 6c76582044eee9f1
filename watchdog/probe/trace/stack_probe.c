#include "watchdog/probe/trace/stack_probe.h"

#include <fcntl.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "watchdog/evidence/calls.h"
#include "watchdog/probe/trace/call_breakpoints.h"

/* MPI's own frames nearly always fit, and the copy is most of the time that a thread is held. */
#define SHALLOW_STACK (16 * 1024)
#define SAMPLE_TIMEOUT_US SECOND_US
#define MOST_PYTHON_POLLERS 10000

struct stack_probe {
    const struct proctree *tree;
    struct tracer *tracer;
    struct unwinder *unwinder;
    struct breakpoints *breakpoints;
    struct call_breakpoints *call_breakpoints;
    struct call_breakpoints *poll_breakpoints;
    GHashTable *python_pollers; /* the tids whose samples need Python's place too */
    GHashTable *described;      /* the tids that a diagnosis has stopped since their last sample */
};

struct stack_probe *stack_probe_new(const struct proctree *tree, struct tracer *tracer,
                                    struct unwinder *unwinder, enum breakpoint_choice choice)
{
    struct stack_probe *stack_probe = g_new(struct stack_probe, 1);
    struct breakpoints *breakpoints = breakpoints_new(tracer, choice);
    *stack_probe = (struct stack_probe){tree,
                                        tracer,
                                        unwinder,
                                        breakpoints,
                                        call_breakpoints_new(tree, tracer, breakpoints),
                                        call_breakpoints_new(tree, tracer, breakpoints),
                                        g_hash_table_new(NULL, NULL),
                                        g_hash_table_new(NULL, NULL)};
    return stack_probe;
}

void stack_probe_free(struct stack_probe *stack_probe)
{
    breakpoints_free(stack_probe->breakpoints);
    call_breakpoints_free(stack_probe->call_breakpoints);
    call_breakpoints_free(stack_probe->poll_breakpoints);
    g_hash_table_unref(stack_probe->python_pollers);
    g_hash_table_unref(stack_probe->described);
    g_free(stack_probe);
}

/* It changes when the process's mappings may have. */
static uint64_t image_of(const struct stack_probe *stack_probe, int pid)
{
    const struct member *member = proctree_find(stack_probe->tree, pid);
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

/* How many Python frames the question needs. Marks of the interpreter's stand between them. */
static size_t python_depth(const struct stack_probe *stack_probe, int tid, enum question question)
{
    if (question == QUESTION_DESCRIBE)
        return PYTHON_COPY_FRAMES;
    return g_hash_table_contains(stack_probe->python_pollers, GINT_TO_POINTER(tid)) ? 2 * PYTHON_PLACE_LINES
                                                                                    : 0;
}

static int open_memory(int tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* The answer, or NULL with FAILURE set. */
static const struct exchange *unwind(struct stack_probe *stack_probe, int pid, int tid,
                                     enum question question, bool thorough, int64_t patience_us,
                                     enum place *failure)
{
    struct exchange *exchange = prepare(stack_probe, pid);
    *failure = PLACE_UNKNOWN;
    if (!exchange)
        return NULL;
    exchange->tid = tid;
    exchange->python.chain.start = 0;
    exchange->python.most = python_depth(stack_probe, tid, question);
    exchange->python_problem[0] = '\0';
    int memory = exchange->python.most > 0 ? open_memory(tid) : -1;
    bool answered = memory < 0 || unwinder_ask(stack_probe->unwinder, QUESTION_PYTHON, memory, patience_us);
    if (answered) {
        struct snapshot_target target = {&exchange->snapshot, exchange->stack,
                                         thorough ? EXCHANGE_STACK : SHALLOW_STACK,
                                         exchange->python.chain.start ? &exchange->python : NULL};
        enum snapshot_result result = tracer_snapshot(stack_probe->tracer, pid, tid, thorough, &target);
        *failure = result == SNAPSHOT_DENIED ? PLACE_DENIED : PLACE_UNKNOWN;
        answered =
            result == SNAPSHOT_TAKEN && unwinder_ask(stack_probe->unwinder, question, memory, patience_us);
    }
    if (memory >= 0)
        close(memory);
    return answered ? exchange : NULL;
}

static void note_python_poller(struct stack_probe *stack_probe, int tid, const struct exchange *answer)
{
    if (answer->stack_sample.place != PLACE_MPI)
        return;
    if (g_hash_table_size(stack_probe->python_pollers) == MOST_PYTHON_POLLERS)
        g_hash_table_remove_all(stack_probe->python_pollers);
    if (answer->stack_sample.python.is_python && calls_kind(answer->stack_sample.call) == CALL_POLL)
        g_hash_table_add(stack_probe->python_pollers, GINT_TO_POINTER(tid));
    else
        g_hash_table_remove(stack_probe->python_pollers, GINT_TO_POINTER(tid));
}

/* Our own stops wake a sleeper, which must not pass for its own waking. Returns whether there were any. */
static bool discount_stops(struct stack_probe *stack_probe, int tid, unsigned stops_before)
{
    unsigned stops = tracer_stops(stack_probe->tracer) - stops_before;
    call_breakpoints_discount(stack_probe->call_breakpoints, tid, stops);
    call_breakpoints_discount(stack_probe->poll_breakpoints, tid, stops);
    return stops > 0;
}

struct stack_sample stack_probe_sample(struct stack_probe *stack_probe, int pid, int tid)
{
    enum place failure;
    unsigned stops = tracer_stops(stack_probe->tracer);
    const struct exchange *answer =
        unwind(stack_probe, pid, tid, QUESTION_PLACE, false, SAMPLE_TIMEOUT_US, &failure);
    if (answer ? answer->needs_more : failure == PLACE_UNKNOWN)
        answer = unwind(stack_probe, pid, tid, QUESTION_PLACE, true, SAMPLE_TIMEOUT_US, &failure);
    if (answer)
        note_python_poller(stack_probe, tid, answer);
    /* No mapping tells of an MPI that is linked statically. */
    if (answer && answer->links_mpi && proctree_find(stack_probe->tree, pid))
        proctree_find(stack_probe->tree, pid)->uses_mpi = true;
    struct stack_sample stack = answer ? answer->stack_sample : (struct stack_sample){.place = failure};
    stack.stopped = discount_stops(stack_probe, tid, stops);
    stack.described = g_hash_table_remove(stack_probe->described, GINT_TO_POINTER(tid));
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
        if (!exchange || !unwinder_ask(stack_probe->unwinder, polls ? QUESTION_POLLS : QUESTION_ENTRIES, -1,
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
        TRIES = 4,
        PYTHON_TRIES = 16,
    };
    enum place failure = PLACE_UNKNOWN;
    const struct exchange *answer = NULL;
    unsigned stops = tracer_stops(stack_probe->tracer);
    /* A rank that polls is sometimes caught between two calls, and one in Python mostly. */
    int most =
        g_hash_table_contains(stack_probe->python_pollers, GINT_TO_POINTER(tid)) ? PYTHON_TRIES : TRIES;
    for (int tries = 0; tries < most && failure != PLACE_DENIED &&
                        !(answer && (!in_mpi || answer->stack_sample.place == PLACE_MPI));
         tries++)
        answer = unwind(stack_probe, pid, tid, QUESTION_DESCRIBE, true, patience_us, &failure);
    if (discount_stops(stack_probe, tid, stops))
        g_hash_table_add(stack_probe->described, GINT_TO_POINTER(tid));
    return answer;
}
