#include "watchdog/report/wording.h"

#include "src/base/duration.h"
#include "src/base/text.h"

char *wording_rank(const struct rank_view *rank)
{
    static const char *const outside[RANK_STATUS_COUNT] = {
        [RANK_UNKNOWN] = "busy",    [RANK_WORKING] = "working",
        [RANK_ASLEEP] = "asleep",   [RANK_DOZING] = "waking now and then",
        [RANK_STOPPED] = "stopped", [RANK_GONE] = "has exited"};
    const char *excuse = rank->excuses & REASONS(STORAGE) ? "waiting for storage"
                         : rank->excuses & REASONS(PEER)  ? "waiting for an outside peer"
                         : rank->excuses & REASONS(INPUT) ? "waiting for input"
                                                          : NULL;
    const char *call = *rank->call ? rank->call : "MPI";
    if (rank->status == RANK_POLLING && !*rank->call && rank->lacks_mpi)
        return g_strdup("polling");
    if (summary_in_mpi(rank->status))
        return g_strconcat(excuse                         ? excuse
                           : rank->status == RANK_POLLING ? "polling"
                                                          : "waiting",
                           " in ", call, NULL);
    if (rank->status == RANK_ASLEEP && !excuse && rank->launch && !rank->lacks_mpi)
        return g_strdup(rank->uses_collectives ? "asleep outside MPI" : "asleep, never entered MPI");
    return g_strdup(excuse && rank->status != RANK_STOPPED ? excuse : outside[rank->status]);
}

static char *name_actor(const struct sign *sign)
{
    g_autofree char *name = text_printable(sign->name, -1);
    g_autofree char *owner =
        sign->rank == SIGN_OF_SCRIPT ? g_strdup("the script") : g_strdup_printf("rank %d", sign->rank);
    switch (sign->actor) {
    case ACTOR_RANK:
        return g_steal_pointer(&owner);
    case ACTOR_THREAD:
        return *name ? g_strdup_printf("thread %s of %s", name, owner)
                     : g_strdup_printf("thread %d of %s", sign->tid, owner);
    case ACTOR_PROCESS:
        return g_strdup_printf("process %s of %s", name, owner);
    default:
        return g_strdup("the job");
    }
}

static char *name_rate(int64_t bytes)
{
    const int64_t kibibyte = 1024;
    return bytes < kibibyte ? g_strdup_printf("%d B/s", (int)MAX(bytes, 1))
           : bytes < kibibyte * kibibyte
               ? g_strdup_printf("%d KiB/s", (int)(bytes / kibibyte))
               : g_strdup_printf("%" G_GINT64_FORMAT " MiB/s", bytes / kibibyte / kibibyte);
}

/* Such as "thread metrics of rank 0 reads 9 KiB/s". */
static char *describe_sign(const struct sign *sign)
{
    static const struct {
        const char *verb;
        bool has_rate;
    } kinds[REASON_COUNT] = {
        [REASON_OUTPUT] = {"prints new lines", false},
        [REASON_READ] = {"reads", true},
        [REASON_WRITE] = {"writes", true},
        [REASON_TCP] = {"sends and receives", true},
        [REASON_COMPUTING] = {"computes", false},
        [REASON_MEMORY] = {"takes up memory at", true},
        [REASON_MPI_CALL] = {"completes MPI calls", false},
        [REASON_OTHER_CALL] = {"completes collective or GPU calls", false},
        [REASON_GPU] = {"has a GPU open", false},
        [REASON_REPEATED_LINES] = {"repeats its last lines", false},
    };
    g_autofree char *actor = name_actor(sign);
    const char *verb = kinds[sign->kind].verb ? kinds[sign->kind].verb : "is active";
    if (sign->kind == REASON_COMPUTING && sign->amount > 0)
        return g_strdup_printf("%s computes at %.3g%% of a core", actor,
                               (double)MAX(sign->amount / 1000, 1) / 10);
    g_autofree char *rate = kinds[sign->kind].has_rate ? name_rate(sign->amount) : NULL;
    return g_strjoin(" ", actor, verb, rate, NULL);
}

char *wording_last_sign(const struct ruling *ruling, int64_t now_us)
{
    const struct sign_of_life *last = &ruling->last;
    if (last->sign.kind == REASON_NONE)
        return NULL;
    g_autofree char *sign = describe_sign(&last->sign);
    g_autofree char *age = duration_format(now_us - last->time_us);
    if (last->is_side && (REASON_BIT(ruling->reason) & REASONS_NOW_AND_THEN) && ruling->reason != REASON_NAP)
        return g_strdup_printf("only sign of life: %s", sign);
    if (!last->is_side && ruling->still_us == 0)
        return g_strdup_printf("sign of progress: %s", sign);
    return g_strdup_printf("last sign of life, %s ago: %s", age, sign);
}

char *wording_finding(const struct ruling *ruling)
{
    const char *why = rules_reason_text(ruling->reason);
    bool limit = ruling->pending == VERDICT_TIME_LIMIT;
    g_autofree char *duration = duration_format(limit                                ? ruling->window_us
                                                : ruling->pending == VERDICT_SILENCE ? ruling->silent_us
                                                                                     : ruling->quiet_us);
    switch (ruling->pending) {
    case VERDICT_TIME_LIMIT:
        return g_strdup_printf("the job has run for %s", duration);
    case VERDICT_SILENCE:
        return g_strdup_printf("the job has printed %s for %s",
                               ruling->counts_progress_lines ? "no --progress line" : "nothing", duration);
    case VERDICT_DEADLOCK:
        return g_strdup_printf("every rank has been held in %s for %s",
                               ruling->waits_outside_mpi ? "a blocking call" : "MPI", duration);
    case VERDICT_LOST:
        return g_strdup_printf("a node is unreachable, and the other ranks have waited for %s", duration);
    case VERDICT_COMPLETED:
        return g_strdup("the job has printed its last line, but does not exit");
    default:
        return g_strdup_printf("%s for %s%s%s",
                               ruling->has_ranks ? "no rank has made progress"
                                                 : "the script has made no progress",
                               duration, why ? "; " : "", why ? why : "");
    }
}
