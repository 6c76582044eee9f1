/* Lists of numbers as users type them: job ids, and the indices of an array. */
#pragma once

#include "src/record/json.h"

#define RANGES_MOST 100000
#define RANGES_LARGEST_ID INT64_C(999999999999999)
#define ARRAY_MOST_JOBS 10000
#define ARRAY_LARGEST_INDEX 999999999

struct range {
    int64_t first;
    int64_t last;
};

/* An empty GArray of struct range. */
GArray *ranges_new(void);

/* Appends the ids in TEXT, such as "7" or "3-5,9". */
bool ranges_parse_ids(const char *text, GArray *ranges, GError **error);

/* Reads "1-10", "0-90:10", "1,5,7" or "1-100%4". Gives a GArray of int, ascending and without repeats, and
 * how many may run at once, or 0. */
GArray *ranges_parse_array(const char *text, int *limit, GError **error);

json_t *ranges_pack(const GArray *ranges);

/* Sorted by their first ids; empty for NULL. */
GArray *ranges_unpack(const json_t *value, GError **error);

/* "7" or "3-5". The caller frees it. */
char *ranges_format(struct range range);

/* ID is above all that RANGES has. */
void ranges_append(GArray *ranges, int64_t id);

/* "3-5,9". The caller frees it. */
char *ranges_join(const GArray *ranges);

static inline struct range ranges_at(const GArray *ranges, unsigned index)
{
    return g_array_index(ranges, struct range, index);
}
