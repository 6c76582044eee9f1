#include "watchdog/nodes/digest.h"

#define MOST_RANKS 10000000
#define MOST_BYTES (INT64_C(1) << 48)

#define ALL_REASONS ((INT64_C(1) << REASON_COUNT) - 1)

struct digest digest_of_summary(const struct summary *summary)
{
    /* Whether ranks are out of sight is for the head to say. */
    struct digest digest = {.reasons = summary->reasons & ~REASONS_ELSEWHERE,
                            .script_excuses = summary->script_excuses,
                            .new_ranks = summary->new_ranks,
                            .restarted = summary->restarted,
                            .waits_outside_mpi = summary->waits_outside_mpi,
                            .main_sign = summary->main_sign,
                            .side_sign = summary->side_sign,
                            .writers = summary->writers};
    for (enum rank_status status = 0; status < RANK_STATUS_COUNT; status++)
        digest.statuses[status] = (int)summary->statuses[status];
    return digest;
}

static void add_numbers(json_t *list, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer(numbers[i]));
}

/* Most rounds have none, and then it is one number. */
static void add_sign(json_t *list, const struct sign *sign)
{
    const int64_t fields[] = {sign->kind, sign->actor, sign->rank + 1, sign->tid,
                              MIN(sign->amount, MOST_BYTES)};
    add_numbers(list, fields, sign->kind ? G_N_ELEMENTS(fields) : 1);
    if (sign->kind)
        json_array_append_new(list, json_text(sign->name));
}

json_t *digest_to_json(const struct digest *d)
{
    const int64_t fields[] = {d->round,
                              (int64_t)d->reasons,
                              (int64_t)d->script_excuses,
                              d->new_ranks,
                              d->counted,
                              d->done,
                              d->has_unfollowed_work,
                              d->processes,
                              d->accounted,
                              d->size,
                              d->cost_us,
                              d->writers.main_bytes,
                              d->writers.side_bytes,
                              d->output_bytes,
                              d->library_lines};
    json_t *list = json_array();
    add_numbers(list, fields, G_N_ELEMENTS(fields));
    for (enum rank_status status = 0; status < RANK_STATUS_COUNT; status++)
        json_array_append_new(list, json_integer(d->statuses[status]));
    add_sign(list, &d->main_sign);
    add_sign(list, &d->side_sign);
    add_sign(list, &d->writers.main);
    add_sign(list, &d->writers.side);
    add_numbers(list, (const int64_t[]){d->restarted, d->waits_outside_mpi}, 2);
    return list;
}

struct reader {
    const json_t *numbers;
    size_t next;
    bool valid;
};

static int64_t take(struct reader *reader, int64_t most)
{
    const json_t *number = json_array_get(reader->numbers, reader->next++);
    reader->valid &=
        json_is_integer(number) && json_integer_value(number) >= 0 && json_integer_value(number) <= most;
    return reader->valid ? json_integer_value(number) : 0;
}

static struct sign take_sign(struct reader *reader)
{
    struct sign sign = {.kind = (enum reason)take(reader, REASON_COUNT - 1)};
    if (!sign.kind)
        return sign;
    sign.actor = (enum actor)take(reader, ACTOR_COUNT - 1);
    sign.rank = (int)take(reader, G_MAXINT) - 1;
    sign.tid = (int)take(reader, G_MAXINT);
    sign.amount = take(reader, MOST_BYTES);
    const char *name = json_string_value(json_array_get(reader->numbers, reader->next++));
    reader->valid &= name != NULL;
    g_strlcpy(sign.name, name ? name : "", sizeof sign.name);
    return sign;
}

bool digest_from_json(const json_t *numbers, struct digest *digest)
{
    struct reader reader = {numbers, 0, true};
    struct digest read = {.round = take(&reader, INT64_MAX)};
    read.reasons = (reason_set)take(&reader, ALL_REASONS);
    read.script_excuses = (reason_set)take(&reader, ALL_REASONS);
    bool *flags[] = {&read.new_ranks, &read.counted, &read.done, &read.has_unfollowed_work};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        *flags[i] = take(&reader, 1);
    read.processes = (int)take(&reader, MOST_RANKS);
    read.accounted = (int)take(&reader, MOST_RANKS);
    read.size = (int)take(&reader, G_MAXINT);
    read.cost_us = take(&reader, G_MAXINT);
    read.writers.main_bytes = take(&reader, MOST_BYTES);
    read.writers.side_bytes = take(&reader, MOST_BYTES);
    read.output_bytes = take(&reader, MOST_BYTES);
    read.library_lines = take(&reader, MOST_BYTES >> 12);
    for (enum rank_status status = 0; status < RANK_STATUS_COUNT; status++)
        read.statuses[status] = (int)take(&reader, MOST_RANKS);
    struct sign *signs[] = {&read.main_sign, &read.side_sign, &read.writers.main, &read.writers.side};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        *signs[i] = take_sign(&reader);
    /* A capture of format 2 ends here. */
    if (reader.next < json_array_size(numbers)) {
        read.restarted = take(&reader, 1);
        read.waits_outside_mpi = take(&reader, 1);
    }
    if (!reader.valid || reader.next != json_array_size(numbers))
        return false;
    *digest = read;
    return true;
}
