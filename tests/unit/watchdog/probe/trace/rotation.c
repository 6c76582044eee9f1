#include "watchdog/probe/trace/rotation.h"

#include "src/base/duration.h"
#include "tests/unit/unit.h"

static void wake(struct rotation *rotation, int rounds)
{
    struct rotation_reading reading = rotation->began;
    for (int round = 1; round <= rounds; round++) {
        reading.now_us += SECOND_US;
        reading.sleeps += round == rounds;
        CU_ASSERT_EQUAL(rotation_update(rotation, reading), round == rounds);
    }
    rotation->began = reading;
}

TEST(a_cycle_gives_every_group_one_waking_of_a_thread_that_rarely_wakes)
{
    for (size_t groups = 2; groups <= 16; groups++) {
        struct rotation rotation = rotation_start(groups, groups / 2, groups);
        for (int cycle = 0; cycle < 5; cycle++) {
            unsigned watched = 0;
            for (size_t turn = 0; turn < groups; turn++) {
                CU_ASSERT_EQUAL(rotation_is_unfinished(&rotation, rotation.began.now_us),
                                cycle == 0 && turn > 0);
                watched |= 1U << rotation.group;
                wake(&rotation, 3);
            }
            CU_ASSERT_EQUAL(watched, (1U << groups) - 1);
        }
    }
}

TEST(a_thread_that_always_wakes_is_watched_at_the_likeliest_calls_half_the_time_but_at_all)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct rotation rotation = rotation_start(16, 3, seed);
        unsigned watched = 0;
        int rounds = 0, at_likeliest = 0;
        do {
            watched |= 1U << rotation.group;
            wake(&rotation, 1);
        } while (rotation_is_unfinished(&rotation, rotation.began.now_us));
        CU_ASSERT_EQUAL(watched, 0xffff);
        for (; rounds < 1000; rounds++, wake(&rotation, 1))
            at_likeliest += rotation.group == 3;
        CU_ASSERT(at_likeliest > 450 && at_likeliest < 620);
    }
}

TEST(cycles_do_not_beat_with_a_job_that_skips_wakings)
{
    struct rotation rotation = rotation_start(2, 0, 0);
    unsigned watched_at_even_wakings = 0;
    for (int waking = 0; waking < 40; waking++, wake(&rotation, 3))
        watched_at_even_wakings |= waking % 2 == 0 ? 1U << rotation.group : 0;
    CU_ASSERT_EQUAL(watched_at_even_wakings, 3);
}

TEST(a_turn_ends_by_waking_or_spinning_but_not_by_our_stops)
{
    struct rotation rotation = rotation_start(3, 0, 0);
    rotation_discount(&rotation, 2);
    CU_ASSERT(!rotation_update(&rotation, (struct rotation_reading){SECOND_US, 200, 4}));
    CU_ASSERT(rotation_update(&rotation, (struct rotation_reading){SECOND_US, 200, 5}));
    CU_ASSERT(rotation_update(&rotation, (struct rotation_reading){SECOND_US, 50 * MILLISECOND_US, 0}));
}

TEST(a_turn_without_breakpoints_is_repeated)
{
    struct rotation rotation = rotation_start(1, 0, 0);
    rotation.is_void = true;
    wake(&rotation, 3);
    CU_ASSERT(rotation_is_unfinished(&rotation, rotation.began.now_us));
    wake(&rotation, 3);
    CU_ASSERT(!rotation_is_unfinished(&rotation, rotation.began.now_us));
}

TEST(a_thread_that_has_stopped_waking_holds_nothing_up)
{
    struct rotation rotation = rotation_start(3, 0, 0);
    wake(&rotation, 10);
    CU_ASSERT(rotation_is_unfinished(&rotation, 29 * SECOND_US));
    CU_ASSERT(!rotation_is_unfinished(&rotation, 31 * SECOND_US));
}
