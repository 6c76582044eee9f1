/* The stored form of the fleet. */
#include <stddef.h>
#include <string.h>

#include "src/base/error.h"
#include "src/cloud/fleet.h"
#include "src/record/json.h"

#define FLEET_FORMAT 1

struct field {
    const char *name;
    enum {
        TEXT,
        COUNT,
        TIME,
        MONEY
    } kind;
    size_t offset, size;
};

#define FIELD(type, member, kind)                                                                            \
#member, kind, offsetof(struct type, member), sizeof(((struct type *)0)->member)

static const struct field fleet_fields[] = {{FIELD(fleet, owner, TEXT)}, {FIELD(fleet, serial, TIME)}, {0}};

static const struct field cloud_fields[] = {
    {FIELD(cloud, name, TEXT)},      {FIELD(cloud, failures, COUNT)},
    {FIELD(cloud, failed_us, TIME)}, {FIELD(cloud, retry_us, TIME)},
    {FIELD(cloud, pause_us, TIME)},  {FIELD(cloud, trouble, TEXT)},
    {FIELD(cloud, spent, MONEY)},    {0},
};

static const struct field node_fields[] = {
    {FIELD(rented_node, name, TEXT)},       {FIELD(rented_node, cloud, COUNT)},
    {FIELD(rented_node, id, TEXT)},         {FIELD(rented_node, address, TEXT)},
    {FIELD(rented_node, note, TEXT)},       {FIELD(rented_node, cores, COUNT)},
    {FIELD(rented_node, price, MONEY)},     {FIELD(rented_node, creates, COUNT)},
    {FIELD(rented_node, ordered_us, TIME)}, {FIELD(rented_node, doubt_us, TIME)},
    {FIELD(rented_node, idle_us, TIME)},    {FIELD(rented_node, missing_us, TIME)},
    {FIELD(rented_node, deleted_us, TIME)}, {0},
};

static json_t *write_fields(const struct field *field, const void *record)
{
    json_t *object = json_object();
    for (; field->name; field++) {
        const void *member = (const char *)record + field->offset;
        json_object_set_new(object, field->name,
                            field->kind == TEXT    ? json_text(member)
                            : field->kind == COUNT ? json_integer(*(const int *)member)
                            : field->kind == TIME  ? json_integer(*(const int64_t *)member)
                                                   : json_real(*(const double *)member));
    }
    return object;
}

static bool read_fields(const struct field *field, const json_t *object, void *record, GError **error)
{
    for (; field->name; field++) {
        void *member = (char *)record + field->offset;
        const json_t *value = json_object_get(object, field->name);
        if (field->kind == TEXT && json_is_string(value))
            g_strlcpy(member, json_string_value(value), field->size);
        else if (field->kind == COUNT && json_is_integer(value))
            *(int *)member = (int)json_integer_value(value);
        else if (field->kind == TIME && json_is_integer(value))
            *(int64_t *)member = json_integer_value(value);
        else if (field->kind == MONEY && json_is_number(value))
            *(double *)member = json_number_value(value);
        else
            return error_set(error, "the stored fleet lacks '%s'", field->name);
    }
    return true;
}

json_t *fleet_to_json(const struct fleet *fleet)
{
    json_t *clouds = json_array();
    for (int i = 0; i < (int)fleet->clouds->len; i++)
        json_array_append_new(clouds, write_fields(cloud_fields, fleet_cloud(fleet, i)));
    json_t *nodes = json_array();
    for (unsigned i = 0; i < fleet->nodes->len; i++) {
        json_t *node = write_fields(node_fields, fleet_node(fleet, i));
        json_object_set_new(node, "phase", json_string(fleet_phase_name(fleet_node(fleet, i)->phase)));
        json_array_append_new(nodes, node);
    }
    json_t *stored = write_fields(fleet_fields, fleet);
    json_object_set_new(stored, "format", json_integer(FLEET_FORMAT));
    json_object_set_new(stored, "clouds", clouds);
    json_object_set_new(stored, "nodes", nodes);
    return stored;
}

static bool read_node(const struct fleet *fleet, const json_t *stored, struct rented_node *node,
                      GError **error)
{
    if (!read_fields(node_fields, stored, node, error))
        return false;
    while (node->phase < NODE_PHASE_COUNT &&
           g_strcmp0(fleet_phase_name(node->phase), json_get_text(stored, "phase")) != 0)
        node->phase++;
    return (node->phase < NODE_PHASE_COUNT && (unsigned)node->cloud < fleet->clouds->len) ||
           error_set(error, "the rented node %s has an unknown phase or cloud", node->name);
}

static bool read_fleet(struct fleet *fleet, const json_t *stored, GError **error)
{
    const json_t *clouds = json_object_get(stored, "clouds");
    const json_t *nodes = json_object_get(stored, "nodes");
    if (json_integer_value(json_object_get(stored, "format")) != FLEET_FORMAT || !json_is_array(nodes) ||
        json_array_size(clouds) > FLEET_MOST_CLOUDS)
        return error_set(error, "the stored fleet is not in format %d", FLEET_FORMAT);
    g_array_set_size(fleet->clouds, (unsigned)json_array_size(clouds));
    g_array_set_size(fleet->nodes, (unsigned)json_array_size(nodes));
    for (unsigned i = 0; i < fleet->clouds->len; i++)
        if (!read_fields(cloud_fields, json_array_get(clouds, i), fleet_cloud(fleet, (int)i), error))
            return false;
    for (unsigned i = 0; i < fleet->nodes->len; i++)
        if (!read_node(fleet, json_array_get(nodes, i), fleet_node(fleet, i), error))
            return false;
    return read_fields(fleet_fields, stored, fleet, error);
}

struct fleet *fleet_from_json(const json_t *stored, GError **error)
{
    g_autoptr(Fleet) fleet = fleet_new("");
    return read_fleet(fleet, stored, error) ? g_steal_pointer(&fleet) : NULL;
}
