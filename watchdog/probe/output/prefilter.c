#include "watchdog/probe/output/prefilter.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* Each literal is known by a window of seven bytes, which holds four overlapping groups of four. Wherever it
 * lies, one of these starts at a multiple of four, so only every fourth position of the text needs a probe.
 */
#define GROUP sizeof(uint32_t)
#define HASH_BITS 17
#define BUCKET_BITS 12

struct entry {
    const char *literal;
    size_t length;
    size_t offset; /* of its window */
    unsigned next; /* in the bucket, counted from 1 */
    void *owner;
};

struct prefilter {
    uint64_t groups[(1 << HASH_BITS) / 64];
    uint64_t windows[(1 << HASH_BITS) / 64];
    unsigned buckets[1 << BUCKET_BITS];
    GArray *entries;
    GStringChunk *literals;
};

static inline uint32_t hash_group(const char *at)
{
    uint32_t group;
    memcpy(&group, at, GROUP);
    return (group | 0x20202020) * UINT32_C(2654435761) >> (32 - HASH_BITS);
}

static inline uint32_t hash_window(const char *at)
{
    return (hash_group(at) * 3 + hash_group(at + PREFILTER_SHORTEST - GROUP)) % (1 << HASH_BITS);
}

static inline bool has(const uint64_t *bits, uint32_t hash)
{
    return bits[hash / 64] >> hash % 64 & 1;
}

static void put(uint64_t *bits, uint32_t hash)
{
    bits[hash / 64] |= UINT64_C(1) << hash % 64;
}

struct prefilter *prefilter_new(void)
{
    struct prefilter *filter = g_new0(struct prefilter, 1);
    filter->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    filter->literals = g_string_chunk_new(4096);
    return filter;
}

void prefilter_free(struct prefilter *filter)
{
    g_array_unref(filter->entries);
    g_string_chunk_free(filter->literals);
    g_free(filter);
}

/* Logs are mostly blanks, digits and common letters. */
static int rarity(const char *window)
{
    int score = 0;
    for (size_t i = 0; i < PREFILTER_SHORTEST; i++) {
        char letter = g_ascii_tolower(window[i]);
        if (letter != ' ' && (i == 0 || window[i] != window[i - 1]))
            score += g_ascii_isdigit(letter) || strchr("etaoinsr.-=", letter) ? 1 : 2;
    }
    return score;
}

void prefilter_add(struct prefilter *filter, const char *literal, void *owner)
{
    size_t length = strlen(literal);
    size_t rarest = 0;
    for (size_t start = 1, best = (size_t)rarity(literal); start + PREFILTER_SHORTEST <= length; start++) {
        size_t score = (size_t)rarity(literal + start);
        if (score > best) {
            best = score;
            rarest = start;
        }
    }
    uint32_t hash = hash_window(literal + rarest);
    unsigned *bucket = &filter->buckets[hash % (1 << BUCKET_BITS)];
    struct entry entry = {g_string_chunk_insert(filter->literals, literal), length, rarest, *bucket, owner};
    g_array_append_val(filter->entries, entry);
    *bucket = filter->entries->len;
    put(filter->windows, hash);
    for (size_t shift = 0; shift < GROUP; shift++)
        put(filter->groups, hash_group(literal + rarest + shift));
}

static bool occurs(const struct entry *entry, const char *text, size_t length, size_t window)
{
    if (window < entry->offset || window - entry->offset + entry->length > length)
        return false;
    const char *start = text + window - entry->offset;
    for (size_t i = 0; i < entry->length; i++)
        if ((start[i] | 0x20) != (entry->literal[i] | 0x20))
            return false;
    return true;
}

static bool search_window(const struct prefilter *filter, const char *text, size_t length, size_t window,
                          prefilter_hit_fn *on_hit, void *context)
{
    uint32_t hash = hash_window(text + window);
    for (unsigned index = has(filter->windows, hash) ? filter->buckets[hash % (1 << BUCKET_BITS)] : 0;
         index;) {
        const struct entry *entry = &g_array_index(filter->entries, struct entry, index - 1);
        if (occurs(entry, text, length, window) && (!on_hit || on_hit(entry->owner, context)))
            return true;
        index = entry->next;
    }
    return false;
}

const char *prefilter_search(const struct prefilter *filter, const char *text, size_t length,
                             prefilter_hit_fn *on_hit, void *context)
{
    enum {
        BATCH = 64
    };
    for (size_t start = 0; start + GROUP <= length; start += BATCH * GROUP) {
        /* Probing a batch without branches, since the hits cannot be predicted. */
        uint64_t hits = 0;
        for (size_t i = MIN((length - start) / GROUP, BATCH); i-- > 0;)
            hits = hits << 1 | has(filter->groups, hash_group(text + start + i * GROUP));
        for (; hits; hits &= hits - 1) {
            size_t at = start + (size_t)__builtin_ctzll(hits) * GROUP;
            for (size_t window = at - MIN(at, GROUP - 1);
                 window <= at && window + PREFILTER_SHORTEST <= length; window++)
                if (search_window(filter, text, length, window, on_hit, context))
                    return text + at;
        }
    }
    return NULL;
}
