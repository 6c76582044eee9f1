#include "watchdog/judge/slow_ranks.h"

#include <stdbool.h>

#include "watchdog/evidence/thresholds.h"

static int compare_shares(const void *left_pointer, const void *right_pointer)
{
    double left = *(const double *)left_pointer;
    double right = *(const double *)right_pointer;
    return (left > right) - (left < right);
}

struct slowness slow_ranks_find(const GArray *shares)
{
    struct slowness slowness = {.ranks = g_array_new(FALSE, FALSE, sizeof(int))};
    unsigned count = shares->len;
    g_autoptr(GArray) busy = g_array_sized_new(FALSE, FALSE, sizeof(double), count);
    for (unsigned i = 0; i < count; i++)
        g_array_append_vals(busy, &(double){1 - g_array_index(shares, struct rank_share, i).in_mpi}, 1);
    if (count < 2)
        return slowness;
    g_array_sort(busy, compare_shares);
    double usual = g_array_index(busy, double, (count - 1) / 2);
    double most = g_array_index(busy, double, count - 1);
    double least_of_slow =
        MAX(MAX(usual * SLOW_RANK_FACTOR, usual + SLOW_RANK_MARGIN), most * SLOW_RANK_SHARE_OF_SLOWEST);
    for (unsigned i = 0; i < count; i++) {
        const struct rank_share *share = &g_array_index(shares, struct rank_share, i);
        bool is_slow = 1 - share->in_mpi >= least_of_slow;
        if (is_slow)
            g_array_append_val(slowness.ranks, share->rank);
        *(is_slow ? &slowness.their_share : &slowness.others_share) += share->in_mpi;
        slowness.cost += (share->in_mpi - (1 - most)) / count;
    }
    slowness.their_share /= MAX(slowness.ranks->len, 1);
    slowness.others_share /= count - slowness.ranks->len;
    return slowness;
}
