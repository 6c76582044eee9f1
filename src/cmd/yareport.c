/* Turns a report or a job of the queue into one HTML file. */
#include <stdio.h>
#include <string.h>

#include "src/base/error.h"
#include "src/base/text.h"
#include "src/queue/client/cli.h"
#include "src/report/input/source.h"
#include "src/report/page/array_page.h"
#include "src/report/page/page.h"

static const char summary[] = "Draws what happened to a job, as one HTML file, and prints the file's name.\n"
                              "\n"
                              "Examples:\n"
                              "  yareport run.json    A job that ran under yawatch --report run.json\n"
                              "  yareport 7           Job 7 of the queue\n"
                              "  yareport 1-12        Twelve jobs on one page";

static char *page_name(const char *subject, bool is_id)
{
    if (is_id)
        return g_strdup_printf("yawatch-%s.html", subject);
    if (strcmp(subject, "-") == 0)
        return g_strdup("-");
    g_autofree char *stem =
        g_strndup(subject, strlen(subject) - (g_str_has_suffix(subject, ".json") ? strlen(".json") : 0));
    return g_strconcat(stem, ".html", NULL);
}

static bool write_page(const char *path, const char *page, GError **error)
{
    if (strcmp(path, "-") == 0)
        return fputs(page, stdout) != EOF || error_from_errno(error, "cannot write the page");
    FILE *file = fopen(path, "we");
    bool written = file && fputs(page, file) != EOF;
    if (!file || fclose(file) != 0 || !written)
        return error_from_errno(error, "cannot write %s", path);
    g_autofree char *shown = text_printable(path, -1);
    puts(shown);
    return true;
}

static bool draw(char *subject, const char *output, GError **error)
{
    bool is_id = *subject && !subject[strspn(subject, "0123456789")];
    bool are_ids = !is_id && g_ascii_isdigit(*subject) && !subject[strspn(subject, "0123456789-,")] &&
                   !g_file_test(subject, G_FILE_TEST_EXISTS);
    g_autoptr(json_t) job = are_ids ? NULL
                            : is_id ? source_read_queued(subject, error)
                                    : source_read_report(subject, error);
    g_autofree char *page = job       ? page_render(job, G_MAXSIZE)
                            : are_ids ? array_page_render(subject, error)
                                      : NULL;
    g_autofree char *path = output ? g_strdup(output) : page_name(subject, is_id || are_ids);
    return page && write_page(path, page, error);
}

int main(int argc, char **argv)
{
    g_autofree char *output = NULL;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write the page there; - is standard output",
         "FILE"},
        {0},
    };
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) parser = cli_new("yareport", "ID | IDS | REPORT", summary);
    g_option_context_add_main_entries(parser, entries, NULL);
    if (!g_option_context_parse(parser, &argc, &argv, &error) ||
        (argc != 2 &&
         !error_set(&error, "name one job id, ids as in 1-12 or 2,3, or one report; try yareport --help")))
        return cli_fail(error, EXIT_USAGE);
    return draw(argv[1], output, &error) ? cli_finish(0) : cli_fail(error, EXIT_REFUSED);
}
