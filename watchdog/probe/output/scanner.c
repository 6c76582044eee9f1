#include "watchdog/probe/output/scanner.h"

#include <fnmatch.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/base/regex.h"
#include "src/base/text.h"
#include "watchdog/probe/output/splitter.h"
#include "watchdog/probe/output/tail.h"

#define RECENT_SLOTS 4096
#define REPEATED_LENGTHS 8
/* Shorter lines, such as digits, also make up new ones. */
#define SHORTEST_JOINED 8
/* The lines of one message arrive together. */
#define MESSAGE_US SECOND_US
#define LONGEST_BOX 60
#define MOST_OWN_TEXTS 8
/* A larger block is plainly progress once one line of it is new; the rest is only searched for errors. */
#define SMALL_BLOCK 4096

struct scanner {
    GMutex mutex;
    const GPtrArray *library;
    const struct settings *settings;
    struct matcher *matcher; /* made for the first line: many jobs print none */
    GPtrArray *progress;     /* of struct regex */
    struct findings *findings;
    GPtrArray *sources;
    GQueue own_texts; /* that are yet to be read back */
    struct output_sample totals;
    struct tail tail;
    uint64_t recent[RECENT_SLOTS];
    size_t repeated_lengths[REPEATED_LENGTHS]; /* of lines that were repeated lately */
};

struct source {
    struct scanner *scanner;
    char *name;
    struct splitter splitter;
    uint64_t lines;
    int64_t now_us;
    size_t pending_seen;   /* how much of the unended line was already judged */
    uint64_t counted_line; /* the last line that was counted as an error */
    int64_t message_us;    /* when the open box or message began */
    int box_lines;         /* left in the open box */
    int message_lines;     /* left of a known message */
    int64_t box_novel_us;  /* what the open box has shown is held back until it proves harmless */
    int64_t box_repeat_us;
    const struct signature *box_signature; /* a boxed message counts once, however many of its lines match */
    bool block_was_novel;
    bool block_matched;  /* --progress, or there is none */
    bool is_watched;     /* by --watch */
    bool in_own_message; /* the known message is the program's, and not MPI's */
};

static void source_free(void *pointer)
{
    g_free(((struct source *)pointer)->name);
    g_free(pointer);
}

static void pattern_free(void *regex)
{
    regex_free(regex);
}

struct scanner *scanner_new(const GPtrArray *library, const struct settings *settings)
{
    struct scanner *scanner = g_new0(struct scanner, 1);
    g_mutex_init(&scanner->mutex);
    scanner->library = library;
    scanner->settings = settings;
    scanner->findings = findings_new();
    scanner->progress = g_ptr_array_new_with_free_func(pattern_free);
    const GPtrArray *patterns = settings->values[SETTING_PROGRESS].texts;
    for (unsigned i = 0; i < patterns->len; i++)
        g_ptr_array_add(scanner->progress, regex_compile(patterns->pdata[i], NULL));
    scanner->sources = g_ptr_array_new_with_free_func(source_free);
    return scanner;
}

void scanner_free(struct scanner *scanner)
{
    matcher_free(scanner->matcher);
    findings_free(scanner->findings);
    g_ptr_array_unref(scanner->sources);
    g_list_free_full(scanner->own_texts.head, g_free);
    g_ptr_array_unref(scanner->progress);
    g_mutex_clear(&scanner->mutex);
    g_free(scanner);
}

static void set_name(struct source *source, const char *name)
{
    const GPtrArray *globs = source->scanner->settings->values[SETTING_WATCH].texts;
    g_free(source->name);
    source->name = g_strdup(name);
    for (unsigned i = 0; i < globs->len; i++)
        source->is_watched |= fnmatch(globs->pdata[i], name, 0) == 0;
}

struct source *scanner_add_source(struct scanner *scanner, const char *name, uint64_t lines_before)
{
    struct source *source = g_new0(struct source, 1);
    source->scanner = scanner;
    set_name(source, name);
    source->lines = lines_before;
    g_mutex_lock(&scanner->mutex);
    g_ptr_array_add(scanner->sources, source);
    g_mutex_unlock(&scanner->mutex);
    return source;
}

void scanner_rename_source(struct source *source, const char *name)
{
    g_mutex_lock(&source->scanner->mutex);
    set_name(source, name);
    g_mutex_unlock(&source->scanner->mutex);
}

static uint64_t hash_line(const char *line, size_t length)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word = 0;
        if (length - at >= sizeof word)
            memcpy(&word, line + at, sizeof word);
        else
            memcpy(&word, line + at, length - at);
        hash = sample_mix(hash, word);
    }
    return hash;
}

/* Ranks that print at once run their lines together, in ever new orders. */
static bool joins_repeated_lines(const struct scanner *scanner, const char *line, size_t length)
{
    size_t i = 0;
    while (length > 0 && i < REPEATED_LENGTHS) {
        size_t piece = scanner->repeated_lengths[i++];
        uint64_t hash = piece >= SHORTEST_JOINED && piece <= length ? hash_line(line, piece) : 0;
        if (hash && scanner->recent[hash % RECENT_SLOTS] == hash) {
            line += piece;
            length -= piece;
            i = 0;
        }
    }
    return length == 0;
}

static bool seen_recently(struct scanner *scanner, const char *line, size_t length)
{
    uint64_t hash = hash_line(line, length);
    uint64_t *slot = &scanner->recent[hash % RECENT_SLOTS];
    if (*slot == hash) {
        scanner->repeated_lengths[length % REPEATED_LENGTHS] = length;
        return true;
    }
    bool joins = joins_repeated_lines(scanner, line, length);
    *slot = joins ? *slot : hash;
    return joins;
}

static void note_ordinary(struct source *source, const char *line, size_t length)
{
    struct output_sample *totals = &source->scanner->totals;
    bool boxed = source->box_lines > 0;
    if (seen_recently(source->scanner, line, length)) {
        *(boxed ? &source->box_repeat_us : &totals->repeat_us) = source->now_us;
    } else {
        *(boxed ? &source->box_novel_us : &totals->novel_us) = source->now_us;
        source->block_was_novel |= !boxed;
        totals->declared_us = source->is_watched && !boxed ? source->now_us : totals->declared_us;
    }
}

static void close_box(struct source *source)
{
    struct output_sample *totals = &source->scanner->totals;
    totals->novel_us = MAX(totals->novel_us, source->box_novel_us);
    totals->repeat_us = MAX(totals->repeat_us, source->box_repeat_us);
    source->box_novel_us = source->box_repeat_us = 0;
    source->box_lines = source->message_lines = 0;
    source->box_signature = NULL;
}

/* Open MPI frames its messages with these. */
static bool is_box_rule(const char *line, size_t length)
{
    enum {
        RULE = 74
    };
    if (length < RULE || line[length - 1] != '-')
        return false;
    int rank;
    size_t start = matcher_label_length(line, length, &rank);
    start += start < length && line[start] == ' ';
    for (size_t at = start; at < length; at++)
        if (line[at] != '-')
            return false;
    return length - start == RULE;
}

static void note_signature(struct source *source, const struct match *match, const char *line, size_t length)
{
    struct output_sample *totals = &source->scanner->totals;
    const struct signature *signature = match->signature;
    source->box_novel_us = source->box_repeat_us = 0;
    source->message_lines = MAX(MAX(source->message_lines - 1, source->box_lines), signature->follows);
    source->message_us = source->now_us;
    if (signature->cause == CAUSE_NONE || source->counted_line == source->lines + 1 ||
        signature == source->box_signature)
        return;
    source->box_signature = source->box_lines > 0 ? signature : NULL;
    source->counted_line = source->lines + 1;
    totals->error_us = source->now_us;
    totals->bytes_since_error = 0;
    if (!signature->doubtful)
        totals->sure_error_us = source->now_us;
    findings_add(source->scanner->findings, match, source->name, source->lines + 1, line, length,
                 source->now_us);
}

/* A line that the pattern gives up on may match, and so counts. */
static void match_progress(struct source *source, const char *line, size_t length)
{
    struct scanner *scanner = source->scanner;
    int rank;
    size_t label = scanner->progress->len > 0 ? matcher_label_length(line, length, &rank) : 0;
    for (unsigned i = 0; i < scanner->progress->len; i++) {
        if (regex_match(scanner->progress->pdata[i], line, length) != REGEX_NO_MATCH ||
            (label > 0 &&
             regex_match(scanner->progress->pdata[i], line + label, length - label) != REGEX_NO_MATCH)) {
            scanner->totals.declared_us = scanner->totals.counted_us = source->now_us;
            source->block_matched = true;
        }
    }
}

/* Returns whether the line is the job's own output, as opposed to an error, a notice or nothing. */
static bool classify(struct source *source, const char *line, size_t length)
{
    struct scanner *scanner = source->scanner;
    char plain[SPLITTER_PIECE];
    if (memchr(line, '\033', length)) {
        length = text_strip_escapes(line, length, plain);
        line = plain;
    }
    while (length > 0 && line[length - 1] == '\r')
        length--;
    if (length == 0)
        return false;
    struct match match = matcher_match(scanner->matcher, line, length);
    g_autofree char *host = match.host;
    if (match.done)
        scanner->totals.done_us = source->now_us;
    if (matcher_ignores(scanner->matcher, line, length))
        return false;
    match_progress(source, line, length);
    findings_read_line(scanner->findings, &match, source->name, source->lines + 1, line, length);
    if (match.signature) {
        source->in_own_message = match.signature->cause == CAUSE_APPLICATION && source->box_lines == 0;
        note_signature(source, &match, line, length);
    } else if (is_box_rule(line, length)) {
        bool opens = source->box_lines == 0;
        close_box(source);
        source->in_own_message = false;
        source->box_lines = opens ? LONGEST_BOX : 0;
        source->message_us = source->now_us;
    } else if (source->message_lines > 0) {
        source->message_lines--;
    } else {
        return true;
    }
    scanner->totals.library_lines += !source->in_own_message;
    return false;
}

static void on_line(const char *line, size_t length, bool ends_line, void *context)
{
    struct source *source = context;
    if (classify(source, line, length))
        note_ordinary(source, line, length);
    if (source->box_lines > 0 && --source->box_lines == 0)
        close_box(source);
    source->scanner->totals.bytes_since_error += (int64_t)length;
    source->lines += ends_line;
    source->pending_seen = 0;
}

/* The start of the next line that must be matched, or END. */
static const char *skip_ordinary(struct source *source, const char *at, const char *end, const char **escape)
{
    if (*escape < at && !(*escape = memchr(at, '\033', (size_t)(end - at))))
        *escape = end;
    const char *candidate = matcher_skip(source->scanner->matcher, at, (size_t)(*escape - at));
    const char *newline = memrchr(at, '\n', (size_t)((candidate ? candidate : *escape) - at));
    return newline ? newline + 1 : at;
}

static void on_block(const char *block, size_t length, void *context)
{
    struct source *source = context;
    const char *end = block + length;
    const char *escape = block;
    source->block_was_novel = false;
    source->block_matched = source->scanner->progress->len == 0;
    for (const char *at = block; at < end;) {
        at += splitter_take_line(at, (size_t)(end - at), on_line, source);
        if (length > SMALL_BLOCK && source->block_was_novel && source->block_matched && !source->box_lines &&
            !source->message_lines) {
            const char *next = skip_ordinary(source, at, end, &escape);
            source->lines += splitter_count_lines(at, (size_t)(next - at));
            source->scanner->totals.bytes_since_error += next - at;
            at = next;
        }
    }
    if (end[-1] == '\n')
        tail_add(&source->scanner->tail, block, length);
}

static void set_time(struct source *source, int64_t now_us)
{
    source->now_us = now_us;
    if (now_us - source->message_us > MESSAGE_US)
        close_box(source);
}

static void prepare_matcher(struct scanner *scanner)
{
    if (!scanner->matcher)
        scanner->matcher = matcher_new(scanner->library, scanner->settings->values[SETTING_DONE].texts,
                                       scanner->settings->values[SETTING_IGNORE].texts);
}

void scanner_quote(struct scanner *scanner, const char *name, uint64_t line_number, const char *line,
                   int64_t now_us)
{
    struct source source = {
        .scanner = scanner, .name = (char *)name, .lines = MAX(line_number, 1) - 1, .now_us = now_us};
    g_mutex_lock(&scanner->mutex);
    prepare_matcher(scanner);
    classify(&source, line, strnlen(line, SPLITTER_PIECE));
    g_mutex_unlock(&scanner->mutex);
}

void scanner_pass_over(struct scanner *scanner, const char *text)
{
    g_mutex_lock(&scanner->mutex);
    g_queue_push_tail(&scanner->own_texts, g_strdup(text));
    if (scanner->own_texts.length > MOST_OWN_TEXTS)
        g_free(g_queue_pop_head(&scanner->own_texts));
    g_mutex_unlock(&scanner->mutex);
}

static void feed_jobs_bytes(struct source *source, const char *bytes, size_t length)
{
    source->scanner->totals.bytes += (int64_t)length;
    splitter_feed(&source->splitter, bytes, length, on_block, source);
}

void scanner_feed(struct source *source, const char *bytes, size_t length, int64_t now_us)
{
    struct scanner *scanner = source->scanner;
    g_mutex_lock(&scanner->mutex);
    prepare_matcher(scanner);
    set_time(source, now_us);
    for (GList *item = scanner->own_texts.head, *next; item; item = next) {
        next = item->next;
        size_t own_length = strlen(item->data);
        const char *own = memmem(bytes, length, item->data, own_length);
        if (!own)
            continue;
        feed_jobs_bytes(source, bytes, (size_t)(own - bytes));
        source->lines += splitter_count_lines(own, own_length);
        length -= (size_t)(own - bytes) + own_length;
        bytes = own + own_length;
        g_free(item->data);
        g_queue_delete_link(&scanner->own_texts, item);
    }
    feed_jobs_bytes(source, bytes, length);
    g_mutex_unlock(&scanner->mutex);
}

void scanner_rewind(struct source *source, int64_t now_us)
{
    g_mutex_lock(&source->scanner->mutex);
    set_time(source, now_us);
    splitter_finish(&source->splitter, on_block, source);
    close_box(source);
    source->lines = source->counted_line = 0;
    g_mutex_unlock(&source->scanner->mutex);
}

void scanner_note_progress(struct scanner *scanner, int64_t now_us)
{
    g_mutex_lock(&scanner->mutex);
    scanner->totals.novel_us = scanner->totals.counted_us = now_us;
    g_mutex_unlock(&scanner->mutex);
}

/* Dots, a progress bar, or a last message without a newline. */
static void judge_pending(struct source *source)
{
    const struct splitter *splitter = &source->splitter;
    if (splitter->length > source->pending_seen && classify(source, splitter->pending, splitter->length))
        note_ordinary(source, splitter->pending + source->pending_seen,
                      splitter->length - source->pending_seen);
    source->pending_seen = splitter->length;
}

struct output_sample scanner_sample(struct scanner *scanner, int64_t now_us)
{
    g_mutex_lock(&scanner->mutex);
    for (unsigned i = 0; i < scanner->sources->len; i++) {
        judge_pending(scanner->sources->pdata[i]);
        set_time(scanner->sources->pdata[i], now_us);
    }
    struct output_sample totals = scanner->totals;
    if (scanner->progress->len == 0)
        totals.counted_us = MAX(totals.novel_us, totals.repeat_us);
    g_mutex_unlock(&scanner->mutex);
    return totals;
}

json_t *scanner_findings(struct scanner *scanner, int64_t cleared_us)
{
    g_mutex_lock(&scanner->mutex);
    json_t *list = findings_to_json(scanner->findings, cleared_us);
    g_mutex_unlock(&scanner->mutex);
    return list;
}

json_t *scanner_tail(struct scanner *scanner)
{
    g_mutex_lock(&scanner->mutex);
    struct tail tail = scanner->tail;
    for (unsigned i = 0; i < scanner->sources->len; i++) {
        const struct source *source = scanner->sources->pdata[i];
        tail_add(&tail, source->splitter.pending, source->splitter.length);
    }
    g_mutex_unlock(&scanner->mutex);
    return tail_to_json(&tail);
}

json_t *scanner_last_words(struct scanner *scanner)
{
    g_autoptr(json_t) lines = scanner_tail(scanner);
    for (size_t i = json_array_size(lines); i-- > 0;)
        for (const char *at = json_string_value(json_array_get(lines, i)); *at; at = g_utf8_next_char(at))
            if (g_unichar_isalpha(g_utf8_get_char(at)))
                return json_incref(json_array_get(lines, i));
    return json_null();
}

char *scanner_take_warning(struct scanner *scanner)
{
    g_mutex_lock(&scanner->mutex);
    char *warning = scanner->matcher ? matcher_take_warning(scanner->matcher) : NULL;
    g_mutex_unlock(&scanner->mutex);
    return warning;
}
