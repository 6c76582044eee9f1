/* yawatch's helper: answers questions about stacks and cores until the supervisor goes. */

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "src/base/text.h"
#include "watchdog/probe/trace/descriptors.h"
#include "watchdog/unwind/answers.h"
#include "watchdog/unwind/crowding.h"

static void answer(struct spaces *spaces, struct crowding **crowding, int memory, struct exchange *exchange)
{
    if (exchange->question == QUESTION_CROWDING) {
        crowding_answer(crowding, exchange);
        return;
    }
    struct space *space = spaces_get(spaces, exchange->pid, exchange->image);
    if (exchange->question == QUESTION_ENTRIES || exchange->question == QUESTION_POLLS)
        exchange->count = space_entry_points(space, exchange->question == QUESTION_POLLS, exchange->entries,
                                             EXCHANGE_ENTRIES);
    else if (exchange->question == QUESTION_PYTHON)
        answers_about_python(space, memory, exchange);
    else
        answers_about_stack(space, memory, exchange);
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
    char byte;
    for (int memory; descriptors_receive(EXCHANGE_SOCKET, &byte, 1, &memory) == 1;) {
        answer(spaces, &crowding, memory, exchange);
        if (memory >= 0)
            close(memory);
        send(EXCHANGE_SOCKET, &byte, 1, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}
