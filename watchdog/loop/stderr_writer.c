#include "watchdog/loop/stderr_writer.h"

#include "src/base/text.h"
#include "watchdog/probe/output/write_all.h"

static void write_text(void *text, G_GNUC_UNUSED void *context)
{
    write_all(STDERR_FILENO, ((GString *)text)->str, ((GString *)text)->len);
    g_string_free(text, TRUE);
}

void stderr_writer_say_lines(struct stderr_writer *stderr_writer, const json_t *lines)
{
    GString *text = g_string_new(stderr_writer->mid_line ? "\nyawatch: " : "yawatch: ");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        g_autofree char *line = text_printable(json_string_value(json_array_get(lines, i)), -1);
        g_string_append_printf(text, "%s\n", line);
    }
    stderr_writer->mid_line = false;
    if (!stderr_writer->writer)
        stderr_writer->writer = g_thread_pool_new(write_text, NULL, 1, FALSE, NULL);
    g_thread_pool_push(stderr_writer->writer, text, NULL);
}

void stderr_writer_say(struct stderr_writer *stderr_writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(json_t) lines = json_pack("[o]", json_text(message));
    stderr_writer_say_lines(stderr_writer, lines);
}

void stderr_writer_flush(struct stderr_writer *stderr_writer)
{
    if (stderr_writer->writer)
        g_thread_pool_free(stderr_writer->writer, FALSE, TRUE);
    stderr_writer->writer = NULL;
}
