#include "src/base/inheritance.h"

#include <dirent.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct {
    const char *name;
    unsigned resource;
} kinds[] = {
    {"stack", RLIMIT_STACK}, {"core", RLIMIT_CORE}, {"nofile", RLIMIT_NOFILE}, {"memlock", RLIMIT_MEMLOCK},
    {"as", RLIMIT_AS},       {"data", RLIMIT_DATA}, {"fsize", RLIMIT_FSIZE},   {"cpu", RLIMIT_CPU},
};

void inheritance_reset(void)
{
    /* The listing needs a descriptor of its own, and there may be none left. */
    close(STDERR_FILENO + 1);
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(open_files))
            close(fd);
    }
    if (open_files)
        closedir(open_files);
    for (int number = 1; number <= SIGSYS; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

json_t *inheritance_read_limits(void)
{
    json_t *limits = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        struct rlimit limit;
        if (getrlimit(kinds[i].resource, &limit) == 0)
            json_object_set_new(limits, kinds[i].name,
                                json_integer(limit.rlim_cur > G_MAXINT64 ? -1 : (json_int_t)limit.rlim_cur));
    }
    return limits;
}

void inheritance_apply_limits(const json_t *limits)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const json_t *wanted = json_object_get(limits, kinds[i].name);
        struct rlimit limit;
        if (!json_is_integer(wanted) || getrlimit(kinds[i].resource, &limit) != 0)
            continue;
        json_int_t soft = json_integer_value(wanted);
        limit.rlim_cur = soft < 0 ? limit.rlim_max : MIN((rlim_t)soft, limit.rlim_max);
        setrlimit(kinds[i].resource, &limit);
    }
}
