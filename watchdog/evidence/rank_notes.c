#include "watchdog/evidence/rank_notes.h"

#include <stdlib.h>

/* Another rank may still wait on one of the last that this one has freed. */
#define FREED_COMMUNICATORS_KEPT 64

static int compare_serials(const void *left_pointer, const void *right_pointer)
{
    const struct notes_communicator *left = left_pointer;
    const struct notes_communicator *right = right_pointer;
    return (left->serial > right->serial) - (left->serial < right->serial);
}

static int compare_keys(const void *left_pointer, const void *right_pointer)
{
    const struct notes_channel *left = left_pointer;
    const struct notes_channel *right = right_pointer;
    return (left->key > right->key) - (left->key < right->key);
}

static bool is_kept(const struct notes *notes, uint32_t serial)
{
    const struct notes_communicator *communicator = &notes->communicators[serial % NOTES_COMMUNICATORS];
    return serial && communicator->serial == serial &&
           (!(communicator->flags & COMMUNICATOR_FREED) ||
            notes->header.last_serial - serial < FREED_COMMUNICATORS_KEPT);
}

static void append(GByteArray *block, const void *data, size_t size)
{
    g_byte_array_append(block, data, (guint)size);
}

GBytes *rank_notes_pack(const struct notes *notes, size_t most_bytes)
{
    struct rank_notes head = {.header = notes->header};
    GByteArray *block = g_byte_array_new();
    append(block, &head, sizeof head);
    for (; head.threads < NOTES_THREADS && notes->threads[head.threads].tid; head.threads++)
        append(block, &notes->threads[head.threads], sizeof *notes->threads);
    size_t communicators_at = block->len;
    for (size_t i = 0; i < NOTES_COMMUNICATORS; i++)
        if (notes->communicators[i].serial % NOTES_COMMUNICATORS == i &&
            is_kept(notes, notes->communicators[i].serial) && ++head.communicators)
            append(block, &notes->communicators[i], sizeof *notes->communicators);
    for (size_t i = 0; i < NOTES_REQUESTS; i++)
        if (notes->requests[i].kind && ++head.requests)
            append(block, &notes->requests[i], sizeof *notes->requests);
    size_t channels_at = block->len;
    for (size_t i = 0; i < NOTES_CHANNELS; i++)
        if (is_kept(notes, notes_key_serial(notes->channels[i].key)) && ++head.channels)
            append(block, &notes->channels[i], sizeof *notes->channels);
    struct notes_communicator *communicators = (struct notes_communicator *)(block->data + communicators_at);
    qsort(communicators, head.communicators, sizeof *communicators, compare_serials);
    qsort(block->data + channels_at, head.channels, sizeof *notes->channels, compare_keys);
    if (block->len > most_bytes) {
        for (size_t i = 0; i < head.communicators; i++)
            communicators[i].flags |= COMMUNICATOR_UNCOUNTED;
        head.channels = 0;
        g_byte_array_set_size(block, (guint)channels_at);
    }
    *(struct rank_notes *)block->data = head;
    return g_byte_array_free_to_bytes(block);
}

static bool operation_is_sound(const struct rank_notes *notes, const struct notes_operation *operation)
{
    return operation->kind < OPERATION_KIND_COUNT && operation->call < RECORDED_COUNT &&
           operation->waiter <= notes->threads &&
           (operation->kind < OPERATION_SEND ||
            (operation->call && operation->tag >= NOTES_ANY && operation->peer >= NOTES_ANY));
}

static bool calls_are_sound(const struct rank_notes *notes)
{
    bool sound = notes->requests == notes->header.requests;
    for (const struct notes_thread *thread = rank_notes_threads(notes);
         thread < rank_notes_threads(notes) + notes->threads; thread++)
        sound &= thread->call < RECORDED_COUNT && thread->poll < RECORDED_COUNT &&
                 operation_is_sound(notes, &thread->operations[0]) &&
                 operation_is_sound(notes, &thread->operations[1]);
    for (size_t i = 0; i < notes->requests; i++)
        sound &= operation_is_sound(notes, &rank_notes_requests(notes)[i]);
    return sound;
}

static bool communicator_is_sound(const struct notes_header *header,
                                  const struct notes_communicator *communicator)
{
    bool sound = communicator->rank >= 0 && communicator->rank < communicator->size &&
                 communicator->size <= header->size && communicator->made_by < RECORDED_COUNT &&
                 communicator->name[sizeof communicator->name - 1] == '\0' &&
                 (!(communicator->flags & COMMUNICATOR_WORLD_ORDER) ||
                  (communicator->rank == header->rank && communicator->size == header->size));
    for (size_t i = 0; i < NOTES_HISTORY; i++)
        sound &= communicator->history[i].call < RECORDED_COUNT &&
                 (communicator->history[i].call != RECORDED_NONE) == (i < communicator->collectives);
    return sound;
}

/* A page that the program has overwritten shows in the sums. */
static bool counts_are_sound(const struct rank_notes *notes)
{
    const struct notes_communicator *communicators = rank_notes_communicators(notes);
    const struct notes_channel *channels = rank_notes_channels(notes);
    size_t next = 0;
    for (size_t i = 0; i < notes->communicators; i++) {
        uint64_t sum = 0;
        for (; next < notes->channels && notes_key_serial(channels[next].key) == communicators[i].serial;
             next++) {
            if ((next > 0 && channels[next].key <= channels[next - 1].key) ||
                notes_key_tag_class(channels[next].key) >= NOTES_TAG_CLASSES)
                return false;
            sum += channels[next].count;
        }
        if ((i > 0 && communicators[i].serial <= communicators[i - 1].serial) ||
            !communicator_is_sound(&notes->header, &communicators[i]) ||
            (sum != communicators[i].messages && !(communicators[i].flags & COMMUNICATOR_UNCOUNTED)))
            return false;
    }
    return next == notes->channels && notes->communicators > 0;
}

const struct rank_notes *rank_notes_check(GBytes *block)
{
    gsize size;
    const struct rank_notes *notes = g_bytes_get_data(block, &size);
    if (size < sizeof *notes || size != sizeof *notes + notes->threads * sizeof(struct notes_thread) +
                                            notes->communicators * sizeof(struct notes_communicator) +
                                            notes->requests * sizeof(struct notes_operation) +
                                            notes->channels * sizeof(struct notes_channel))
        return NULL;
    const struct notes_header *header = &notes->header;
    return header->magic == NOTES_MAGIC && header->state == NOTES_RECORDING && header->changes % 2 == 0 &&
                   header->rank >= 0 && header->rank < header->size && header->size <= NOTES_MOST_RANKS &&
                   calls_are_sound(notes) && counts_are_sound(notes)
               ? notes
               : NULL;
}

const struct notes_communicator *rank_notes_communicator(const struct rank_notes *notes, uint32_t serial)
{
    struct notes_communicator wanted;
    wanted.serial = serial;
    return bsearch(&wanted, rank_notes_communicators(notes), notes->communicators, sizeof wanted,
                   compare_serials);
}

const struct notes_channel *rank_notes_channel(const struct rank_notes *notes, uint64_t key)
{
    return bsearch(&(struct notes_channel){.key = key}, rank_notes_channels(notes), notes->channels,
                   sizeof(struct notes_channel), compare_keys);
}

bool rank_notes_call_blocks(unsigned call)
{
    bool is_poll = call == RECORDED_Iprobe || call == RECORDED_Improbe ||
                   (call >= RECORDED_Test && call <= RECORDED_Testsome);
    return call != RECORDED_NONE && call < RECORDED_COUNT && !is_poll;
}
