/* Reads chosen keys of a JSON text, and only checks the rest. Most of a report is ranks and timelines that a
 * history does not need, and jansson would spend its time, and any amount of memory, on them. */
#pragma once

#include "src/record/json.h"

/* A list of these ends with a NULL name. The choice holds for an object, or for each object of an array. */
struct skim_key {
    const char *name;
    const struct skim_key *keys; /* NULL keeps all of the value */
    bool first_only;             /* of an array */
    bool often_repeats;          /* equal neighbours in an array are then one object, which saves time */
};

/* TEXT[SIZE] is a NUL. KEYS may be NULL to keep all. Fails if what is kept would take more than about
 * MOST_BYTES of memory. */
json_t *skim_json(const char *text, size_t size, const struct skim_key *keys, size_t most_bytes,
                  GError **error);
