#include "tests/unit/watchdog/judge/fake_notes.h"

#include <string.h>

struct fake_notes fake_notes_new(int size)
{
    struct fake_notes job = {size, g_new(struct fake_rank, size), g_new0(struct traced_rank, size),
                             g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    for (int rank = 0; rank < size; rank++)
        job.fakes[rank] = (struct fake_rank){
            .thread.tid = 1,
            .communicators = {{1, FAKE_WORLD, COMMUNICATOR_WORLD_ORDER, rank, size, .name = "MPI_COMM_WORLD"},
                              {2, FAKE_HALO, COMMUNICATOR_WORLD_ORDER, rank, size,
                               .made_by = RECORDED_Comm_dup, .name = "halo"}},
            .requests = g_array_new(FALSE, FALSE, sizeof(struct notes_operation)),
            .channels = g_array_new(FALSE, FALSE, sizeof(struct notes_channel))};
    return job;
}

void fake_notes_clear(struct fake_notes *job)
{
    for (int rank = 0; rank < job->size; rank++) {
        g_array_unref(job->fakes[rank].requests);
        g_array_unref(job->fakes[rank].channels);
    }
    g_free(job->fakes);
    g_free(job->ranks);
    g_ptr_array_unref(job->blocks);
}

static uint64_t count(struct fake_rank *fake, unsigned communicator, int peer, int tag, bool is_receive)
{
    struct notes_channel fresh = {notes_channel_key(communicator, peer, tag, is_receive)};
    unsigned at = 0;
    while (at < fake->channels->len &&
           g_array_index(fake->channels, struct notes_channel, at).key < fresh.key)
        at++;
    if (at == fake->channels->len || g_array_index(fake->channels, struct notes_channel, at).key != fresh.key)
        g_array_insert_val(fake->channels, at, fresh);
    struct notes_channel *channel = &g_array_index(fake->channels, struct notes_channel, at);
    fake->communicators[communicator - 1].messages++;
    channel->tag_sum += (uint64_t)tag;
    channel->square_sum += (uint64_t)tag * (uint64_t)tag;
    return ++channel->count;
}

void fake_notes_message(struct fake_notes *job, int sender, int receiver, int tag, unsigned communicator,
                        bool is_received)
{
    if (sender != NO_RANK)
        count(&job->fakes[sender], communicator, receiver, tag, false);
    if (is_received)
        count(&job->fakes[receiver], communicator, MAX(sender, 0), tag, true);
}

static uint64_t take_place(struct notes_communicator *communicator, enum recorded_call call, int root)
{
    communicator->history[communicator->collectives % NOTES_HISTORY] = (struct notes_collective){root, call};
    return communicator->collectives++;
}

void fake_notes_pass(struct fake_notes *job, int rank, enum recorded_call call, int root)
{
    take_place(&job->fakes[rank].communicators[0], call, root);
}

void fake_notes_call(struct fake_notes *job, int rank, enum recorded_call call, int peer, int tag,
                     unsigned communicator)
{
    struct fake_rank *fake = &job->fakes[rank];
    const char *name = recorded_rows[call].name;
    struct notes_operation operation = {.communicator = communicator, .peer = peer, .tag = tag, .call = call};
    operation.kind = call >= RECORDED_Barrier ? OPERATION_COLLECTIVE
                     : strstr(name, "end")    ? OPERATION_SEND
                                              : OPERATION_RECEIVE;
    operation.order = operation.kind == OPERATION_COLLECTIVE
                          ? take_place(&fake->communicators[communicator - 1], call, peer)
                      : operation.kind == OPERATION_SEND ? count(fake, communicator, peer, tag, false)
                                                         : (fake->changes += 2);
    if (g_str_has_prefix(name, "MPI_I")) {
        g_array_append_val(fake->requests, operation);
    } else {
        fake->thread.call = call;
        fake->thread.operations[0] = operation;
    }
}

void fake_notes_wait(struct fake_notes *job, int rank, enum recorded_call call)
{
    job->fakes[rank].thread.call = call;
    for (unsigned i = 0; i < job->fakes[rank].requests->len; i++)
        g_array_index(job->fakes[rank].requests, struct notes_operation, i).waiter = 1;
}

void fake_notes_pack(struct fake_notes *job)
{
    for (int rank = (int)job->blocks->len; rank < job->size; rank++) {
        const struct fake_rank *fake = &job->fakes[rank];
        struct rank_notes head = {{NOTES_MAGIC, fake->changes + 2, NOTES_RECORDING, .rank = rank,
                                   .size = job->size, .requests = fake->requests->len,
                                   .in_finalize = fake->in_finalize},
                                  1,
                                  2,
                                  fake->requests->len,
                                  fake->channels->len};
        GByteArray *block = g_byte_array_new();
        g_byte_array_append(block, (const guint8 *)&head, sizeof head);
        g_byte_array_append(block, (const guint8 *)&fake->thread, sizeof fake->thread);
        g_byte_array_append(block, (const guint8 *)fake->communicators, sizeof fake->communicators);
        if (head.requests > 0)
            g_byte_array_append(block, (const guint8 *)fake->requests->data,
                                head.requests * sizeof(struct notes_operation));
        if (head.channels > 0)
            g_byte_array_append(block, (const guint8 *)fake->channels->data,
                                head.channels * sizeof(struct notes_channel));
        g_ptr_array_add(job->blocks, g_byte_array_free_to_bytes(block));
    }
}

struct wait_graph *fake_notes_graph(struct fake_notes *job)
{
    fake_notes_pack(job);
    for (int rank = 0; rank < job->size; rank++)
        job->ranks[rank].notes =
            job->ranks[rank].status == RANK_GONE ? NULL : rank_notes_check(job->blocks->pdata[rank]);
    return wait_graph_new(job->ranks, job->size);
}
