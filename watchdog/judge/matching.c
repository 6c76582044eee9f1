#include "watchdog/judge/matching.h"

/* Each question about a rank goes through its messages and its receives. Past so many steps in all, the
 * answer is that we do not know. */
#define MOST_STEPS 400000000

struct inbox {
    GArray *unreceived;     /* or NULL */
    GPtrArray *receives;    /* its pending ones, once they are needed */
    uint64_t received;      /* from ranks that have counted their sends */
    uint64_t accounted_for; /* by those counts. If it is less, some sends were not noted */
};

struct matching {
    const struct traced_rank *ranks;
    int size;
    const struct memberships *memberships;
    struct inbox *inboxes;
    int64_t steps;
};

static bool is_counted(const struct notes_communicator *entry)
{
    return entry && !(entry->flags & COMMUNICATOR_UNCOUNTED);
}

/* The numbers may have wrapped around, which changes neither their differences nor this equation. */
static int only_tag(uint64_t count, uint64_t sum, uint64_t squares, int tag_class)
{
    uint64_t tag = sum / count;
    return sum % count == 0 && tag <= G_MAXINT && squares == count * tag * tag &&
                   tag % NOTES_TAG_CLASSES == (unsigned)tag_class
               ? (int)tag
               : MIXED_TAGS;
}

static void add_sends(struct matching *matching, int sender, const struct notes_communicator *entry,
                      struct membership receiver, const struct notes_channel *sent)
{
    static const struct notes_channel none;
    int tag_class = notes_key_tag_class(sent->key);
    const struct notes_channel *received =
        rank_notes_channel(matching->ranks[receiver.rank].notes,
                           notes_channel_key(receiver.entry->serial, entry->rank, tag_class, true));
    struct inbox *inbox = &matching->inboxes[receiver.rank];
    received = received ? received : &none;
    inbox->accounted_for += MIN(received->count, sent->count);
    if (sent->count <= received->count)
        return;
    uint64_t count = sent->count - received->count;
    struct unreceived unreceived = {receiver.entry,
                                    entry->rank,
                                    sender,
                                    tag_class,
                                    only_tag(count, sent->tag_sum - received->tag_sum,
                                             sent->square_sum - received->square_sum, tag_class),
                                    count};
    if (!inbox->unreceived)
        inbox->unreceived = g_array_new(FALSE, FALSE, sizeof unreceived);
    g_array_append_val(inbox->unreceived, unreceived);
}

static void add_channels(struct matching *matching, int rank)
{
    const struct rank_notes *notes = matching->ranks[rank].notes;
    const struct notes_communicator *entry = NULL;
    const struct member_group *peers = NULL;
    for (size_t i = 0; notes && i < notes->channels; i++) {
        const struct notes_channel *channel = &rank_notes_channels(notes)[i];
        if (!entry || entry->serial != notes_key_serial(channel->key)) {
            entry = rank_notes_communicator(notes, notes_key_serial(channel->key));
            peers = memberships_peers(matching->memberships, entry);
        }
        struct membership peer = memberships_member(peers, notes_key_peer(channel->key));
        if (!is_counted(entry) || !is_counted(peer.entry))
            continue;
        if (channel->key & 1)
            matching->inboxes[rank].received += channel->count;
        else
            add_sends(matching, rank, entry, peer, channel);
    }
}

struct matching *matching_new(const struct traced_rank *ranks, int size,
                              const struct memberships *memberships)
{
    struct matching *matching = g_new(struct matching, 1);
    *matching = (struct matching){ranks, size, memberships, g_new0(struct inbox, (size_t)size), 0};
    for (int rank = 0; rank < size; rank++)
        add_channels(matching, rank);
    return matching;
}

void matching_free(struct matching *matching)
{
    for (int rank = 0; rank < matching->size; rank++) {
        g_clear_pointer(&matching->inboxes[rank].unreceived, g_array_unref);
        g_clear_pointer(&matching->inboxes[rank].receives, g_ptr_array_unref);
    }
    g_free(matching->inboxes);
    g_free(matching);
}

static void add_receive(GPtrArray *receives, const struct notes_operation *operation)
{
    if (operation->kind == OPERATION_RECEIVE && !(operation->flags & OPERATION_INACTIVE))
        g_ptr_array_add(receives, (void *)operation);
}

/* NULL if it cannot be trusted, or there is no time left for it. */
static const struct inbox *open_inbox(struct matching *matching, int rank)
{
    struct inbox *inbox = &matching->inboxes[rank];
    const struct rank_notes *notes = matching->ranks[rank].notes;
    if (!inbox->receives) {
        inbox->receives = g_ptr_array_new();
        for (size_t i = 0; i < notes->threads; i++)
            add_receive(inbox->receives, &rank_notes_threads(notes)[i].operations[0]);
        for (size_t i = 0; i < notes->requests; i++)
            add_receive(inbox->receives, &rank_notes_requests(notes)[i]);
    }
    matching->steps += inbox->receives->len + (inbox->unreceived ? inbox->unreceived->len : 0);
    return inbox->received == inbox->accounted_for && matching->steps < MOST_STEPS ? inbox : NULL;
}

static size_t count_unreceived(const struct inbox *inbox)
{
    return inbox->unreceived ? inbox->unreceived->len : 0;
}

static const struct unreceived *unreceived_at(const struct inbox *inbox, size_t index)
{
    return &g_array_index(inbox->unreceived, struct unreceived, index);
}

static bool may_have_tag(const struct unreceived *message, int tag)
{
    return tag == NOTES_ANY || message->tag == tag ||
           (message->tag == MIXED_TAGS && tag % NOTES_TAG_CLASSES == message->tag_class);
}

static bool may_take(const struct notes_operation *receive, const struct unreceived *message)
{
    return receive->communicator == message->communicator->serial &&
           (receive->peer == NOTES_ANY || receive->peer == message->source) &&
           may_have_tag(message, receive->tag);
}

/* How many of these messages are left even if every receive that could take one does. */
static uint64_t count_unwanted(const struct inbox *inbox, const struct unreceived *message)
{
    uint64_t receives = 0;
    for (size_t i = 0; i < inbox->receives->len; i++)
        receives += may_take(inbox->receives->pdata[i], message);
    return message->count - MIN(receives, message->count);
}

/* MPI serves equal receives in the order in which they were posted. */
static enum partner match_receive(const struct inbox *inbox, const struct notes_operation *receive)
{
    uint64_t messages = 0, ahead = 0;
    for (size_t i = 0; i < count_unreceived(inbox); i++)
        messages += may_take(receive, unreceived_at(inbox, i)) ? unreceived_at(inbox, i)->count : 0;
    for (size_t i = 0; i < inbox->receives->len; i++) {
        const struct notes_operation *other = inbox->receives->pdata[i];
        ahead += other->order < receive->order && other->communicator == receive->communicator &&
                 other->peer == receive->peer && other->tag == receive->tag &&
                 !(other->flags & OPERATION_CANCELLED);
    }
    return messages <= ahead ? PARTNER_NONE : PARTNER_FOUND;
}

/* The messages that are left over are the last that were sent. */
static enum partner match_send(const struct inbox *inbox, const struct unreceived *wanted,
                               uint64_t sent_later)
{
    for (size_t i = 0; i < count_unreceived(inbox); i++) {
        const struct unreceived *message = unreceived_at(inbox, i);
        if (message->communicator != wanted->communicator || message->source != wanted->source ||
            message->tag_class != wanted->tag_class)
            continue;
        if (message->tag == MIXED_TAGS)
            return PARTNER_UNKNOWN;
        return message->tag == wanted->tag && sent_later < count_unwanted(inbox, message) ? PARTNER_NONE
                                                                                          : PARTNER_FOUND;
    }
    return PARTNER_FOUND;
}

enum partner matching_find(struct matching *matching, int rank, const struct notes_operation *operation)
{
    const struct rank_notes *notes = matching->ranks[rank].notes;
    const struct notes_communicator *entry = rank_notes_communicator(notes, operation->communicator);
    const struct member_group *peers = entry ? memberships_peers(matching->memberships, entry) : NULL;
    struct membership peer = memberships_member(peers, operation->peer);
    if (!peers || !is_counted(entry) ||
        !(operation->peer == NOTES_ANY ? peers->is_counted : is_counted(peer.entry)))
        return PARTNER_UNKNOWN;
    if (operation->kind != OPERATION_SEND) {
        const struct inbox *inbox = open_inbox(matching, rank);
        return inbox ? match_receive(inbox, operation) : PARTNER_UNKNOWN;
    }
    const struct notes_channel *sent =
        rank_notes_channel(notes, notes_channel_key(entry->serial, operation->peer, operation->tag, false));
    const struct inbox *inbox = sent && peer.entry ? open_inbox(matching, peer.rank) : NULL;
    struct unreceived wanted = {
        peer.entry, entry->rank, rank, operation->tag % NOTES_TAG_CLASSES, operation->tag, 1};
    return inbox ? match_send(inbox, &wanted, sent->count - operation->order) : PARTNER_UNKNOWN;
}

const struct unreceived *matching_near_miss(struct matching *matching, int rank,
                                            const struct notes_operation *receive, bool other_communicator)
{
    const struct notes_communicator *entry =
        rank_notes_communicator(matching->ranks[rank].notes, receive->communicator);
    int peer = memberships_member(memberships_peers(matching->memberships, entry), receive->peer).rank;
    const struct inbox *inbox = open_inbox(matching, rank);
    for (size_t i = 0; inbox && i < count_unreceived(inbox) && matching->steps < MOST_STEPS; i++) {
        const struct unreceived *message = unreceived_at(inbox, i);
        if ((receive->peer != NOTES_ANY && message->sender != peer) || message->tag == MIXED_TAGS ||
            (message->communicator != entry) != other_communicator ||
            may_have_tag(message, receive->tag) != other_communicator)
            continue;
        matching->steps += inbox->receives->len;
        if (count_unwanted(inbox, message) > 0)
            return message;
    }
    return NULL;
}
