#include "watchdog/judge/collectives.h"

#include <string.h>

/* Each set takes a pass over its communicator, and the ranks of a pipeline may each be at another place. */
#define MOST_MEMBERS_VISITED 30000000

struct set_key {
    const struct member_group *peers;
    uint64_t order;
    struct notes_collective call; /* all 0 for a receive from any source */
    int64_t below;                /* only members with a lower number count */
};

struct collectives {
    const struct traced_rank *ranks;
    GPtrArray *sets;
    GHashTable *by_key;
    int64_t visited;
};

static guint hash_key(const void *pointer)
{
    const struct set_key *key = pointer;
    return (guint)sample_mix(sample_mix(key->peers->key, key->order),
                             (uint64_t)(key->below + key->call.root));
}

static gboolean same_key(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct set_key)) == 0;
}

static void set_free(void *set)
{
    g_array_unref(((struct rank_set *)set)->ranks);
    g_free(set);
}

struct collectives *collectives_new(const struct traced_rank *ranks)
{
    struct collectives *collectives = g_new(struct collectives, 1);
    *collectives = (struct collectives){ranks, g_ptr_array_new_with_free_func(set_free),
                                        g_hash_table_new_full(hash_key, same_key, g_free, NULL), 0};
    return collectives;
}

void collectives_free(struct collectives *collectives)
{
    g_hash_table_unref(collectives->by_key);
    g_ptr_array_unref(collectives->sets);
    g_free(collectives);
}

const GPtrArray *collectives_sets(const struct collectives *collectives)
{
    return collectives->sets;
}

const struct notes_collective *collectives_call_at(const struct notes_communicator *entry, uint64_t order)
{
    return entry && order < entry->collectives && entry->collectives - order <= NOTES_HISTORY
               ? &entry->history[order % NOTES_HISTORY]
               : NULL;
}

static bool is_stopped_inside(const struct traced_rank *rank, const struct notes_communicator *entry,
                              uint64_t order)
{
    for (size_t i = 0; rank->status == RANK_STOPPED && i < rank->notes->threads; i++) {
        const struct notes_operation *operation = &rank_notes_threads(rank->notes)[i].operations[0];
        if (operation->kind == OPERATION_COLLECTIVE && operation->communicator == entry->serial &&
            operation->order == order)
            return true;
    }
    return false;
}

static void add_if_missing(const struct collectives *collectives, const struct set_key *key, int number,
                           struct rank_set *set)
{
    struct membership member = key->peers->members[number];
    if (member.rank == NO_RANK)
        return;
    const struct traced_rank *rank = &collectives->ranks[member.rank];
    const struct notes_collective *call = collectives_call_at(member.entry, key->order);
    bool mismatches = call && !collectives_are_same(call, &key->call);
    /* One that has exited has left no notes. But nobody can have finished a call that needs all. */
    bool is_missing = member.entry ? mismatches || member.entry->collectives <= key->order ||
                                         is_stopped_inside(rank, member.entry, key->order)
                                   : rank->status == RANK_GONE &&
                                         recorded_rows[key->call.call].pattern == PATTERN_ALL_MEMBERS;
    if (!is_missing)
        return;
    g_array_append_val(set->ranks, member.rank);
    set->lacks_root |= number == key->call.root;
    set->mismatched_rank = mismatches && set->mismatched_rank == NO_RANK ? member.rank : set->mismatched_rank;
}

static const struct rank_set *find_set(struct collectives *collectives, struct set_key key)
{
    struct rank_set *set = g_hash_table_lookup(collectives->by_key, &key);
    if (set || (collectives->visited += key.below) > MOST_MEMBERS_VISITED)
        return set;
    set = g_new(struct rank_set, 1);
    *set = (struct rank_set){g_array_new(FALSE, FALSE, sizeof(int)), !key.call.call, NO_RANK, false,
                             collectives->sets->len};
    for (int number = 0; number < key.below; number++) {
        if (!set->is_any)
            add_if_missing(collectives, &key, number, set);
        else if (key.peers->members[number].rank != NO_RANK)
            g_array_append_val(set->ranks, key.peers->members[number].rank);
    }
    struct set_key *kept = g_new(struct set_key, 1);
    *kept = key;
    g_hash_table_insert(collectives->by_key, kept, set);
    g_ptr_array_add(collectives->sets, set);
    return set;
}

const struct rank_set *collectives_missing(struct collectives *collectives, const struct member_group *peers,
                                           const struct notes_communicator *entry,
                                           const struct notes_operation *operation)
{
    enum pattern pattern = recorded_rows[operation->call].pattern;
    int below = pattern == PATTERN_LOWER_MEMBERS ? MIN(entry->rank, peers->size) : peers->size;
    /* We do not note a topology. */
    if (pattern == PATTERN_NEIGHBOURS)
        return NULL;
    return find_set(collectives,
                    (struct set_key){peers, operation->order, {operation->peer, operation->call}, below});
}

const struct rank_set *collectives_anyone(struct collectives *collectives, const struct member_group *peers)
{
    const struct rank_set *set =
        find_set(collectives, (struct set_key){.peers = peers, .below = peers->size});
    return set && (int)set->ranks->len == peers->size ? set : NULL;
}
