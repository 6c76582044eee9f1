#include "watchdog/report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/disk.h"
#include "src/base/error.h"

bool report_is_stream(const char *path)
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
    else if (access(report_is_stream(path) ? path : folder, W_OK) == 0)
        return true;
    return error_from_errno(error, "--report: cannot write %s", path);
}

char *report_text(json_t *attempts)
{
    g_autoptr(json_t) report = json_pack("{si sO}", "format", REPORT_FORMAT, "attempts", attempts);
    return json_dumps(report, JSON_INDENT(1) | JSON_NUMBERS);
}

bool report_store(const char *path, const char *text, bool last, bool durable, GError **error)
{
    if (!report_is_stream(path)) {
        g_autofree char *target = realpath(path, NULL);
        return disk_replace(target ? target : path, text, durable, error);
    }
    if (!last)
        return true;
    int fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
    bool written = fd >= 0 && dprintf(fd, "%s\n", text) >= 0;
    return (fd >= 0 && close(fd) == 0 && written) || error_from_errno(error, "cannot write %s", path);
}

bool report_write(const char *path, json_t *attempts, bool last, GError **error)
{
    g_autofree char *text = report_text(attempts);
    return report_store(path, text, last, true, error);
}
