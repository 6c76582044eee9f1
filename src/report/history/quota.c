#include "src/report/history/quota.h"

#include <string.h>

#include "src/base/text.h"

#define LONGEST_NAME 100

struct quota {
    unsigned most_of_one_owner;
    unsigned left;
    GHashTable *taken; /* by owner */
};

struct quota *quota_new(unsigned most_of_one_owner, unsigned most_of_all)
{
    struct quota *quota = g_new(struct quota, 1);
    *quota = (struct quota){most_of_one_owner, most_of_all,
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return quota;
}

void quota_free(struct quota *quota)
{
    g_hash_table_unref(quota->taken);
    g_free(quota);
}

bool quota_take(struct quota *quota, const char *owner)
{
    unsigned taken = GPOINTER_TO_UINT(g_hash_table_lookup(quota->taken, owner));
    if (quota->left == 0 || taken == quota->most_of_one_owner)
        return false;
    quota->left--;
    g_hash_table_insert(quota->taken, g_strdup(owner), GUINT_TO_POINTER(taken + 1));
    return true;
}

char *quota_short_name(const char *name)
{
    size_t length = 0;
    bool plain = true;
    for (; name[length] && length < LONGEST_NAME; length++)
        plain &= g_ascii_isprint(name[length]);
    /* Never cut inside a character. */
    while (length > 0 && ((guchar)name[length] & 0xc0) == 0x80)
        length--;
    return plain ? g_strndup(name, length) : text_printable(name, (gssize)length);
}
