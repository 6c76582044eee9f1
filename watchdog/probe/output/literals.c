#include "watchdog/probe/output/literals.h"

#include <stdbool.h>
#include <string.h>

/* Returns the closing bracket, or NULL. */
static const char *end_of_class(const char *at)
{
    at += at[1] == '^' ? 2 : 1;
    for (const char *first = at; *at; at++) {
        size_t name = at[0] == '[' && at[1] == ':' ? strspn(at + 2, "^abcdefghijklmnopqrstuvwxyz") : 0;
        if (name > 0 && g_str_has_prefix(at + 2 + name, ":]"))
            at += name + 3;
        else if (*at == '\\' && at[1])
            at++;
        else if (*at == ']' && at != first)
            return at;
    }
    return NULL;
}

/* Returns the closing parenthesis, or NULL. */
static const char *end_of_group(const char *at)
{
    for (int depth = 0; at && *at; at = at ? at + 1 : NULL) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '[')
            at = end_of_class(at);
        else if (*at == '(')
            depth++;
        else if (*at == ')' && --depth == 0)
            return at;
    }
    return NULL;
}

/* These change what the characters after them mean. */
static bool has_exotic_syntax(const char *pattern)
{
    for (const char *at = pattern; (at = strstr(at, "(?")); at++)
        if (memchr(at + 2, 'x', strspn(at + 2, "imnsxJU^-")) || at[2] == '#' || at[2] == 'C')
            return true;
    return strstr(pattern, "(*") || strstr(pattern, "\\Q") || strstr(pattern, "\\E") ||
           strstr(pattern, "\\c");
}

/* Reads one item. A plain character is added to RUN. Returns the item's last byte, or NULL to give up. */
static const char *read_item(const char *at, GString *run, bool *plain)
{
    *plain = false;
    if (*at == '(')
        return end_of_group(at);
    if (*at == '[')
        return end_of_class(at);
    if (*at == '\\' && (!at[1] || g_ascii_isalnum(at[1])))
        return at[1] && strchr("dDwWsSbBhHvVAzZRntre", at[1]) ? at + 1 : NULL;
    if (strchr("*?{", *at) && run->len > 0)
        g_string_truncate(run, run->len - 1);
    if (*at == '{') {
        const char *closing = at + 1 + strspn(at + 1, "0123456789, \t");
        return *closing == '}' ? closing : at;
    }
    if (strchr("*?+.^$", *at))
        return at;
    at += *at == '\\';
    g_string_append_c(run, *at);
    *plain = true;
    return at;
}

GPtrArray *literals_required(const char *pattern, size_t shortest)
{
    if (has_exotic_syntax(pattern))
        return NULL;
    g_autoptr(GPtrArray) literals = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) run = g_string_new(NULL);
    g_autoptr(GString) longest = g_string_new(NULL);
    for (const char *at = pattern;; at++) {
        bool branch_ends = *at == '|' || !*at;
        bool plain = false;
        if (!branch_ends && !(at = read_item(at, run, &plain)))
            return NULL;
        if (plain)
            continue;
        if (run->len > longest->len)
            g_string_assign(longest, run->str);
        g_string_truncate(run, 0);
        if (!branch_ends)
            continue;
        if (longest->len < shortest)
            return NULL;
        g_ptr_array_add(literals, g_strdup(longest->str));
        g_string_truncate(longest, 0);
        if (!*at)
            return g_steal_pointer(&literals);
    }
}
