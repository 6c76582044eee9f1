#include "src/queue/client/submit/script.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "src/base/error.h"
#include "src/queue/protocol/spec.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define BLANKS " \t"
#define MOST_DIRECTIVES 1000

struct parser {
    struct script *script;
    const char *path;
    int line;
    bool past_first_line; /* that is not empty */
    bool past_header;
};

bool script_is_one(const char *path)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char start[SELFMAG];
    bool compiled = fread(start, sizeof start, 1, file) == 1 && memcmp(start, ELFMAG, SELFMAG) == 0;
    fclose(file);
    return !compiled;
}

bool script_has_crlf_interpreter(const char *path)
{
    FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char line[256];
    bool crlf =
        fgets(line, sizeof line, file) && g_str_has_prefix(line, "#!") && g_str_has_suffix(line, "\r\n");
    fclose(file);
    return crlf;
}

/* A lone CR ends a line only in a file that has no LF; elsewhere it may be meant, as in a progress line. */
static GString *with_plain_line_ends(const char *bytes, size_t size)
{
    GString *text = g_string_sized_new(size);
    bool has_newline = memchr(bytes, '\n', size) != NULL;
    for (size_t i = size >= 3 && memcmp(bytes, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0; i < size; i++) {
        while (bytes[i] == '\n' && text->len > 0 && text->str[text->len - 1] == '\r')
            g_string_truncate(text, text->len - 1);
        g_string_append_c(text, bytes[i] == '\r' && !has_newline ? '\n' : bytes[i]);
    }
    if (text->len > 0 && text->str[text->len - 1] == '\r')
        g_string_truncate(text, text->len - 1);
    return text;
}

/* As the kernel reads it: a program, and all the rest as one argument. */
static bool read_interpreter(struct parser *parser, char *line, GError **error)
{
    char **words = g_strsplit_set(g_strstrip(line), BLANKS, 2);
    g_strfreev(parser->script->interpreter);
    parser->script->interpreter = words;
    parser->script->interpreter_line = parser->line;
    if (words[0] && words[1])
        g_strchug(words[1]);
    return words[0] || error_set(error, "#! names no interpreter");
}

/* What follows MARK on LINE, or NULL. */
static const char *after_mark(const char *line, const char *mark)
{
    size_t length = strlen(mark);
    if (g_ascii_strncasecmp(line, mark, length) != 0)
        return NULL;
    const char *rest = line + length;
    return !*rest || strchr(BLANKS "-", *rest) || g_str_has_prefix(rest, NO_BREAK_SPACE) ? rest : NULL;
}

static bool read_directive(struct parser *parser, const char *whole, const char *text, GError **error)
{
    text += strspn(text, BLANKS);
    if (!*text || *text == '#')
        return true;
    if (strstr(text, NO_BREAK_SPACE))
        return error_set(error, "this #YA line has a no-break space; type a plain one");
    if (parser->script->directives->len == MOST_DIRECTIVES)
        return error_set(error, "more than %d #YA lines", MOST_DIRECTIVES);
    /* GLib takes a # for a comment only after a space, and not after a tab. */
    g_auto(GStrv) pieces = g_strsplit(text, "\t#", 0);
    g_autofree char *spaced = g_strjoinv(" #", pieces);
    struct script_directive directive = {.line = parser->line};
    if (!g_shell_parse_argv(spaced, NULL, &directive.words, NULL))
        return error_set(error, "this #YA line has an open quote, or ends in a backslash");
    directive.whole = g_strchomp(g_strdup(whole));
    g_array_append_val(parser->script->directives, directive);
    return true;
}

static void warn_once(struct parser *parser, const char *warning)
{
    GPtrArray *warnings = parser->script->warnings;
    for (unsigned i = 0; i < warnings->len; i++)
        if (g_str_has_suffix(warnings->pdata[i], warning))
            return;
    g_ptr_array_add(warnings, g_strdup_printf("%s:%d: %s", parser->path, parser->line, warning));
}

/* sbatch passes over one that is indented or in other letters, and people use that to turn a line off. */
static void note_batch_line(struct parser *parser, const char *line, bool is_indented)
{
    if (is_indented || !g_str_has_prefix(line, SCRIPT_BATCH_MARK))
        warn_once(parser, "#SBATCH counts only in capitals, and at the start of a line");
    else
        g_array_append_vals(parser->script->batch_lines,
                            &(struct script_directive){parser->line, NULL, g_strchomp(g_strdup(line))}, 1);
}

static bool read_line(struct parser *parser, char *line, GError **error)
{
    bool is_indented = strspn(line, BLANKS) > 0;
    line += strspn(line, BLANKS);
    if (!*line)
        return true;
    bool first = !parser->past_first_line;
    parser->past_first_line = true;
    parser->past_header |= *line != '#';
    if (first && g_str_has_prefix(line, "#!"))
        return read_interpreter(parser, line + 2, error);
    const char *directive = after_mark(line, "#YA");
    if (directive && !parser->past_header)
        return read_directive(parser, line, directive, error);
    if (directive)
        warn_once(parser, "#YA lines after the first command are ignored");
    else if (!parser->past_header && after_mark(line, SCRIPT_BATCH_MARK))
        note_batch_line(parser, line, is_indented);
    else if (!parser->past_header && g_str_has_prefix(line, "#!/"))
        warn_once(parser, "#! counts only on the first line");
    return true;
}

static void clear_directive(void *directive)
{
    g_strfreev(((struct script_directive *)directive)->words);
    g_free(((struct script_directive *)directive)->whole);
}

static bool check_is_text(const char *path, const char *bytes, size_t size, GError **error)
{
    if (size > SPEC_LARGEST_PART)
        return error_set(error, "%s: larger than 1 MiB; put -- before it to run it where it is", path);
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return error_set(error, "%s: saved as UTF-16; save it as UTF-8", path);
    return !memchr(bytes, '\0', size) ||
           error_set(error, "%s: has NUL bytes, so it is not UTF-8 text; put -- before it to run it as it is",
                     path);
}

struct script *script_parse(const char *path, const char *bytes, size_t size, GError **error)
{
    if (!check_is_text(path, bytes, size, error))
        return NULL;
    GString *text = with_plain_line_ends(bytes, size);
    g_autofree char *lines = g_strdup(text->str);
    g_autoptr(Script) script = g_new(struct script, 1);
    *script = (struct script){g_string_free_to_bytes(text),
                              g_strsplit("/bin/sh", " ", 0),
                              1,
                              g_array_new(FALSE, FALSE, sizeof(struct script_directive)),
                              g_array_new(FALSE, FALSE, sizeof(struct script_directive)),
                              g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(script->directives, clear_directive);
    g_array_set_clear_func(script->batch_lines, clear_directive);
    struct parser parser = {script, path, .line = 1};
    for (char *rest = lines; rest; parser.line++) {
        if (!read_line(&parser, strsep(&rest, "\n"), error)) {
            g_prefix_error(error, "%s:%d: ", path, parser.line);
            return NULL;
        }
    }
    if (!parser.past_header) {
        error_set(error, "%s: the script has no commands", path);
        return NULL;
    }
    return g_steal_pointer(&script);
}

struct script *script_read(const char *path, GError **error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file) {
        error_from_errno(error, "%s", path);
        return NULL;
    }
    g_autofree char *bytes = g_malloc(SPEC_LARGEST_PART + 1);
    size_t size = fread(bytes, 1, SPEC_LARGEST_PART + 1, file);
    bool whole = !ferror(file) || error_from_errno(error, "%s", path);
    if (file != stdin)
        fclose(file);
    return whole ? script_parse(path, bytes, size, error) : NULL;
}

void script_free(struct script *script)
{
    if (!script)
        return;
    g_bytes_unref(script->text);
    g_strfreev(script->interpreter);
    g_array_unref(script->directives);
    g_array_unref(script->batch_lines);
    g_ptr_array_unref(script->warnings);
    g_free(script);
}
