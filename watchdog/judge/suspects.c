#include "watchdog/judge/suspects.h"

#include <string.h>

#define STANCES(name) (1U << STANCE_##name)
#define ABSENT (STANCES(STOPPED) | STANCES(GONE) | STANCES(ASLEEP))
#define WAITING (STANCES(HELD) | STANCES(POLLING) | STANCES(OTHER_CALL) | STANCES(INIT))

/* The first row whose two kinds of rank are both there names the suspects. */
static const struct {
    unsigned suspects;
    unsigned others;
} rows[] = {
    {ABSENT | STANCES(FINALIZE), WAITING},
    /* A rank that keeps waking may be polling in MPI between our samples, so it is blamed only after these.
     */
    {ABSENT, STANCES(DOZING) | STANCES(FINALIZE) | STANCES(UNKNOWN) | STANCES(WORKING)},
    {STANCES(DOZING) | STANCES(WORKING), WAITING | STANCES(FINALIZE)},
    {STANCES(STOPPED), STANCES(ASLEEP) | STANCES(GONE)},
};

/* Returns whether any was marked. */
static bool mark_absent(struct rank_view *ranks, unsigned count)
{
    unsigned present = 0;
    for (unsigned i = 0; i < count; i++)
        present |= 1U << ranks[i].stance;
    unsigned blamed = count == 1 ? STANCES(STOPPED) : 0;
    for (size_t row = 0; !blamed && row < G_N_ELEMENTS(rows); row++)
        blamed = (present & rows[row].suspects) && (present & rows[row].others) ? rows[row].suspects : 0;
    for (unsigned i = 0; i < count; i++)
        ranks[i].suspect = blamed >> ranks[i].stance & 1;
    return blamed & present;
}

static bool same_place(const struct rank_view *left, const struct rank_view *right, bool by_path)
{
    return strcmp(left->call, right->call) == 0 && (!by_path || left->path == right->path);
}

/* Returns whether any was marked. */
static bool mark_minority(struct rank_view *ranks, unsigned count, bool by_path)
{
    /* Boyer and Moore's vote: if a place has the majority, it is the one left standing. */
    const struct rank_view *common = ranks;
    for (unsigned i = 0, lead = 0; i < count; i++) {
        if (!summary_in_mpi(ranks[i].stance) || (by_path && !ranks[i].path))
            return false;
        if (lead == 0)
            common = &ranks[i];
        lead = same_place(&ranks[i], common, by_path) ? lead + 1 : lead - 1;
    }
    unsigned others = 0;
    for (unsigned i = 0; i < count; i++)
        others += !same_place(&ranks[i], common, by_path);
    bool is_clear = others > 0 && others * 3 <= count;
    for (unsigned i = 0; is_clear && i < count; i++)
        ranks[i].suspect = !same_place(&ranks[i], common, by_path);
    return is_clear;
}

void suspects_mark(GArray *ranks)
{
    for (unsigned first = 0, count; first < ranks->len; first += count) {
        struct rank_view *launch = &g_array_index(ranks, struct rank_view, first);
        for (count = 1; first + count < ranks->len && launch[count].launch == launch->launch;)
            count++;
        /* The call comes first: a master reaches the same barrier as its workers by a way of its own. */
        if (!mark_absent(launch, count) && !mark_minority(launch, count, false))
            mark_minority(launch, count, true);
    }
}
