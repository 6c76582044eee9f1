#include "watchdog/report/wording.h"

#include "src/base/duration.h"

static const struct {
    const char *name;
    const char *of_job;
    const char *of_rank;
} excuses[EXCUSE_COUNT] = {
    [EXCUSE_STORAGE] = {"storage", "it is waiting for storage", "waiting for storage"},
    [EXCUSE_PEER] = {"peer", "it is waiting for a peer outside the job", "waiting for an outside peer"},
    [EXCUSE_INPUT] = {"input", "it is waiting for standard input", "waiting for input"},
    [EXCUSE_RETRANSMITTING] = {"retransmitting", "a TCP connection is retransmitting", NULL},
    [EXCUSE_INIT] = {"init", "all ranks are in MPI_Init", NULL},
    [EXCUSE_FINALIZE] = {"finalize", "all ranks are in MPI_Finalize", NULL},
};

char *wording_rank(const struct rank_view *rank)
{
    static const char *const outside[] = {
        [STANCE_UNKNOWN] = "busy",  [STANCE_WORKING] = "working", [STANCE_ASLEEP] = "asleep",
        [STANCE_DOZING] = "dozing", [STANCE_STOPPED] = "stopped", [STANCE_GONE] = "has exited"};
    const char *excuse = excuses[rank->excuse].of_rank;
    const char *call = *rank->call ? rank->call : "MPI";
    if (summary_in_mpi(rank->stance))
        return g_strconcat(excuse                           ? excuse
                           : rank->stance == STANCE_POLLING ? "polling"
                                                            : "waiting",
                           " in ", call, NULL);
    if (rank->stance == STANCE_ASLEEP && !excuse && rank->launch)
        return g_strdup(rank->uses_mpi ? "asleep outside MPI" : "asleep, never entered MPI");
    return g_strdup(excuse && rank->stance != STANCE_STOPPED ? excuse : outside[rank->stance]);
}

const char *wording_excuse_name(enum excuse excuse)
{
    return excuses[excuse].name;
}

const char *wording_excuse(enum excuse excuse)
{
    return excuses[excuse].of_job;
}

const char *wording_unseen(enum unseen unseen)
{
    static const char *const reasons[UNSEEN_COUNT] = {
        [UNSEEN_BREAKPOINT] = "no hardware breakpoint can be set to tell whether the ranks' MPI calls return",
        [UNSEEN_STACK] = "the stack of a busy rank cannot be read",
        [UNSEEN_PTRACE] = "ptrace is denied, so a busy rank may be working or spinning",
        [UNSEEN_DEBUGGER] = "a debugger is attached to it, or another yawatch",
        [UNSEEN_COUNTERS] = "the counters of some of its processes cannot be read",
        [UNSEEN_RANKS] = "some of its ranks are out of sight, on other hosts",
        [UNSEEN_NODE] = "one of its nodes does not answer",
        [UNSEEN_REMOTE] = "it has started work out of sight, as through ssh or srun",
    };
    return reasons[unseen];
}

char *wording_finding(const struct ruling *ruling)
{
    bool limit = ruling->pending == VERDICT_TIME_LIMIT;
    g_autofree char *duration = duration_format(limit                                ? ruling->window_us
                                                : ruling->pending == VERDICT_SILENCE ? ruling->silent_us
                                                                                     : ruling->quiet_us);
    switch (ruling->pending) {
    case VERDICT_TIME_LIMIT:
        return g_strdup_printf("the job has run for %s", duration);
    case VERDICT_SILENCE:
        return g_strdup_printf("the job has printed nothing for %s", duration);
    case VERDICT_DEADLOCK:
        return g_strdup_printf("every rank has been held in MPI for %s", duration);
    case VERDICT_LOST:
        return g_strdup_printf("a node is unreachable, and the other ranks have waited for %s", duration);
    case VERDICT_COMPLETED:
        return g_strdup("the job has printed its last line, but does not exit");
    default:
        return g_strdup_printf("no rank has made progress for %s%s%s", duration, ruling->excuse ? "; " : "",
                               ruling->excuse ? wording_excuse(ruling->excuse) : "");
    }
}
