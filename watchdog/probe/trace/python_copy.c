#include "watchdog/probe/trace/python_copy.h"

#include <glib.h>
#include <string.h>
#include <sys/uio.h>

static bool read_memory(int tid, uint64_t address, void *buffer, size_t size)
{
    return process_vm_readv(tid, &(struct iovec){buffer, size}, 1,
                            &(struct iovec){(void *)(uintptr_t)address, size}, 1, 0) == (ssize_t)size;
}

static bool has_frame(const struct python_copy *copy, uint64_t address)
{
    for (size_t i = 0; i < copy->count; i++)
        if (copy->frames[i].address == address)
            return true;
    return false;
}

static bool follow(int tid, struct python_copy *copy)
{
    const struct python_chain *chain = &copy->chain;
    uint64_t address;
    if (chain->frame_size > PYTHON_COPY_BYTES || chain->previous + sizeof address > chain->frame_size ||
        !read_memory(tid, chain->start, &address, sizeof address) ||
        (chain->is_indirect && !read_memory(tid, address + chain->indirect, &address, sizeof address)))
        return false;
    while (address && copy->count < MIN(copy->most, PYTHON_COPY_FRAMES)) {
        struct python_frame_copy *frame = &copy->frames[copy->count];
        if (has_frame(copy, address) || !read_memory(tid, address, frame->bytes, chain->frame_size))
            return false;
        frame->address = address;
        memcpy(&address, frame->bytes + chain->previous, sizeof address);
        copy->count++;
    }
    return true;
}

void python_copy_take(int tid, struct python_copy *copy)
{
    copy->count = 0;
    copy->is_torn = copy->chain.start && !follow(tid, copy);
}
