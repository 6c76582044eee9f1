#include "src/cloud/planner.h"

#include <string.h>

#include "src/base/duration.h"
#include "src/cloud/results.h"
#include "src/record/json.h"
#include "tests/unit/unit.h"

#define MINUTE_US (60 * SECOND_US)

static const struct cloud_policy usual = {.max_nodes = 5,
                                          .cores = 4,
                                          .price = 2,
                                          .idle_us = 2 * MINUTE_US,
                                          .boot_us = 10 * MINUTE_US,
                                          .call_us = MINUTE_US,
                                          .lag_us = MINUTE_US,
                                          .poll_us = 10 * SECOND_US};

/* A fleet whose lists are answered only where a test says so. */
struct scene {
    struct fleet *fleet;
    struct node_use use;
    struct demand jobs[10];
    struct planner_input input;
};

static struct node_use use_of(G_GNUC_UNUSED const struct rented_node *node, void *scene)
{
    return ((struct scene *)scene)->use;
}

static void add_cloud(struct scene *scene, const char *name, struct cloud_policy policy)
{
    int cloud = fleet_configure(scene->fleet, name, &policy);
    results_listed(scene->fleet, cloud, &(struct reply){.outcome = REPLY_DONE, .complete = true},
                   scene->input.now_us);
}

static void begin(struct scene *scene, struct cloud_policy policy)
{
    *scene = (struct scene){fleet_new("test"),
                            {.idle = true, .free_cores = 4},
                            .input = {MINUTE_US, scene->jobs, 0, use_of, scene}};
    add_cloud(scene, "a", policy);
}

/* JOBS has a digit for each job's cores. ACTIONS has a letter for each but a list: Create, Set up, dRain,
 * Delete. */
static void plan(struct scene *scene, int64_t later_us, const char *jobs, const char *actions)
{
    scene->input.now_us += later_us;
    scene->input.job_count = strlen(jobs);
    for (size_t i = 0; jobs[i]; i++)
        scene->jobs[i] = (struct demand){.cores = jobs[i] - '0', .clouds = DEMAND_ANY_CLOUD};
    int64_t wake_us;
    g_autoptr(GArray) planned = planner_plan(scene->fleet, &scene->input, &wake_us);
    g_autoptr(GString) letters = g_string_new(NULL);
    for (unsigned i = 0; i < planned->len; i++)
        if (g_array_index(planned, struct action, i).kind != ACTION_LIST)
            g_string_append_c(letters, "LCSRD"[g_array_index(planned, struct action, i).kind]);
    ASSERT_TEXT(letters->str, actions);
}

static void answer_create(struct scene *scene, unsigned node, enum reply_outcome outcome)
{
    struct reply_server server = {.id = "1", .address = "192.0.2.1"};
    g_autofree char *name = g_strdup(fleet_node(scene->fleet, node)->name);
    results_created(scene->fleet, name, &(struct reply){outcome, "no quota", .servers = &server},
                    scene->input.now_us);
}

static void bring_up_one(struct scene *scene)
{
    plan(scene, 0, "0", "C");
    answer_create(scene, 0, REPLY_DONE);
    plan(scene, 0, "0", "S");
    results_set_up(scene->fleet, fleet_node(scene->fleet, 0)->name, 4, NULL, scene->input.now_us);
    plan(scene, 0, "", "");
}

static void assert_reason(const struct scene *scene, int job, const char *reason)
{
    g_autofree char *explained = planner_explain(scene->fleet, &scene->jobs[job], scene->input.now_us);
    ASSERT_TEXT(explained, reason);
}

TEST(jobs_are_packed_and_nodes_on_their_way_count)
{
    struct scene scene;
    begin(&scene, usual);
    plan(&scene, 0, "220319", "CCC");
    plan(&scene, SECOND_US, "220319", "");
    assert_reason(&scene, 0, "a: a node is on its way");
    assert_reason(&scene, 5, "a: its nodes have only 4 cores");
    plan(&scene, 0, "000000", "CC");
    assert_reason(&scene, 5, "a: max_nodes (5) is reached");
    fleet_free(scene.fleet);
}

TEST(one_node_shows_how_many_cores_an_unknown_type_has)
{
    struct scene scene;
    struct cloud_policy policy = usual;
    policy.cores = 0;
    begin(&scene, policy);
    plan(&scene, 0, "444", "C");
    answer_create(&scene, 0, REPLY_DONE);
    results_set_up(scene.fleet, fleet_node(scene.fleet, 0)->name, 4, NULL, scene.input.now_us);
    plan(&scene, 0, "444", "CC");
    fleet_free(scene.fleet);
}

TEST(the_higher_priority_fills_first_and_a_failing_cloud_is_passed_over)
{
    struct scene scene;
    struct cloud_policy preferred = usual;
    preferred.priority = 1;
    begin(&scene, usual);
    add_cloud(&scene, "b", preferred);
    plan(&scene, 0, "0", "C");
    CU_ASSERT_EQUAL(fleet_node(scene.fleet, 0)->cloud, 1);
    answer_create(&scene, 0, REPLY_REFUSED);
    plan(&scene, 0, "0", "C");
    CU_ASSERT_EQUAL(fleet_node(scene.fleet, 0)->cloud, 0);
    fleet_free(scene.fleet);
}

TEST(refusals_back_off_and_then_one_node_tries)
{
    struct scene scene;
    begin(&scene, usual);
    plan(&scene, 0, "00", "CC");
    answer_create(&scene, 0, REPLY_REFUSED);
    answer_create(&scene, 0, REPLY_REFUSED);
    plan(&scene, 29 * SECOND_US, "00", "");
    assert_reason(&scene, 0, "a: no quota (next try in 1s)");
    plan(&scene, SECOND_US, "00", "C");
    answer_create(&scene, 0, REPLY_REFUSED);
    plan(&scene, 59 * SECOND_US, "00", "");
    plan(&scene, SECOND_US, "00", "C");
    fleet_free(scene.fleet);
}

TEST(a_node_past_its_boot_deadline_is_deleted_and_named)
{
    struct scene scene;
    begin(&scene, usual);
    plan(&scene, 0, "0", "C");
    answer_create(&scene, 0, REPLY_DONE);
    results_set_up(scene.fleet, fleet_node(scene.fleet, 0)->name, 0, "key refused", scene.input.now_us);
    plan(&scene, 10 * MINUTE_US, "0", "R");
    assert_reason(&scene, 0, "a: a node was not up within 10m00s: key refused (next try in 30s)");
    plan(&scene, 0, "0", "D");
    fleet_free(scene.fleet);
}

TEST(an_idle_node_goes_unless_a_job_fits_and_even_then_not_for_ever)
{
    struct scene scene;
    begin(&scene, usual);
    bring_up_one(&scene);
    plan(&scene, 2 * MINUTE_US - 1, "", "");
    plan(&scene, MINUTE_US, "1", "");
    plan(&scene, 10 * MINUTE_US, "1", "R");
    fleet_free(scene.fleet);
}

TEST(a_started_hour_is_used_up_unless_the_user_wants_the_node_gone)
{
    struct scene scene;
    struct cloud_policy policy = usual;
    policy.billing_us = 60 * MINUTE_US;
    begin(&scene, policy);
    bring_up_one(&scene);
    plan(&scene, 54 * MINUTE_US, "", "");
    CU_ASSERT_DOUBLE_EQUAL(fleet_cloud_cost(scene.fleet, 0, scene.input.now_us), 2, 1e-9);
    CU_ASSERT_DOUBLE_EQUAL(fleet_cloud_cost(scene.fleet, 0, scene.input.now_us + 7 * MINUTE_US), 4, 1e-9);
    struct fleet *kept = fleet_copy(scene.fleet);
    scene.input.return_idle = true;
    plan(&scene, 0, "", "R");
    fleet_free(scene.fleet);
    scene.fleet = kept;
    scene.input.return_idle = false;
    plan(&scene, MINUTE_US, "", "R");
    fleet_free(scene.fleet);
}

TEST(an_unfit_node_is_replaced_at_once_and_deleted_only_when_idle)
{
    struct scene scene;
    begin(&scene, usual);
    bring_up_one(&scene);
    scene.use = (struct node_use){.unfit = true, .free_cores = 3};
    plan(&scene, 0, "1", "RC");
    plan(&scene, MINUTE_US, "1", "");
    scene.use.idle = true;
    plan(&scene, 0, "1", "D");
    fleet_free(scene.fleet);
}

TEST(only_complete_lists_that_agree_for_long_enough_mean_that_a_node_is_gone)
{
    struct scene scene;
    begin(&scene, usual);
    bring_up_one(&scene);
    scene.use.idle = false;
    const struct reply lists[] = {{REPLY_UNKNOWN},
                                  {REPLY_DONE},
                                  {REPLY_DONE},
                                  {REPLY_DONE, .complete = true},
                                  {REPLY_DONE, .complete = true}};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        CU_ASSERT_EQUAL(fleet_node(scene.fleet, 0)->phase, NODE_READY);
        plan(&scene, 20 * MINUTE_US, "", "");
        results_listed(scene.fleet, 0, &lists[i], scene.input.now_us);
    }
    CU_ASSERT_EQUAL(fleet_node(scene.fleet, 0)->phase, NODE_DRAINING);
    fleet_free(scene.fleet);
}

TEST(a_new_server_with_a_deleted_ones_id_is_not_taken_for_it)
{
    struct scene scene;
    begin(&scene, usual);
    bring_up_one(&scene);
    plan(&scene, 3 * MINUTE_US, "", "R");
    plan(&scene, 0, "", "D");
    results_deleted(scene.fleet, fleet_node(scene.fleet, 0)->name, &(struct reply){.outcome = REPLY_DONE},
                    scene.input.now_us);
    plan(&scene, 0, "0", "C");
    answer_create(&scene, 1, REPLY_DONE);
    struct reply_server server = {.id = "1"};
    g_autofree char *label = fleet_label(scene.fleet, 0);
    FLEET_SET_TEXT(server.label, label);
    FLEET_SET_TEXT(server.name, fleet_node(scene.fleet, 1)->name);
    struct reply list = {REPLY_DONE, .complete = true, .servers = &server, .server_count = 1};
    results_listed(scene.fleet, 0, &list, scene.input.now_us);
    plan(&scene, 2 * MINUTE_US, "0", "S");
    results_listed(scene.fleet, 0, &list, scene.input.now_us);
    plan(&scene, MINUTE_US, "0", "");
    CU_ASSERT_EQUAL(scene.fleet->nodes->len, 1);
    ASSERT_TEXT(fleet_node(scene.fleet, 0)->name, server.name);
    fleet_free(scene.fleet);
}

TEST(a_cloud_whose_servers_never_come_up_is_given_up_but_not_one_that_refuses)
{
    struct scene scene;
    struct cloud_policy policy = usual;
    policy.most_failed_boots = 2;
    begin(&scene, policy);
    for (int i = 0; i < 3; i++) {
        plan(&scene, 60 * MINUTE_US, "0", "C");
        answer_create(&scene, 0, REPLY_REFUSED);
    }
    for (unsigned i = 0; i < 2; i++) {
        plan(&scene, 60 * MINUTE_US, "0", i ? "DC" : "C");
        answer_create(&scene, i, REPLY_DONE);
        plan(&scene, 10 * MINUTE_US, "0", "R");
    }
    plan(&scene, 600 * MINUTE_US, "0", "D");
    plan(&scene, 600 * MINUTE_US, "0", "");
    assert_reason(&scene, 0,
                  "a: its nodes keep failing, so none is rented until yaqueued --replace: a node was not up "
                  "within 10m00s");
    fleet_free(scene.fleet);
}

TEST(stored_fleet_of_format_1_open_and_nothing_in_them_is_lost)
{
    g_autoptr(json_t) stored = json_load_file(SRCDIR "/tests/fixtures/fleet-format-1.json", 0, NULL);
    g_autoptr(Fleet) fleet = fleet_from_json(stored, NULL);
    g_assert(fleet);
    CU_ASSERT_EQUAL(fleet_find(fleet, "yaw-012345-7")->phase, NODE_DRAINING);
    g_autoptr(json_t) again = fleet_to_json(fleet);
    CU_ASSERT(json_equal(stored, again));
    json_object_set_new(json_array_get(json_object_get(stored, "nodes"), 0), "cloud", json_integer(1));
    CU_ASSERT_PTR_NULL(fleet_from_json(stored, NULL));
}
