#include "tests/unit/unit.h"
#include "tests/unit/watchdog/judge/fake_notes.h"
#include "watchdog/judge/slow_ranks.h"
#include "watchdog/report/diagnosis.h"
#include "watchdog/report/wait_json.h"

#define ANY NOTES_ANY
#define CALL(rank, name, peer, tag) fake_notes_call(&job, rank, RECORDED_##name, peer, tag, FAKE_WORLD)
#define WAIT(rank, name) fake_notes_wait(&job, rank, RECORDED_##name)
#define SENT(sender, receiver, tag) fake_notes_message(&job, sender, receiver, tag, FAKE_WORLD, false)

static json_t *evidence_of(struct fake_notes *job)
{
    json_t *evidence = json_pack("{s[] s[] s[] sn}", "ranks", "signatures", "suspects", "finding");
    for (int rank = 0; rank < job->size; rank++)
        json_array_append_new(
            json_object_get(evidence, "ranks"),
            json_pack("{si ss ss sn}", "rank", rank, "host", "node3", "doing", "waiting", "waits_for"));
    struct wait_graph *graph = fake_notes_graph(job);
    wait_json_add_graph(evidence, graph);
    wait_graph_free(graph);
    return evidence;
}

/* Each rank's edges, the finding, and whether it is proven. It ends the job. */
static void assert_graph(struct fake_notes *job, const char *expected)
{
    g_autoptr(json_t) evidence = evidence_of(job);
    g_autoptr(GString) text = g_string_new(NULL);
    for (int rank = 0; rank < job->size; rank++) {
        const json_t *entry = json_array_get(json_object_get(evidence, "ranks"), (size_t)rank);
        g_autofree char *edges =
            json_dumps(json_object_get(entry, "waits_for"), JSON_COMPACT | JSON_ENCODE_ANY);
        g_string_append_printf(text, "%s ", edges);
    }
    const json_t *finding = json_object_get(evidence, "finding");
    g_string_append_printf(text, "%s%s", json_is_object(finding) ? json_get_text(finding, "text") : "none",
                           json_is_true(json_object_get(finding, "proven")) ? "; proven" : "");
    ASSERT_TEXT(text->str, expected);
    fake_notes_clear(job);
}

TEST(a_message_that_is_under_way_gives_no_edge)
{
    struct fake_notes job = fake_notes_new(2);
    CALL(0, Send, 1, 5), CALL(1, Recv, ANY, ANY);
    assert_graph(&job, "null null none");
    job = fake_notes_new(2);
    CALL(0, Allreduce, ANY, 0), CALL(1, Allreduce, ANY, 0);
    assert_graph(&job, "null null none");
}

TEST(one_message_serves_only_the_first_of_two_equal_receives)
{
    struct fake_notes job = fake_notes_new(2);
    SENT(0, 1, 5), CALL(1, Irecv, 0, 5), CALL(1, Recv, 0, 5), CALL(0, Barrier, ANY, 0);
    assert_graph(&job, "[1] [0] ranks 0 and 1 wait for each other; proven");
}

TEST(a_send_is_an_edge_only_where_its_call_waits_for_nothing_else)
{
    struct fake_notes job = fake_notes_new(2);
    CALL(0, Send, 1, 5), CALL(1, Send, 0, 5);
    assert_graph(&job, "[1] [0] ranks 0 and 1 wait for each other; proven");
    job = fake_notes_new(3);
    CALL(0, Isend, 1, 5), CALL(0, Isend, 2, 5), WAIT(0, Waitall);
    CALL(1, Isend, 0, 6), CALL(1, Irecv, 2, 6), WAIT(1, Waitall);
    CALL(2, Issend, 0, 7), CALL(2, Irecv, 1, 7), WAIT(2, Waitall);
    assert_graph(&job, "null [2] [0,1] ranks 1 and 2 wait for each other");
}

TEST(tags_that_share_a_class_are_told_apart_or_left_in_doubt)
{
    struct fake_notes job = fake_notes_new(2);
    SENT(0, 1, G_MAXINT), SENT(0, 1, G_MAXINT), CALL(1, Recv, 0, G_MAXINT - 13),
        job.fakes[0].in_finalize = true;
    assert_graph(&job,
                 "[] [0] rank 1 waits for tag 2147483634 from rank 0, which sent it tag 2147483647; proven");
    job = fake_notes_new(2);
    SENT(0, 1, 0), SENT(0, 1, 26), CALL(1, Recv, 0, 13), job.fakes[0].in_finalize = true;
    assert_graph(&job, "[] null none");
}

TEST(a_mismatch_proves_nothing_while_the_sender_may_still_send)
{
    struct fake_notes job = fake_notes_new(2);
    fake_notes_message(&job, 0, 1, 5, FAKE_HALO, false), CALL(1, Recv, 0, 5);
    assert_graph(
        &job,
        "null [0] rank 1 waits for tag 5 from rank 0 on MPI_COMM_WORLD, but rank 0 sent it on \"halo\"");
}

TEST(an_early_message_does_not_hide_what_holds_its_sender_up)
{
    struct fake_notes job = fake_notes_new(3);
    SENT(1, 0, 2), CALL(0, Recv, 1, 1), CALL(1, Recv, 2, 0), CALL(2, Recv, 1, 0);
    assert_graph(&job, "[1] [2] [1] rank 0 waits for tag 1 from rank 1, which sent it tag 2; also, ranks 1 "
                       "and 2 wait for each other; proven");
    job = fake_notes_new(2);
    SENT(1, 0, 2), CALL(0, Recv, 1, 1), job.ranks[1].status = RANK_ASLEEP;
    assert_graph(
        &job, "[1] [] rank 0 waits for tag 1 from rank 1, which sent it tag 2; also, rank 1 is outside MPI");
}

TEST(a_wait_for_any_rank_is_stuck_only_if_all_are)
{
    struct fake_notes job = fake_notes_new(3);
    CALL(0, Recv, ANY, 1), CALL(1, Recv, 0, 2);
    assert_graph(&job, "[1,2] [0] null none");
    job = fake_notes_new(3);
    CALL(0, Irecv, 1, 1), CALL(0, Irecv, 2, 1), WAIT(0, Waitany), CALL(1, Recv, 0, 2), CALL(2, Recv, 0, 2);
    assert_graph(&job, "[1,2] [0] [0] ranks 0 and 1 wait for each other; proven");
}

TEST(a_broadcast_whose_root_has_come_may_only_be_slow)
{
    struct fake_notes job = fake_notes_new(3);
    CALL(0, Bcast, 0, 0), CALL(1, Bcast, 0, 0), CALL(2, Recv, 1, 9);
    assert_graph(&job, "[2] [2] [1] ranks 1 and 2 wait for each other");
}

TEST(ranks_that_parted_some_collectives_ago_are_found)
{
    struct fake_notes job = fake_notes_new(3);
    fake_notes_pass(&job, 0, RECORDED_Bcast, 0), CALL(0, Barrier, ANY, 0), CALL(1, Bcast, 2, 0),
        CALL(2, Bcast, 2, 0);
    assert_graph(&job, "[1,2] [0] [0] rank 0 called MPI_Bcast with root 0 where ranks 1-2 called MPI_Bcast "
                       "with root 2, as collective 1 on MPI_COMM_WORLD; proven");
}

TEST(the_waits_lead_to_a_rank_that_is_absent)
{
    struct fake_notes job = fake_notes_new(4);
    CALL(0, Barrier, ANY, 0), CALL(1, Barrier, ANY, 0), job.ranks[2].status = job.ranks[3].status = RANK_GONE;
    assert_graph(&job, "[2,3] [2,3] [] [] rank 0 waits in MPI_Barrier for ranks 2-3, which have exited");
    job = fake_notes_new(2);
    CALL(0, Barrier, ANY, 0), CALL(1, Barrier, ANY, 0), job.ranks[1].status = RANK_STOPPED;
    assert_graph(&job, "[1] [] rank 0 waits in MPI_Barrier for rank 1, which is stopped");
    job = fake_notes_new(2);
    CALL(0, Recv, 1, 0), job.fakes[1].in_finalize = true;
    assert_graph(&job, "[1] [] rank 0 waits in MPI_Recv for rank 1, which is in MPI_Finalize");
}

TEST(counts_that_miss_some_sends_give_no_edge_for_a_request)
{
    struct fake_notes job = fake_notes_new(2);
    fake_notes_message(&job, NO_RANK, 1, 3, FAKE_WORLD, true);
    CALL(1, Irecv, 0, 4), CALL(1, Irecv, 0, 5), WAIT(1, Waitall), CALL(0, Barrier, ANY, 0);
    assert_graph(&job, "[1] null none");
}

TEST(a_circle_of_10000_ranks_fits_one_screen)
{
    struct fake_notes job = fake_notes_new(10000);
    for (int rank = 0; rank < job.size; rank++)
        CALL(rank, Recv, (rank + 1) % job.size, rank);
    g_autoptr(json_t) evidence = evidence_of(&job);
    g_autoptr(json_t) lines = diagnosis_of_verdict("deadlock", "all are held", evidence);
    ASSERT_TEXT(json_string_value(json_array_get(lines, 0)),
                "deadlock: 10000 ranks wait in a circle: 0 for 1, 1 for 2, 2 for 3, ..., 9999 for 0");
    CU_ASSERT(json_array_size(lines) <= 4);
    CU_ASSERT(json_array_size(json_object_get(json_object_get(evidence, "finding"), "core")) <= 8);
    fake_notes_clear(&job);
}

static void damage(GRand *rand, GPtrArray *blocks)
{
    GBytes **block = (GBytes **)&blocks->pdata[g_rand_int_range(rand, 0, (int)blocks->len)];
    gsize size;
    unsigned char *bytes = g_bytes_unref_to_data(*block, &size);
    for (int count = g_rand_int_range(rand, 1, 4); count > 0; count--)
        bytes[g_rand_int_range(rand, 0, (int)size)] =
            (unsigned char)(g_rand_boolean(rand) ? g_rand_int(rand) : g_rand_int_range(rand, 0, 8));
    *block = g_bytes_new_take(
        bytes, g_rand_int_range(rand, 0, 50) ? size : (gsize)g_rand_int_range(rand, 0, (int)size));
}

TEST(damaged_notes_never_lead_out_of_the_job)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(4);
    int unknown = 0;
    for (int trial = 0; trial < 20000; trial++) {
        struct fake_notes job = fake_notes_new(4);
        SENT(0, 1, 71), CALL(0, Bcast, 1, 0), CALL(1, Recv, ANY, 17), CALL(2, Ssend, 3, 1);
        CALL(3, Ibarrier, ANY, 0), CALL(3, Irecv, 0, 2), CALL(3, Isend, 1, 2), WAIT(3, Waitall);
        fake_notes_pack(&job);
        damage(rand, job.blocks);
        g_autoptr(json_t) evidence = evidence_of(&job);
        for (int rank = 0; rank < job.size; rank++) {
            const json_t *edges = json_object_get(
                json_array_get(json_object_get(evidence, "ranks"), (size_t)rank), "waits_for");
            unknown += !job.ranks[rank].notes;
            CU_ASSERT(job.ranks[rank].notes || json_is_null(edges));
            CU_ASSERT(json_integer_value(json_array_get(edges, json_array_size(edges) - 1)) < job.size);
        }
        fake_notes_clear(&job);
    }
    CU_ASSERT(unknown > 5000);
}

/* PERCENTS of time in MPI, up to one that is negative. */
static void assert_slow(const int *percents, const char *expected)
{
    g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(struct rank_share));
    for (int rank = 0; percents[rank] >= 0; rank++)
        g_array_append_vals(shares, &(struct rank_share){rank, percents[rank] / 100.0}, 1);
    struct slowness slowness = slow_ranks_find(shares);
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < slowness.ranks->len; i++)
        g_string_append_printf(text, "%d ", g_array_index(slowness.ranks, int, i));
    if (text->len > 0)
        g_string_append_printf(text, "cost %.0f", slowness.cost * 100);
    ASSERT_TEXT(text->str, expected);
    g_array_unref(slowness.ranks);
}

TEST(slow_ranks_are_the_few_that_the_rest_wait_for)
{
    assert_slow((const int[]){80, 0, 80, 80, -1}, "1 cost 60");
    assert_slow((const int[]){66, 2, -1}, "1 cost 32");
    assert_slow((const int[]){5, 12, 3, 9, -1}, "");
    assert_slow((const int[]){95, 90, 99, 80, -1}, "");
    assert_slow((const int[]){99, 2, 3, 1, -1}, "");
    assert_slow((const int[]){0, -1}, "");
}
