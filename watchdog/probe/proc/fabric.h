/* Traffic on InfiniBand and its kin, which no process's counters show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fabric {
    uint64_t words;
    int64_t read_us;
};

/* Whether a descriptor on TARGET means that the process uses a fabric, or a GPU. */
bool fabric_is_device(const char *target);
bool fabric_is_gpu(const char *target);

/* Whether the ports below SYSFS, such as "/sys", have carried much since the last call, or cannot be read. */
bool fabric_is_busy(struct fabric *fabric, const char *sysfs, int64_t now_us);
