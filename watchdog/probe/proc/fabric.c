#include "watchdog/probe/proc/fabric.h"

#include <fnmatch.h>
#include <glib.h>
#include <glob.h>

#include "watchdog/evidence/thresholds.h"

#define BYTES_IN_A_WORD 4

static bool matches(const char *pattern, const char *target)
{
    return g_str_has_prefix(target, "/dev/") && fnmatch(pattern, target, FNM_EXTMATCH) == 0;
}

bool fabric_is_device(const char *target)
{
    return matches("/dev/@(infiniband/uverbs|hfi1|ipath|cxi|kgni)*", target);
}

bool fabric_is_gpu(const char *target)
{
    return matches("/dev/@(nvidia[0-9]|kfd|dri/renderD|dxg|accel)*", target);
}

bool fabric_is_busy(struct fabric *fabric, const char *sysfs, int64_t now_us)
{
    g_autofree char *pattern =
        g_strconcat(sysfs, "/class/infiniband/*/ports/*/counters/port_{xmit,rcv}_data", NULL);
    glob_t counters;
    if (glob(pattern, GLOB_BRACE, NULL, &counters) != 0)
        return true;
    uint64_t words = 0;
    bool readable = true;
    for (size_t i = 0; i < counters.gl_pathc; i++) {
        g_autofree char *text = NULL;
        uint64_t count = g_file_get_contents(counters.gl_pathv[i], &text, NULL, NULL)
                             ? g_ascii_strtoull(text, NULL, 10)
                             : UINT32_MAX;
        /* Old adapters count to 32 bits and stay there. */
        readable &= count != UINT32_MAX;
        words += count;
    }
    globfree(&counters);
    struct fabric before = *fabric;
    *fabric = (struct fabric){words, now_us};
    return !readable || !before.read_us ||
           (double)(words - before.words) * BYTES_IN_A_WORD * G_USEC_PER_SEC >
               FABRIC_BYTES_PER_SECOND * (double)(now_us - before.read_us);
}
