#include "watchdog/report/wait_wording.h"

#include "src/base/text.h"

#define MOST_RANGES 3
#define MOST_RANKS_READ 64
#define MOST_IN_A_CIRCLE 4

static int compare_ranks(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

void wait_wording_append_ranks(GString *text, GArray *ranks, unsigned total)
{
    g_array_sort(ranks, compare_ranks);
    g_string_append(text, total == 1 ? "rank " : "ranks ");
    text_append_ranges(text, &g_array_index(ranks, int, 0), ranks->len, MOST_RANGES);
    bool is_cut = g_str_has_suffix(text->str, "...");
    if (is_cut || total > ranks->len)
        g_string_append_printf(text, "%s (%u in all)", is_cut ? "" : ", ...", total);
}

static bool is_world(const struct notes_communicator *communicator)
{
    return !communicator->made_by && (communicator->flags & COMMUNICATOR_WORLD_ORDER);
}

static void append_communicator(GString *text, const struct notes_communicator *communicator)
{
    g_autofree char *name = text_printable(communicator->name, -1);
    const char *kind = recorded_is_on_file(communicator->made_by)     ? "a file"
                       : recorded_is_on_window(communicator->made_by) ? "a window"
                                                                      : "a communicator";
    if (!*name)
        g_string_append_printf(text, "%s from %s", kind, recorded_rows[communicator->made_by].name);
    else
        g_string_append_printf(
            text, !communicator->made_by && g_str_has_prefix(name, "MPI_COMM_") ? "%s" : "\"%s\"", name);
}

static void append_tag(GString *text, int tag)
{
    if (tag == NOTES_ANY)
        g_string_append(text, "any tag");
    else
        g_string_append_printf(text, "tag %d", tag);
}

static void append_awaited(GString *text, const struct wait_graph *graph, int rank)
{
    unsigned total;
    g_autoptr(GArray) awaited = wait_graph_awaited(graph, rank, MOST_RANKS_READ, &total);
    wait_wording_append_ranks(text, awaited, total);
}

char *wait_wording_rank(const struct wait_graph *graph, int rank)
{
    const struct rank_needs *needs = &graph->edges.ranks[rank];
    const struct need *need = wait_graph_need(graph, rank, 0);
    const struct notes_operation *operation = need->operation;
    bool is_collective = operation->kind == OPERATION_COLLECTIVE;
    bool has_one = wait_graph_need(graph, rank, needs->count - 1)->operation == operation;
    GString *text = g_string_new(recorded_rows[needs->call].name);
    if (has_one && operation->call != needs->call)
        g_string_append_printf(text, " for %s", recorded_rows[operation->call].name);
    if (has_one && !is_collective) {
        g_string_append(text, operation->kind == OPERATION_SEND ? " to " : " from ");
        if (need->set)
            g_string_append(text, "any rank, ");
        else
            g_string_append_printf(text, "%d, ", need->peer);
        append_tag(text, operation->tag);
    }
    if (has_one && !is_world(need->communicator)) {
        g_string_append(text, is_collective ? " on " : ", on ");
        append_communicator(text, need->communicator);
    }
    if (!has_one || is_collective) {
        g_string_append(text, needs->is_any && !has_one ? ", waiting for any of " : ", waiting for ");
        append_awaited(text, graph, rank);
    }
    return g_string_free(text, FALSE);
}

static void append_near_miss(GString *text, const struct wait_finding *finding)
{
    const struct need *need = finding->need;
    g_string_append_printf(text, "rank %d waits for ", finding->rank);
    append_tag(text, need->operation->tag);
    if (need->set)
        g_string_append(text, " from any rank");
    else
        g_string_append_printf(text, " from rank %d", need->peer);
    if (finding->kind == FINDING_COMMUNICATOR_MISMATCH) {
        g_string_append(text, " on ");
        append_communicator(text, need->communicator);
    }
    if (finding->kind == FINDING_TAG_MISMATCH && !need->set)
        g_string_append_printf(text, ", which sent it tag %d", finding->message->tag);
    else if (finding->kind == FINDING_TAG_MISMATCH)
        g_string_append_printf(text, ", but rank %d sent it tag %d", finding->message->sender,
                               finding->message->tag);
    else
        g_string_append_printf(text, ", but rank %d sent it on ", finding->message->sender);
    if (finding->kind == FINDING_COMMUNICATOR_MISMATCH)
        append_communicator(text, finding->message->communicator);
}

static void append_collective_mismatch(GString *text, const struct wait_finding *finding)
{
    const struct call_group *call_groups = finding->call_groups;
    for (int side = 0; side < 2; side++) {
        wait_wording_append_ranks(text, call_groups[side].ranks, call_groups[side].ranks->len);
        g_string_append_printf(text, " called %s", recorded_rows[call_groups[side].call.call].name);
        if (call_groups[0].call.call == call_groups[1].call.call)
            g_string_append_printf(text, " with root %d", call_groups[side].call.root);
        g_string_append(text, side == 0 ? " where " : "");
    }
    g_string_append_printf(text, ", as collective %" G_GUINT64_FORMAT " on ", finding->order + 1);
    append_communicator(text, finding->need->communicator);
}

const char *wait_wording_absence(const struct wait_graph *graph, int rank, bool several)
{
    enum rank_status status = graph->sources.ranks[rank].status;
    if (status == RANK_GONE)
        return several ? "have exited" : "has exited";
    if (status == RANK_STOPPED)
        return several ? "are stopped" : "is stopped";
    if (graph->edges.ranks[rank].in_finalize)
        return several ? "are in MPI_Finalize" : "is in MPI_Finalize";
    return several ? "are outside MPI" : "is outside MPI";
}

static void append_absent(GString *text, const struct wait_graph *graph)
{
    const struct wait_finding *finding = &graph->finding;
    int last = g_array_index(finding->path, int, finding->path->len - 1);
    g_autoptr(GArray) alike = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) first_only = g_array_new(FALSE, FALSE, sizeof(int));
    const GArray *members =
        finding->need->set ? finding->need->set->ranks : g_array_append_val(first_only, last);
    for (unsigned i = 0; i < members->len; i++) {
        int rank = g_array_index(members, int, i);
        if (graph->edges.ranks[rank].waiting == WAITING_ABSENT &&
            g_str_equal(wait_wording_absence(graph, rank, false), wait_wording_absence(graph, last, false)))
            g_array_append_val(alike, rank);
    }
    g_string_append_printf(text, "rank %d waits in %s for ", finding->rank,
                           recorded_rows[graph->edges.ranks[finding->rank].call].name);
    wait_wording_append_ranks(text, alike, alike->len);
    g_string_append_printf(text, ", which %s", wait_wording_absence(graph, last, alike->len > 1));
}

static void append_cycle(GString *text, const int *ranks, unsigned count)
{
    if (count == 1) {
        g_string_append_printf(text, "rank %d waits for itself", ranks[0]);
    } else if (count == 2) {
        g_string_append_printf(text, "ranks %d and %d wait for each other", MIN(ranks[0], ranks[1]),
                               MAX(ranks[0], ranks[1]));
    } else {
        g_string_append_printf(text, "%u ranks wait in a circle: ", count);
        for (unsigned i = 0; i < count; i++)
            if (i < MOST_IN_A_CIRCLE - 1 || i + 1 == count)
                g_string_append_printf(text, "%s%s%d for %d", i ? ", " : "",
                                       i >= MOST_IN_A_CIRCLE ? "..., " : "", ranks[i],
                                       ranks[(i + 1) % count]);
    }
}

/* The message may be meant for a later receive, and its sender be held up by something else. */
static void append_other_cause(GString *text, const struct wait_graph *graph)
{
    const struct wait_finding *finding = &graph->finding;
    int last = g_array_index(finding->path, int, finding->path->len - 1);
    const struct rank_needs *needs = &graph->edges.ranks[last];
    if (finding->loop > 0) {
        g_string_append(text, "; also, ");
        append_cycle(text, &g_array_index(finding->path, int, finding->loop),
                     finding->path->len - (unsigned)finding->loop);
    } else if (needs->waiting == WAITING_ABSENT && !needs->in_finalize) {
        g_string_append_printf(text, "; also, rank %d %s", last, wait_wording_absence(graph, last, false));
    }
}

char *wait_wording_finding(const struct wait_graph *graph)
{
    GString *text = g_string_new(NULL);
    switch (graph->finding.kind) {
    case FINDING_COLLECTIVE_MISMATCH:
        append_collective_mismatch(text, &graph->finding);
        break;
    case FINDING_ABSENT:
        append_absent(text, graph);
        break;
    case FINDING_CYCLE:
        append_cycle(text, &g_array_index(graph->finding.path, int, 0), graph->finding.path->len);
        break;
    default:
        append_near_miss(text, &graph->finding);
        append_other_cause(text, graph);
    }
    return g_string_free(text, FALSE);
}
