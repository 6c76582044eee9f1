/* Markup is only ever a format string here, and whatever comes from a report is an argument. */
#pragma once

#include "src/record/json.h"

/* Appends FORMAT as it is, and each argument escaped. */
void html_add(GString *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A report may lack any key. */
static inline const char *html_text(const json_t *object, const char *key)
{
    const char *text = json_get_text(object, key);
    return text ? text : "";
}
