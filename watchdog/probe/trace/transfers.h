/* Remembers which threads make large blocking transfers. While such a thread runs, /proc does not tell
 * whether it is inside one, and a stop would cut that short. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct transfers;

/* A thread's CPU time, in clock ticks. */
struct cpu_ticks {
    int64_t user;
    int64_t system;
};

struct cpu_ticks transfers_read_ticks(int tid);

/* Whether a thread that went from BEFORE to AFTER has spent time outside the kernel, and so left any call. */
bool transfers_ran_in_user_mode(struct cpu_ticks before, struct cpu_ticks after);

struct transfers *transfers_new(void);
void transfers_free(struct transfers *transfers);

/* The thread was seen asleep in a transfer. */
void transfers_note_blocked(struct transfers *transfers, int tid, struct cpu_ticks ticks, int64_t now_us);

/* A stop has cut its transfer short. It is left alone for a while, which doubles each time. */
void transfers_note_cut(struct transfers *transfers, int tid, int64_t now_us);

/* Whether transfers_forbid_stop might be true, which saves reading the ticks of all other threads. */
bool transfers_knows(const struct transfers *transfers, int tid);
bool transfers_forbid_stop(struct transfers *transfers, int tid, struct cpu_ticks ticks, int64_t now_us);

void transfers_forget_old(struct transfers *transfers, int64_t now_us);
