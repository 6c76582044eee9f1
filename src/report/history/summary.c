#include "src/report/history/summary.h"

#include "src/base/duration.h"
#include "src/queue/protocol/wire.h"
#include "src/report/history/breakdown.h"
#include "src/report/history/hang.h"
#include "src/report/history/quota.h"
#include "src/report/history/trend.h"
#include "src/report/input/source.h"

#define HOUR_S 3600.0

static const struct {
    const char *name;
    unsigned most_of_one_owner;
} kinds[BY_COUNT] = {
    [BY_USER] = {"user", 1000},       [BY_ACCOUNT] = {"account", 1000}, [BY_PARTITION] = {"partition", 1000},
    [BY_PROGRAM] = {"program", 1000}, [BY_NODE] = {"node", 20000},
};

struct summary {
    size_t most_jobs;
    struct figures total;
    double from;
    double until;
    struct trend trend;
    struct breakdown *breakdowns[BY_COUNT];
    json_t *worst_jobs;
    json_t *spared_jobs;
};

/* One job, while its attempts are added up. */
struct run {
    const json_t *job;
    struct figures figures;
    GHashTable *nodes; /* of struct figures, by host */
    double cores;
    double hung_s;
    const struct result *last;
    const struct result *hung;           /* its last attempt that hung */
    const struct spared_verdict *spared; /* the verdict that would have been wrong, with the longest pause */
    double pause_s;
};

const char *summary_by_name(enum summary_by by)
{
    return kinds[by].name;
}

struct summary *summary_new(double now, size_t most_jobs)
{
    struct summary *summary = g_new(struct summary, 1);
    *summary = (struct summary){most_jobs, .trend = trend_start(now), .worst_jobs = json_array(),
                                .spared_jobs = json_array()};
    for (enum summary_by by = 0; by < BY_COUNT; by++)
        summary->breakdowns[by] = breakdown_new(kinds[by].most_of_one_owner);
    return summary;
}

void summary_free(struct summary *summary)
{
    for (enum summary_by by = 0; by < BY_COUNT; by++)
        breakdown_free(summary->breakdowns[by]);
    json_decref(summary->worst_jobs);
    json_decref(summary->spared_jobs);
    g_free(summary);
}

/* The verdict that ends a job after its --done line would have harmed nothing. */
static bool was_wrong(const struct spared_verdict *spared, bool finished)
{
    if (verdict_is_hang(spared->verdict))
        return finished || spared->recovered_us;
    return finished && spared->verdict != VERDICT_NONE && spared->verdict != VERDICT_COMPLETED;
}

static void note_spared(struct run *run, const struct result *result)
{
    bool finished = result->verdict == VERDICT_COMPLETED && hang_verdict(result) == VERDICT_NONE;
    for (unsigned i = 0; i < result->spared->len; i++) {
        const struct spared_verdict *spared = &g_array_index(result->spared, struct spared_verdict, i);
        if (!was_wrong(spared, finished))
            continue;
        int64_t until_us = spared->recovered_us ? spared->recovered_us : result->ended_us;
        int64_t after_us =
            verdict_is_hang(spared->verdict) && spared->time_us ? until_us - spared->time_us : 0;
        double pause_s = duration_seconds(spared->quiet_us + MAX(after_us, 0));
        if (!run->spared || pause_s > run->pause_s) {
            run->spared = spared;
            run->pause_s = pause_s;
        }
        run->figures.spared_finished = finished;
        run->figures.spared_recovered = !finished;
    }
}

/* Time watched is shared among all its nodes, and time lost among those that the hang counts against. */
static void share_among_nodes(struct run *run, const struct result *result, const struct figures *attempt)
{
    g_autoptr(GHashTable) hosts = hang_nodes(result);
    if (g_hash_table_size(hosts) == 0)
        g_hash_table_insert(hosts, "", GINT_TO_POINTER(hang_verdict(result) != VERDICT_NONE));
    GHashTableIter hosts_left;
    unsigned blamed_count = 0;
    g_hash_table_iter_init(&hosts_left, hosts);
    for (void *blamed; g_hash_table_iter_next(&hosts_left, NULL, &blamed);)
        blamed_count += blamed != NULL;
    g_hash_table_iter_init(&hosts_left, hosts);
    for (void *host, *blamed; g_hash_table_iter_next(&hosts_left, &host, &blamed);) {
        struct figures *node = g_hash_table_lookup(run->nodes, host);
        if (!node) {
            node = g_new0(struct figures, 1);
            g_hash_table_insert(run->nodes, host, node);
        }
        node->watched_core_s += attempt->watched_core_s / g_hash_table_size(hosts);
        /* The suspects may be among the ranks that a report leaves out. */
        if (run->hung == result && (blamed || blamed_count == 0)) {
            unsigned sharing = blamed_count ? blamed_count : g_hash_table_size(hosts);
            node->hung_jobs = 1;
            node->lost_core_s += attempt->lost_core_s / sharing;
            node->saveable_core_s += attempt->saveable_core_s / sharing;
        }
    }
}

static void add_attempt(struct summary *summary, struct run *run, const struct result *result)
{
    double ended = duration_seconds(result->ended_us);
    /* An attempt whose supervisor was lost has no times. */
    double seconds = result->started_us ? MAX(ended - duration_seconds(result->started_us), 0) : 0;
    double cores = hang_cores(run->job, result);
    struct figures attempt = {.watched_core_s = cores * seconds};
    trend_add_attempt(&summary->trend, ended - seconds, ended, cores);
    if (hang_verdict(result) != VERDICT_NONE) {
        const struct spared_verdict *standing = result_standing_hang(result);
        double hung_s = CLAMP(hang_seconds(result), 0, seconds);
        double saveable_s = standing ? ended - duration_seconds(standing->time_us) : 0;
        attempt.lost_core_s = cores * hung_s;
        attempt.saveable_core_s = cores * CLAMP(saveable_s, 0, hung_s);
        trend_add_hang(&summary->trend, ended - hung_s, ended, cores);
        run->hung = result;
        run->hung_s += hung_s;
        run->figures.hung_jobs = 1;
    }
    if (ended > 0) {
        summary->from = summary->until > 0 ? MIN(summary->from, ended - seconds) : ended - seconds;
        summary->until = MAX(summary->until, ended);
    }
    run->cores = MAX(run->cores, cores);
    figures_add(&run->figures, &attempt);
    share_among_nodes(run, result, &attempt);
    note_spared(run, result);
}

static const char *fact(const json_t *job, const char *key)
{
    return json_get_text(json_object_get(job, "job"), key);
}

/* What a report says counts only where there is no file to ask, as for standard input. */
static const char *user_of(const json_t *job)
{
    if (json_get_text(job, "owner"))
        return json_get_text(job, "owner");
    return json_get_text(job, "file") ? fact(job, "user") : g_get_user_name();
}

/* The scheduler's id, the queue's, or the name of the report. */
static char *id_of(const json_t *job)
{
    if (fact(job, "id"))
        return quota_short_name(fact(job, "id"));
    if (!json_get_text(job, "file"))
        return g_strdup_printf("%" G_GINT64_FORMAT, wire_integer(job, "id"));
    g_autofree char *name = g_path_get_basename(json_get_text(job, "file"));
    return quota_short_name(name);
}

static json_t *short_text(const char *text)
{
    g_autofree char *kept = text ? quota_short_name(text) : NULL;
    return json_text(kept);
}

static json_t *describe(const struct run *run, enum verdict verdict, enum cause cause)
{
    const json_t *job = run->job;
    g_autofree char *id = id_of(job);
    return json_pack(
        "{ss sI so so so so so sO? sI so ss ss ss sf sf}", "id", id, "restarts",
        (json_int_t)wire_integer(json_object_get(job, "job"), "restarts"), "name",
        short_text(fact(job, "name")), "user", short_text(user_of(job)), "account",
        short_text(fact(job, "account")), "partition", short_text(fact(job, "partition")), "program",
        short_text(source_name(job)), "file", json_object_get(job, "file"), "cores", (json_int_t)run->cores,
        "ended", json_seconds(run->last->ended_us), "verdict", verdict_name(verdict), "cause",
        verdict_cause_name(cause), "outcome", verdict_name(run->last->verdict), "watched_core_hours",
        run->figures.watched_core_s / HOUR_S, "lost_core_hours", run->figures.lost_core_s / HOUR_S);
}

/* Takes ENTRY. LIST is sorted by KEY, the largest first. */
static void insert_ranked(json_t *list, size_t most, json_t *entry, const char *key)
{
    size_t place = json_array_size(list);
    while (place > 0 && wire_number(json_array_get(list, place - 1), key) < wire_number(entry, key))
        place--;
    json_array_insert_new(list, place, entry);
    if (json_array_size(list) > most)
        json_array_remove(list, most);
}

static void add_to_lists(struct summary *summary, const struct run *run)
{
    if (run->hung) {
        const struct spared_verdict *standing = result_standing_hang(run->hung);
        json_t *entry = describe(run, hang_verdict(run->hung), standing ? standing->cause : run->hung->cause);
        json_object_set_new(entry, "quiet", json_real(run->hung_s));
        json_object_set_new(entry, "killed", json_boolean(verdict_is_hang(run->hung->verdict)));
        insert_ranked(summary->worst_jobs, summary->most_jobs, entry, "lost_core_hours");
    }
    if (run->spared) {
        json_t *entry = describe(run, run->spared->verdict, run->spared->cause);
        json_object_set_new(entry, "quiet", json_real(run->pause_s));
        insert_ranked(summary->spared_jobs, summary->most_jobs, entry, "watched_core_hours");
    }
}

static void add_to_breakdowns(struct summary *summary, const struct run *run)
{
    const json_t *job = run->job;
    const char *owner = json_get_text(job, "owner") ? json_get_text(job, "owner") : "";
    const char *names[BY_NODE] = {[BY_USER] = user_of(job),
                                  [BY_ACCOUNT] = fact(job, "account"),
                                  [BY_PARTITION] = fact(job, "partition"),
                                  [BY_PROGRAM] = source_name(job)};
    g_autofree char *id = id_of(job);
    for (enum summary_by by = 0; by < BY_NODE; by++)
        breakdown_add(summary->breakdowns[by], names[by], owner, id, &run->figures);
    GHashTableIter nodes_left;
    g_hash_table_iter_init(&nodes_left, run->nodes);
    for (void *host, *value; g_hash_table_iter_next(&nodes_left, &host, &value);) {
        struct figures *node = value;
        node->jobs = 1;
        node->spared_finished = run->figures.spared_finished;
        node->spared_recovered = run->figures.spared_recovered;
        breakdown_add(summary->breakdowns[BY_NODE], host, owner, id, node);
    }
}

void summary_add(struct summary *summary, const json_t *job, const GPtrArray *results)
{
    if (results->len == 0)
        return;
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    struct run run = {job, {.jobs = 1}, nodes, .last = results->pdata[results->len - 1]};
    for (unsigned i = 0; i < results->len; i++)
        add_attempt(summary, &run, results->pdata[i]);
    figures_add(&summary->total, &run.figures);
    add_to_breakdowns(summary, &run);
    add_to_lists(summary, &run);
}

json_t *summary_to_json(const struct summary *summary, unsigned chosen, size_t most_rows)
{
    json_t *breakdowns = json_object();
    for (enum summary_by by = 0; by < BY_COUNT; by++)
        if (chosen & 1U << by)
            json_object_set_new(breakdowns, kinds[by].name,
                                breakdown_rows(summary->breakdowns[by], most_rows));
    bool timed = summary->until > 0;
    g_autoptr(json_t) rest =
        json_pack("{so? so? so sO sO so}", "from", timed ? json_real(summary->from) : NULL, "until",
                  timed ? json_real(summary->until) : NULL, "days", trend_to_json(&summary->trend),
                  "worst_jobs", summary->worst_jobs, "spared_jobs", summary->spared_jobs, "by", breakdowns);
    json_t *whole = figures_to_json(&summary->total);
    json_object_update(whole, rest);
    return whole;
}
