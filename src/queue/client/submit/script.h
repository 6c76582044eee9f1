/* A job script: its text, its interpreter and its #YA and #SBATCH lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define SCRIPT_BATCH_MARK "#SBATCH"

struct script_directive {
    int line;
    char **words; /* NULL for an #SBATCH line */
    char *whole;
};

struct script {
    GBytes *text;       /* without a byte order mark, and with LF line ends */
    char **interpreter; /* from the #! line, else /bin/sh */
    int interpreter_line;
    GArray *directives;  /* of struct script_directive: those before the first command */
    GArray *batch_lines; /* likewise, of #SBATCH */
    GPtrArray *warnings;
};

/* Whether PATH is a file that is no compiled program. Only its start is read. */
bool script_is_one(const char *path);

/* Whether PATH's #! line ends in a CR, which the kernel takes for a part of it. */
bool script_has_crlf_interpreter(const char *path);

/* Errors start with "PATH: " or "PATH:LINE: ". */
struct script *script_read(const char *path, GError **error);
struct script *script_parse(const char *path, const char *bytes, size_t size, GError **error);
void script_free(struct script *script);

typedef struct script Script;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Script, script_free)
