/* libFuzzer's entry for the line splitter and all behind it. The first byte sets the size of the reads, and
 * the lines must come out as they do from a single read. */
#include <stdint.h>
#include <string.h>

#include "watchdog/probe/output/scanner.h"
#include "watchdog/probe/output/splitter.h"

static void on_line(const char *line, size_t length, bool ends_line, void *lines)
{
    g_assert(length <= SPLITTER_PIECE && !memchr(line, '\n', length));
    g_string_append(g_string_append_len(lines, line, (gssize)length), ends_line ? "\n" : "\n+");
}

static void on_block(const char *block, size_t length, void *lines)
{
    for (size_t at = 0; at < length;)
        at += splitter_take_line(block + at, length - at, on_line, lines);
}

static GString *split(const char *text, size_t length, size_t step)
{
    struct splitter splitter = {0};
    GString *lines = g_string_new(NULL);
    for (size_t at = 0; at < length; at += step)
        splitter_feed(&splitter, text + at, MIN(step, length - at), on_block, lines);
    splitter_finish(&splitter, on_block, lines);
    return lines;
}

static void scan(const char *text, size_t length, size_t step)
{
    static struct settings *settings;
    static GPtrArray *library;
    static struct scanner *scanner;
    static struct source *source;
    static int64_t now_us;
    if (!scanner) {
        settings = settings_new();
        library = signature_load_library(settings->values[SETTING_SIGNATURES].texts, NULL, NULL);
        scanner = scanner_new(library, settings);
        source = scanner_add_source(scanner, "fuzz", 0);
    }
    for (size_t at = 0; at < length; at += step)
        scanner_feed(source, text + at, MIN(step, length - at), now_us += 1000);
    scanner_sample(scanner, now_us);
    json_decref(scanner_tail(scanner));
    scanner_rewind(source, now_us);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    size_t step = (size_t)data[0] * data[0] + 1;
    g_autoptr(GString) whole = split((const char *)data + 1, size - 1, size);
    g_autoptr(GString) cut = split((const char *)data + 1, size - 1, step);
    g_assert(g_string_equal(whole, cut));
    scan((const char *)data + 1, size - 1, step);
    return 0;
}
