#include "watchdog/report/capture.h"

#define NUMBERS(...) numbers((const int64_t[]){__VA_ARGS__}, sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t))

static json_t *numbers(const int64_t *values, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(values[i]));
    return list;
}

static void inspect(void *context, struct sample *sample)
{
    const struct probes *real = &((struct capture *)context)->real;
    real->inspect(real->context, sample);
}

static struct stack_sample sample_stack(void *context, int pid, int tid)
{
    struct capture *capture = context;
    struct stack_sample seen = capture->real.sample_stack(capture->real.context, pid, tid);
    json_t *state = NUMBERS(tid, seen.place, (int64_t)seen.return_address, (int64_t)seen.frame,
                            seen.known_registers, (int64_t)seen.memory_hash, (int64_t)seen.path_hash);
    for (unsigned i = 0; seen.known_registers >> i; i++)
        json_array_append_new(state, json_integer((int64_t)seen.registers[i]));
    json_array_append_new(capture->looks, json_pack("[oo]", json_text(seen.call), state));
    return seen;
}

static enum breakpoint_state breakpoint(void *context, int pid, int tid, uint64_t address)
{
    struct capture *capture = context;
    enum breakpoint_state state = capture->real.breakpoint(capture->real.context, pid, tid, address);
    json_array_append_new(capture->breakpoints, NUMBERS(tid, state));
    return state;
}

struct probes capture_begin(struct capture *capture, const struct probes *real)
{
    *capture = (struct capture){*real, json_array(), json_array()};
    return (struct probes){inspect, NULL, sample_stack, breakpoint, capture};
}

void capture_end(struct capture *capture, const struct sample *sample, FILE *file)
{
    json_t *processes = json_array();
    json_t *threads = json_array();
    for (unsigned i = 0; i < sample->processes->len; i++) {
        const struct process_sample *p = sample_process(sample, i);
        json_array_append_new(processes, NUMBERS(p->pid, p->start, p->role, p->launch, p->rank, p->local_size,
                                                 p->uses_mpi, p->has_gpu, p->cpu_us, p->children_cpu_us,
                                                 p->children_faults, p->major_faults, p->memory, p->read,
                                                 p->written, p->thread_count, p->starting, p->dirtied));
        for (unsigned k = 0; k < p->thread_count; k++) {
            const struct thread_sample *t = sample_thread(sample, p, k);
            json_array_append_new(threads,
                                  NUMBERS(t->tid, t->state, t->run_us, t->queue_us, t->wait, t->turns));
        }
    }
    const struct output_sample *o = &sample->output;
    g_autoptr(json_t) round = json_pack(
        "{si so so so so so so}", "format", CAPTURE_FORMAT, "sample",
        NUMBERS(sample->now_us, MAX(sample->unseen, sample->elsewhere), sample->tcp_bytes,
                sample->retransmitting, sample->fabric_busy),
        "output",
        NUMBERS(o->bytes, o->noise_lines, o->novel_us, o->repeat_us, o->error_us, o->sure_error_us,
                o->done_us, o->reader_blocked, o->file_stuck),
        "processes", processes, "threads", threads, "looks", capture->looks, "traps", capture->breakpoints);
    json_dumpf(round, file, JSON_COMPACT);
    fputc('\n', file);
    fflush(file);
}
