#include "src/record/verdict.h"

#include <glib.h>
#include <sys/wait.h>

static const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_NONE] = "none",           [VERDICT_COMPLETED] = "completed", [VERDICT_FAILED] = "failed",
    [VERDICT_CANCELLED] = "cancelled", [VERDICT_LOST] = "lost",           [VERDICT_STALL] = "stall",
    [VERDICT_DEADLOCK] = "deadlock",   [VERDICT_SILENCE] = "silence",     [VERDICT_TIME_LIMIT] = "time-limit",
};

static const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_NONE] = "none",
    [CAUSE_TRANSPORT] = "transport",
    [CAUSE_APPLICATION] = "application",
    [CAUSE_SETUP] = "setup",
};

static unsigned index_of(const char *name, const char *const *names, unsigned count)
{
    unsigned index = 0;
    while (index < count && (!name || g_ascii_strcasecmp(name, names[index]) != 0))
        index++;
    return index;
}

int verdict_exit_status(int wait_status)
{
    return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : EXIT_SIGNAL_BASE + WTERMSIG(wait_status);
}

const char *verdict_name(enum verdict verdict)
{
    return verdict_names[verdict];
}

const char *verdict_cause_name(enum cause cause)
{
    return cause_names[cause];
}

enum verdict verdict_from_name(const char *name)
{
    enum verdict verdict = index_of(name, verdict_names, VERDICT_COUNT);
    return verdict == VERDICT_COUNT ? VERDICT_NONE : verdict;
}

enum cause verdict_cause_from_name(const char *name)
{
    return index_of(name, cause_names, CAUSE_COUNT);
}

bool verdict_is_hang(enum verdict verdict)
{
    return verdict == VERDICT_STALL || verdict == VERDICT_DEADLOCK || verdict == VERDICT_SILENCE;
}

bool verdict_allows_rerun(enum verdict verdict, enum cause cause, bool finalized)
{
    if (finalized || cause == CAUSE_APPLICATION || cause == CAUSE_SETUP)
        return false;
    return verdict_is_hang(verdict) || verdict == VERDICT_LOST ||
           (verdict == VERDICT_FAILED && cause == CAUSE_TRANSPORT);
}
