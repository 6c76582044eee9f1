#include "watchdog/evidence/output.h"

#include "watchdog/evidence/thresholds.h"

static struct sign as_output(struct sign writer)
{
    writer.kind = REASON_OUTPUT;
    writer.amount = 0;
    return writer;
}

static void note_side_writer(const struct output_history *history, struct summary *summary, struct sign sign)
{
    summary_note_side_activity(summary, sign, history->last.side.amount > HEAVY_BYTES_PER_SECOND);
}

static void note_line_of_work(struct output_history *history, struct summary *summary, struct sign writer,
                              int64_t line_us)
{
    summary_note_work(summary, as_output(writer));
    history->work_us = line_us;
    history->unclaimed_us = 0;
}

/* Returns whether some of what was WRITTEN since the last sample, or before, went to a file. */
static bool has_written_a_file(struct output_history *history, const struct sample *sample, int64_t written,
                               int64_t rounds, int64_t lag_us)
{
    int64_t explained =
        sample->output.bytes - history->sampled_bytes +
        (sample->output.library_lines - history->sampled_library_lines) * WRITTEN_FOR_A_LIBRARY_LINE;
    if (sample->now_us - history->credit_us > lag_us)
        history->credit = 0;
    if (explained > 0) {
        history->credit = MIN(history->credit + explained, rounds * explained);
        history->credit_us = sample->now_us;
    }
    int64_t older = history->unexplained - MIN(history->unexplained, history->credit);
    history->credit -= history->unexplained - older;
    int64_t fresh = written - MIN(written, history->credit);
    history->credit -= written - fresh;
    bool floods = older + fresh > MORE_THAN_PIPES_HOLD;
    bool shown = floods || (older > 0 && sample->now_us - history->unexplained_us >= OUTPUT_LAG_US);
    history->unexplained = floods ? 0 : shown ? fresh : older + fresh;
    if (shown || older == 0)
        history->unexplained_us = sample->now_us;
    return shown;
}

static void assess_lines(struct output_history *history, const struct round *round, int64_t lag_us)
{
    const struct output_sample *output = &round->sample->output;
    int64_t now_us = round->sample->now_us;
    /* A node that rests tells of its writes only now and then. */
    int64_t trust_us = round->sample->spans_nodes ? MAX(round->pace->output_trust_us, lag_us) : lag_us;
    bool is_new = output->novel_us > history->seen.novel_us;
    if (is_new && !history->unclaimed_us)
        history->unclaimed_us = now_us;
    if (output->declared_us > history->seen.declared_us)
        note_line_of_work(history, round->summary, (struct sign){0}, output->declared_us);
    if (!history->unclaimed_us)
        return;
    if (history->main_wrote_us && history->unclaimed_us - history->main_wrote_us <= trust_us) {
        note_line_of_work(history, round->summary, history->last.main, output->novel_us);
    } else if (history->side_wrote_us && history->unclaimed_us - history->side_wrote_us <= lag_us) {
        note_side_writer(history, round->summary, as_output(history->last.side));
        history->unclaimed_us = 0;
    } else if (now_us - history->unclaimed_us >= lag_us || !history->side_wrote_us) {
        /* A writer out of sight gets the benefit of the doubt. */
        note_line_of_work(history, round->summary, (struct sign){0}, output->novel_us);
    } else {
        summary_note_side_activity(round->summary, as_output((struct sign){0}), false);
    }
}

static void assess_writes(struct output_history *history, const struct round *round)
{
    const struct sample *sample = round->sample;
    struct writers writers = round->summary->writers;
    sign_add_writers(&writers, &sample->writers_elsewhere);
    if (writers.main_bytes > 0) {
        history->last.main = writers.main;
        history->main_wrote_us = sample->now_us;
    }
    if (writers.side_bytes > 0) {
        history->last.side = writers.side;
        history->side_wrote_us = sample->now_us;
    }
    int64_t rounds = sample->spans_nodes ? NODE_LAG_ROUNDS : 1;
    int64_t lag_us =
        rounds * MAX(OUTPUT_LAG_US, history->sampled_us ? sample->now_us - history->sampled_us : 0);
    assess_lines(history, round, lag_us);
    int64_t pending_since_us = history->unexplained > 0 ? history->unexplained_us : sample->now_us;
    if (sample->is_part ||
        !has_written_a_file(history, sample, writers.main_bytes + writers.side_bytes, rounds, lag_us))
        return;
    /* Where both have written, it cannot be told whose bytes were the output. */
    if (history->main_wrote_us && pending_since_us - history->main_wrote_us <= OUTPUT_LAG_US)
        summary_note_work(round->summary, history->last.main);
    else
        note_side_writer(history, round->summary, history->last.side);
}

void output_assess(struct output_history *history, const struct round *round)
{
    const struct sample *sample = round->sample;
    const struct output_sample *output = &sample->output;
    struct summary *summary = round->summary;
    assess_writes(history, round);
    history->written_by_live =
        (summary->program_ended ? 0 : history->written_by_live) + summary->written_by_live;
    /* Those that live have written all the output from the error on. */
    summary->error_is_live = history->written_by_live >= MAX(output->bytes_since_error, 1);
    if (output->repeat_us > history->seen.repeat_us)
        summary->reasons |= REASONS(REPEATED_LINES);
    if (output->reader_blocked)
        summary->reasons |= REASONS(READER_BLOCKED);
    if (output->file_stuck)
        summary->reasons |= REASONS(STORAGE);
    if (output_is_recent(history, round->pace, sample->now_us))
        summary->reasons |= REASONS(RECENT_WORK);
    history->seen = *output;
    history->sampled_us = sample->now_us;
    history->sampled_bytes = output->bytes;
    history->sampled_library_lines = output->library_lines;
}

bool output_quick_check(struct output_history *history, const struct pace *pace,
                        const struct output_sample *output, int64_t now_us, struct summary *summary)
{
    bool trusted = history->main_wrote_us && now_us - history->main_wrote_us < pace->output_trust_us;
    if (output->declared_us > history->seen.declared_us)
        note_line_of_work(history, summary, (struct sign){0}, output->declared_us);
    else if (trusted && output->novel_us > history->seen.novel_us)
        note_line_of_work(history, summary, history->last.main, output->novel_us);
    else
        return false;
    history->seen = *output;
    return true;
}

bool output_is_recent(const struct output_history *history, const struct pace *pace, int64_t now_us)
{
    return history->work_us && now_us - history->work_us < pace->stack_delay_us;
}
