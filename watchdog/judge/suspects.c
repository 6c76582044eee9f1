#include "watchdog/judge/suspects.h"

#include <string.h>

#define STATUSES(name) (1U << RANK_##name)
#define ABSENT (STATUSES(STOPPED) | STATUSES(GONE) | STATUSES(ASLEEP))
#define WAITING (STATUSES(HELD) | STATUSES(POLLING) | STATUSES(OTHER_CALL) | STATUSES(INIT))

/* The first row whose two kinds of rank are both there names the suspects. */
static const struct {
    unsigned suspects;
    unsigned others;
} rows[] = {
    {ABSENT | STATUSES(FINALIZE), WAITING},
    /* A rank that keeps waking may be polling in MPI between our samples, so it is blamed only after these.
     */
    {ABSENT, STATUSES(DOZING) | STATUSES(FINALIZE) | STATUSES(UNKNOWN) | STATUSES(WORKING)},
    {STATUSES(DOZING) | STATUSES(WORKING), WAITING | STATUSES(FINALIZE)},
    {STATUSES(STOPPED), STATUSES(ASLEEP) | STATUSES(GONE)},
};

/* Returns whether any was marked. */
static bool mark_absent(struct rank_view *ranks, unsigned count)
{
    unsigned present = 0;
    for (unsigned i = 0; i < count; i++)
        present |= 1U << ranks[i].status;
    unsigned blamed = count == 1 ? STATUSES(STOPPED) : 0;
    for (size_t row = 0; !blamed && row < G_N_ELEMENTS(rows); row++)
        blamed = (present & rows[row].suspects) && (present & rows[row].others) ? rows[row].suspects : 0;
    for (unsigned i = 0; i < count; i++)
        ranks[i].suspect = blamed >> ranks[i].status & 1;
    return blamed & present;
}

static uint64_t place_by_path(const struct rank_view *rank, G_GNUC_UNUSED GHashTable *mixed_paths)
{
    return rank->path;
}

static uint64_t place_by_call(const struct rank_view *rank, GHashTable *mixed_paths)
{
    return g_hash_table_contains(mixed_paths, &rank->path) ? rank->path : g_str_hash(rank->call);
}

/* The paths at which ranks are in different calls, as in one collective of mpi4py's. */
static GHashTable *find_mixed_paths(struct rank_view *ranks, unsigned count)
{
    g_autoptr(GHashTable) calls = g_hash_table_new(g_int64_hash, g_int64_equal);
    GHashTable *mixed = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (struct rank_view *rank = ranks; rank < ranks + count; rank++) {
        const char *call = g_hash_table_lookup(calls, &rank->path);
        if (call && rank->path && strcmp(call, rank->call) != 0)
            g_hash_table_add(mixed, &rank->path);
        g_hash_table_insert(calls, &rank->path, rank->call);
    }
    return mixed;
}

/* Returns whether any was marked. A place of 0 is unknown. */
static bool mark_minority(struct rank_view *ranks, unsigned count,
                          uint64_t (*place_of)(const struct rank_view *, GHashTable *))
{
    g_autoptr(GHashTable) mixed = find_mixed_paths(ranks, count);
    /* Boyer and Moore's vote: if a place has the majority, it is the one left standing. */
    uint64_t common = 0;
    for (unsigned i = 0, lead = 0; i < count; i++) {
        uint64_t place = place_of(&ranks[i], mixed);
        if (!summary_in_mpi(ranks[i].status) || !place)
            return false;
        common = lead == 0 ? place : common;
        lead = place == common ? lead + 1 : lead - 1;
    }
    unsigned others = 0;
    for (unsigned i = 0; i < count; i++)
        others += place_of(&ranks[i], mixed) != common;
    bool is_clear = others > 0 && others * 3 <= count;
    for (unsigned i = 0; is_clear && i < count; i++)
        ranks[i].suspect = place_of(&ranks[i], mixed) != common;
    return is_clear;
}

void suspects_mark(GArray *ranks)
{
    for (unsigned first = 0, count; first < ranks->len; first += count) {
        struct rank_view *launch = &g_array_index(ranks, struct rank_view, first);
        for (count = 1; first + count < ranks->len && launch[count].launch == launch->launch;)
            count++;
        /* The call comes first: a master reaches the same barrier as its workers by a way of its own. */
        if (!mark_absent(launch, count) && !mark_minority(launch, count, place_by_call))
            mark_minority(launch, count, place_by_path);
    }
}
