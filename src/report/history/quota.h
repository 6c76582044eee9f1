/* Limits on the names that are kept, so that one user's reports can neither fill the memory nor crowd out the
 * names of others. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Names past a limit are counted together under this one. */
#define QUOTA_OTHER_NAMES "(other)"

struct quota *quota_new(unsigned most_of_one_owner, unsigned most_of_all);
void quota_free(struct quota *quota);

/* Whether OWNER may add one more, which is then counted. */
bool quota_take(struct quota *quota, const char *owner);

/* NAME, printable and at most 100 bytes long. The caller frees it. */
char *quota_short_name(const char *name);
