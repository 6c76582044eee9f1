/* A program has more calls than a thread has breakpoints, so groups of them take turns. A turn lasts until
 * the thread has done something, so one that starts a message whenever it wakes is caught in one cycle. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rotation_reading {
    int64_t now_us;
    int64_t run_us;
    int64_t sleeps; /* how often the thread has given up its core */
};

struct rotation {
    size_t groups;
    size_t likeliest;
    size_t group;    /* whose turn it is */
    size_t in_cycle; /* the same, but for an extra turn of the likeliest */
    bool is_extra;
    size_t turns; /* of the cycle, that are over */
    uint64_t chance;
    struct rotation_reading began; /* this turn */
    bool outlasted_a_round;
    bool is_void; /* its breakpoints could not be set, so it is repeated */
    int64_t longest_turn_us;
};

struct rotation rotation_start(size_t groups, size_t likeliest, uint64_t seed);

/* Once a round. Gives whether the turn has passed on, and BEGAN is then to be set. */
bool rotation_update(struct rotation *rotation, struct rotation_reading reading);

/* The thread has ended, and the next one carries on. */
void rotation_hand_down(struct rotation *rotation, int64_t now_us);

/* Our own stops are no waking. */
void rotation_discount(struct rotation *rotation, unsigned stops);

/* Whether the thread keeps waking, and some group has yet to have its turn. */
bool rotation_is_unfinished(const struct rotation *rotation, int64_t now_us);
