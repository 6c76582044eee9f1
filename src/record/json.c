#include "src/record/json.h"

#include "src/base/disk.h"
#include "src/base/duration.h"
#include "src/base/error.h"

json_t *json_text(const char *bytes)
{
    if (!bytes)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    return json_string(valid);
}

json_t *json_seconds(int64_t microseconds)
{
    if (microseconds >= DURATION_OFF)
        return json_null();
    return json_real(duration_seconds(microseconds - microseconds % MILLISECOND_US));
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool json_replace_file(const char *path, const json_t *value, size_t flags, bool durable, GError **error)
{
    g_autofree char *text = json_dumps(value, flags | JSON_NUMBERS);
    return text ? disk_replace(path, text, durable, error) : error_set(error, "cannot encode %s", path);
}
