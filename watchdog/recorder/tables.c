#include "watchdog/recorder/tables.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HANDLES (4 * NOTES_COMMUNICATORS)
/* The program's own files keep the numbers that they would have had. */
#define LOWEST_DESCRIPTOR 500

struct notes *notes;
bool tables_need_lock;

static bool lock;
static struct {
    word handle;
    uint32_t serial; /* 0 while unused */
} handles[HANDLES];
static struct {
    word handle;
    struct notes_communicator *communicator;
} last_used;

struct notes *tables_create(enum notes_state state)
{
    /* A file that is too large for the limit would end the program with SIGXFSZ. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(struct notes))
        return NULL;
    int fd = (int)syscall(SYS_memfd_create, NOTES_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct notes *created =
        fd >= 0 && ftruncate(fd, sizeof *created) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0
            ? mmap(NULL, sizeof *created, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
            : MAP_FAILED;
    if (fd >= 0 && (created == MAP_FAILED || fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR) >= 0))
        close(fd);
    if (created == MAP_FAILED)
        return NULL;
    created->header = (struct notes_header){.state = state, .pid = getpid()};
    return created;
}

void tables_take_lock(void)
{
    while (__atomic_test_and_set(&lock, __ATOMIC_ACQUIRE))
        sched_yield();
}

void tables_release_lock(void)
{
    __atomic_clear(&lock, __ATOMIC_RELEASE);
}

TABLES_SELDOM struct notes_thread *tables_claim_thread(void)
{
    int errno_before = errno;
    struct notes_thread *thread = notes->threads;
    tables_take_lock();
    while (thread < notes->threads + NOTES_THREADS && thread->tid &&
           syscall(SYS_tgkill, getpid(), thread->tid, 0) == 0)
        thread++;
    if (thread < notes->threads + NOTES_THREADS) {
        *thread = (struct notes_thread){.tid = (int32_t)syscall(SYS_gettid)};
    } else {
        thread = NULL;
        tables_give_up();
    }
    tables_release_lock();
    errno = errno_before;
    return thread;
}

/* The index of HANDLE, or of an unused slot for it if IS_NEW; else HANDLES. */
TABLES_SELDOM static size_t find_handle(word handle, bool is_new)
{
    uint64_t hash = tables_hash(0, handle);
    for (size_t i = 0; i < TABLES_WINDOW; i++) {
        size_t index = (hash + i) % HANDLES;
        if (is_new ? !handles[index].serial : handles[index].serial && handles[index].handle == handle)
            return index;
    }
    return HANDLES;
}

struct notes_communicator *tables_find_communicator(word handle)
{
    handle &= abi.handle_mask;
    if (__builtin_expect(handle == last_used.handle, true))
        return last_used.communicator;
    size_t index = find_handle(handle, false);
    last_used.handle = handle;
    return last_used.communicator = index < HANDLES ? tables_communicator_of(handles[index].serial) : NULL;
}

static bool is_live(uint32_t serial)
{
    const struct notes_communicator *communicator = tables_communicator_of(serial);
    return communicator && !(communicator->flags & COMMUNICATOR_FREED);
}

/* A freed one stays until its slot's turn comes again, since another rank may still wait on it. */
void tables_add_communicator(word handle, struct notes_communicator communicator)
{
    tables_free_communicator(handle);
    size_t index = find_handle(handle, true);
    for (int tries = 0; index < HANDLES && tries < NOTES_COMMUNICATORS; tries++) {
        communicator.serial = ++notes->header.last_serial;
        struct notes_communicator *slot = &notes->communicators[communicator.serial % NOTES_COMMUNICATORS];
        if (communicator.serial && !is_live(slot->serial)) {
            *slot = communicator;
            handles[index].handle = handle;
            handles[index].serial = communicator.serial;
            return;
        }
    }
}

void tables_free_communicator(word handle)
{
    last_used.handle = 0;
    last_used.communicator = NULL;
    size_t index = find_handle(handle, false);
    struct notes_communicator *communicator =
        index < HANDLES ? tables_communicator_of(handles[index].serial) : NULL;
    if (communicator)
        communicator->flags |= COMMUNICATOR_FREED;
    if (index < HANDLES)
        handles[index].serial = 0;
}

/* A new channel takes an unused slot, or else that of a freed communicator's. */
TABLES_SELDOM static struct notes_channel *find_channel(uint64_t key, uint64_t hash)
{
    struct notes_channel *spare = NULL;
    for (size_t i = 0; i < TABLES_WINDOW; i++) {
        struct notes_channel *channel = &notes->channels[(hash + i) % NOTES_CHANNELS];
        if (channel->key == key)
            return channel;
        if (!channel->key || (!spare && !is_live(notes_key_serial(channel->key))))
            spare = channel;
        if (!channel->key)
            break;
    }
    struct notes_communicator *former = spare ? tables_communicator_of(notes_key_serial(spare->key)) : NULL;
    if (former)
        former->flags |= COMMUNICATOR_UNCOUNTED;
    if (spare)
        *spare = (struct notes_channel){.key = key};
    return spare;
}

uint64_t tables_count(struct notes_communicator *communicator, int peer, int tag, bool is_receive, int step)
{
    uint64_t key = notes_channel_key(communicator->serial, peer, tag, is_receive);
    uint64_t hash = tables_hash(0, key);
    struct notes_channel *channel = &notes->channels[hash % NOTES_CHANNELS];
    if (__builtin_expect(channel->key != key, false) && !(channel = find_channel(key, hash))) {
        communicator->flags |= COMMUNICATOR_UNCOUNTED;
        return 0;
    }
    communicator->messages += (uint64_t)step;
    channel->tag_sum += (uint64_t)step * (uint64_t)tag;
    channel->square_sum += (uint64_t)step * (uint64_t)tag * (uint64_t)tag;
    return channel->count += (uint64_t)step;
}

struct notes_operation *tables_find_request(word handle)
{
    uint64_t hash = tables_hash(0, handle);
    for (size_t i = 0; i < TABLES_WINDOW; i++) {
        struct notes_operation *request = &notes->requests[(hash + i) % NOTES_REQUESTS];
        /* MPI may reuse a handle for another thread before its waiter has come back to us. */
        if (request->handle == handle && request->kind &&
            (!request->waiter || request->kind == OPERATION_DONE))
            return request;
    }
    return NULL;
}

void tables_add_request(word handle, const struct notes_operation *operation)
{
    if (handle == abi.finished_send)
        return;
    uint64_t hash = tables_hash(0, handle);
    for (size_t i = 0; i < TABLES_WINDOW; i++) {
        struct notes_operation *request = &notes->requests[(hash + i) % NOTES_REQUESTS];
        if (!request->kind) {
            /* By its fields, since a wide copy would wait for the narrow stores that have just made them. */
            *request = (struct notes_operation){
                handle,         operation->order,        operation->communicator,   operation->peer,
                operation->tag, .kind = operation->kind, .flags = operation->flags, .call = operation->call};
            notes->header.requests++;
            return;
        }
        if (request->handle != handle || (request->waiter && request->kind != OPERATION_DONE))
            continue;
        /* A receive has a handle of its own, so one of the two has ended where we did not see it. */
        if (request->kind == OPERATION_RECEIVE || operation->kind == OPERATION_RECEIVE)
            break;
        request->kind = OPERATION_DONE;
        request->sharers++;
        return;
    }
    tables_give_up();
}

void tables_remove_request(struct notes_operation *request)
{
    if (request->sharers > 0) {
        request->sharers--;
    } else if (request->kind) {
        request->kind = OPERATION_UNUSED;
        notes->header.requests--;
    }
}
