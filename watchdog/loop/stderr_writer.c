#include "watchdog/loop/stderr_writer.h"

#include <unistd.h>

#include "src/base/text.h"
#include "watchdog/loop/keeper_protocol.h"
#include "watchdog/loop/queued_file.h"

bool stderr_writer_start(struct stderr_writer *stderr_writer, GError **error)
{
    if (!stderr_writer->worker)
        stderr_writer->worker = worker_new();
    return worker_start(stderr_writer->worker, error);
}

static void write_lines(struct stderr_writer *stderr_writer, int fd, const json_t *lines)
{
    g_autoptr(GString) text = g_string_new(stderr_writer->mid_line ? "\nyawatch: " : "yawatch: ");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        g_autofree char *line = text_printable(json_string_value(json_array_get(lines, i)), -1);
        g_string_append_printf(text, "%s\n", line);
    }
    stderr_writer->mid_line = false;
    if (fd == SITE_JOB_STDERR && stderr_writer->scanner)
        scanner_pass_over(stderr_writer->scanner, text->str);
    stderr_writer_start(stderr_writer, NULL);
    queued_file_write(fd, stderr_writer->worker, text->str, text->len);
}

void stderr_writer_say_lines(struct stderr_writer *stderr_writer, const json_t *lines)
{
    write_lines(stderr_writer, STDERR_FILENO, lines);
}

void stderr_writer_tell_lines(struct stderr_writer *stderr_writer, const json_t *lines)
{
    stderr_writer->owner_was_told = true;
    if (stderr_writer->owner != OWNER_HEARS_NOTHING)
        write_lines(stderr_writer, stderr_writer->owner == OWNER_HEARS_ALL ? STDERR_FILENO : SITE_JOB_STDERR,
                    lines);
}

G_GNUC_PRINTF(1, 0) static json_t *one_line(const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    return json_pack("[o]", json_text(message));
}

void stderr_writer_say(struct stderr_writer *stderr_writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(json_t) lines = one_line(format, arguments);
    va_end(arguments);
    stderr_writer_say_lines(stderr_writer, lines);
}

void stderr_writer_tell(struct stderr_writer *stderr_writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(json_t) lines = one_line(format, arguments);
    va_end(arguments);
    stderr_writer_tell_lines(stderr_writer, lines);
}
