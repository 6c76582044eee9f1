/* The notes of a made-up job, in which all ranks have two communicators: the world, and a copy named "halo".
 */
#pragma once

#include "watchdog/judge/wait_graph.h"

enum {
    FAKE_WORLD = 1,
    FAKE_HALO,
};

struct fake_rank {
    struct notes_thread thread;
    struct notes_communicator communicators[2];
    GArray *requests;
    GArray *channels;
    uint64_t changes;
    bool in_finalize;
};

struct fake_notes {
    int size;
    struct fake_rank *fakes;
    struct traced_rank *ranks; /* the statuses may be set */
    GPtrArray *blocks;
};

struct fake_notes fake_notes_new(int size);
void fake_notes_clear(struct fake_notes *job);

/* A message that has been sent, and received too if IS_RECEIVED. */
void fake_notes_message(struct fake_notes *job, int sender, int receiver, int tag, unsigned communicator,
                        bool is_received);

/* A collective that RANK has finished. */
void fake_notes_pass(struct fake_notes *job, int rank, enum recorded_call call, int root);

/* RANK is held in CALL, or starts it as a request. PEER is the root of a collective. */
void fake_notes_call(struct fake_notes *job, int rank, enum recorded_call call, int peer, int tag,
                     unsigned communicator);

/* RANK is held in CALL for all its requests. */
void fake_notes_wait(struct fake_notes *job, int rank, enum recorded_call call);

/* Makes the blocks, once. */
void fake_notes_pack(struct fake_notes *job);

/* Sets the ranks' notes to those of the blocks that are sound. */
struct wait_graph *fake_notes_graph(struct fake_notes *job);
