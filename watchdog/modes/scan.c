#include "watchdog/modes/modes.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "src/base/error.h"
#include "src/base/text.h"
#include "watchdog/probe/output/scanner.h"
#include "watchdog/probe/output/verdict_lines.h"

#define SCAN_FORMAT 1
#define BUFFER_SIZE (128 * 1024)

/* These would pass for a log without errors. */
static bool check_start(const char *path, const char *bytes, size_t length, GError **error)
{
    static const char *const signs[] = {"\x1f\x8b",   "BZh9",     "\3757zXZ", "\x28\xb5\x2f\xfd",
                                        "PK\x03\x04", "\xff\xfe", "\xfe\xff"};
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (length >= strlen(signs[i]) && memcmp(bytes, signs[i], strlen(signs[i])) == 0)
            return error_set(error, "%s is compressed or UTF-16; pipe it through zcat, iconv or the like",
                             path);
    return true;
}

/* A verdict without a cause says that the job had got over every error before it. Takes over FINDINGS. */
static json_t *set_aside_before(json_t *findings, uint64_t line)
{
    json_t *standing = json_array();
    g_autoptr(json_t) past = json_array();
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        bool is_past = (uint64_t)json_integer_value(json_object_get(finding, "line")) < line;
        json_object_set_new(finding, "standing", json_boolean(!is_past));
        json_array_append(is_past ? past : standing, finding);
    }
    json_array_extend(standing, past);
    json_decref(findings);
    return standing;
}

static json_t *scan_file(const struct session *session, const char *path, struct verdict_lines *ours,
                         GError **error)
{
    bool is_input = strcmp(path, "-") == 0;
    int fd = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_from_errno(error, "cannot read %s", path);
        return NULL;
    }
    struct scanner *scanner = scanner_new(session->library, session->settings);
    struct source *source = scanner_add_source(scanner, is_input ? "stdin" : path, 0);
    g_autofree char *buffer = g_malloc(BUFFER_SIZE);
    /* A finished log has no times, so all of it happened at once and every error stands. */
    const int64_t at_once = 1;
    ssize_t length = read(fd, buffer, BUFFER_SIZE);
    for (bool is_text = check_start(path, buffer, (size_t)MAX(length, 0), error); is_text && length > 0;
         length = read(fd, buffer, BUFFER_SIZE)) {
        scanner_feed(source, buffer, (size_t)length, at_once);
        verdict_lines_feed(ours, buffer, (size_t)length);
    }
    if (length < 0)
        error_from_errno(error, "cannot read %s", path);
    scanner_rewind(source, at_once);
    verdict_lines_finish(ours);
    for (char *warning; (warning = scanner_take_warning(scanner)); g_free(warning))
        text_complain("yawatch", "warning: %s", warning);
    json_t *findings = length == 0 ? scanner_findings(scanner, 0) : NULL;
    for (size_t i = 0; i < json_array_size(findings); i++)
        json_object_set_new(json_array_get(findings, i), "time", json_null());
    if (findings && ours->verdict != VERDICT_NONE && ours->cause == CAUSE_NONE)
        findings = set_aside_before(findings, ours->line);
    scanner_free(scanner);
    if (!is_input)
        close(fd);
    return findings;
}

/* The error that yawatch named may be in another file than its verdict. */
static const char *cause_of(const json_t *findings, const struct verdict_lines *ours)
{
    bool only_ours = findings_cause(findings) == CAUSE_NONE && ours->verdict != VERDICT_NONE;
    return verdict_cause_name(only_ours ? ours->cause : findings_cause(findings));
}

static void print_json(const char *path, json_t *findings, const struct verdict_lines *ours)
{
    static const char *const root_keys[] = {"name",  "line",  "text",   "count",
                                            "ranks", "hosts", "advice", "reason"};
    g_autoptr(json_t) result = json_pack("{ss si so}", "cause", cause_of(findings, ours), "format",
                                         SCAN_FORMAT, "file", json_text(path));
    for (size_t i = 0; i < G_N_ELEMENTS(root_keys); i++) {
        json_t *value = findings_cause(findings) == CAUSE_NONE
                            ? NULL
                            : json_object_get(json_array_get(findings, 0), root_keys[i]);
        json_object_set(result, root_keys[i], value ? value : json_null());
    }
    json_object_set(result, "signatures", findings);
    bool judged = ours->verdict != VERDICT_NONE;
    json_object_set_new(result, "verdict", json_text(judged ? verdict_name(ours->verdict) : NULL));
    json_object_set_new(result, "verdict_line",
                        judged ? json_pack("{sI so sb}", "line", (json_int_t)ours->line, "text",
                                           json_text(ours->text), "dry_run", ours->spared)
                               : json_null());
    json_dumpf(result, stdout, JSON_ENSURE_ASCII);
    putchar('\n');
}

static void print_text(const char *path, const json_t *findings, const struct verdict_lines *ours)
{
    g_autofree char *name = text_printable(path, -1);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s: cause: %s\n", name, cause_of(findings, ours));
    g_autofree char *said = text_printable(ours->text, -1);
    if (ours->verdict != VERDICT_NONE)
        g_string_append_printf(text, "  verdict%s, line %" G_GUINT64_FORMAT ": %s\n",
                               ours->spared ? " of a dry run" : "", ours->line, said);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        g_autofree char *signature = text_printable(json_get_text(finding, "name"), -1);
        bool stands = json_is_true(json_object_get(finding, "standing"));
        g_string_append_printf(text, "  %s %s: ",
                               !stands  ? "earlier,"
                               : i == 0 ? "root cause,"
                                        : "also",
                               signature);
        findings_describe(finding, text);
        g_string_append_c(text, '\n');
        if (i == 0 && stands && json_get_text(finding, "advice")) {
            g_autofree char *advice = text_printable(json_get_text(finding, "advice"), -1);
            g_string_append_printf(text, "  advice: %s\n", advice);
        }
    }
    fputs(text->str, stdout);
}

int scan_logs(const struct session *session, char *const *files, bool as_json)
{
    int status = 0;
    for (files = *files ? files : (char *const[]){"-", NULL}; *files; files++) {
        g_autoptr(GError) error = NULL;
        struct verdict_lines ours = {0};
        g_autoptr(json_t) findings = scan_file(session, *files, &ours, &error);
        if (!findings) {
            text_complain("yawatch", "%s", error->message);
            status = EXIT_OWN_ERROR;
        } else if (as_json) {
            print_json(*files, findings, &ours);
        } else {
            print_text(*files, findings, &ours);
        }
        fflush(stdout);
    }
    return status;
}
