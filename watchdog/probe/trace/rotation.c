#include "watchdog/probe/trace/rotation.h"

#include "src/base/duration.h"
#include "watchdog/evidence/sample.h"

/* For a thread that spins, and so never sleeps. */
#define RUN_FOR_A_TURN_US (10 * MILLISECOND_US)
/* One in the stop, and one on going back to sleep. */
#define SLEEPS_FOR_A_STOP 2

struct rotation rotation_start(size_t groups, size_t likeliest, uint64_t seed)
{
    size_t first = likeliest % groups;
    return (struct rotation){
        .groups = groups, .likeliest = first, .group = first, .in_cycle = first, .chance = seed};
}

static size_t draw(struct rotation *rotation, size_t choices)
{
    rotation->chance = sample_mix(rotation->chance, 1);
    return (rotation->chance >> 16) % choices;
}

static void pass_on(struct rotation *rotation, int64_t now_us)
{
    rotation->longest_turn_us = MAX(rotation->longest_turn_us, now_us - rotation->began.now_us);
    if (rotation->is_void) {
        rotation->is_void = false;
        return;
    }
    rotation->turns += !rotation->is_extra;
    /* A thread that wakes all the time may send only rarely, and then a turn may miss it. */
    rotation->is_extra = !rotation->outlasted_a_round && draw(rotation, 2) == 0;
    rotation->outlasted_a_round = false;
    /* Each cycle starts by chance, lest the cycles beat with the job. */
    if (!rotation->is_extra)
        rotation->in_cycle = rotation->turns % rotation->groups == 0
                                 ? draw(rotation, rotation->groups)
                                 : (rotation->in_cycle + 1) % rotation->groups;
    rotation->group = rotation->is_extra ? rotation->likeliest : rotation->in_cycle;
}

bool rotation_update(struct rotation *rotation, struct rotation_reading reading)
{
    bool is_over = reading.sleeps > rotation->began.sleeps ||
                   reading.run_us - rotation->began.run_us > RUN_FOR_A_TURN_US;
    if (is_over)
        pass_on(rotation, reading.now_us);
    else
        rotation->outlasted_a_round = true;
    return is_over;
}

void rotation_hand_down(struct rotation *rotation, int64_t now_us)
{
    pass_on(rotation, now_us);
    rotation->began.now_us = now_us;
}

void rotation_discount(struct rotation *rotation, unsigned stops)
{
    rotation->began.sleeps += (int64_t)stops * SLEEPS_FOR_A_STOP;
}

bool rotation_is_unfinished(const struct rotation *rotation, int64_t now_us)
{
    return rotation->longest_turn_us > 0 && rotation->turns < rotation->groups &&
           now_us - rotation->began.now_us <= 2 * rotation->longest_turn_us + SECOND_US / 2;
}
