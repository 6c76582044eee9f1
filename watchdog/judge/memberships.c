#include "watchdog/judge/memberships.h"

/* Room for members that have left no notes. Without a limit, damaged ids could ask for the square of the
 * size. */
#define MOST_EMPTY_PLACES (16 << 20)

struct memberships {
    GHashTable *groups; /* by key */
    int64_t room;
};

static uint64_t key_of(const struct notes_communicator *entry, bool other_side)
{
    return entry->id << 1 | (((entry->flags & COMMUNICATOR_SECOND_GROUP) != 0) != other_side);
}

static void add_member(struct memberships *memberships, int rank, const struct notes_communicator *entry)
{
    uint64_t key = key_of(entry, false);
    struct member_group *group = g_hash_table_lookup(memberships->groups, &key);
    if (!group && memberships->room >= entry->size) {
        group = g_malloc(sizeof *group + (size_t)entry->size * sizeof *group->members);
        *group = (struct member_group){.key = key, .size = entry->size};
        for (int i = 0; i < group->size; i++)
            group->members[i] =
                (struct membership){entry->flags & COMMUNICATOR_WORLD_ORDER ? i : NO_RANK, NULL};
        g_hash_table_insert(memberships->groups, &group->key, group);
        memberships->room -= entry->size;
    }
    if (!group)
        return;
    group->is_confused |= group->size != entry->size || group->members[entry->rank].entry;
    if (!group->is_confused)
        group->members[entry->rank] = (struct membership){rank, entry};
    memberships->room++;
}

static void note_counted(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *context)
{
    struct member_group *group = value;
    group->is_counted = true;
    for (int i = 0; group->is_counted && i < group->size; i++)
        group->is_counted =
            group->members[i].entry && !(group->members[i].entry->flags & COMMUNICATOR_UNCOUNTED);
}

struct memberships *memberships_new(const struct traced_rank *ranks, int size)
{
    struct memberships *memberships = g_new(struct memberships, 1);
    *memberships = (struct memberships){g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                                        MOST_EMPTY_PLACES};
    for (int rank = 0; rank < size; rank++)
        for (size_t i = 0; ranks[rank].notes && i < ranks[rank].notes->communicators; i++)
            add_member(memberships, rank, &rank_notes_communicators(ranks[rank].notes)[i]);
    g_hash_table_foreach(memberships->groups, note_counted, NULL);
    return memberships;
}

void memberships_free(struct memberships *memberships)
{
    g_hash_table_unref(memberships->groups);
    g_free(memberships);
}

static const struct member_group *find(const struct memberships *memberships, uint64_t key)
{
    const struct member_group *group = g_hash_table_lookup(memberships->groups, &key);
    return group && !group->is_confused ? group : NULL;
}

const struct member_group *memberships_own(const struct memberships *memberships,
                                           const struct notes_communicator *entry)
{
    return find(memberships, key_of(entry, false));
}

const struct member_group *memberships_peers(const struct memberships *memberships,
                                             const struct notes_communicator *entry)
{
    return find(memberships, key_of(entry, entry->flags & COMMUNICATOR_INTER));
}
