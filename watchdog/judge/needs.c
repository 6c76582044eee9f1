#include "watchdog/judge/needs.h"

/* One thread's call. */
struct search {
    const struct needs_sources *sources;
    int rank;
    GArray *needs;
    bool is_any;
    unsigned operations;
    unsigned without_edge; /* they may be complete, or only slow */
    bool has_unknown;
};

static struct need *need_at(const GArray *needs, unsigned index)
{
    return &g_array_index(needs, struct need, index);
}

static void add_collective(struct search *search, struct need need, const struct member_group *peers)
{
    const struct notes_operation *operation = need.operation;
    enum pattern pattern = recorded_rows[operation->call].pattern;
    const struct rank_set *missing =
        collectives_missing(search->sources->collectives, peers, need.communicator, operation);
    search->has_unknown |= !missing;
    if (!missing || missing->ranks->len == 0)
        return;
    need.set = missing;
    need.is_unmatched = true;
    need.is_certain = pattern == PATTERN_ALL_MEMBERS ||
                      (pattern == PATTERN_TO_ROOT && operation->peer == need.communicator->rank);
    g_array_append_val(search->needs, need);
    /* The others that are missing may or may not stand between it and the root. */
    need.peer = pattern == PATTERN_FROM_ROOT && missing->lacks_root
                    ? memberships_member(peers, operation->peer).rank
                    : missing->mismatched_rank;
    need.set = NULL;
    if (!need.is_certain && need.peer != NO_RANK) {
        need.is_certain = true;
        g_array_append_val(search->needs, need);
    }
}

static void add_message(struct search *search, struct need need, const struct member_group *peers)
{
    const struct needs_sources *sources = search->sources;
    enum partner partner = matching_find(sources->matching, search->rank, need.operation);
    need.peer = memberships_member(peers, need.operation->peer).rank;
    need.set = need.operation->peer == NOTES_ANY ? collectives_anyone(sources->collectives, peers) : NULL;
    need.is_unmatched = need.is_certain = partner == PARTNER_NONE;
    /* A call with one operation can wait for nobody else. */
    bool has_no_other = search->operations == 1 &&
                        (partner == PARTNER_UNKNOWN ||
                         (need.peer != NO_RANK && sources->ranks[need.peer].status == RANK_STOPPED));
    if ((need.peer != NO_RANK || need.set) && (partner == PARTNER_NONE || has_no_other))
        g_array_append_val(search->needs, need);
    else
        search->has_unknown |= partner != PARTNER_FOUND;
}

static void add_operation(struct search *search, const struct notes_operation *operation)
{
    const struct needs_sources *sources = search->sources;
    const struct notes_communicator *entry =
        rank_notes_communicator(sources->ranks[search->rank].notes, operation->communicator);
    const struct member_group *peers = entry ? memberships_peers(sources->memberships, entry) : NULL;
    struct need need = {.operation = operation, .communicator = entry, .peer = NO_RANK};
    bool is_buffered =
        operation->kind == OPERATION_SEND && recorded_rows[operation->call].pattern == PATTERN_NONE;
    unsigned before = search->needs->len;
    if (!peers || operation->kind == OPERATION_UNKNOWN || (operation->flags & OPERATION_CANCELLED))
        search->has_unknown = true;
    else if (operation->kind == OPERATION_COLLECTIVE)
        add_collective(search, need, peers);
    else if (!is_buffered)
        add_message(search, need, peers);
    search->without_edge += search->needs->len == before;
}

static bool may_be_buffered(const struct need *need)
{
    return need->operation->kind == OPERATION_SEND &&
           recorded_rows[need->operation->call].pattern == PATTERN_SEND;
}

/* A small send completes without its receive. So a send is an edge only if the call can wait for nothing
 * else. */
static void drop_buffered_sends(struct search *search, unsigned first)
{
    GArray *needs = search->needs;
    bool has_other = search->has_unknown;
    for (unsigned i = first; i < needs->len; i++)
        has_other |=
            !may_be_buffered(need_at(needs, i)) || need_at(needs, i)->peer != need_at(needs, first)->peer;
    unsigned kept = first;
    for (unsigned i = first; i < needs->len; i++) {
        struct need need = *need_at(needs, i);
        need.is_certain &= !may_be_buffered(&need) || search->without_edge == 0;
        if (!has_other || !may_be_buffered(&need))
            *need_at(needs, kept++) = need;
    }
    g_array_set_size(needs, kept);
}

static bool is_under_way(const struct notes_operation *operation)
{
    return operation->kind > OPERATION_DONE && !(operation->flags & OPERATION_INACTIVE);
}

/* Those of the call that a thread is held in, or else of its polls since anything last changed. */
static GPtrArray *operations_of(const struct rank_notes *notes, unsigned index, bool polls)
{
    const struct notes_thread *thread = &rank_notes_threads(notes)[index];
    uint32_t now = (uint32_t)notes->header.changes;
    GPtrArray *operations = g_ptr_array_new();
    for (const struct notes_operation *own = thread->operations; own < thread->operations + 2; own++)
        if (is_under_way(own) && (!polls || own->polled == now))
            g_ptr_array_add(operations, (void *)own);
    for (size_t i = 0; i < notes->requests; i++) {
        const struct notes_operation *request = &rank_notes_requests(notes)[i];
        if (is_under_way(request) && (polls ? request->polled == now : request->waiter == index + 1))
            g_ptr_array_add(operations, (void *)request);
    }
    return operations;
}

/* Returns whether all that could end the thread's wait is among the needs, or has to come with them. */
static bool add_thread(struct search *search, unsigned index, enum recorded_call call)
{
    const struct rank_notes *notes = search->sources->ranks[search->rank].notes;
    enum pattern pattern = recorded_rows[call].pattern;
    bool polls = !rank_notes_call_blocks(call);
    bool takes_requests = pattern == PATTERN_ALL_REQUESTS || pattern == PATTERN_ANY_REQUEST;
    g_autoptr(GPtrArray) operations = operations_of(notes, index, polls);
    unsigned first = search->needs->len;
    search->is_any = pattern == PATTERN_ANY_REQUEST || (polls && call != RECORDED_Testall);
    search->has_unknown = takes_requests && rank_notes_threads(notes)[index].awaits_unknown;
    search->operations = operations->len + search->has_unknown;
    search->without_edge = 0;
    for (unsigned i = 0; i < operations->len; i++)
        add_operation(search, operations->pdata[i]);
    if (!search->is_any)
        drop_buffered_sends(search, first);
    /* What it has no edge for could end the wait just as well. */
    if (search->is_any && (search->has_unknown || search->without_edge > 0))
        g_array_set_size(search->needs, first);
    return search->needs->len > first && !polls;
}

/* RECORDED_NONE for a thread that neither is held nor polls. */
static enum recorded_call call_of(const struct traced_rank *rank, const struct notes_thread *thread)
{
    bool may_poll =
        rank->status == RANK_POLLING || rank->status == RANK_DOZING || rank->status == RANK_UNKNOWN;
    if (rank_notes_call_blocks(thread->call))
        return thread->call;
    return may_poll && thread->polled == (uint32_t)rank->notes->header.changes &&
                   !rank_notes_call_blocks(thread->poll)
               ? thread->poll
               : RECORDED_NONE;
}

struct rank_needs needs_find(const struct needs_sources *sources, int rank, GArray *needs)
{
    const struct traced_rank *traced = &sources->ranks[rank];
    const struct rank_notes *notes = traced->notes;
    enum rank_status status = traced->status;
    struct rank_needs found = {.first = needs->len};
    struct search search = {.sources = sources, .rank = rank, .needs = needs};
    bool is_away =
        status == RANK_ASLEEP || status == RANK_WORKING || status == RANK_STOPPED || status == RANK_GONE;
    bool is_sure = true;
    unsigned callers = 0;
    for (unsigned i = 0; notes && !is_away && i < notes->threads; i++) {
        enum recorded_call call = call_of(traced, &rank_notes_threads(notes)[i]);
        /* Another thread may send what is missing. */
        is_sure &= call ? add_thread(&search, i, call) : !notes->header.is_threaded;
        found.call = found.call ? found.call : call;
        callers += call != RECORDED_NONE;
    }
    found.count = needs->len - found.first;
    found.is_any = search.is_any || callers > 1;
    found.in_finalize = callers == 0 && (status == RANK_FINALIZE || (notes && notes->header.in_finalize));
    for (unsigned i = found.first; !is_sure && i < needs->len; i++)
        need_at(needs, i)->is_certain = false;
    bool is_absent = is_away || found.in_finalize || (status == RANK_DOZING && notes && callers == 0);
    found.waiting = is_absent ? WAITING_ABSENT : found.count > 0 ? WAITING_FOR_RANKS : WAITING_UNKNOWN;
    return found;
}
