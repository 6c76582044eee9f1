/* What the recorder notes in a rank. It is a file in memory of a fixed size, which the supervisor opens
 * through /proc/PID/fd. That needs no ptrace, and the file goes with the rank. Unused parts take no memory.
 */
#pragma once

#include <stdint.h>

#include "watchdog/recorder/calls.h"

#define RECORDER_LIBRARY "libyarecorder.so"
#define NOTES_NAME "yawatch-notes"
/* It changes with the layout. Recorder and reader are installed together, and nothing stores notes. */
#define NOTES_MAGIC UINT64_C(0x31736574306e6179)

#define NOTES_THREADS 64
#define NOTES_COMMUNICATORS 2048
#define NOTES_REQUESTS 32768
#define NOTES_CHANNELS 65536
#define NOTES_HISTORY 16
#define NOTES_TAG_CLASSES 13
#define NOTES_MOST_RANKS (1 << 24)

/* As a peer or a tag; and as a root, for a call without one. */
#define NOTES_ANY (-1)

enum notes_state {
    NOTES_RECORDING = 1,
    NOTES_LOST, /* a table has overflowed, or a call has failed or never come back */
    NOTES_UNKNOWN_MPI,
    NOTES_SANITIZER,
};

enum operation_kind {
    OPERATION_UNUSED,
    OPERATION_DONE, /* it waits for nobody */
    OPERATION_UNKNOWN,
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_PROBE,
    OPERATION_COLLECTIVE,
    OPERATION_KIND_COUNT,
};

enum operation_flag {
    OPERATION_PERSISTENT = 1,
    OPERATION_INACTIVE = 2,
    OPERATION_CANCELLED = 4,
};

/* A request, or a part of a blocking call. */
struct notes_operation {
    uint64_t handle;
    uint64_t order; /* among the rank's receives, its channel's sends or its communicator's collectives */
    uint32_t communicator; /* its serial */
    int32_t peer;          /* in the communicator; for a collective, the root */
    int32_t tag;
    uint32_t polled;  /* the header's "changes" when it was last tested in vain */
    uint32_t sharers; /* MPI gives one handle to all requests that are complete at once */
    uint8_t kind;     /* enum operation_kind */
    uint8_t flags;
    uint8_t call;   /* the enum recorded_call that has started it */
    uint8_t waiter; /* one more than the index of the thread whose call it is in, or 0 */
};

struct notes_thread {
    int32_t tid;            /* 0 while unused */
    uint8_t call;           /* that it is in */
    uint8_t poll;           /* the last that was in vain */
    uint8_t awaits_unknown; /* one of that call's requests is not in the table */
    uint32_t polled;
    struct notes_operation operations[2];
};

struct notes_collective {
    int32_t root;
    uint32_t call;
};

enum communicator_flag {
    COMMUNICATOR_FREED = 1,
    COMMUNICATOR_WORLD_ORDER = 2, /* its ranks are the world's */
    COMMUNICATOR_INTER = 4,
    COMMUNICATOR_SECOND_GROUP = 8, /* of the two of an intercommunicator */
    COMMUNICATOR_UNCOUNTED = 16,   /* some of its messages are missing from the channels */
};

/* A rank notes only its own place in it. The reader puts the members together. */
struct notes_communicator {
    uint64_t id;     /* the same in all its members */
    uint32_t serial; /* from 1, in this rank. It stands at this index, modulo the table's size */
    uint32_t flags;
    int32_t rank;
    int32_t size;
    uint64_t messages; /* the sum of its channels' counts */
    uint64_t collectives;
    struct notes_collective history[NOTES_HISTORY]; /* the last, each at its order modulo this size */
    uint32_t made_by;                               /* an enum recorded_call */
    char name[44];
};

/* The sends that have started, or the receives that have ended, with one peer and one class of tags. A
 * program may use any number of tags, so they are summed. The difference between the two ends tells the tag
 * of what is still under way, and the squares tell whether it is only one. */
struct notes_channel {
    uint64_t key;
    uint64_t count;
    uint64_t tag_sum;
    uint64_t square_sum;
};

struct notes_header {
    uint64_t magic;
    uint64_t changes; /* odd during one. A poll that finds nothing is none */
    uint32_t state;   /* enum notes_state */
    int32_t pid;
    int32_t rank;
    int32_t size;
    uint32_t requests; /* in the table */
    uint32_t last_serial;
    uint8_t is_threaded; /* MPI_THREAD_MULTIPLE */
    uint8_t in_finalize;
};

struct notes {
    struct notes_header header;
    struct notes_thread threads[NOTES_THREADS];
    struct notes_communicator communicators[NOTES_COMMUNICATORS];
    struct notes_operation requests[NOTES_REQUESTS];
    struct notes_channel channels[NOTES_CHANNELS];
};

static inline uint64_t notes_channel_key(uint32_t serial, int peer, int tag, int is_receive)
{
    return (uint64_t)serial << 32 | (uint64_t)(peer & (NOTES_MOST_RANKS - 1)) << 8 |
           (uint64_t)((unsigned)tag % NOTES_TAG_CLASSES) << 1 | (uint64_t)is_receive;
}

static inline uint32_t notes_key_serial(uint64_t key)
{
    return (uint32_t)(key >> 32);
}

static inline int notes_key_peer(uint64_t key)
{
    return (int)(key >> 8 & (NOTES_MOST_RANKS - 1));
}

static inline int notes_key_tag_class(uint64_t key)
{
    return (int)(key >> 1 & 127);
}
