#include "watchdog/nodes/roster.h"

#include "src/base/duration.h"
#include "tests/unit/unit.h"
#include "watchdog/judge/reasons.h"
#include "watchdog/nodes/frames.h"
#include "watchdog/nodes/starters.h"

static const struct digest two_held = {.processes = 3, .accounted = 2, .size = 4, .statuses[RANK_HELD] = 2};

static void hear(struct roster *roster, struct node *node, struct digest digest, int64_t second)
{
    g_autoptr(json_t) numbers = digest_to_json(&digest);
    roster_hear(roster, node, numbers, second * SECOND_US);
}

static const struct summary *merge(struct roster *roster, int64_t second)
{
    return roster_merge(roster, &(struct summary){.now_us = second * SECOND_US}, &two_held, false);
}

TEST(a_job_is_all_held_only_while_every_node_says_so)
{
    struct roster roster = roster_start(3 * SECOND_US);
    struct node *node = roster_add(&roster, "n2", NULL);
    CU_ASSERT_EQUAL(merge(&roster, 1)->reasons, REASONS(UNSEEN_RANKS));
    hear(&roster, node, two_held, 2);
    CU_ASSERT_EQUAL(reasons_derive(merge(&roster, 2)), REASONS(HELD));
    CU_ASSERT(merge(&roster, 6)->reasons == REASONS(UNSEEN_NODE) && !roster.whole.node_unreachable);
    node->unreachable = true;
    CU_ASSERT(merge(&roster, 7)->node_unreachable);
    hear(&roster, node, two_held, 8);
    CU_ASSERT(merge(&roster, 8)->reasons == 0 && !roster.whole.node_unreachable);
    roster_clear(&roster);
}

TEST(a_nodes_progress_is_never_lost_between_merges_nor_shown_twice)
{
    struct roster roster = roster_start(3 * SECOND_US);
    struct node *node = roster_add(&roster, "n2", NULL);
    struct digest working = two_held;
    working.reasons = REASONS(READ);
    working.main_sign = (struct sign){REASON_READ, ACTOR_THREAD, 3, 77, "loader", 9000};
    hear(&roster, node, working, 1);
    hear(&roster, node, two_held, 1);
    CU_ASSERT_EQUAL(merge(&roster, 1)->reasons, REASONS(READ));
    CU_ASSERT(roster.whole.main_sign.rank == 3 && roster.whole.main_sign.amount == 9000);
    ASSERT_TEXT(roster.whole.main_sign.name, "loader");
    CU_ASSERT_EQUAL(merge(&roster, 2)->reasons, REASONS(RECENT_WORK));
    roster_clear(&roster);
}

TEST(side_activity_on_one_node_is_weighed_by_the_ranks_of_all)
{
    struct roster roster = roster_start(3 * SECOND_US);
    struct digest logging = {
        .reasons = REASONS(SIDE_ACTIVITY), .processes = 3, .accounted = 2, .statuses[RANK_ASLEEP] = 2};
    hear(&roster, roster_add(&roster, "n2", NULL), logging, 1);
    CU_ASSERT_EQUAL(reasons_derive(merge(&roster, 1)), REASONS(SIDE_ACTIVITY) | REASONS(IDLE));
    roster_clear(&roster);
}

struct inbox {
    struct roster roster;
    struct node *node;
    json_t *last;
};

static void on_message(G_GNUC_UNUSED const char *host, json_t *message, void *context)
{
    struct inbox *inbox = context;
    roster_hear(&inbox->roster, inbox->node, json_object_get(message, "digest"), SECOND_US);
    json_decref(inbox->last);
    inbox->last = json_incref(message);
}

static void on_stray(G_GNUC_UNUSED const char *line, G_GNUC_UNUSED size_t length, G_GNUC_UNUSED void *context)
{
}

TEST(messages_survive_banners_and_any_cut_and_a_garbled_one_is_unknown)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(6);
    struct inbox inbox = {.roster = roster_start(SECOND_US)};
    inbox.node = roster_add(&inbox.roster, "n2", NULL);
    struct frames *frames = frames_new(on_message, on_stray, &inbox);
    for (int round = 0; round < 1000; round++) {
        g_autofree char *padding = g_strnfill((gsize)g_rand_int_range(random, 0, 3000), '\n');
        g_autoptr(json_t) sent =
            json_pack("{so ss}", "digest", digest_to_json(&two_held), "padding", padding);
        g_autoptr(GString) lines = g_string_new("Welcome to n2\nno newline");
        frames_encode("n2", sent, lines);
        bool garble = round % 2;
        if (garble)
            strchr(lines->str, '[')[g_rand_int_range(random, 0, 40)] =
                "x\"-{"[g_rand_int_range(random, 0, 4)];
        for (size_t at = 0, length; at < lines->len; at += length) {
            length = (size_t)g_rand_int_range(random, 1, 500);
            length = MIN(length, lines->len - at);
            frames_feed(frames, lines->str + at, length);
        }
        CU_ASSERT_EQUAL(json_equal(inbox.last, sent), !garble);
        CU_ASSERT_EQUAL(merge(&inbox.roster, 1)->reasons, garble ? REASONS(UNSEEN_NODE) : 0);
    }
    json_decref(inbox.last);
    frames_free(frames);
    roster_clear(&inbox.roster);
}

static void assert_ssh(const char *command, const char *expected)
{
    g_auto(GStrv) argv = g_strsplit(command, " ", 0);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    const char *host = starters_parse_ssh(argv, words);
    g_ptr_array_add(words, g_strdup(host ? host : "?"));
    g_ptr_array_add(words, NULL);
    g_autofree char *actual = g_strjoinv(" ", (char **)words->pdata);
    ASSERT_TEXT(actual, expected);
}

TEST(only_the_way_to_connect_is_taken_from_a_launchers_ssh)
{
    assert_ssh("ssh -x node2 orted -mca x", "node2");
    assert_ssh("ssh -qp 2222 -L 1:a:2 -oUser=me n2 -l you orted -p 1", "-p2222 -oUser=me -lyou n2");
    assert_ssh("ssh -- n2 -l x", "n2");
    assert_ssh("ssh -- -oProxyCommand=x", "?");
    assert_ssh("ssh -p", "-p ?");
}
