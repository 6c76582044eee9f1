/* replay CAPTURE: judges what `yawatch --capture` has written again, and prints the result as JSON. */
#include "tests/replay/replay.h"

int main(int argc, char **argv)
{
    struct replay replay = replay_open(argc == 2 ? argv[1] : "");
    size_t rounds = json_array_size(replay.rounds);
    if (rounds > 0) {
        enum verdict verdict = replay_play(&replay, true);
        printf("{\"verdict\": \"%s\", \"rounds\": %zu, \"quick_rounds\": %d, \"node_rounds\": %d, "
               "\"differences\": %d}\n",
               verdict_name(verdict), rounds, replay.quick_rounds, replay.node_rounds, replay.differences);
    } else {
        fputs("replay: name one capture that can be read\n", stderr);
    }
    replay_close(&replay);
    return rounds == 0;
}
