#include "src/base/ssh.h"

#include "src/base/words.h"

void ssh_append_command(GPtrArray *argv, const struct ssh_options *options)
{
    /* The user's shared connection could not tell us of a dead link. */
    WORDS_ADD(argv, options->program ? options->program : "ssh", "-T", "-x", "-a", "-oBatchMode=yes",
              "-oClearAllForwardings=yes", "-oControlMaster=no", "-oControlPath=none");
    if (options->overriding)
        words_append(argv, options->overriding);
    g_ptr_array_add(argv, g_strdup_printf("-oServerAliveInterval=%d", options->pulse_s));
    g_ptr_array_add(argv, g_strdup_printf("-oConnectTimeout=%d", options->connect_s));
    WORDS_ADD(argv, "-oServerAliveCountMax=3");
    if (options->yielding)
        words_append(argv, options->yielding);
    WORDS_ADD(argv, "--");
}
