#include "watchdog/probe/output/verdict_lines.h"

#include <glib.h>
#include <string.h>

#define OUR_PREFIX "yawatch: "
#define CAUSE_PREFIX " (cause: "

static enum cause cause_at_end_of(const char *message)
{
    const char *aside = g_strrstr(message, CAUSE_PREFIX);
    if (!aside || !g_str_has_suffix(aside, ")"))
        return CAUSE_NONE;
    g_autofree char *name = g_strndup(aside + strlen(CAUSE_PREFIX), strlen(aside) - strlen(CAUSE_PREFIX ")"));
    enum cause cause = verdict_cause_from_name(name);
    return cause == CAUSE_COUNT ? CAUSE_NONE : cause;
}

static void on_message(struct verdict_lines *found, const char *message)
{
    g_autofree char *name = g_strndup(message, strcspn(message, ":"));
    enum verdict verdict = message[strlen(name)] ? verdict_from_name(name) : VERDICT_NONE;
    if (verdict != VERDICT_NONE) {
        found->verdict = verdict;
        found->cause = cause_at_end_of(message);
        found->spared = false;
        found->line = found->lines + 1;
        g_strlcpy(found->text, message, sizeof found->text);
    } else if (g_str_has_prefix(message, "dry run: ")) {
        found->spared = true;
    } else if (g_str_has_prefix(message, "the job has recovered")) {
        found->verdict = VERDICT_NONE;
    }
}

/* A scheduler or a logger may have put a label or a time in front of our name. */
static void on_block(const char *block, size_t length, void *context)
{
    struct verdict_lines *found = context;
    const char *end = block + length;
    for (const char *ours; (ours = memmem(block, (size_t)(end - block), OUR_PREFIX, strlen(OUR_PREFIX)));) {
        found->lines += splitter_count_lines(block, (size_t)(ours - block));
        bool starts_word = ours == block || g_ascii_isspace(ours[-1]);
        const char *start = ours + strlen(OUR_PREFIX);
        const char *newline = memchr(start, '\n', (size_t)(end - start));
        block = newline ? newline : end;
        g_autofree char *message = g_strchomp(g_strndup(start, (size_t)(block - start)));
        if (starts_word)
            on_message(found, message);
    }
    found->lines += splitter_count_lines(block, (size_t)(end - block));
}

void verdict_lines_feed(struct verdict_lines *found, const char *bytes, size_t length)
{
    splitter_feed(&found->splitter, bytes, length, on_block, found);
}

void verdict_lines_finish(struct verdict_lines *found)
{
    splitter_finish(&found->splitter, on_block, found);
}
