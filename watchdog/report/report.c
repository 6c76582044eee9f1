#include "watchdog/report/report.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/error.h"

/* It cannot be replaced by rename. */
static bool is_stream(const char *path)
{
    struct stat status;
    return (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) || g_str_has_prefix(path, "/dev/std") ||
           g_str_has_prefix(path, "/dev/fd/");
}

bool report_check_path(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        errno = EISDIR;
    else if (access(is_stream(path) ? path : folder, W_OK) == 0)
        return true;
    return error_from_errno(error, "--report: cannot write %s", path);
}

bool report_write(const char *path, json_t *attempts, bool last, GError **error)
{
    g_autoptr(json_t) report = json_pack("{si sO}", "format", REPORT_FORMAT, "attempts", attempts);
    if (!is_stream(path)) {
        g_autofree char *target = realpath(path, NULL);
        return json_replace_file(target ? target : path, report, JSON_INDENT(1), true, error);
    }
    if (!last)
        return true;
    FILE *file = fopen(path, "ae");
    bool written =
        file && json_dumpf(report, file, JSON_INDENT(1) | JSON_NUMBERS) == 0 && fputc('\n', file) != EOF;
    return (file && fclose(file) == 0 && written) || error_from_errno(error, "cannot write %s", path);
}
