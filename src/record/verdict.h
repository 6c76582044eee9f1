/* How an attempt ended and why, and the exit statuses that tell it. */
#pragma once

#include <stdbool.h>

enum verdict {
    VERDICT_NONE,
    VERDICT_COMPLETED,
    VERDICT_FAILED,
    VERDICT_CANCELLED,
    VERDICT_LOST,
    VERDICT_STALL,
    VERDICT_DEADLOCK,
    VERDICT_SILENCE,
    VERDICT_TIME_LIMIT,
    VERDICT_COUNT,
};

enum cause {
    CAUSE_NONE,
    CAUSE_TRANSPORT,
    CAUSE_APPLICATION,
    CAUSE_SETUP,
    CAUSE_COUNT,
};

enum {
    EXIT_OUTPUT_LOST = 1, /* as most programs give for a failed write */
    EXIT_REAPED_FOR_GOOD = 70,
    EXIT_REAPED = 75,
    EXIT_TIME_LIMIT = 124,
    EXIT_OWN_ERROR = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128,
};

/* As a shell would give it. */
int verdict_exit_status(int wait_status);

const char *verdict_name(enum verdict verdict);
const char *verdict_cause_name(enum cause cause);

/* VERDICT_NONE and CAUSE_COUNT for NULL or an unknown name. Letter case does not matter. */
enum verdict verdict_from_name(const char *name);
enum cause verdict_cause_from_name(const char *name);

/* Whether it says that the job had stopped working: stall, deadlock or silence. */
bool verdict_is_hang(enum verdict verdict);

/* Whether running the job again may help. FINALIZED: all its ranks had reached MPI_Finalize. */
bool verdict_allows_rerun(enum verdict verdict, enum cause cause, bool finalized);

/* The queue sets it for a supervisor whose job has deadlocked in an earlier attempt. */
#define VERDICT_AFTER_DEADLOCK_VARIABLE "YAWATCH_AFTER_DEADLOCK"
