/* What the recorder does around each kind of call. */
#pragma once

#include "watchdog/recorder/tables.h"

struct call {
    word arguments[ABI_ARGUMENTS];
    const struct recorded_row *row;
    abi_function *next;
    struct notes_thread *thread; /* NULL for a call that is not to be noted */
};

/* Each passes the call on, and returns its result. Only the first three are run without a thread. */
typedef int follow_fn(struct call *call);
follow_fn follow_init, follow_finalize, follow_free;
follow_fn follow_collective, follow_start_collective, follow_duplicate, follow_start_duplicate, follow_derive,
    follow_assemble, follow_close, follow_name;
follow_fn follow_other, follow_send, follow_receive, follow_exchange, follow_probe, follow_poll;
follow_fn follow_start_send, follow_start_receive, follow_start_exchange, follow_prepare_send,
    follow_prepare_receive, follow_start, follow_cancel, follow_free_request, follow_completion;

static inline word *follow_last(struct call *call)
{
    return &call->arguments[call->row->arity - 1];
}

static inline struct notes_communicator *follow_communicator(const struct call *call)
{
    return tables_find_communicator(call->arguments[call->row->communicator]);
}

/* Six arguments go in registers, and most calls have at most one more. */
static inline int follow_call_next(const struct call *call)
{
    typedef int takes_six(word, word, word, word, word, word);
    typedef int takes_seven(word, word, word, word, word, word, word);
    const word *a = call->arguments;
    void (*next)(void) = (void (*)(void))call->next;
    if (call->row->arity <= 6)
        return ((takes_six *)next)(a[0], a[1], a[2], a[3], a[4], a[5]);
    if (call->row->arity == 7)
        return ((takes_seven *)next)(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
    return abi_call(call->next, a);
}

/* What a call that has failed has done is not known. But healthy programs try to open files that are not
 * there. */
static inline int follow_pass_on(const struct call *call)
{
    int result = follow_call_next(call);
    if (result != 0 && !recorded_is_on_file(call->row->call))
        tables_give_up();
    return result;
}

static inline void follow_enter(const struct call *call)
{
    call->thread->call = call->row->call;
}

static inline void follow_leave(const struct call *call)
{
    call->thread->call = RECORDED_NONE;
}

/* It ends the change that the caller has begun, and begins another when the call has returned. */
static inline int follow_block(const struct call *call)
{
    follow_enter(call);
    tables_end();
    int result = follow_pass_on(call);
    tables_begin();
    follow_leave(call);
    return result;
}

static inline void follow_end(const struct call *call)
{
    call->thread->operations[0].kind = call->thread->operations[1].kind = OPERATION_UNUSED;
    tables_end();
}

/* The call's operation of this KIND, with the peer and the tag at POSITION. Nothing is counted yet. */
static inline struct notes_operation follow_describe(const struct call *call,
                                                     const struct notes_communicator *communicator,
                                                     enum operation_kind kind, unsigned position)
{
    int peer = (int)call->arguments[position];
    return (struct notes_operation){.kind = peer == abi.no_process ? OPERATION_DONE
                                            : communicator         ? (uint8_t)kind
                                                                   : OPERATION_UNKNOWN,
                                    .call = call->row->call,
                                    .communicator = communicator ? communicator->serial : 0,
                                    .peer = peer == abi.any_source ? NOTES_ANY : peer,
                                    .tag = (int)call->arguments[position + 1]};
}

/* COMMUNICATOR is the operation's, here and below, or NULL. */
static inline void follow_post(struct notes_operation *operation, struct notes_communicator *communicator)
{
    operation->order = operation->kind == OPERATION_SEND && communicator
                           ? tables_count(communicator, operation->peer, operation->tag, false, 1)
                           : notes->header.changes;
}

static inline bool follow_has_wildcard(const struct notes_operation *operation)
{
    return operation->kind == OPERATION_RECEIVE &&
           (operation->peer == NOTES_ANY || operation->tag == ABI_ANY_TAG);
}

/* A receive has ended. STATUS is needed only for a wildcard, and 0 if there is none to be had. */
static inline void follow_count_receive(const struct notes_operation *operation,
                                        struct notes_communicator *communicator, word status)
{
    const int *envelope = (const int *)(status + abi.source_in_status);
    if (!communicator || operation->kind != OPERATION_RECEIVE)
        return;
    if (!follow_has_wildcard(operation))
        tables_count(communicator, operation->peer, operation->tag, true, 1);
    else if (status)
        tables_count(communicator, envelope[0], envelope[1], true, 1);
    else
        communicator->flags |= COMMUNICATOR_UNCOUNTED;
}

static inline void follow_note_empty_poll(const struct call *call)
{
    call->thread->poll = call->row->call;
    call->thread->polled = (uint32_t)notes->header.changes;
}
