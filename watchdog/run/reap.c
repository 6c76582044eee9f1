#include "watchdog/run/reap.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/record/exit_note.h"

#define POLL_US (20 * MILLISECOND_US)
#define KILL_PATIENCE_US (10 * SECOND_US)

enum step {
    STEP_SURVEY,
    STEP_ASK_LEADERS,
    STEP_ASK_THE_REST,
    STEP_KILL,
};

struct progress {
    const struct reaper *reaper;
    GHashTable *seen;
    GHashTable *asked;
    int64_t last_start; /* of the processes that were there at first */
    const char *record; /* that has yet to be marked as swept, or NULL */
};

bool reap_is_keeper(const struct member *member)
{
    return strcmp(member->row.name, "yakeeper") == 0;
}

static bool is_spared(const struct progress *progress, const struct member *member)
{
    bool is_scripts = (!member->launch && !member->launcher) || member->row.start > progress->last_start;
    return reap_is_keeper(member) || (progress->reaper->spares_script && is_scripts);
}

/* These end their own children, and clean up after them. */
static bool is_leader(const struct reaper *reaper, const struct member *member)
{
    const struct member *parent = proctree_find(reaper->tree, member->row.parent);
    bool is_daemon = parent && parent->role == ROLE_LAUNCHER;
    return member->row.pid == reaper->events->keeper.command || (member->launcher && !is_daemon);
}

/* Returns how many are left that this step waits for. */
static unsigned act(struct progress *progress, enum step step)
{
    const struct reaper *reaper = progress->reaper;
    if (reaper->events->keeper.command)
        proctree_set_ancestor(reaper->tree, keeper_ancestor(&reaper->events->keeper));
    proctree_refresh(reaper->tree);
    roles_update(reaper->roles, reaper->tree, g_get_monotonic_time());
    const GPtrArray *members = proctree_members(reaper->tree);
    unsigned left = 0;
    for (unsigned i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];
        const struct proctable_row *row = &member->row;
        if (is_spared(progress, member))
            continue;
        if (step != STEP_SURVEY && g_hash_table_add(progress->seen, GINT_TO_POINTER(row->pid)))
            leftovers_note_process(reaper->leftovers, row->pid);
        if (row->stopped)
            proctable_signal(row->pid, row->start, SIGCONT);
        if (step == STEP_ASK_LEADERS && !is_leader(reaper, member))
            continue;
        left++;
        /* At the last moment, since until then the job may still end by itself. */
        if (progress->record)
            exit_note_mark_swept(progress->record);
        progress->record = NULL;
        if (step == STEP_KILL)
            proctable_signal(row->pid, row->start, SIGKILL);
        else if (step != STEP_SURVEY && g_hash_table_add(progress->asked, GINT_TO_POINTER(row->pid)))
            proctable_signal(row->pid, row->start, reaper->signal);
    }
    return left;
}

static void run_step(struct progress *progress, enum step step, int64_t deadline_us)
{
    for (int64_t pause_us = MILLISECOND_US; act(progress, step) > 0; pause_us = MIN(pause_us * 2, POLL_US)) {
        int64_t now_us = g_get_monotonic_time();
        if (now_us >= deadline_us)
            return;
        events_wait(progress->reaper->events, MIN(now_us + pause_us, deadline_us));
    }
}

bool reap_survey(const struct reaper *reaper)
{
    return act(&(struct progress){.reaper = reaper}, STEP_SURVEY) > 0;
}

static struct reaped end_processes(const struct reaper *reaper, const char *record)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    struct progress progress = {reaper, seen, asked, 0, record};
    const GPtrArray *members = proctree_members(reaper->tree);
    for (unsigned i = 0; i < members->len; i++)
        progress.last_start = MAX(progress.last_start, ((struct member *)members->pdata[i])->row.start);
    struct reaped reaped = {.survivors = json_array()};
    if (reaper->events->keeper.ended)
        reap_survey(reaper);
    /* The search of the whole machine is for a job that did not end cleanly. */
    if (!reaper->events->keeper.ended || proctree_members(reaper->tree)->len > 0) {
        if (reaper->marker && !reaper->spares_script)
            proctree_adopt_marked(reaper->tree, reaper->marker);
        int64_t deadline_us = g_get_monotonic_time() + reaper->grace_us;
        run_step(&progress, STEP_ASK_LEADERS, deadline_us);
        if (g_get_monotonic_time() < deadline_us)
            run_step(&progress, STEP_ASK_THE_REST, deadline_us);
        run_step(&progress, STEP_KILL, g_get_monotonic_time() + KILL_PATIENCE_US);
    }
    for (unsigned i = 0; i < members->len; i++)
        if (!is_spared(&progress, members->pdata[i]))
            json_array_append_new(reaped.survivors,
                                  json_integer(((struct member *)members->pdata[i])->row.pid));
    reaped.ended =
        g_hash_table_size(seen) - MIN((unsigned)json_array_size(reaped.survivors), g_hash_table_size(seen));
    return reaped;
}

struct reaped reap_processes(const struct reaper *reaper)
{
    return end_processes(reaper, NULL);
}

struct reaped reap(const struct reaper *reaper, const char *record)
{
    struct reaped reaped = end_processes(reaper, record);
    leftovers_remove(reaper->leftovers);
    return reaped;
}
