#include "watchdog/loop/stderr_writer.h"

#include <unistd.h>

#include "src/base/text.h"
#include "watchdog/loop/queued_file.h"

bool stderr_writer_start(struct stderr_writer *stderr_writer, GError **error)
{
    if (!stderr_writer->worker)
        stderr_writer->worker = worker_new();
    return worker_start(stderr_writer->worker, error);
}

void stderr_writer_say_lines(struct stderr_writer *stderr_writer, const json_t *lines)
{
    g_autoptr(GString) text = g_string_new(stderr_writer->mid_line ? "\nyawatch: " : "yawatch: ");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        g_autofree char *line = text_printable(json_string_value(json_array_get(lines, i)), -1);
        g_string_append_printf(text, "%s\n", line);
    }
    stderr_writer->mid_line = false;
    stderr_writer_start(stderr_writer, NULL);
    queued_file_write(STDERR_FILENO, stderr_writer->worker, text->str, text->len);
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
