#include "watchdog/report/capture.h"

#include "watchdog/recorder/calls.h"

#define NUMBERS(...) numbers((const int64_t[]){__VA_ARGS__}, sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t))
#define FIELD(name) (int64_t) from->name,

struct capture {
    FILE *file;
    const struct judge *judge;
    struct probes real;
    json_t *round; /* what is known of the next line */
    int64_t done_cleared_us;
};

static json_t *numbers(const int64_t *values, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(values[i]));
    return list;
}

static json_t *empty_round(void)
{
    return json_pack("{si s[] s[]}", "format", CAPTURE_FORMAT, "looks", "traps");
}

struct capture *capture_new(FILE *file, const struct judge *judge)
{
    const struct policy *policy = &judge->policy;
    struct capture *capture = g_new(struct capture, 1);
    *capture = (struct capture){.file = file, .judge = judge, .round = empty_round()};
    json_object_set_new(capture->round, "windows", numbers(policy->windows_us, WINDOW_COUNT));
    json_object_set_new(capture->round, "limits",
                        NUMBERS(judge->started_us, policy->silence_us, policy->time_us, policy->lost_after_us,
                                policy->heeds_errors));
    return capture;
}

void capture_free(struct capture *capture)
{
    if (capture)
        json_decref(capture->round);
    g_free(capture);
}

static json_t *thread_to_json(const struct thread_sample *from)
{
    json_t *list = NUMBERS(CAPTURE_THREAD(FIELD));
    json_array_append_new(list, json_text(from->name));
    if (from->recorded_call)
        json_array_append_new(list, json_text(recorded_rows[from->recorded_call].name));
    return list;
}

static json_t *process_to_json(const struct process_sample *from)
{
    return NUMBERS(CAPTURE_PROCESS(FIELD));
}

static json_t *output_to_json(const struct output_sample *from)
{
    return NUMBERS(CAPTURE_OUTPUT(FIELD));
}

static void inspect(void *context, struct sample *sample)
{
    const struct probes *real = &((struct capture *)context)->real;
    real->inspect(real->context, sample);
}

static bool times(void *context, int pid, struct thread_sample *thread)
{
    struct capture *capture = context;
    bool is_there = capture->real.times(capture->real.context, pid, thread);
    if (is_there)
        json_object_set_new(capture->round, "worker", thread_to_json(thread));
    return is_there;
}

static struct stack_sample sample_stack(void *context, int pid, int tid)
{
    struct capture *capture = context;
    struct stack_sample seen = capture->real.sample_stack(capture->real.context, pid, tid);
    json_t *state = NUMBERS(tid, seen.place, (int64_t)seen.return_address, (int64_t)seen.frame,
                            seen.known_registers, (int64_t)seen.memory_hash, (int64_t)seen.path_hash);
    for (unsigned i = 0; seen.known_registers >> i; i++)
        json_array_append_new(state, json_integer((int64_t)seen.registers[i]));
    json_t *entry = json_pack("[oob]", json_text(seen.call), state, seen.stopped);
    const struct python_place *from = &seen.python;
    if (from->is_python)
        json_array_append_new(entry, NUMBERS(CAPTURE_PYTHON(FIELD)));
    json_array_append_new(json_object_get(capture->round, "looks"), entry);
    if (seen.described) {
        if (!json_object_get(capture->round, "described"))
            json_object_set_new(capture->round, "described", json_array());
        json_array_append_new(json_object_get(capture->round, "described"), json_integer(tid));
    }
    return seen;
}

static enum breakpoint_state breakpoint(void *context, int pid, int tid, uint64_t address)
{
    struct capture *capture = context;
    enum breakpoint_state state = capture->real.breakpoint(capture->real.context, pid, tid, address);
    json_array_append_new(json_object_get(capture->round, "traps"), NUMBERS(tid, state));
    return state;
}

struct probes capture_begin_round(struct capture *capture, const struct probes *real)
{
    const struct judge *judge = capture->judge;
    capture->real = *real;
    /* Between rounds, only a new start moves it. */
    if (judge->done_cleared_us != capture->done_cleared_us)
        json_object_set_new(capture->round, "started_over", json_integer(judge->done_cleared_us));
    if (judge->deadlock_is_proven)
        json_object_set_new(capture->round, "proven", json_true());
    if (judge->snoozed_until_us)
        json_object_set_new(capture->round, "snoozed_until", json_integer(judge->snoozed_until_us));
    return (struct probes){inspect, times, sample_stack, breakpoint, capture};
}

void capture_note_quick_check(struct capture *capture, int64_t now_us, const struct output_sample *output,
                              bool resting)
{
    if (capture)
        json_object_set_new(capture->round, "quick",
                            json_pack("[Iob]", (json_int_t)now_us, output_to_json(output), resting));
}

void capture_note_sample(struct capture *capture, const struct sample *sample, bool resting)
{
    if (!capture)
        return;
    json_t *processes = json_array();
    json_t *threads = json_array();
    for (unsigned i = 0; i < sample->processes->len; i++)
        json_array_append_new(processes, process_to_json(sample_process(sample, i)));
    for (unsigned i = 0; i < sample->threads->len; i++)
        json_array_append_new(threads,
                              thread_to_json(&g_array_index(sample->threads, struct thread_sample, i)));
    const struct sample *from = sample;
    g_autoptr(json_t) parts = json_pack("{so so so so sb}", "sample", NUMBERS(CAPTURE_SAMPLE(FIELD)),
                                        "output", output_to_json(&sample->output), "processes", processes,
                                        "threads", threads, "resting", resting);
    json_object_update(capture->round, parts);
    if (sample->spans_nodes)
        json_object_set_new(capture->round, "writers",
                            digest_to_json(&(struct digest){.writers = sample->writers_elsewhere}));
}

static json_t *node_to_json(const struct node *from)
{
    return json_pack("[ooo]", json_text(from->name), NUMBERS(CAPTURE_NODE(FIELD)),
                     digest_to_json(&from->digest));
}

void capture_note_nodes(struct capture *capture, const struct roster *roster)
{
    if (!capture || !roster)
        return;
    json_t *nodes = json_array();
    for (unsigned i = 0; i < roster->nodes->len; i++)
        json_array_append_new(nodes, node_to_json(roster->nodes->pdata[i]));
    const struct roster *from = roster;
    json_object_set_new(capture->round, "roster",
                        json_pack("[oo]", NUMBERS(CAPTURE_ROSTER(FIELD)), digest_to_json(&roster->own)));
    json_object_set_new(capture->round, "nodes", nodes);
}

void capture_note_skip(struct capture *capture, int64_t gap_us)
{
    if (capture)
        json_object_set_new(
            capture->round, "skipped",
            json_integer(json_integer_value(json_object_get(capture->round, "skipped")) + gap_us));
}

void capture_end_round(struct capture *capture, const struct ruling *ruling)
{
    if (!capture)
        return;
    json_object_set_new(capture->round, "reason", json_text(rules_reason_name(ruling->reason)));
    json_object_set_new(capture->round, "verdict", json_string(verdict_name(ruling->verdict)));
    json_dumpf(capture->round, capture->file, JSON_COMPACT);
    fputc('\n', capture->file);
    fflush(capture->file);
    json_decref(capture->round);
    capture->round = empty_round();
    capture->done_cleared_us = capture->judge->done_cleared_us;
}
