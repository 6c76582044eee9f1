#include "src/record/result.h"

#include <stddef.h>

#include "src/base/duration.h"

enum type {
    VERDICT,
    CAUSE,
    COUNT,
    STATUS,
    FLAG,
    TIME,
    MOMENT_OR_NULL,
    TEXT,
    TEXTS,
    PIDS,
};

struct field {
    const char *key;
    enum type type;
    size_t offset;
};

static const struct field result_fields[] = {
    {"attempt", COUNT, offsetof(struct result, number)},
    {"verdict", VERDICT, offsetof(struct result, verdict)},
    {"cause", CAUSE, offsetof(struct result, cause)},
    {"exit_status", STATUS, offsetof(struct result, exit_status)},
    {"started", TIME, offsetof(struct result, started_us)},
    {"ended", TIME, offsetof(struct result, ended_us)},
    {"quiet", TIME, offsetof(struct result, quiet_us)},
    {"diagnosis", TEXTS, offsetof(struct result, diagnosis)},
    {"finalized", FLAG, offsetof(struct result, finalized)},
    {"place", TEXT, offsetof(struct result, place)},
    {"killed", COUNT, offsetof(struct result, killed)},
    {"survivors", PIDS, offsetof(struct result, survivors)},
    {"left_running", TEXTS, offsetof(struct result, left_running)},
    {"unswept_nodes", TEXTS, offsetof(struct result, unswept_nodes)},
    {"kept", TEXTS, offsetof(struct result, kept)},
    {"unkept", TEXT, offsetof(struct result, unkept)},
    {"output_error", TEXT, offsetof(struct result, output_error)},
    {NULL},
};

static const struct field spared_fields[] = {
    {"verdict", VERDICT, offsetof(struct spared_verdict, verdict)},
    {"cause", CAUSE, offsetof(struct spared_verdict, cause)},
    {"time", TIME, offsetof(struct spared_verdict, time_us)},
    {"quiet", TIME, offsetof(struct spared_verdict, quiet_us)},
    {"recovered", MOMENT_OR_NULL, offsetof(struct spared_verdict, recovered_us)},
    {NULL},
};

struct result *result_new(void)
{
    struct result *result = g_new(struct result, 1);
    *result = (struct result){.exit_status = -1,
                              .survivors = g_array_new(FALSE, FALSE, sizeof(int)),
                              .spared = g_array_new(FALSE, FALSE, sizeof(struct spared_verdict)),
                              .diagnosis = g_ptr_array_new_with_free_func(g_free),
                              .left_running = g_ptr_array_new_with_free_func(g_free),
                              .unswept_nodes = g_ptr_array_new_with_free_func(g_free),
                              .kept = g_ptr_array_new_with_free_func(g_free),
                              .details = json_object()};
    return result;
}

void result_free(struct result *result)
{
    if (!result)
        return;
    for (const struct field *field = result_fields; field->key; field++) {
        void *value = (char *)result + field->offset;
        if (field->type == TEXT)
            g_free(*(char **)value);
        else if (field->type == TEXTS)
            g_ptr_array_unref(*(GPtrArray **)value);
    }
    g_array_unref(result->survivors);
    g_array_unref(result->spared);
    json_decref(result->details);
    g_free(result);
}

static int bounded_integer(const json_t *json)
{
    return (int)CLAMP(json_integer_value(json), 0, G_MAXINT);
}

static void read_field(enum type type, const json_t *json, void *value)
{
    switch (type) {
    case VERDICT:
        *(enum verdict *)value = verdict_from_name(json_string_value(json));
        break;
    case CAUSE:
        *(enum cause *)value = verdict_cause_from_name(json_string_value(json)) % CAUSE_COUNT;
        break;
    case COUNT:
    case STATUS:
        *(int *)value = type == COUNT || json_is_integer(json) ? bounded_integer(json) : -1;
        break;
    case FLAG:
        *(bool *)value = json_is_true(json);
        break;
    case TIME:
    case MOMENT_OR_NULL:
        *(int64_t *)value = (int64_t)(CLAMP(json_number_value(json), 0, 1e12) * 1000 + 0.5) * MILLISECOND_US;
        break;
    case TEXT:
        g_free(*(char **)value);
        *(char **)value = g_strdup(json_string_value(json));
        break;
    case TEXTS:
        g_ptr_array_set_size(*(GPtrArray **)value, 0);
        for (size_t i = 0; i < json_array_size(json); i++)
            if (json_is_string(json_array_get(json, i)))
                g_ptr_array_add(*(GPtrArray **)value, g_strdup(json_string_value(json_array_get(json, i))));
        break;
    case PIDS:
        g_array_set_size(*(GArray **)value, (unsigned)json_array_size(json));
        for (size_t i = 0; i < json_array_size(json); i++)
            g_array_index(*(GArray **)value, int, i) = bounded_integer(json_array_get(json, i));
    }
}

static json_t *write_field(enum type type, const void *value)
{
    json_t *list = type == TEXTS || type == PIDS ? json_array() : NULL;
    switch (type) {
    case VERDICT:
        return json_string(verdict_name(*(const enum verdict *)value));
    case CAUSE:
        return json_string(verdict_cause_name(*(const enum cause *)value));
    case COUNT:
    case STATUS:
        return *(const int *)value < 0 ? json_null() : json_integer(*(const int *)value);
    case FLAG:
        return json_boolean(*(const bool *)value);
    case TIME:
    case MOMENT_OR_NULL:
        return type == TIME || *(const int64_t *)value ? json_seconds(*(const int64_t *)value) : json_null();
    case TEXT:
        return json_text(*(char *const *)value);
    case TEXTS:
        for (unsigned i = 0; i < (*(GPtrArray *const *)value)->len; i++)
            json_array_append_new(list, json_text((*(GPtrArray *const *)value)->pdata[i]));
        break;
    case PIDS:
        for (unsigned i = 0; i < (*(GArray *const *)value)->len; i++)
            json_array_append_new(list, json_integer(g_array_index(*(GArray *const *)value, int, i)));
    }
    return list;
}

static void read_fields(const struct field *fields, const json_t *object, void *into)
{
    for (const struct field *field = fields; field->key; field++)
        if (json_object_get(object, field->key))
            read_field(field->type, json_object_get(object, field->key), (char *)into + field->offset);
}

static json_t *write_fields(const struct field *fields, const void *from)
{
    json_t *object = json_object();
    for (const struct field *field = fields; field->key; field++)
        json_object_set_new(object, field->key, write_field(field->type, (const char *)from + field->offset));
    return object;
}

void result_merge_json(struct result *result, const json_t *object)
{
    read_fields(result_fields, object, result);
    const json_t *spared = json_object_get(object, "spared");
    if (spared)
        g_array_set_size(result->spared, 0);
    for (size_t i = 0; i < json_array_size(spared); i++) {
        struct spared_verdict verdict = {0};
        read_fields(spared_fields, json_array_get(spared, i), &verdict);
        g_array_append_val(result->spared, verdict);
    }
    json_object_update(result->details, (json_t *)object);
    for (const struct field *field = result_fields; field->key; field++)
        json_object_del(result->details, field->key);
    json_object_del(result->details, "spared");
}

json_t *result_to_json(const struct result *result)
{
    json_t *object = write_fields(result_fields, result);
    json_t *spared = json_array();
    for (unsigned i = 0; i < result->spared->len; i++)
        json_array_append_new(
            spared, write_fields(spared_fields, &g_array_index(result->spared, struct spared_verdict, i)));
    json_object_set_new(object, "spared", spared);
    json_object_update(object, result->details);
    return object;
}

static void free_listed(void *result)
{
    result_free(result);
}

GPtrArray *result_list_from_json(const json_t *attempts)
{
    GPtrArray *results = g_ptr_array_new_with_free_func(free_listed);
    for (size_t i = 0; i < json_array_size(attempts); i++) {
        g_ptr_array_add(results, result_new());
        result_merge_json(results->pdata[i], json_array_get(attempts, i));
    }
    return results;
}

json_t *result_list_to_json(const GPtrArray *results)
{
    json_t *attempts = json_array();
    for (unsigned i = 0; i < results->len; i++)
        json_array_append_new(attempts, result_to_json(results->pdata[i]));
    return attempts;
}

bool result_allows_rerun(const struct result *result)
{
    return verdict_allows_rerun(result->verdict, result->cause, result->finalized);
}

const struct spared_verdict *result_standing_hang(const struct result *result)
{
    /* A job may exit with 0 when it is told to end, and then it has the hang's diagnosis. */
    bool finished = result->verdict == VERDICT_COMPLETED && result->diagnosis->len == 0;
    for (unsigned i = 0; !finished && i < result->spared->len; i++) {
        const struct spared_verdict *spared = &g_array_index(result->spared, struct spared_verdict, i);
        if (verdict_is_hang(spared->verdict) && !spared->recovered_us)
            return spared;
    }
    return NULL;
}
