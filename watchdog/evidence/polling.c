#include "watchdog/evidence/polling.h"

#include "watchdog/evidence/calls.h"
#include "watchdog/evidence/thresholds.h"

static bool has(const struct python_places *places, uint32_t hash)
{
    for (size_t i = 0; hash && i < POLLING_PYTHON_PLACES; i++)
        if (places->hashes[i] == hash)
            return true;
    return false;
}

static void learn(struct python_places *places, uint32_t hash)
{
    if (hash && !has(places, hash))
        places->hashes[places->next++ % POLLING_PYTHON_PLACES] = hash;
}

/* Python takes longer to make a call than a poll takes. So the instruction that has been seen to poll counts
 * as the poll, and the rest of its line as overhead, like its callers' lines and those that read the clock.
 */
void polling_add(struct polling *polling, const struct stack_sample *stack)
{
    const struct python_place *python = &stack->python;
    bool in_call = stack->place == PLACE_MPI;
    bool in_poll = in_call && calls_kind(stack->call) == CALL_POLL;
    bool in_clock = stack->place == PLACE_CLOCK;
    bool outside = stack->place == PLACE_OWN_CODE;
    polling->since_poll = in_poll ? 0 : MIN(polling->since_poll + 1, MOST_SAMPLES_BESIDE_A_POLL);
    if (in_poll && python->instruction && !has(&polling->poll_instructions, python->instruction)) {
        learn(&polling->poll_instructions, python->instruction);
        /* The samples so far have taken this instruction for work. */
        polling->in_own_code = polling->in_overhead = 0;
        polling->count = 0;
    }
    for (size_t i = 0; i < (in_poll ? PYTHON_PLACE_LINES : in_clock); i++)
        learn(&polling->overhead_lines, python->lines[i]);
    bool beside_poll = outside && has(&polling->poll_instructions, python->instruction) &&
                       polling->since_poll < MOST_SAMPLES_BESIDE_A_POLL;
    bool in_overhead =
        in_clock || (outside && !beside_poll && has(&polling->overhead_lines, python->lines[0]));
    polling->in_own_code = polling->in_own_code << 1 | (outside && !beside_poll && !in_overhead);
    polling->in_overhead = polling->in_overhead << 1 | in_overhead;
    polling->in_poll = in_call && !in_poll ? 0 : polling->in_poll << 1 | (in_poll || beside_poll);
    polling->count = MIN(polling->count + 1, 64);
}

bool polling_knows_python(const struct polling *polling)
{
    return polling_polls(polling) && polling->poll_instructions.next > 0;
}

bool polling_polls(const struct polling *polling)
{
    return polling->in_poll != 0;
}

bool polling_shows_work(const struct polling *polling)
{
    double count = MAX(polling->count, FEWEST_SAMPLES);
    uint64_t outside = polling->in_own_code | polling->in_overhead;
    return (outside & 1) && (!polling_polls(polling) ||
                             __builtin_popcountll(polling->in_own_code) > POLLER_OWN_CODE_SHARE * count ||
                             __builtin_popcountll(outside) > POLLER_OUTSIDE_MPI_SHARE * count);
}
