#include "watchdog/nodes/roster.h"

#include "watchdog/evidence/ranks.h"

struct tally {
    int64_t stances[STANCE_COUNT];
    int64_t live;
    int64_t accounted;
    int size;
    bool has_stray_work;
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
        digest->progress = MAX(digest->progress, before.progress);
        digest->new_ranks |= before.new_ranks;
    }
    node->fresh = true;
    node->heard_us = now_us;
    roster->written += digest->written;
    roster->output_bytes += digest->output_bytes;
    roster->noise_lines += digest->noise_lines;
    roster->repeat_us = digest->repeated ? now_us : roster->repeat_us;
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
    /* Progress that was already counted says only that the node was not stuck when last heard. */
    whole->progress =
        MAX(whole->progress, fresh ? digest->progress : MIN(digest->progress, PROGRESS_PRESUMED));
    whole->unseen = MAX(whole->unseen, digest->unseen);
    whole->may_wake |= digest->may_wake;
    whole->may_message |= digest->may_message;
    whole->new_ranks |= fresh && digest->new_ranks;
    summary_keep_stronger(&whole->excuse, digest->excuse);
    for (enum stance stance = 0; stance < STANCE_COUNT; stance++) {
        tally->stances[stance] += digest->stances[stance];
        tally->live += stance == STANCE_GONE ? 0 : digest->stances[stance];
    }
    tally->accounted += digest->accounted;
    tally->size = MAX(tally->size, digest->size);
    tally->has_stray_work |= digest->has_stray_work;
}

const struct summary *roster_merge(struct roster *roster, const struct summary *local,
                                   const struct digest *own, bool step_pending)
{
    struct summary *whole = &roster->whole;
    struct tally tally = {0};
    bool any_missed = false;
    *whole = *local;
    whole->excuse = EXCUSE_NONE;
    add_digest(whole, &tally, own, true);
    roster->progress = false;
    for (unsigned i = 0; i < roster->nodes->len; i++) {
        struct node *node = roster->nodes->pdata[i];
        bool missed = roster_misses(roster, node, local->now_us);
        if (!roster_is_silent(roster, node, local->now_us)) {
            add_digest(whole, &tally, &node->digest, node->fresh);
            roster->progress |= node->digest.progress == PROGRESS_SHOWN;
        }
        any_missed |= missed;
        whole->node_unreachable |= missed && node->unreachable && node->heard_us;
        node->fresh = false;
    }
    roster->ranks_seen |= tally.live > 0;
    bool nothing_found = tally.live == 0 && (step_pending || !roster->ranks_seen);
    whole->elsewhere = any_missed                              ? UNSEEN_NODE
                       : tally.accounted < tally.size          ? UNSEEN_RANKS
                       : tally.has_stray_work || nothing_found ? UNSEEN_REMOTE
                                                               : UNSEEN_NOTHING;
    ranks_conclude(whole, tally.stances, whole->elsewhere == UNSEEN_NOTHING);
    whole->output.repeat_us = MAX(whole->output.repeat_us, roster->repeat_us);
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
