#include "watchdog/watch/binding.h"

#include <unistd.h>

#include "src/base/duration.h"
#include "src/base/text.h"

#define BUSY_SHARE 0.7
#define QUEUE_SHARE 0.3
#define FINDINGS_NEEDED 2

static size_t list_busy_ranks(const struct summary *summary, struct busy_thread *threads)
{
    size_t count = 0;
    for (unsigned i = 0; i < summary->ranks->len && count < EXCHANGE_THREADS; i++) {
        const struct rank_view *rank = summary_rank(summary, i);
        if (rank->launch && rank->cpu + rank->queue > BUSY_SHARE && rank->state == 'R')
            threads[count++] = (struct busy_thread){rank->pid, rank->rank, rank->queue > QUEUE_SHARE, false};
    }
    return count;
}

static bool any_rank_is_busy(const struct summary *summary)
{
    for (unsigned i = 0; i < summary->ranks->len; i++)
        if (summary_rank(summary, i)->launch && summary_rank(summary, i)->state == 'R')
            return true;
    return false;
}

static char *describe(const struct exchange *answer)
{
    g_autofree int *ranks = g_new(int, answer->count);
    size_t count = 0;
    for (size_t i = 0; i < answer->count; i++)
        if (answer->threads[i].crowded)
            ranks[count++] = answer->threads[i].rank;
    if (count == 0)
        return NULL;
    GString *text = g_string_new(count == 1 ? "rank " : "ranks ");
    text_append_ranges(text, ranks, count, 4);
    g_string_append_printf(
        text,
        " must share a core (bound to CPU %s) while %d allowed %s idle; the job runs slower than "
        "it could. Check the launcher's binding, as with --bind-to none",
        answer->crowded_cpus, answer->idle_cores, answer->idle_cores == 1 ? "core is" : "cores are");
    return g_string_free(text, FALSE);
}

char *binding_check(struct binding *binding, const struct watch *watch, struct unwinder *unwinder)
{
    int64_t now_us = watch->summary->now_us;
    int64_t age_us = now_us - watch->started_us;
    if (binding->warned || age_us < SECOND_US || now_us < binding->next_check_us ||
        !any_rank_is_busy(watch->summary))
        return NULL;
    struct exchange *exchange = unwinder_prepare(unwinder);
    if (!exchange || (exchange->count = list_busy_ranks(watch->summary, exchange->threads)) == 0)
        return NULL;
    exchange->pid = getpid();
    g_autofree char *warning =
        unwinder_ask(unwinder, QUESTION_CROWDING, -1, SECOND_US) ? describe(exchange) : NULL;
    binding->findings_in_a_row = warning ? binding->findings_in_a_row + 1 : 0;
    binding->next_check_us = now_us + (warning ? SECOND_US : CLAMP(age_us / 2, SECOND_US, 600 * SECOND_US));
    binding->warned = binding->findings_in_a_row == FINDINGS_NEEDED;
    return binding->warned ? g_steal_pointer(&warning) : NULL;
}
