#include "watchdog/evidence/stacks.h"

#include <string.h>

#include "watchdog/evidence/calls.h"

#define LOOKS_AT_A_POLLER 4
/* Shares are taken of the last 64 looks, and of no fewer than this, so that an early stray is not work. */
#define FEWEST_RECENT_LOOKS 16
#define LOOKS_AT_A_GLANCE 3
#define MOST_FAILED_LOOKS 8

struct track {
    struct thread_view view;
    struct stack_sample last; /* wherever it was */
    uint64_t own_code_looks;  /* a bit for each recent look */
    uint64_t clock_looks;
    uint64_t poll_looks;
    int recent_looks;
    int failures;
    bool started_meanwhile;
    int64_t ran_us;
    int64_t longest_pause_us;
    int64_t run_us; /* at the last look */
    enum breakpoint_state breakpoint;
    uint64_t breakpoint_address;
    int64_t seen_us;
};

struct stacks {
    GHashTable *tracks;
    struct process_sample worker_process;
    struct thread_sample worker; /* the thread that last showed progress */
    int64_t worker_us;
    bool all_were_seen; /* since the last progress */
};

struct round {
    struct stacks *looks;
    const struct sample *sample;
    const struct counters *counters;
    const struct probes *probes;
    enum unseen unseen;
    bool waits_for_gpu;
    bool first_look_taken;
};

struct stacks *stacks_new(void)
{
    struct stacks *looks = g_new0(struct stacks, 1);
    looks->tracks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return looks;
}

void stacks_free(struct stacks *looks)
{
    g_hash_table_unref(looks->tracks);
    g_free(looks);
}

/* How a thread polls outlasts the progress of others: a stray look outside MPI is no more work after it. */
static gboolean forget_track(G_GNUC_UNUSED void *tid, void *pointer, G_GNUC_UNUSED void *context)
{
    struct track *track = pointer;
    *track = (struct track){.own_code_looks = track->own_code_looks,
                            .clock_looks = track->clock_looks,
                            .poll_looks = track->poll_looks,
                            .recent_looks = track->recent_looks};
    return track->poll_looks == 0;
}

void stacks_forget(struct stacks *looks)
{
    g_hash_table_foreach_remove(looks->tracks, forget_track, NULL);
    looks->all_were_seen = false;
}

const struct thread_view *stacks_view(const struct stacks *looks, int tid)
{
    const struct track *track = g_hash_table_lookup(looks->tracks, GINT_TO_POINTER(tid));
    return track && track->view.stack_sample.place > PLACE_DENIED ? &track->view : NULL;
}

static bool is_poll(const struct stack_sample *look)
{
    return look->place == PLACE_MPI && calls_kind(look->call) == CALL_POLL;
}

static bool is_waiting_call(const struct stack_sample *look)
{
    return look->place == PLACE_MPI && !is_poll(look);
}

static bool same_registers(const struct stack_sample *before, const struct stack_sample *after)
{
    for (unsigned i = 0; i < CALLER_REGISTERS; i++)
        if (((before->known_registers & after->known_registers) >> i & 1) &&
            before->registers[i] != after->registers[i])
            return false;
    return true;
}

/* A breakpoint that was not hit outweighs every hint but another call site. */
static bool has_moved_on(const struct track *track, const struct stack_sample *after, bool memory_counts)
{
    const struct stack_sample *before = &track->last;
    bool both_in_openmp = before->place == PLACE_OPENMP && after->place == PLACE_OPENMP;
    if (before->place == PLACE_UNKNOWN ||
        !(is_waiting_call(before) || is_waiting_call(after) || both_in_openmp))
        return false;
    if (before->place != after->place || before->return_address != after->return_address ||
        before->frame != after->frame)
        return true;
    if (track->breakpoint == BREAKPOINT_ARMED && !both_in_openmp)
        return false;
    return !same_registers(before, after) || (memory_counts && before->memory_hash != after->memory_hash);
}

/* A polling loop spends some time in its own code, and often reads the clock to time out. */
static bool works_between_polls(const struct track *track)
{
    int looks = MAX(track->recent_looks, FEWEST_RECENT_LOOKS);
    return __builtin_popcountll(track->own_code_looks) * 5 > looks ||
           __builtin_popcountll(track->own_code_looks | track->clock_looks) * 4 > looks * 3;
}

static void remember(struct track *track, const struct stack_sample *look)
{
    track->own_code_looks = track->own_code_looks << 1 | (look->place == PLACE_OWN_CODE);
    track->clock_looks = track->clock_looks << 1 | (look->place == PLACE_CLOCK);
    track->poll_looks = is_waiting_call(look) ? 0 : track->poll_looks << 1 | is_poll(look);
    track->recent_looks = MIN(track->recent_looks + 1, 64);
    track->view.polls = track->poll_looks != 0;
    if (!track->view.polls || look->place == PLACE_MPI || track->view.stack_sample.place != PLACE_MPI)
        track->view.stack_sample = *look;
    track->last = *look;
    track->failures = 0;
}

/* Returns whether the look shows progress. */
static bool take_look(struct round *round, const struct process_sample *process, int tid, struct track *track,
                      bool busy)
{
    struct stack_sample look = round->probes->sample_stack(round->probes->context, process->pid, tid);
    if (look.place <= PLACE_DENIED) {
        bool vouched_for = track->breakpoint == BREAKPOINT_ARMED &&
                           (track->breakpoint_address || ++track->failures < MOST_FAILED_LOOKS);
        if (busy && !vouched_for)
            round->unseen = MAX(round->unseen, look.place == PLACE_DENIED ? UNSEEN_PTRACE : UNSEEN_STACK);
        return false;
    }
    bool outside = look.place == PLACE_OWN_CODE || look.place == PLACE_CLOCK;
    bool moved = has_moved_on(track, &look, track->seen_us && track->breakpoint == BREAKPOINT_UNAVAILABLE);
    bool gpu_path_changed = process->has_gpu && look.place != PLACE_MPI && track->last.place > PLACE_DENIED &&
                            !track->view.polls && look.path_hash != track->last.path_hash;
    remember(track, &look);
    if (moved || gpu_path_changed)
        return true;
    /* Waiting for a GPU often spins, so that is left to the stack. */
    if (process->has_gpu && !track->view.polls)
        return false;
    return busy && outside && (!track->view.polls || works_between_polls(track));
}

static struct track *track_of(struct stacks *looks, int tid)
{
    struct track *track = g_hash_table_lookup(looks->tracks, GINT_TO_POINTER(tid));
    if (!track) {
        track = g_new0(struct track, 1);
        track->started_meanwhile = looks->all_were_seen;
        g_hash_table_insert(looks->tracks, GINT_TO_POINTER(tid), track);
    }
    return track;
}

static void note_waking(struct track *track, bool looked_before, bool ran, int64_t now_us)
{
    if (looked_before && ran) {
        track->view.woke = true;
        track->longest_pause_us = MAX(track->longest_pause_us, now_us - track->ran_us);
    }
    if (!looked_before || ran)
        track->ran_us = now_us;
    track->view.oversleeps =
        !track->view.woke || now_us - track->ran_us > 2 * track->longest_pause_us + G_USEC_PER_SEC / 2;
}

static bool look_at_thread(struct round *round, const struct process_sample *process,
                           const struct thread_sample *thread)
{
    struct track *track = track_of(round->looks, thread->tid);
    const struct load *load = counters_load(round->counters, thread->tid);
    bool looked_before = track->last.place != PLACE_UNKNOWN;
    note_waking(track, looked_before, load->ran, round->sample->now_us);
    if (thread->state == 'Z' || (looked_before && !load->ran && track->run_us == thread->run_us))
        return false;
    if (looked_before && track->last.place == PLACE_SERVICE)
        return false;
    track->run_us = thread->run_us;
    /* A second look at once catches most loops of short calls, before the other ranks are disturbed. */
    int least = load->busy && !round->first_look_taken ? 2 : 1;
    round->first_look_taken |= load->busy;
    /* Beside a rank's main thread, a monitor may run in bursts too. */
    bool in_bursts = load->in_bursts && (thread->tid == process->pid || load->steady);
    for (int count = 0; count < least; count++) {
        if (take_look(round, process, thread->tid, track, load->busy || (in_bursts && !track->view.polls)))
            return true;
        if (load->busy && (track->view.polls || track->last.place == PLACE_PAUSE))
            least = LOOKS_AT_A_POLLER;
    }
    return in_bursts && track->last.place == PLACE_PAUSE && !track->view.polls && !process->has_gpu;
}

bool stacks_quick_check(struct stacks *looks, int64_t now_us, const struct probes *probes)
{
    struct thread_sample before = looks->worker;
    int64_t elapsed_us = now_us - looks->worker_us;
    looks->worker_us = now_us;
    if (!before.tid || !probes->times(probes->context, looks->worker_process.pid, &looks->worker) ||
        looks->worker.state != 'R')
        return false;
    /* A wait for a core is booked only when it ends. */
    int64_t run_us = looks->worker.run_us - before.run_us;
    if (run_us > 0 && (run_us + looks->worker.queue_us - before.queue_us) * 2 < elapsed_us)
        return false;
    struct round round = {.looks = looks, .probes = probes};
    struct track *track = track_of(looks, before.tid);
    bool shown = false;
    for (int count = 0; !shown && count < LOOKS_AT_A_GLANCE; count++)
        shown = take_look(&round, &looks->worker_process, before.tid, track, true);
    stacks_forget(looks);
    return shown;
}

static bool keep_breakpoint(struct round *round, const struct process_sample *process,
                            const struct thread_sample *thread)
{
    struct track *track = track_of(round->looks, thread->tid);
    const struct stack_sample *look = &track->view.stack_sample;
    bool busy = counters_load(round->counters, thread->tid)->busy;
    enum call_kind kind = calls_kind(look->call);
    bool may_call =
        track->view.polls || track->view.woke || track->started_meanwhile || thread->tid == process->pid;
    /* A starved loop of short parallel regions is only ever seen waiting at their ends. */
    bool waits = is_waiting_call(look) || (may_call && look->place == PLACE_OPENMP && look->return_address);
    track->seen_us = round->sample->now_us;
    /* MPI_Init and MPI_Finalize are called once, so an unchanged stack is proof enough. */
    if (look->place <= PLACE_DENIED || look->place == PLACE_SERVICE || !(waits || may_call) ||
        kind == CALL_INIT || kind == CALL_FINALIZE || !strchr("RSD", thread->state)) {
        track->breakpoint = BREAKPOINT_UNAVAILABLE;
        track->view.may_message = false;
        return false;
    }
    track->breakpoint_address = waits ? look->return_address : 0;
    enum breakpoint_state breakpoint = round->probes->breakpoint(round->probes->context, process->pid,
                                                                 thread->tid, track->breakpoint_address);
    bool wakes_unwatched = breakpoint == BREAKPOINT_UNAVAILABLE && !waits && process->uses_mpi &&
                           thread->tid == process->pid && !track->view.oversleeps;
    track->view.may_message = breakpoint == BREAKPOINT_TAKING_TURNS || wakes_unwatched;
    track->breakpoint = breakpoint == BREAKPOINT_TAKING_TURNS ? BREAKPOINT_ARMED : breakpoint;
    if (track->breakpoint == BREAKPOINT_UNAVAILABLE && busy && look->place == PLACE_MPI)
        round->unseen = MAX(round->unseen, UNSEEN_BREAKPOINT);
    return track->breakpoint == BREAKPOINT_HIT;
}

enum pass {
    PASS_LAST_WORKER,
    PASS_BUSY,
    PASS_IDLE,
    PASS_TRAPS,
    PASS_COUNT,
};

static bool visit(struct round *round, enum pass pass, const struct process_sample *process,
                  const struct thread_sample *thread)
{
    if (pass == PASS_TRAPS)
        return keep_breakpoint(round, process, thread);
    bool busy = counters_load(round->counters, thread->tid)->busy;
    enum pass turn = !busy                                     ? PASS_IDLE
                     : thread->tid == round->looks->worker.tid ? PASS_LAST_WORKER
                                                               : PASS_BUSY;
    return turn == pass && look_at_thread(round, process, thread);
}

static bool waits_for_gpu(const struct stacks *looks, const struct sample *sample,
                          const struct process_sample *process)
{
    for (unsigned i = 0; process->has_gpu && i < process->thread_count; i++) {
        const struct thread_sample *thread = sample_thread(sample, process, i);
        const struct thread_view *view = stacks_view(looks, thread->tid);
        if (thread->state == 'T' || (view && view->stack_sample.place == PLACE_MPI))
            return false;
    }
    return process->has_gpu;
}

static gboolean track_is_gone(G_GNUC_UNUSED void *tid, void *track, void *now_us)
{
    return ((struct track *)track)->seen_us != *(int64_t *)now_us;
}

enum progress stacks_update(struct stacks *looks, const struct sample *sample,
                            const struct counters *counters, const struct probes *probes, enum unseen *unseen)
{
    struct round round = {.looks = looks, .sample = sample, .counters = counters, .probes = probes};
    for (enum pass pass = 0; pass < PASS_COUNT; pass++) {
        for (unsigned p = 0; p < sample->processes->len; p++) {
            const struct process_sample *process = sample_process(sample, p);
            for (unsigned t = 0; counters_need_looks(process) && t < process->thread_count; t++) {
                const struct thread_sample *thread = sample_thread(sample, process, t);
                if (visit(&round, pass, process, thread)) {
                    looks->worker_process = *process;
                    looks->worker = *thread;
                    looks->worker_us = sample->now_us;
                    return PROGRESS_SHOWN;
                }
            }
            if (pass == PASS_TRAPS && process->role != ROLE_LAUNCHER)
                round.waits_for_gpu |= waits_for_gpu(looks, sample, process);
        }
    }
    g_hash_table_foreach_remove(looks->tracks, track_is_gone, (void *)&sample->now_us);
    looks->all_were_seen = true;
    *unseen = MAX(*unseen, round.unseen);
    return round.waits_for_gpu ? PROGRESS_GPU : PROGRESS_NONE;
}
