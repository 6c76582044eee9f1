#include "src/record/explanation.h"

#include <string.h>

#include "src/base/text.h"
#include "src/record/verdict.h"

#define LONGEST_QUOTE 200
#define MOST_RANGES 3
#define LAST_SIGNAL 31

static void append_quote(GString *text, const char *lead, const char *quote)
{
    /* A shell's complaint begins with the long path of the queue's copy of the script. */
    const char *copy = *quote == '/' && strstr(quote, "/running/") ? strstr(quote, "/script/") : NULL;
    g_autofree char *printable = text_printable(copy ? copy + strlen("/script/") : quote, -1);
    g_strstrip(printable);
    bool is_long = g_utf8_strlen(printable, -1) > LONGEST_QUOTE;
    if (is_long)
        *g_utf8_offset_to_pointer(printable, LONGEST_QUOTE) = '\0';
    g_string_append_printf(text, "%s%s%s", text->len ? lead : "", printable, is_long ? "..." : "");
}

static void append_error(GString *text, const char *lead, const json_t *signature)
{
    append_quote(text, lead, json_get_text(signature, "text"));
    if (json_get_text(signature, "reason"))
        append_quote(text, " ", json_get_text(signature, "reason"));
}

static bool is_error(const json_t *signature)
{
    const char *cause = json_get_text(signature, "cause");
    return cause && verdict_cause_from_name(cause) != CAUSE_NONE && json_get_text(signature, "text");
}

static const json_t *standing_error(const json_t *attempt)
{
    const json_t *first = json_array_get(json_object_get(attempt, "signatures"), 0);
    return is_error(first) && json_is_true(json_object_get(first, "standing")) ? first : NULL;
}

/* Even one that the script went on after, as it does unless it checks. */
static const json_t *find_crash(const json_t *attempt)
{
    const json_t *signatures = json_object_get(attempt, "signatures");
    for (size_t i = 0; i < json_array_size(signatures); i++) {
        const json_t *signature = json_array_get(signatures, i);
        const char *name = json_get_text(signature, "name");
        if (name && is_error(signature) &&
            (g_str_has_suffix(name, "crash") || g_str_has_suffix(name, "crashed") ||
             g_str_has_suffix(name, "rank-killed")))
            return signature;
    }
    return NULL;
}

static void explain_completion(GString *text, const json_t *attempt)
{
    const json_t *crash = find_crash(attempt);
    const json_t *error = crash ? crash : standing_error(attempt);
    if (!error)
        return;
    g_string_append(text, EXPLANATION_OF_COMPLETION);
    g_string_append(text, !crash ? "it ended in an error"
                          : json_get_text(attempt, "program") ||
                                  json_array_size(json_object_get(crash, "ranks")) ||
                                  strstr(json_get_text(crash, "text"), "] Signal: ")
                              ? "a rank crashed"
                              : "a program crashed");
    append_error(text, ": ", error);
}

static void explain_failure(GString *text, const json_t *attempt)
{
    json_int_t status = json_integer_value(json_object_get(attempt, "exit_status"));
    g_string_append_printf(text, "exit status %" JSON_INTEGER_FORMAT, status);
    /* mpirun has statuses of its own up there. */
    if (!standing_error(attempt) && status > EXIT_SIGNAL_BASE && status <= EXIT_SIGNAL_BASE + LAST_SIGNAL)
        g_string_append_printf(text, " (%s)", strsignal((int)status - EXIT_SIGNAL_BASE));
    if (standing_error(attempt))
        append_error(text, ": ", standing_error(attempt));
    else if (json_get_text(attempt, "last_line"))
        append_quote(text, ": ", json_get_text(attempt, "last_line"));
}

static bool is_doing(const json_t *rank, const char *doing, bool only_suspects)
{
    return g_strcmp0(json_get_text(rank, "doing"), doing) == 0 &&
           (!only_suspects || json_is_true(json_object_get(rank, "suspect")));
}

/* The suspects or, without any, those that do the same as the first rank. */
static void append_stuck_ranks(GString *text, const json_t *attempt)
{
    const json_t *ranks = json_object_get(attempt, "ranks");
    bool only_suspects = json_array_size(json_object_get(attempt, "suspects")) > 0;
    const json_t *first =
        json_is_object(json_object_get(attempt, "script")) ? json_object_get(attempt, "script") : NULL;
    bool is_script = first || json_is_true(json_object_get(json_array_get(ranks, 0), "is_script"));
    for (size_t i = 0; !first && i < json_array_size(ranks); i++)
        if (!only_suspects || json_is_true(json_object_get(json_array_get(ranks, i), "suspect")))
            first = json_array_get(ranks, i);
    const char *doing = json_get_text(first, "doing");
    if (!doing)
        return;
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(int));
    for (size_t i = 0; i < json_array_size(ranks); i++)
        if (is_doing(json_array_get(ranks, i), doing, only_suspects))
            g_array_append_vals(
                numbers, &(int){(int)json_integer_value(json_object_get(json_array_get(ranks, i), "rank"))},
                1);
    g_string_append(text, is_script ? "the script" : numbers->len == 1 ? "rank " : "ranks ");
    if (!is_script)
        text_append_ranges(text, (int *)(void *)numbers->data, numbers->len, MOST_RANGES);
    append_quote(text, is_script || numbers->len == 1 ? " is " : " are ", doing);
    const json_t *child = json_get_text(first, "call") ? NULL : json_object_get(first, "child");
    if (json_get_text(child, "program"))
        append_quote(text, ", running ", json_get_text(child, "program"));
    const char *where = json_get_text(json_is_object(child) ? child : first, "where");
    if (where)
        append_quote(text, ", in ", where);
}

static void explain_hang(GString *text, const json_t *attempt)
{
    const char *finding = json_get_text(json_object_get(attempt, "finding"), "text");
    if (finding)
        append_quote(text, "", finding);
    else
        append_stuck_ranks(text, attempt);
    if (standing_error(attempt))
        append_error(text, ", after: ", standing_error(attempt));
}

char *explanation_of(const json_t *attempt)
{
    enum verdict verdict = verdict_from_name(json_get_text(attempt, "verdict"));
    GString *text = g_string_new(NULL);
    if (verdict == VERDICT_COMPLETED)
        explain_completion(text, attempt);
    else if (verdict == VERDICT_FAILED)
        explain_failure(text, attempt);
    else if (verdict_is_hang(verdict))
        explain_hang(text, attempt);
    return g_string_free(text, text->len == 0);
}
