#include "watchdog/run/left_running.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/base/text.h"
#include "watchdog/evidence/thresholds.h"
#include "watchdog/probe/proc/procfile.h"

/* A tee behind the command needs a moment to write its last lines. Work is judged over the same span. */
#define SPAN_US SECOND_US
#define FIRST_POLL_US MILLISECOND_US
#define POLL_US (50 * MILLISECOND_US)
#define MOST_NAMES 100

struct usage {
    int64_t cpu_us;
    int64_t written;
    const struct member *runner; /* one that runs, or waits for a core or a disk; or NULL */
};

static bool is_running(const struct member *member)
{
    for (unsigned i = 0; i < member->tids->len; i++) {
        struct thread_sample thread = {.tid = g_array_index(member->tids, int, i)};
        if (procfile_thread(member->row.pid, &thread) && (thread.state == 'R' || thread.state == 'D'))
            return true;
    }
    return false;
}

/* The topmost of the processes that are left, at or above MEMBER. */
static void *top_of(const struct proctree *tree, const struct member *member)
{
    /* The count guards against a circle of reused pids. */
    for (unsigned steps = proctree_members(tree)->len; steps > 0; steps--) {
        const struct member *parent = proctree_parent(tree, member);
        if (!parent || reap_is_keeper(parent))
            break;
        member = parent;
    }
    return GINT_TO_POINTER(member->row.pid);
}

/* Ranks whose launcher has gone spin for ever, so their CPU time is no work. Nor is that of a loop that runs
 * sleep, and MONITORS remembers those. */
static struct usage read_usage(const struct proctree *tree, GHashTable *monitors)
{
    struct usage usage = {0};
    const GPtrArray *members = proctree_members(tree);
    for (unsigned i = 0; i < members->len; i++)
        if (strcmp(((const struct member *)members->pdata[i])->row.name, "sleep") == 0)
            g_hash_table_add(monitors, top_of(tree, members->pdata[i]));
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        if (member->uses_mpi || member->launcher || g_hash_table_contains(monitors, top_of(tree, member)))
            continue;
        struct process_sample process = {.pid = member->row.pid};
        procfile_io(&process);
        usage.cpu_us += member->row.cpu_us + member->row.children_cpu_us;
        usage.written += process.written;
        if (!usage.runner && is_running(member))
            usage.runner = member;
    }
    return usage;
}

static char *name_of(const struct member *member)
{
    g_autofree char *program = text_printable(member->row.name, -1);
    return g_strdup_printf("%s (pid %d)", program, member->row.pid);
}

enum span {
    SPAN_ALL_ENDED,
    SPAN_LIGHT,
    SPAN_HELD_UP, /* by the reader of our output */
    SPAN_HEAVY,
};

/* On a crowded machine a worker gets little CPU time, but is always found waiting for more. WORKER gets the
 * name of the last one found so. */
static enum span watch_a_span(const struct reaper *reaper, const struct streams *streams,
                              GHashTable *monitors, char **worker)
{
    if (!reap_survey(reaper))
        return SPAN_ALL_ENDED;
    struct usage last = read_usage(reaper->tree, monitors);
    struct usage used = {0};
    int polls = 0, running = 0;
    bool held_up = false;
    int64_t end_us = g_get_monotonic_time() + SPAN_US;
    for (int64_t pause_us = FIRST_POLL_US; g_get_monotonic_time() < end_us;
         pause_us = MIN(2 * pause_us, POLL_US)) {
        events_wait(reaper->events, MIN(g_get_monotonic_time() + pause_us, end_us));
        if (!reap_survey(reaper))
            return SPAN_ALL_ENDED;
        struct usage now = read_usage(reaper->tree, monitors);
        /* A process that ends takes its counts with it. */
        used.cpu_us += MAX(now.cpu_us - last.cpu_us, 0);
        used.written += MAX(now.written - last.written, 0);
        last = now;
        held_up |= streams_are_blocked(streams);
        polls++;
        running += now.runner != NULL;
        if (now.runner) {
            g_free(*worker);
            *worker = name_of(now.runner);
        }
    }
    if (used.cpu_us >= (int64_t)(LEFT_RUNNING_SHARE * SPAN_US) ||
        used.written >= HEAVY_BYTES_PER_SECOND * SPAN_US / SECOND_US || 2 * running > polls)
        return SPAN_HEAVY;
    return held_up ? SPAN_HELD_UP : SPAN_LIGHT;
}

static bool is_asked_to_end(const struct session *session, const struct events *events)
{
    return events->interrupted_by || (session->record && record_cancel_requested(session->record));
}

void left_running_await(struct session *session, const struct reaper *reaper, const struct streams *streams,
                        int64_t patience_us, GPtrArray *names)
{
    int64_t deadline_us = g_get_monotonic_time() + patience_us;
    g_autofree char *worker = NULL;
    g_autoptr(GHashTable) monitors = g_hash_table_new(NULL, NULL);
    bool told = false;
    for (enum span span; (span = watch_a_span(reaper, streams, monitors, &worker)) >= SPAN_HELD_UP;) {
        if (g_get_monotonic_time() >= deadline_us || is_asked_to_end(session, reaper->events))
            break;
        if (span == SPAN_HEAVY && !told)
            stderr_writer_say(&session->stderr_writer,
                              "the command has exited, but %s still works; waiting for it, up to --slow",
                              worker ? worker : "a process of the job");
        told |= span == SPAN_HEAVY;
    }
    const GPtrArray *members = proctree_members(reaper->tree);
    for (unsigned i = 0; i < members->len && names->len < MOST_NAMES; i++)
        if (!reap_is_keeper(members->pdata[i]))
            g_ptr_array_add(names, name_of(members->pdata[i]));
}
