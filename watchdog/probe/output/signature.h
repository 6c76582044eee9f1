/* The library of known messages. doc/reference/signatures.md describes its files. */
#pragma once

#include <glib.h>

#include "src/record/verdict.h"

struct signature {
    char *name;
    enum cause cause; /* CAUSE_NONE for a harmless notice */
    int weight;       /* a root cause weighs more than its consequences */
    int follows;      /* lines after it that belong to the same message */
    bool doubtful;    /* healthy jobs print it too */
    bool enabled;
    char *advice;
    GPtrArray *patterns; /* of char * */
    GPtrArray *headings; /* more patterns, for lines whose reason stands in a later line */
    char *withdraws;     /* the signature whose last message this line shows to be harmless, or NULL */
};

/* The shipped signatures, with those of EXTRA_FILES laid over them by name, as an array of struct
 * signature. What is merely suspicious is added to WARNINGS. */
GPtrArray *signature_load_library(const GPtrArray *extra_files, GPtrArray *warnings, GError **error);
