#include "watchdog/probe/trace/transfers.h"

#include <stdio.h>
#include <string.h>

#include "src/base/duration.h"
#include "watchdog/probe/proc/procfile.h"

#define BLOCKED_MEMORY_US (30 * SECOND_US)
#define FIRST_PAUSE_US (30 * SECOND_US)
#define LONGEST_PAUSE_US (3600 * SECOND_US)

struct transferring_thread {
    struct cpu_ticks ticks; /* when it was last seen asleep in a transfer */
    int64_t blocked_until_us;
    int64_t paused_until_us;
    int64_t pause_us;
};

struct transfers {
    GHashTable *threads;
};

struct cpu_ticks transfers_read_ticks(int tid)
{
    char text[512];
    const char *fields =
        procfile_read(text, sizeof text, "%d/task/%d/stat", tid, tid) ? strrchr(text, ')') : NULL;
    long long user = 0, system = 0;
    if (fields)
        sscanf(fields, ") %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %lld %lld", &user, &system);
    return (struct cpu_ticks){user, system};
}

bool transfers_ran_in_user_mode(struct cpu_ticks before, struct cpu_ticks after)
{
    /* The kernel scales both counts to their exact sum, so a stray user tick means nothing. */
    int64_t user = after.user - before.user;
    return user >= 2 && user * 20 >= after.system - before.system;
}

struct transfers *transfers_new(void)
{
    struct transfers *transfers = g_new(struct transfers, 1);
    transfers->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return transfers;
}

void transfers_free(struct transfers *transfers)
{
    g_hash_table_unref(transfers->threads);
    g_free(transfers);
}

static struct transferring_thread *thread_of(struct transfers *transfers, int tid)
{
    if (!transfers_knows(transfers, tid))
        g_hash_table_insert(transfers->threads, GINT_TO_POINTER(tid), g_new0(struct transferring_thread, 1));
    return g_hash_table_lookup(transfers->threads, GINT_TO_POINTER(tid));
}

void transfers_note_blocked(struct transfers *transfers, int tid, struct cpu_ticks ticks, int64_t now_us)
{
    struct transferring_thread *thread = thread_of(transfers, tid);
    thread->ticks = ticks;
    thread->blocked_until_us = now_us + BLOCKED_MEMORY_US;
}

void transfers_note_cut(struct transfers *transfers, int tid, int64_t now_us)
{
    struct transferring_thread *thread = thread_of(transfers, tid);
    thread->pause_us = CLAMP(2 * thread->pause_us, FIRST_PAUSE_US, LONGEST_PAUSE_US);
    thread->paused_until_us = now_us + thread->pause_us;
}

bool transfers_knows(const struct transfers *transfers, int tid)
{
    return g_hash_table_contains(transfers->threads, GINT_TO_POINTER(tid));
}

bool transfers_forbid_stop(struct transfers *transfers, int tid, struct cpu_ticks ticks, int64_t now_us)
{
    struct transferring_thread *thread = g_hash_table_lookup(transfers->threads, GINT_TO_POINTER(tid));
    if (thread && transfers_ran_in_user_mode(thread->ticks, ticks))
        thread->blocked_until_us = 0;
    return thread && now_us < MAX(thread->blocked_until_us, thread->paused_until_us);
}

static gboolean is_old(G_GNUC_UNUSED void *tid, void *pointer, void *now_us)
{
    const struct transferring_thread *thread = pointer;
    /* A pause is remembered beyond its end, so that the next one is longer. */
    int64_t cut_until_us = thread->pause_us ? thread->paused_until_us + LONGEST_PAUSE_US : 0;
    return *(int64_t *)now_us >= MAX(thread->blocked_until_us, cut_until_us);
}

void transfers_forget_old(struct transfers *transfers, int64_t now_us)
{
    g_hash_table_foreach_remove(transfers->threads, is_old, &now_us);
}
