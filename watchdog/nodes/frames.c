#include "watchdog/nodes/frames.h"

#include <string.h>

#include "launchers/reach.h"

#define PART 700
#define LONGEST_MESSAGE (32 * 1024 * 1024)
#define MOST_UNFINISHED 100000

struct frames {
    struct splitter splitter;
    GHashTable *unfinished; /* by host */
    frames_message_fn *on_message;
    frames_stray_fn *on_stray;
    void *context;
};

void frames_encode(const char *host, const json_t *message, GString *lines)
{
    g_autofree char *text = json_dumps(message, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_NUMBERS);
    for (size_t at = 0, length = strlen(text); at < length; at += PART)
        g_string_append_printf(lines, FRAMES_TAG " %s %c%.*s\n", host, length - at > PART ? '+' : '=', PART,
                               text + at);
}

static void free_text(void *text)
{
    g_string_free(text, TRUE);
}

struct frames *frames_new(frames_message_fn *on_message, frames_stray_fn *on_stray, void *context)
{
    struct frames *frames = g_new(struct frames, 1);
    *frames = (struct frames){.unfinished = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_text),
                              .on_message = on_message,
                              .on_stray = on_stray,
                              .context = context};
    return frames;
}

void frames_free(struct frames *frames)
{
    g_hash_table_unref(frames->unfinished);
    g_free(frames);
}

static void on_part(struct frames *frames, const char *host, const char *part, size_t length, bool last)
{
    GString *text = g_hash_table_lookup(frames->unfinished, host);
    if (!text && !last && g_hash_table_size(frames->unfinished) < MOST_UNFINISHED)
        g_hash_table_insert(frames->unfinished, g_strdup(host), text = g_string_new(NULL));
    if (text && text->len < LONGEST_MESSAGE)
        g_string_append_len(text, part, (gssize)length);
    if (!last)
        return;
    g_autoptr(json_t) message = json_loadb(text ? text->str : part, text ? text->len : length, 0, NULL);
    g_hash_table_remove(frames->unfinished, host);
    frames->on_message(host, json_is_object(message) ? message : NULL, frames->context);
}

static void on_line(const char *line, size_t length, G_GNUC_UNUSED bool ends_line, void *context)
{
    struct frames *frames = context;
    const char *end = line + length;
    /* A banner without a newline may come first. */
    const char *tag = memmem(line, length, FRAMES_TAG " ", strlen(FRAMES_TAG " "));
    const char *name = tag ? tag + strlen(FRAMES_TAG " ") : end;
    const char *space = memchr(name, ' ', (size_t)(end - name));
    g_autofree char *host = space ? g_strndup(name, (size_t)(space - name)) : NULL;
    if (host && reach_is_host_name(host) && end - space >= 2 && (space[1] == '+' || space[1] == '='))
        on_part(frames, host, space + 2, (size_t)(end - space - 2), space[1] == '=');
    else if (length > 0)
        frames->on_stray(line, length, frames->context);
}

static void on_block(const char *block, size_t length, void *frames)
{
    for (size_t at = 0; at < length;)
        at += splitter_take_line(block + at, length - at, on_line, frames);
}

void frames_feed(struct frames *frames, const char *bytes, size_t length)
{
    splitter_feed(&frames->splitter, bytes, length, on_block, frames);
}
