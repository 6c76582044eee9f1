/* The rank's notes, as the recorder writes them. The program could overwrite them too, so every index that is
 * read from them is masked. */
#pragma once

#include "watchdog/recorder/abi.h"

/* An entry of a hash table lies within so many slots of its hash, so none needs a mark when it is removed. */
#define TABLES_WINDOW 16

/* For what is not worth a copy in every wrapper. */
#define TABLES_SELDOM __attribute__((noinline))

extern struct notes *notes; /* NULL unless we are recording */
extern bool tables_need_lock;

/* Creates the file. It is kept also when STATE is a refusal, to tell why. */
struct notes *tables_create(enum notes_state state);

/* The slot for a thread's first call, or NULL if all are taken. */
struct notes_thread *tables_claim_thread(void);

void tables_take_lock(void);
void tables_release_lock(void);

static inline void tables_lock(void)
{
    if (__builtin_expect(tables_need_lock, false))
        tables_take_lock();
}

static inline void tables_unlock(void)
{
    if (__builtin_expect(tables_need_lock, false))
        tables_release_lock();
}

/* Before and after a change, while the lock is held. */
static inline void tables_mark_change(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    notes->header.changes++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void tables_begin(void)
{
    tables_lock();
    tables_mark_change();
}

static inline void tables_end(void)
{
    tables_mark_change();
    tables_unlock();
}

static inline uint64_t tables_hash(uint64_t hash, uint64_t number)
{
    hash = (hash ^ number) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static inline void tables_give_up(void)
{
    notes->header.state = NOTES_LOST;
}

/* NULL for one that we do not know, or no longer. */
struct notes_communicator *tables_find_communicator(word handle);
static inline struct notes_communicator *tables_communicator_of(uint32_t serial)
{
    struct notes_communicator *communicator = &notes->communicators[serial % NOTES_COMMUNICATORS];
    return serial && communicator->serial == serial ? communicator : NULL;
}

void tables_add_communicator(word handle, struct notes_communicator communicator);
void tables_free_communicator(word handle);

/* Counts a message in its channel, or takes it back with a STEP of -1. Returns the channel's count. */
uint64_t tables_count(struct notes_communicator *communicator, int peer, int tag, bool is_receive, int step);

/* NULL for one that we do not know, or that another call is completing. */
struct notes_operation *tables_find_request(word handle);
void tables_add_request(word handle, const struct notes_operation *operation);
void tables_remove_request(struct notes_operation *request);
