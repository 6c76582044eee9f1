#include "watchdog/watch/watch.h"

#include "src/base/duration.h"
#include "watchdog/probe/proc/procfile.h"

#define FILE_PATIENCE_US (200 * MILLISECOND_US)
#define FIRST_ROUND_US (50 * MILLISECOND_US)
#define MOST_OVERWRITTEN 10000
/* Sampling a job that is plainly alive takes 0.025% of a core at most. */
#define REST_FOR_EACH_SAMPLING 4000
/* And examining one that is not takes 0.33%, and about as much again in the unwinder. */
#define REST_FOR_EACH_EXAMINING 300
#define YOUNG_US (10 * SECOND_US)
#define LONGEST_REST_US (60 * SECOND_US)

static void on_redirection(const struct member *member, int fd, const char *path, void *context)
{
    struct watch *watch = context;
    int rank;
    follower_add_redirection(watch->follower, member->row.pid, fd, path);
    /* What else a script writes, such as an input file, is not the job's output. */
    bool is_output = member->role != ROLE_SCRIPT || roles_is_plain(watch->roles, &rank);
    if (is_output && g_hash_table_size(watch->overwritten) < MOST_OVERWRITTEN &&
        !g_hash_table_contains(watch->overwritten, path) && !procfile_appends(member->row.pid, fd))
        g_hash_table_add(watch->overwritten, g_strdup(path));
}

struct watch *watch_new(const struct session *session, struct events *events, const struct policy *policy,
                        char *const *command)
{
    struct watch *watch = g_new0(struct watch, 1);
    watch->session = session;
    watch->events = events;
    watch->scanner = scanner_new(session->library, session->settings);
    watch->follower = follower_new(watch->scanner, session->settings, command);
    watch->tree = proctree_new(0);
    watch->leftovers = leftovers_new();
    watch->roles = roles_new(watch->leftovers);
    watch->sampler = sampler_new(watch->tree, watch->roles, on_redirection, watch);
    watch->stack_probe =
        stack_probe_new(watch->tree, events->tracer, events->unwinder,
                        (enum breakpoint_choice)session->settings->values[SETTING_BREAKPOINTS].number);
    watch->pace = policy_pace(policy);
    watch->activity = activity_new(watch->pace);
    watch->head = head_new(session, events, watch->scanner, watch->pace);
    watch->overwritten = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    watch->started_us = g_get_monotonic_time();
    watch->judge = judge_start(policy, watch->started_us);
    watch->timeline = command || session_keeps_report(session) ? timeline_new(watch->started_us) : NULL;
    watch->capture = session->capture ? capture_new(session->capture, &watch->judge) : NULL;
    watch->ruling.due_in_us = policy->time_us;
    return watch;
}

void watch_free(struct watch *watch)
{
    json_decref(watch->places);
    json_decref(watch->slow_ranks);
    timeline_free(watch->timeline);
    capture_free(watch->capture);
    head_free(watch->head);
    stack_probe_free(watch->stack_probe);
    activity_free(watch->activity);
    sampler_free(watch->sampler);
    roles_free(watch->roles);
    leftovers_free(watch->leftovers);
    proctree_free(watch->tree);
    g_hash_table_unref(watch->overwritten);
    if (follower_free(watch->follower))
        scanner_free(watch->scanner);
    g_free(watch);
}

void watch_make_partial(struct watch *watch)
{
    watch->partial = true;
    roles_make_partial(watch->roles);
}

void watch_set_places(struct watch *watch, json_t *places)
{
    json_decref(watch->places);
    watch->places = places;
}

void watch_skip(struct watch *watch, int64_t gap_us)
{
    judge_skip(&watch->judge, gap_us);
    capture_note_skip(watch->capture, gap_us);
    head_skip(watch->head, gap_us);
    if (watch->timeline)
        timeline_skip(watch->timeline, gap_us);
}

static void inspect(void *watch, struct sample *sample)
{
    sampler_inspect(((struct watch *)watch)->sampler, sample);
}

static struct stack_sample sample_stack(void *watch, int pid, int tid)
{
    return stack_probe_sample(((struct watch *)watch)->stack_probe, pid, tid);
}

static enum breakpoint_state breakpoint(void *watch, int pid, int tid, uint64_t address)
{
    return stack_probe_keep_breakpoint(((struct watch *)watch)->stack_probe, pid, tid, address);
}

static bool thread_times(G_GNUC_UNUSED void *watch, int pid, struct thread_sample *thread)
{
    return procfile_thread(pid, thread);
}

static struct output_sample sample_output(struct watch *watch, bool reader_blocked)
{
    bool files_answer = follower_poll(watch->follower, FILE_PATIENCE_US);
    struct output_sample output = scanner_sample(watch->scanner, g_get_monotonic_time());
    output.file_stuck = !files_answer;
    output.reader_blocked = reader_blocked;
    return output;
}

static int64_t own_cpu_us(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * SECOND_US + time.tv_nsec / 1000;
}

static void note_program(struct watch *watch)
{
    const GPtrArray *members = proctree_members(watch->tree);
    if (!*watch->program && head_program(watch->head))
        g_strlcpy(watch->program, head_program(watch->head), sizeof watch->program);
    for (unsigned i = 0; !*watch->program && i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (member->role == ROLE_RANK && (member->uses_mpi || member->uses_collectives))
            g_strlcpy(watch->program, member->row.name, sizeof watch->program);
    }
}

static void note_mpi_libraries(struct watch *watch, int64_t now_us)
{
    const GPtrArray *members = proctree_members(watch->tree);
    for (unsigned i = 0; watch->is_traced && i < members->len; i++) {
        const struct member *member = members->pdata[i];
        watch->ranks_ran |= member->role == ROLE_RANK && now_us - member->first_seen_us > SECOND_US;
        watch->ranks_mapped_mpi |= member->maps_mpi;
    }
}

static void take_sample(struct watch *watch, const struct probes *probes, bool reader_blocked, bool resting)
{
    int64_t cpu_before_us = own_cpu_us();
    struct sample *sample = sampler_take(watch->sampler);
    int64_t rest_us = MIN((own_cpu_us() - cpu_before_us) * REST_FOR_EACH_SAMPLING, LONGEST_REST_US);
    /* A young job is still changing. */
    int64_t age_us = sample->now_us - watch->started_us;
    watch->sample_due_us = sample->now_us + MIN(rest_us, MAX(age_us / 2, age_us - YOUNG_US));
    sample->output = sample_output(watch, reader_blocked);
    sample->is_part = watch->partial;
    note_program(watch);
    note_mpi_libraries(watch, sample->now_us);
    head_count_writes(watch->head, sample);
    watch->summary = activity_update(watch->activity, sample, resting, probes);
    watch->cost_us = watch->summary->reasons & REASONS_MOVING ? 0 : own_cpu_us() - cpu_before_us;
    capture_note_sample(watch->capture, sample, resting);
}

static bool check_quickly(struct watch *watch, const struct probes *probes, bool reader_blocked)
{
    int64_t now_us = g_get_monotonic_time();
    if (!watch->summary || now_us >= watch->sample_due_us || !(watch->summary->reasons & REASONS_MOVING))
        return false;
    struct output_sample output = sample_output(watch, reader_blocked);
    capture_note_quick_check(watch->capture, now_us, &output, watch->resting);
    return activity_quick_check(watch->activity, now_us, &output, watch->resting, probes) != NULL;
}

static void note_remote_rank(const json_t *rank, void *timeline)
{
    if (g_strcmp0(json_get_text(rank, "state"), "gone") != 0)
        timeline_note_rank(timeline, (int)json_integer_value(json_object_get(rank, "rank")),
                           json_number_value(json_object_get(rank, "cpu")) / 100);
}

static void extend_timeline(struct watch *watch)
{
    int plain_rank;
    bool only_starts_ranks = watch->whole != watch->summary && roles_is_plain(watch->roles, &plain_rank);
    for (unsigned i = 0; !only_starts_ranks && i < watch->summary->ranks->len; i++) {
        const struct rank_view *rank = summary_rank(watch->summary, i);
        if (rank->status != RANK_GONE)
            timeline_note_rank(watch->timeline, rank->rank, rank->cpu);
    }
    head_each_rank(watch->head, note_remote_rank, watch->timeline);
    const struct output_sample *output = &watch->summary->output;
    timeline_end_round(watch->timeline,
                       (struct timeline_round){watch->summary->now_us, output->bytes, output->error_us,
                                               watch->ruling.quiet_us > 0});
}

const struct ruling *watch_round(struct watch *watch, bool reader_blocked)
{
    struct probes probes = {inspect, thread_times, sample_stack, breakpoint, watch};
    if (watch->capture)
        probes = capture_begin_round(watch->capture, &probes);
    head_listen(watch->head);
    if (watch->summary && head_is_suspended(watch->head))
        watch_skip(watch, g_get_monotonic_time() - watch->summary->now_us);
    if (!check_quickly(watch, &probes, reader_blocked))
        take_sample(watch, &probes, reader_blocked, watch->resting && watch->summary);
    if (watch->summary->reasons & REASONS_MAIN_THREAD)
        stack_probe_disarm(watch->stack_probe);
    stack_probe_end_round(watch->stack_probe);
    watch->whole =
        watch->leads ? head_merge(watch->head, watch->summary, watch->tree, watch->roles) : watch->summary;
    capture_note_nodes(watch->capture, watch->whole == watch->summary ? NULL : head_roster(watch->head));
    watch->ruling = judge_update(&watch->judge, watch->whole);
    if (watch->whole->new_ranks)
        watch->slow_ranks_shares = 0;
    if (watch->ruling.still_us == 0) {
        watch_set_places(watch, NULL);
        watch->proof_due_after_us = watch->pace.window_us / 4;
    }
    capture_end_round(watch->capture, &watch->ruling);
    if (watch->timeline)
        extend_timeline(watch);
    return &watch->ruling;
}

int64_t watch_next_round(const struct watch *watch)
{
    int64_t now_us = g_get_monotonic_time();
    int64_t last_us = watch->summary ? watch->summary->now_us : now_us;
    /* Nodes that rest must hear soon that nobody shows work any more. */
    bool quiet = watch->whole && !(watch->whole->reasons &
                                   (watch->whole == watch->summary ? REASONS_MOVING : REASONS_MAIN_THREAD));
    int64_t cost_us = MAX(watch->cost_us, head_roster(watch->head)->cost_us);
    int64_t pause_us =
        !quiet ? watch->pace.alive_us
               : CLAMP(cost_us * REST_FOR_EACH_EXAMINING, watch->pace.quiet_us, watch->pace.longest_quiet_us);
    /* Ranks and redirections appear in the first moments. The jitter keeps us out of step with the job. */
    pause_us = MIN(pause_us, MAX(now_us - watch->started_us, FIRST_ROUND_US));
    pause_us -= (int64_t)((double)pause_us * g_random_double_range(0, 0.2));
    /* A round that took long is followed by a rest, so that we never take much of a core. */
    int64_t next_us = now_us + MAX(pause_us, MIN(now_us - last_us, SECOND_US));
    return watch->ruling.due_in_us > 0 ? MIN(next_us, last_us + watch->ruling.due_in_us) : next_us;
}
