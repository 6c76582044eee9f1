#include "src/base/duration.h"

#include <string.h>

#include "src/base/error.h"

#define DIGITS "0123456789"
#define LONGEST_SECONDS (3650.0 * 86400)

static bool parse_clock(const char *text, double *seconds)
{
    g_auto(GStrv) fields = g_strsplit(text, ":", 0);
    if (g_strv_length(fields) > 3)
        return false;
    for (char **field = fields; *field; field++) {
        guint64 value;
        if (!g_ascii_string_to_unsigned(*field, 10, 0, field == fields ? G_MAXUINT64 : 59, &value, NULL))
            return false;
        *seconds = *seconds * 60 + (double)value;
    }
    return true;
}

/* Numbers with units, the largest unit first; a lone number is seconds. */
static bool parse_units(const char *text, double *seconds)
{
    static const char units[] = "dhms";
    static const double unit_seconds[] = {86400, 3600, 60, 1};
    const char *allowed = units;
    do {
        g_autofree char *number = g_strndup(text, strspn(text, DIGITS "."));
        char *end;
        double value = g_ascii_strtod(number, &end);
        if (end == number || *end)
            return false;
        text += strlen(number);
        text += strspn(text, " ");
        if (!*text && allowed != units)
            return false;
        const char *unit = strchr(allowed, *text ? g_ascii_tolower(*text++) : 's');
        if (!unit)
            return false;
        *seconds += value * unit_seconds[unit - units];
        allowed = unit + 1;
    } while (*text);
    return true;
}

bool duration_parse(const char *text, int64_t *duration_us, GError **error)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    if (g_ascii_strcasecmp(word, "off") == 0) {
        *duration_us = DURATION_OFF;
        return true;
    }
    double seconds = 0;
    if (!(strchr(word, ':') ? parse_clock(word, &seconds) : parse_units(word, &seconds)))
        return error_set(error, "'%s' is not a duration; write 90, 90s, 1.5m, 2h, 1:30:00 or off", text);
    if (seconds > LONGEST_SECONDS)
        return error_set(error, "'%s' is longer than 3650 days; write off for no limit", text);
    *duration_us = (int64_t)(seconds * (double)SECOND_US + 0.5);
    return true;
}

bool duration_parse_age(const char *text, int64_t *age_us, GError **error)
{
    int64_t parsed_us = 0;
    if (!duration_parse(text, &parsed_us, error))
        return false;
    if (parsed_us > 0 && !text[strspn(text, DIGITS ". \t")])
        return error_set(error, "'%s' needs a unit, as in 30d, 12h or 90s", text);
    *age_us = parsed_us;
    return true;
}

char *duration_format(int64_t duration_us)
{
    if (duration_us >= DURATION_OFF)
        return g_strdup("off");
    long tenths = (long)((MAX(duration_us, 0) + SECOND_US / 20) / (SECOND_US / 10));
    if (tenths < 100 && tenths % 10 != 0)
        return g_strdup_printf("%ld.%lds", tenths / 10, tenths % 10);
    long seconds = tenths / 10;
    if (seconds < 60)
        return g_strdup_printf("%lds", seconds);
    if (seconds < 3600)
        return g_strdup_printf("%ldm%02lds", seconds / 60, seconds % 60);
    return g_strdup_printf("%ldh%02ldm", seconds / 3600, seconds / 60 % 60);
}
