/* The parts in use of one rank's notes, in one block that can be sent to the head. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "watchdog/recorder/notes.h"

/* The four arrays follow it. Communicators are in the order of their serials, and channels of their keys. */
struct rank_notes {
    struct notes_header header;
    uint32_t threads;
    uint32_t communicators;
    uint32_t requests;
    uint32_t channels;
};

/* The channels are left out if the block would be larger than MOST_BYTES with them. */
GBytes *rank_notes_pack(const struct notes *notes, size_t most_bytes);

/* NULL unless BLOCK is whole, at rest and consistent. Every index in the result is then in range. */
const struct rank_notes *rank_notes_check(GBytes *block);

static inline const struct notes_thread *rank_notes_threads(const struct rank_notes *notes)
{
    return (const struct notes_thread *)(notes + 1);
}

static inline const struct notes_communicator *rank_notes_communicators(const struct rank_notes *notes)
{
    return (const struct notes_communicator *)(rank_notes_threads(notes) + notes->threads);
}

static inline const struct notes_operation *rank_notes_requests(const struct rank_notes *notes)
{
    return (const struct notes_operation *)(rank_notes_communicators(notes) + notes->communicators);
}

static inline const struct notes_channel *rank_notes_channels(const struct rank_notes *notes)
{
    return (const struct notes_channel *)(rank_notes_requests(notes) + notes->requests);
}

/* These two give NULL for none. */
const struct notes_communicator *rank_notes_communicator(const struct rank_notes *notes, uint32_t serial);
const struct notes_channel *rank_notes_channel(const struct rank_notes *notes, uint64_t key);

/* Whether a thread can be held in the call, unlike in a poll. */
bool rank_notes_call_blocks(unsigned call);
