/* Searches for many literals at once, in any letter case, at a cost that does not grow with their number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PREFILTER_SHORTEST 7

struct prefilter;

/* Returns true to end the search. */
typedef bool prefilter_hit_fn(void *owner, void *context);

struct prefilter *prefilter_new(void);
void prefilter_free(struct prefilter *filter);
void prefilter_add(struct prefilter *filter, const char *literal, void *owner);

/* Calls ON_HIT for each occurrence; NULL ends at the first. Returns a byte of the one that ended the
 * search, or NULL. */
const char *prefilter_search(const struct prefilter *filter, const char *text, size_t length,
                             prefilter_hit_fn *on_hit, void *context);
