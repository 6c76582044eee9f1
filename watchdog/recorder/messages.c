/* Blocking sends and receives, and probes. */
#include "watchdog/recorder/follow.h"

#define POLL_FLAG 3

/* Only a status tells what a wildcard has matched. */
static word provide_status(struct call *call, const struct notes_operation *operation, word *spare)
{
    if (follow_has_wildcard(operation) && *follow_last(call) == abi.no_status)
        *follow_last(call) = (word)spare;
    return *follow_last(call);
}

/* Returns a copy, which the program cannot overwrite. */
static struct notes_operation post(struct call *call, size_t slot, enum operation_kind kind,
                                   unsigned position)
{
    struct notes_communicator *communicator = follow_communicator(call);
    struct notes_operation operation = follow_describe(call, communicator, kind, position);
    follow_post(&operation, communicator);
    struct notes_operation *noted = &call->thread->operations[slot];
    noted->order = operation.order;
    noted->communicator = operation.communicator;
    noted->peer = operation.peer;
    noted->tag = operation.tag;
    noted->kind = operation.kind;
    noted->call = operation.call;
    return operation;
}

static int block_and_end(struct call *call)
{
    int result = follow_block(call);
    follow_end(call);
    return result;
}

int follow_other(struct call *call)
{
    tables_begin();
    call->thread->operations[0] = (struct notes_operation){.kind = OPERATION_UNKNOWN};
    return block_and_end(call);
}

int follow_send(struct call *call)
{
    tables_begin();
    post(call, 0, OPERATION_SEND, call->row->peer);
    return block_and_end(call);
}

int follow_probe(struct call *call)
{
    tables_begin();
    post(call, 0, OPERATION_PROBE, call->row->peer);
    return block_and_end(call);
}

static int receive(struct call *call, unsigned position)
{
    word spare[ABI_LARGEST_STATUS / sizeof(word)];
    struct notes_operation operation = post(call, 0, OPERATION_RECEIVE, position);
    word status = provide_status(call, &operation, spare);
    int result = follow_block(call);
    if (result == 0)
        follow_count_receive(&operation, tables_communicator_of(operation.communicator), status);
    follow_end(call);
    return result;
}

int follow_receive(struct call *call)
{
    tables_begin();
    return receive(call, call->row->peer);
}

int follow_exchange(struct call *call)
{
    tables_begin();
    post(call, 1, OPERATION_SEND, call->row->peer);
    return receive(call, call->row->communicator - 2U);
}

/* MPI_Improbe takes the message that it finds, and MPI_Iprobe leaves it. */
int follow_poll(struct call *call)
{
    word spare[ABI_LARGEST_STATUS / sizeof(word)];
    bool takes = call->row->call == RECORDED_Improbe;
    tables_lock();
    struct notes_operation operation = follow_describe(
        call, follow_communicator(call), takes ? OPERATION_RECEIVE : OPERATION_PROBE, call->row->peer);
    tables_unlock();
    word status = provide_status(call, &operation, spare);
    follow_enter(call);
    int result = follow_pass_on(call);
    follow_leave(call);
    bool found = result == 0 && *(const int *)call->arguments[POLL_FLAG];
    if (found && takes) {
        tables_begin();
        follow_count_receive(&operation, tables_communicator_of(operation.communicator), status);
        follow_end(call);
    } else if (!found) {
        operation.kind = operation.kind == OPERATION_RECEIVE ? OPERATION_PROBE : operation.kind;
        operation.order = notes->header.changes;
        operation.polled = (uint32_t)operation.order;
        call->thread->operations[0] = operation;
        follow_note_empty_poll(call);
    }
    return result;
}
