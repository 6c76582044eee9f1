#include "watchdog/modes/shares.h"

#include <poll.h>

#include "src/base/duration.h"

#define SPAN_US (3 * SECOND_US)
#define LONGEST_SPAN_US (15 * SECOND_US)
/* They leave a standard error of 3% at most, and the fewest one of 8%. */
#define USUAL_SAMPLES 300
#define FEWEST_SAMPLES_OF_A_SHARE 40

struct tally {
    struct member *member;
    enum place place; /* in the last turn */
    int samples;
    int64_t known_us;
    int64_t in_mpi_us;
};

static GArray *list_ranks(const struct watch *watch)
{
    GArray *tallies = g_array_new(FALSE, FALSE, sizeof(struct tally));
    for (unsigned i = 0; i < watch->summary->ranks->len; i++) {
        const struct rank_view *view = summary_rank(watch->summary, i);
        struct tally tally = {.member = proctree_find(watch->tree, view->pid)};
        if (tally.member && view->uses_collectives && view->status != RANK_GONE)
            g_array_append_val(tallies, tally);
    }
    return tallies;
}

/* On a crowded node a rank that yields in MPI is slow to stop, so turns are rare just when ranks wait. A
 * sample therefore counts for as long as its turn took. */
static void count_turn(GArray *tallies, int64_t turn_us)
{
    for (unsigned i = 0; i < tallies->len; i++) {
        struct tally *tally = &g_array_index(tallies, struct tally, i);
        if (tally->place == PLACE_UNKNOWN || tally->place == PLACE_DENIED)
            continue;
        tally->samples++;
        tally->known_us += turn_us;
        tally->in_mpi_us += tally->place == PLACE_MPI ? turn_us : 0;
    }
}

/* On a node, the head says nothing while it waits for us, unless it has lost interest. */
static bool is_called_off(const struct events *events)
{
    return events->interrupted_by || poll(&(struct pollfd){events->input, POLLIN, 0}, 1, 0) > 0;
}

void shares_sample(struct watch *watch, struct events *events)
{
    g_autoptr(GArray) tallies = list_ranks(watch);
    int64_t start_us = g_get_monotonic_time();
    int64_t counted_until_us = start_us;
    /* A share tells something only beside another rank's, which may be on another node. */
    bool can_compare = tallies->len > (watch->partial ? 0 : 1);
    for (int turn = 0; can_compare && turn < USUAL_SAMPLES && !is_called_off(events); turn++) {
        if (g_get_monotonic_time() - start_us >
            (turn < 2 * FEWEST_SAMPLES_OF_A_SHARE ? LONGEST_SPAN_US : SPAN_US))
            break;
        /* At random times, so that we do not fall in step with the job. */
        int64_t due_us = start_us + (int64_t)((turn + g_random_double()) * SPAN_US / USUAL_SAMPLES);
        while (g_get_monotonic_time() < due_us && !is_called_off(events))
            events_wait(events, due_us);
        unsigned first = (unsigned)g_random_int_range(0, (int)tallies->len);
        for (unsigned i = 0; i < tallies->len; i++) {
            struct tally *tally = &g_array_index(tallies, struct tally, (first + i) % tallies->len);
            int pid = tally->member->row.pid;
            tally->place = stack_probe_sample(watch->stack_probe, pid, pid).place;
        }
        int64_t now_us = g_get_monotonic_time();
        count_turn(tallies, now_us - counted_until_us);
        counted_until_us = now_us;
    }
    for (unsigned i = 0; i < tallies->len; i++) {
        const struct tally *tally = &g_array_index(tallies, struct tally, i);
        if (tally->samples >= FEWEST_SAMPLES_OF_A_SHARE)
            tally->member->in_mpi = (double)tally->in_mpi_us / (double)tally->known_us;
    }
}
