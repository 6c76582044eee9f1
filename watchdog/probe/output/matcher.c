#include "watchdog/probe/output/matcher.h"

#include <stdlib.h>
#include <string.h>

#include "src/base/duration.h"
#include "src/base/regex.h"
#include "watchdog/probe/output/literals.h"
#include "watchdog/probe/output/prefilter.h"

/* Backtracking that stays just under the match limit on every line would hold up the output too. */
#define SLOW_MATCH_US 500
#define MOST_SLOW_MATCHES_IN_A_ROW 200
#define MOST_GIVE_UPS 3

/* How the MPI libraries say who is speaking. */
static const char sender_pattern[] =
    "\\[(?<host>[A-Za-z][\\w.-]*)(?::\\d+)?\\] ?\\[\\[\\d+,[1-9]\\d*\\],(?<rank>\\d+)\\]"
    "|\\[(?<host>[A-Za-z][\\w.-]*):(?:mpi_rank_(?<rank>\\d+)|\\d+[]: ])"
    "|\\[(?:proxy:[\\d:]+|mpiexec)@(?<host>[\\w.-]+)\\]";

struct pattern {
    const char *text;
    const struct signature *signature; /* NULL for --done and --ignore */
    struct regex *regex;               /* compiled at its first use */
    bool is_heading;
    unsigned long tried_on;
    int give_ups;
    int slow_matches;
    bool off;
};

struct matcher {
    struct prefilter *filter;
    GPtrArray *patterns;
    GPtrArray *unfiltered; /* those without a usable literal meet every line */
    GPtrArray *ignore;
    struct pattern sender;
    GQueue warnings;
    unsigned long line_count;
};

struct trial {
    struct matcher *matcher;
    const char *line;
    size_t length;
    const struct pattern *best;
    bool done;
};

static void pattern_free(void *pointer)
{
    regex_free(((struct pattern *)pointer)->regex);
    g_free(pointer);
}

static struct pattern *add_pattern(GPtrArray *patterns, const char *text, const struct signature *signature)
{
    struct pattern *pattern = g_new(struct pattern, 1);
    *pattern = (struct pattern){.text = text, .signature = signature};
    g_ptr_array_add(patterns, pattern);
    return pattern;
}

static void add_filtered(struct matcher *matcher, const GPtrArray *texts, const struct signature *signature)
{
    for (unsigned i = 0; i < texts->len; i++) {
        struct pattern *pattern = add_pattern(matcher->patterns, texts->pdata[i], signature);
        pattern->is_heading = signature && texts == signature->headings;
        g_autoptr(GPtrArray) literals = literals_required(pattern->text, PREFILTER_SHORTEST);
        if (!literals)
            g_ptr_array_add(matcher->unfiltered, pattern);
        for (unsigned k = 0; literals && k < literals->len; k++)
            prefilter_add(matcher->filter, literals->pdata[k], pattern);
    }
}

struct matcher *matcher_new(const GPtrArray *library, const GPtrArray *done, const GPtrArray *ignore)
{
    struct matcher *matcher = g_new(struct matcher, 1);
    *matcher = (struct matcher){.filter = prefilter_new(),
                                .patterns = g_ptr_array_new_with_free_func(pattern_free),
                                .unfiltered = g_ptr_array_new(),
                                .ignore = g_ptr_array_new_with_free_func(pattern_free),
                                .sender = {.text = sender_pattern}};
    for (unsigned i = 0; i < library->len; i++) {
        const struct signature *signature = library->pdata[i];
        if (!signature->enabled)
            continue;
        add_filtered(matcher, signature->patterns, signature);
        add_filtered(matcher, signature->headings, signature);
    }
    add_filtered(matcher, done, NULL);
    for (unsigned i = 0; i < ignore->len; i++)
        add_pattern(matcher->ignore, ignore->pdata[i], NULL);
    return matcher;
}

void matcher_free(struct matcher *matcher)
{
    if (!matcher)
        return;
    prefilter_free(matcher->filter);
    g_ptr_array_unref(matcher->patterns);
    g_ptr_array_unref(matcher->unfiltered);
    g_ptr_array_unref(matcher->ignore);
    regex_free(matcher->sender.regex);
    while (matcher->warnings.length > 0)
        g_free(g_queue_pop_head(&matcher->warnings));
    g_free(matcher);
}

static void switch_off(struct matcher *matcher, struct pattern *pattern, const char *reason)
{
    pattern->off = true;
    g_ptr_array_remove(matcher->unfiltered, pattern);
    g_queue_push_tail(&matcher->warnings,
                      g_strdup_printf("the pattern '%s' is switched off: %s", pattern->text, reason));
}

static bool pattern_matches(struct matcher *matcher, struct pattern *pattern, const char *line, size_t length)
{
    if (pattern->off)
        return false;
    if (!pattern->regex) {
        g_autoptr(GError) error = NULL;
        if (!(pattern->regex = regex_compile(pattern->text, &error))) {
            switch_off(matcher, pattern, error->message);
            return false;
        }
    }
    /* The clock costs as much as a match, so it is read only now and then until a match was slow. */
    bool timed = pattern->slow_matches > 0 || matcher->line_count % 16 == 0;
    int64_t start_us = timed ? g_get_monotonic_time() : 0;
    enum regex_result result = regex_match(pattern->regex, line, length);
    if (timed)
        pattern->slow_matches =
            g_get_monotonic_time() - start_us > SLOW_MATCH_US ? pattern->slow_matches + 1 : 0;
    pattern->give_ups += result == REGEX_GAVE_UP;
    if (pattern->give_ups == MOST_GIVE_UPS || pattern->slow_matches == MOST_SLOW_MATCHES_IN_A_ROW)
        switch_off(matcher, pattern, "it backtracks too much and hits the match limit");
    return result == REGEX_MATCH;
}

static bool try_pattern(void *owner, void *context)
{
    struct pattern *pattern = owner;
    struct trial *trial = context;
    bool outweighed =
        pattern->signature && trial->best && trial->best->signature->weight >= pattern->signature->weight;
    if (outweighed || pattern->tried_on == trial->matcher->line_count)
        return false;
    pattern->tried_on = trial->matcher->line_count;
    if (!pattern_matches(trial->matcher, pattern, trial->line, trial->length))
        return false;
    if (pattern->signature)
        trial->best = pattern;
    else
        trial->done = true;
    return false;
}

static size_t span(const char *text, size_t length, size_t from, const char *accepted)
{
    while (from < length && text[from] && strchr(accepted, text[from]))
        from++;
    return from;
}

static bool has_at(const char *text, size_t length, size_t at, const char *word)
{
    return length - at >= strlen(word) && memcmp(text + at, word, strlen(word)) == 0;
}

static int number_before(const char *start, const char *end)
{
    const char *first = end;
    while (first > start && g_ascii_isdigit(first[-1]))
        first--;
    return first < end && end - first < 9 ? (int)strtol(first, NULL, 10) : -1;
}

size_t matcher_label_length(const char *line, size_t length, int *rank)
{
    enum {
        LONGEST_LABEL = 120
    };
    const char *tag = memchr(line, '<', MIN(length, LONGEST_LABEL));
    size_t at = tag ? (size_t)(tag - line) : 0;
    if (at > 0 && tag[-1] == ']' &&
        (has_at(line, length, at, "<stdout>:") || has_at(line, length, at, "<stderr>:"))) {
        *rank = number_before(line, tag - 1);
        return at + strlen("<stdout>:");
    }
    bool bracket = has_at(line, length, 0, "[");
    size_t digits = has_at(line, length, 0, "[rank") ? strlen("[rank")
                    : bracket                        ? 1
                                                     : span(line, length, 0, " ");
    at = span(line, length, digits, "0123456789");
    const char *closing = !bracket ? ": " : digits > 1 ? "]: " : "] ";
    if (at == digits || !has_at(line, length, at, closing))
        return 0;
    *rank = number_before(line, line + at);
    return at + strlen(closing);
}

static void read_sender(const struct pattern *pattern, const char *line, struct match *match)
{
    g_autofree char *rank = match->rank < 0 ? regex_group(pattern->regex, line, "rank") : NULL;
    if (rank)
        match->rank = number_before(rank, rank + strlen(rank));
    if (!match->host)
        match->host = regex_group(pattern->regex, line, "host");
}

struct match matcher_match(struct matcher *matcher, const char *line, size_t length)
{
    struct match match = {.rank = -1};
    if (!matcher_skip(matcher, line, length))
        return match;
    int labelled_rank = -1;
    size_t label = matcher_label_length(line, length, &labelled_rank);
    struct trial trial = {.matcher = matcher, .line = line + label, .length = length - label};
    matcher->line_count++;
    prefilter_search(matcher->filter, trial.line, trial.length, try_pattern, &trial);
    for (unsigned i = matcher->unfiltered->len; i-- > 0;)
        try_pattern(matcher->unfiltered->pdata[i], &trial);
    match.done = trial.done;
    match.signature = trial.best ? trial.best->signature : NULL;
    match.is_heading = trial.best && trial.best->is_heading;
    if (match.signature && match.signature->cause != CAUSE_NONE) {
        read_sender(trial.best, trial.line, &match);
        if (pattern_matches(matcher, &matcher->sender, trial.line, MIN(trial.length, 200)))
            read_sender(&matcher->sender, trial.line, &match);
        match.rank = match.rank < 0 ? labelled_rank : match.rank;
    }
    return match;
}

const char *matcher_skip(struct matcher *matcher, const char *text, size_t length)
{
    return matcher->unfiltered->len > 0 ? text : prefilter_search(matcher->filter, text, length, NULL, NULL);
}

bool matcher_ignores(struct matcher *matcher, const char *line, size_t length)
{
    int rank;
    size_t label = matcher->ignore->len > 0 ? matcher_label_length(line, length, &rank) : 0;
    matcher->line_count++;
    for (unsigned i = 0; i < matcher->ignore->len; i++)
        if (pattern_matches(matcher, matcher->ignore->pdata[i], line, length) ||
            (label > 0 && pattern_matches(matcher, matcher->ignore->pdata[i], line + label, length - label)))
            return true;
    return false;
}

char *matcher_take_warning(struct matcher *matcher)
{
    return g_queue_pop_head(&matcher->warnings);
}
