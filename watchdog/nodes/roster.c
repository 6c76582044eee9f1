#include "watchdog/nodes/roster.h"

struct tally {
    int64_t accounted;
    int size;
    bool has_unfollowed_work;
};

static void node_free(void *pointer)
{
    g_free(((struct node *)pointer)->name);
    g_free(pointer);
}

struct roster roster_start(int64_t late_us)
{
    return (struct roster){.nodes = g_ptr_array_new_with_free_func(node_free), .late_us = late_us};
}

void roster_clear(struct roster *roster)
{
    g_ptr_array_unref(roster->nodes);
}

struct node *roster_add(struct roster *roster, const char *name, void *link)
{
    struct node *node = g_new(struct node, 1);
    *node = (struct node){.name = g_strdup(name), .link = link};
    g_ptr_array_add(roster->nodes, node);
    return node;
}

void roster_hear(struct roster *roster, struct node *node, const json_t *numbers, int64_t now_us)
{
    struct digest before = node->digest;
    struct digest *digest = &node->digest;
    node->garbled = !digest_from_json(numbers, digest);
    if (node->garbled)
        return;
    if (node->fresh) {
        digest->reasons |= before.reasons;
        sign_keep_larger(&digest->main_sign, &before.main_sign);
        sign_keep_larger(&digest->side_sign, &before.side_sign);
        digest->new_ranks |= before.new_ranks;
        digest->restarted |= before.restarted;
    }
    node->fresh = true;
    node->heard_us = now_us;
    sign_add_writers(&roster->writers, &digest->writers);
    roster->output_bytes += digest->output_bytes;
    roster->library_lines += digest->library_lines;
    roster->counted_us = digest->counted ? now_us : roster->counted_us;
    roster->done_us = digest->done ? now_us : roster->done_us;
}

bool roster_is_silent(const struct roster *roster, const struct node *node, int64_t now_us)
{
    return !node->heard_us || node->garbled || now_us - node->heard_us > roster->late_us;
}

bool roster_misses(const struct roster *roster, const struct node *node, int64_t now_us)
{
    return (node->wanted || node->digest.processes > 0) && roster_is_silent(roster, node, now_us);
}

static void add_digest(struct summary *whole, struct tally *tally, const struct digest *digest, bool fresh)
{
    /* Work that was already counted says only that the node was not stuck when last heard. */
    reason_set counted = fresh ? 0 : digest->reasons & REASONS_MAIN_THREAD;
    whole->reasons |= (digest->reasons & ~counted) | (counted ? REASONS(RECENT_WORK) : 0);
    whole->script_excuses |= digest->script_excuses;
    whole->new_ranks |= fresh && digest->new_ranks;
    whole->restarted |= fresh && digest->restarted;
    whole->waits_outside_mpi |= digest->waits_outside_mpi;
    if (fresh && !whole->main_sign.kind)
        whole->main_sign = digest->main_sign;
    if (!whole->side_sign.kind)
        whole->side_sign = digest->side_sign;
    for (enum rank_status status = 0; status < RANK_STATUS_COUNT; status++)
        whole->statuses[status] += digest->statuses[status];
    tally->accounted += digest->accounted;
    tally->size = MAX(tally->size, digest->size);
    tally->has_unfollowed_work |= digest->has_unfollowed_work;
}

const struct summary *roster_merge(struct roster *roster, const struct summary *local,
                                   const struct digest *own, bool step_pending)
{
    struct summary *whole = &roster->whole;
    struct tally tally = {0};
    bool any_missed = false;
    *whole = (struct summary){.now_us = local->now_us,
                              .since_us = local->since_us,
                              .output = local->output,
                              .launch_ended = local->launch_ended,
                              .program_ended = local->program_ended,
                              .error_is_live = local->error_is_live,
                              .only_script = local->only_script,
                              .ranks = local->ranks};
    add_digest(whole, &tally, own, true);
    roster->own = *own;
    roster->step_pending = step_pending;
    roster->progress = false;
    roster->cost_us = 0;
    for (unsigned i = 0; i < roster->nodes->len; i++) {
        struct node *node = roster->nodes->pdata[i];
        bool missed = roster_misses(roster, node, local->now_us);
        if (!roster_is_silent(roster, node, local->now_us)) {
            add_digest(whole, &tally, &node->digest, node->fresh);
            roster->progress |= (node->digest.reasons & REASONS_MAIN_THREAD) != 0;
            roster->cost_us = MAX(roster->cost_us, node->digest.cost_us);
        }
        any_missed |= missed;
        whole->node_unreachable |= missed && node->unreachable && node->heard_us;
        node->was_fresh = node->fresh;
        node->fresh = false;
    }
    int64_t live = summary_live_ranks(whole);
    roster->ranks_seen |= live > 0;
    bool nothing_found = live == 0 && step_pending;
    whole->reasons |= any_missed                                   ? REASONS(UNSEEN_NODE)
                      : tally.accounted < tally.size               ? REASONS(UNSEEN_RANKS)
                      : tally.has_unfollowed_work || nothing_found ? REASONS(UNSEEN_REMOTE)
                                                                   : 0;
    whole->finalized =
        live > 0 && whole->statuses[RANK_FINALIZE] == live && !(whole->reasons & REASONS_ELSEWHERE);
    whole->output.counted_us = MAX(whole->output.counted_us, roster->counted_us);
    whole->output.done_us = MAX(whole->output.done_us, roster->done_us);
    return whole;
}

void roster_skip(struct roster *roster, int64_t gap_us)
{
    for (unsigned i = 0; i < roster->nodes->len; i++) {
        struct node *node = roster->nodes->pdata[i];
        node->heard_us += node->heard_us ? gap_us : 0;
    }
}
