/* Calls that start, complete, cancel and free requests. */
#include <stdlib.h>

#include "watchdog/recorder/follow.h"

/* Up to so many requests of one call are followed on the stack. */
#define FEW_REQUESTS 32

static int add_request(struct call *call, enum operation_kind kind, unsigned position, uint8_t flags)
{
    int result = follow_pass_on(call);
    if (result != 0)
        return result;
    tables_begin();
    struct notes_communicator *communicator = follow_communicator(call);
    struct notes_operation operation = follow_describe(call, communicator, kind, position);
    operation.flags = flags;
    if (!flags)
        follow_post(&operation, communicator);
    tables_add_request(abi_handle_at(*follow_last(call), 0), &operation);
    tables_end();
    return result;
}

int follow_start_send(struct call *call)
{
    return add_request(call, OPERATION_SEND, call->row->peer, 0);
}

int follow_start_receive(struct call *call)
{
    return add_request(call, OPERATION_RECEIVE, call->row->peer, 0);
}

int follow_prepare_send(struct call *call)
{
    return add_request(call, OPERATION_SEND, call->row->peer, OPERATION_PERSISTENT | OPERATION_INACTIVE);
}

int follow_prepare_receive(struct call *call)
{
    return add_request(call, OPERATION_RECEIVE, call->row->peer, OPERATION_PERSISTENT | OPERATION_INACTIVE);
}

/* Its request is noted as the receive. MPICH's status does not tell what a wildcard has matched here. */
int follow_start_exchange(struct call *call)
{
    unsigned source = call->row->communicator - 2U;
    tables_begin();
    struct notes_communicator *communicator = follow_communicator(call);
    struct notes_operation send = follow_describe(call, communicator, OPERATION_SEND, call->row->peer);
    struct notes_operation receive = follow_describe(call, communicator, OPERATION_RECEIVE, source);
    follow_post(&send, communicator);
    if (follow_has_wildcard(&receive))
        follow_count_receive(&receive, communicator, 0);
    tables_end();
    return add_request(call, OPERATION_RECEIVE, source, 0);
}

int follow_start(struct call *call)
{
    int result = follow_pass_on(call);
    int count = call->row->call == RECORDED_Start ? 1 : (int)call->arguments[0];
    tables_begin();
    for (int i = 0; result == 0 && i < count; i++) {
        struct notes_operation *request = tables_find_request(abi_handle_at(*follow_last(call), (size_t)i));
        if (request) {
            request->flags = OPERATION_PERSISTENT;
            follow_post(request, tables_communicator_of(request->communicator));
        }
    }
    tables_end();
    return result;
}

static struct notes_operation *request_at(word pointer)
{
    return pointer ? tables_find_request(abi_handle_at(pointer, 0)) : NULL;
}

int follow_cancel(struct call *call)
{
    tables_begin();
    struct notes_operation *request = request_at(call->arguments[0]);
    /* Another thread may be waiting for it, and would take it for received. */
    if (request)
        request->flags |= OPERATION_CANCELLED;
    else if (notes->header.is_threaded)
        tables_give_up();
    tables_end();
    return follow_pass_on(call);
}

static void lose_counts(const struct notes_operation *request)
{
    struct notes_communicator *communicator = tables_communicator_of(request->communicator);
    if (communicator)
        communicator->flags |= COMMUNICATOR_UNCOUNTED;
}

/* Nobody will learn when a receive that is freed takes its message, or whether a cancellation has worked. */
int follow_free_request(struct call *call)
{
    tables_begin();
    struct notes_operation *request = request_at(call->arguments[0]);
    if (request && !(request->flags & OPERATION_INACTIVE) &&
        (request->kind == OPERATION_RECEIVE || (request->flags & OPERATION_CANCELLED)))
        lose_counts(request);
    if (request)
        tables_remove_request(request);
    tables_end();
    return follow_pass_on(call);
}

/* Where the eight calls that complete requests have their results. 0 stands for none. */
struct completion {
    bool is_poll;
    uint8_t requests; /* after their count, if there is one */
    uint8_t flag, index, count, indices;
};

static const struct completion completions[] = {{false, 0, 0, 0, 0, 0},
                                                [RECORDED_Waitall - RECORDED_Wait] = {false, 1, 0, 0, 0, 0},
                                                [RECORDED_Waitany - RECORDED_Wait] = {false, 1, 0, 2, 0, 0},
                                                [RECORDED_Waitsome - RECORDED_Wait] = {false, 1, 0, 0, 2, 3},
                                                [RECORDED_Test - RECORDED_Wait] = {true, 0, 1, 0, 0, 0},
                                                [RECORDED_Testall - RECORDED_Wait] = {true, 1, 2, 0, 0, 0},
                                                [RECORDED_Testany - RECORDED_Wait] = {true, 1, 3, 2, 0, 0},
                                                [RECORDED_Testsome - RECORDED_Wait] = {true, 1, 0, 0, 2, 3}};

/* The requests of one call, by their index in it. MPI has cleared their handles by the time that it returns.
 */
struct awaited {
    int count;
    struct notes_operation **requests; /* NULL for one that is null, inactive or unknown */
    bool needs_statuses;
};

static void claim(struct call *call, word handles, struct awaited *awaited)
{
    uint8_t waiter = (uint8_t)(call->thread - notes->threads + 1);
    bool awaits_unknown = false;
    for (int i = 0; i < awaited->count; i++) {
        word handle = abi_handle_at(handles, (size_t)i);
        bool is_over = handle == abi.null_request || handle == abi.finished_send;
        struct notes_operation *request = is_over ? NULL : tables_find_request(handle);
        awaits_unknown |= !request && !is_over;
        awaited->requests[i] = request = request && !(request->flags & OPERATION_INACTIVE) ? request : NULL;
        if (!request)
            continue;
        request->waiter = waiter;
        awaited->needs_statuses |= follow_has_wildcard(request) || (request->flags & OPERATION_CANCELLED);
    }
    call->thread->awaits_unknown = awaits_unknown;
}

TABLES_SELDOM static bool was_cancelled(const struct notes_operation *request, word status)
{
    int cancelled = 0;
    if (!status || !ABI_ASK("PMPI_Test_cancelled", status, (word)&cancelled))
        lose_counts(request);
    return cancelled;
}

static void complete(struct notes_operation *request, word status)
{
    struct notes_communicator *communicator = tables_communicator_of(request->communicator);
    if (!(request->flags & OPERATION_CANCELLED) || !was_cancelled(request, status))
        follow_count_receive(request, communicator, status);
    else if (request->kind == OPERATION_SEND && communicator)
        tables_count(communicator, request->peer, request->tag, false, -1);
    request->waiter = 0;
    if (request->flags & OPERATION_PERSISTENT)
        request->flags = OPERATION_PERSISTENT | OPERATION_INACTIVE;
    else
        tables_remove_request(request);
}

static int result_at(const struct call *call, unsigned position, int index)
{
    return ((const int *)call->arguments[position])[index];
}

/* Returns whether any had been under way. An index of MPI_UNDEFINED is negative. */
static bool complete_all(struct call *call, const struct completion *shape, struct awaited *awaited)
{
    int done = shape->flag && !result_at(call, shape->flag, 0) ? 0
               : shape->count                                  ? result_at(call, shape->count, 0)
               : shape->index                                  ? 1
                                                               : awaited->count;
    word statuses = *follow_last(call);
    bool any = false;
    for (int i = 0; i < done; i++) {
        int index = shape->index     ? result_at(call, shape->index, 0)
                    : shape->indices ? result_at(call, shape->indices, i)
                                     : i;
        if (index < 0 || index >= awaited->count || !awaited->requests[index])
            continue;
        if (!any && shape->is_poll)
            tables_mark_change();
        any = true;
        complete(awaited->requests[index],
                 statuses == abi.no_status ? 0 : statuses + (size_t)i * abi.status_size);
        awaited->requests[index] = NULL;
    }
    return any;
}

static void release(const struct awaited *awaited, uint32_t polled)
{
    for (int i = 0; i < awaited->count; i++) {
        if (awaited->requests[i]) {
            awaited->requests[i]->waiter = 0;
            awaited->requests[i]->polled = polled;
        }
    }
}

/* A poll changes the notes only if it completes something. */
static int await_requests(struct call *call, const struct completion *shape, struct awaited *awaited,
                          word spare)
{
    tables_lock();
    if (!shape->is_poll) {
        tables_mark_change();
        call->thread->operations[0].kind = OPERATION_UNUSED;
    }
    claim(call, call->arguments[shape->requests], awaited);
    if (awaited->needs_statuses && *follow_last(call) == abi.no_status)
        *follow_last(call) = spare;
    follow_enter(call);
    if (!shape->is_poll)
        tables_mark_change();
    tables_unlock();
    int result = follow_pass_on(call);
    tables_lock();
    if (!shape->is_poll)
        tables_mark_change();
    follow_leave(call);
    bool changed = (result == 0 && complete_all(call, shape, awaited)) || !shape->is_poll;
    if (shape->is_poll || call->row->pattern == PATTERN_ANY_REQUEST || result != 0)
        release(awaited, changed ? 0 : (uint32_t)notes->header.changes);
    if (changed)
        tables_mark_change();
    else
        follow_note_empty_poll(call);
    tables_unlock();
    return result;
}

int follow_completion(struct call *call)
{
    const struct completion *shape = &completions[call->row->call - RECORDED_Wait];
    struct notes_operation *few[FEW_REQUESTS];
    word few_statuses[FEW_REQUESTS][ABI_LARGEST_STATUS / sizeof(word)];
    struct awaited awaited = {shape->requests ? (int)call->arguments[0] : 1, few, false};
    if (awaited.count <= 0 || !call->arguments[shape->requests])
        return follow_pass_on(call);
    size_t count = (size_t)awaited.count;
    void *many = count > FEW_REQUESTS ? malloc(count * (sizeof(void *) + ABI_LARGEST_STATUS)) : NULL;
    if (count > FEW_REQUESTS && !many) {
        tables_give_up();
        return follow_pass_on(call);
    }
    awaited.requests = many ? many : few;
    int result =
        await_requests(call, shape, &awaited, many ? (word)(awaited.requests + count) : (word)few_statuses);
    if (many)
        free(many);
    return result;
}
