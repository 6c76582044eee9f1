/* yawatch's helper: answers questions about stacks and cores until the supervisor goes. */

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/base/text.h"
#include "watchdog/unwind/crowding.h"
#include "watchdog/unwind/describe.h"
#include "watchdog/unwind/place.h"

static void answer_about_stack(struct space *space, struct exchange *exchange)
{
    static struct trace trace;
    unwind(space, &exchange->snapshot, exchange->stack, &trace);
    exchange->stack_sample = place_of(&trace, &exchange->snapshot, exchange->stack, &exchange->own_frame);
    bool in_library = trace.count > 0 && trace.frames[trace.count - 1].code != CODE_PROGRAM;
    bool partial = trace.truncated || exchange->snapshot.state.known == 1U << MACHINE_STACK_POINTER;
    exchange->needs_more = partial && !trace.complete && in_library && !*exchange->stack_sample.call &&
                           exchange->stack_sample.place != PLACE_PAUSE;
    exchange->links_mpi = false;
    for (size_t i = 0; i < trace.count; i++) {
        const struct module *module = trace.frames[i].location.module;
        exchange->links_mpi |= module && module->code == CODE_PROGRAM && module->symbols.implements_mpi;
    }
    exchange->count = exchange->question == QUESTION_DESCRIBE ? MIN(trace.count, EXCHANGE_FRAMES) : 0;
    for (size_t i = 0; i < exchange->count; i++)
        exchange->frames[i] = describe_location(&trace.frames[i].location);
}

int main(void)
{
    struct exchange *exchange =
        mmap(NULL, sizeof *exchange, PROT_READ | PROT_WRITE, MAP_SHARED, EXCHANGE_MEMORY, 0);
    if (exchange == MAP_FAILED) {
        text_complain("yaunwind", "only yawatch starts this program");
        return EXIT_FAILURE;
    }
    /* No debug files from the network, none of hwloc's slow device plugins, no core file among results. */
    g_unsetenv("DEBUGINFOD_URLS");
    g_setenv("HWLOC_PLUGINS_PATH", "", TRUE);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    struct spaces *spaces = spaces_new();
    struct crowding *crowding = NULL;
    for (char byte; recv(EXCHANGE_SOCKET, &byte, 1, 0) == 1; send(EXCHANGE_SOCKET, &byte, 1, MSG_NOSIGNAL)) {
        if (exchange->question == QUESTION_CROWDING)
            crowding_answer(&crowding, exchange);
        else if (exchange->question == QUESTION_ENTRIES || exchange->question == QUESTION_POLLS)
            exchange->count =
                space_entry_points(spaces_get(spaces, exchange->pid, exchange->image),
                                   exchange->question == QUESTION_POLLS, exchange->entries, EXCHANGE_ENTRIES);
        else
            answer_about_stack(spaces_get(spaces, exchange->pid, exchange->image), exchange);
    }
    _exit(EXIT_SUCCESS);
}
