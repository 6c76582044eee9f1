#include "src/queue/protocol/ranges.h"

#include <inttypes.h>
#include <string.h>

#include "src/base/error.h"

GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct range));
}

static bool parse_number(char *text, int64_t smallest, int64_t largest, int64_t *number)
{
    return g_ascii_isdigit(*g_strstrip(text)) &&
           g_ascii_string_to_signed(text, 10, smallest, largest, number, NULL);
}

/* Cuts TEXT at MARK, and gives what followed it, or NULL. */
static char *cut(char *text, char mark)
{
    char *found = strchr(text, mark);
    if (found)
        *found++ = '\0';
    return found;
}

static bool parse_range(char *text, int64_t largest, struct range *range)
{
    char *last = cut(text, '-');
    return parse_number(text, 0, largest, &range->first) &&
           parse_number(last ? last : text, range->first, largest, &range->last);
}

bool ranges_parse_ids(const char *text, GArray *ranges, GError **error)
{
    g_auto(GStrv) terms = g_strsplit_set(text, ", \t\r\n", 0);
    g_autoptr(GArray) found = ranges_new();
    bool valid = true;
    for (char **term = terms; valid && *term; term++) {
        struct range range;
        if (**term && (valid = parse_range(*term, RANGES_LARGEST_ID, &range)))
            g_array_append_val(found, range);
    }
    if (!valid || found->len == 0)
        return error_set(error, "'%.60s' is not a job id; write 7, 3-5 or 3,7", text);
    if (ranges->len + found->len > RANGES_MOST)
        return error_set(error, "more than %d ids; write ranges such as 3-500", RANGES_MOST);
    g_array_append_vals(ranges, found->data, found->len);
    return true;
}

static int compare_indices(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void sort_and_drop_repeats(GArray *indices)
{
    g_array_sort(indices, compare_indices);
    unsigned kept = 0;
    for (unsigned i = 0; i < indices->len; i++)
        if (kept == 0 || g_array_index(indices, int, i) != g_array_index(indices, int, kept - 1))
            g_array_index(indices, int, kept++) = g_array_index(indices, int, i);
    g_array_set_size(indices, kept);
}

/* Stops one index past the limit, so that a huge range costs nothing. */
static bool add_indices(char *term, GArray *indices)
{
    char *stride = cut(term, ':');
    int64_t step = 1;
    struct range range;
    if (!parse_range(term, ARRAY_LARGEST_INDEX, &range) ||
        (stride && !parse_number(stride, 1, ARRAY_LARGEST_INDEX, &step)))
        return false;
    for (int64_t at = range.first; at <= range.last && indices->len <= ARRAY_MOST_JOBS; at += step) {
        int index = (int)at;
        g_array_append_val(indices, index);
    }
    return true;
}

GArray *ranges_parse_array(const char *text, int *limit, GError **error)
{
    g_autofree char *list = g_strdup(text);
    char *throttle = cut(list, '%');
    int64_t at_once = 0;
    bool valid = *list && (!throttle || parse_number(throttle, 1, ARRAY_LARGEST_INDEX, &at_once));
    g_auto(GStrv) terms = g_strsplit(list, ",", 0);
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(int));
    for (char **term = terms; valid && *term; term++)
        valid = add_indices(*term, indices);
    if (!valid) {
        error_set(error, "'%.60s' is not an array; write 1-10, 0-90:10, 1,5,7 or 1-100%%4", text);
        return NULL;
    }
    if (indices->len > ARRAY_MOST_JOBS) {
        error_set(error, "an array may have at most %d jobs", ARRAY_MOST_JOBS);
        return NULL;
    }
    sort_and_drop_repeats(indices);
    *limit = (int)at_once;
    return g_steal_pointer(&indices);
}

json_t *ranges_pack(const GArray *ranges)
{
    json_t *list = json_array();
    for (unsigned i = 0; i < ranges->len; i++) {
        struct range range = ranges_at(ranges, i);
        json_array_append_new(list, json_pack("[II]", (json_int_t)range.first, (json_int_t)range.last));
    }
    return list;
}

static int compare_ranges(const void *left, const void *right)
{
    int64_t a = ((const struct range *)left)->first;
    int64_t b = ((const struct range *)right)->first;
    return (a > b) - (a < b);
}

GArray *ranges_unpack(const json_t *value, GError **error)
{
    g_autoptr(GArray) ranges = ranges_new();
    bool valid = !value || (json_is_array(value) && json_array_size(value) <= RANGES_MOST);
    for (size_t i = 0; valid && i < json_array_size(value); i++) {
        json_int_t first = 0;
        json_int_t last = 0;
        valid = json_unpack(json_array_get(value, i), "[II]", &first, &last) == 0 && first >= 0 &&
                first <= last && last <= RANGES_LARGEST_ID;
        struct range range = {first, last};
        g_array_append_val(ranges, range);
    }
    if (!valid) {
        error_set(error, "the request has a malformed list of ids");
        return NULL;
    }
    g_array_sort(ranges, compare_ranges);
    return g_steal_pointer(&ranges);
}

char *ranges_format(struct range range)
{
    if (range.first == range.last)
        return g_strdup_printf("%" PRId64, range.first);
    return g_strdup_printf("%" PRId64 "-%" PRId64, range.first, range.last);
}

void ranges_append(GArray *ranges, int64_t id)
{
    if (ranges->len > 0 && ranges_at(ranges, ranges->len - 1).last == id - 1)
        g_array_index(ranges, struct range, ranges->len - 1).last = id;
    else
        g_array_append_vals(ranges, &(struct range){id, id}, 1);
}

char *ranges_join(const GArray *ranges)
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < ranges->len; i++) {
        g_autofree char *range = ranges_format(ranges_at(ranges, i));
        g_string_append_printf(text, "%s%s", i ? "," : "", range);
    }
    return g_string_free(text, FALSE);
}
