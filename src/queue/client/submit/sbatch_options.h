/* sbatch's own options, from #SBATCH lines and from yasub --sbatch. Slurm judges them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct sbatch_options {
    GPtrArray *words;    /* each option as one word, with its value */
    GPtrArray *warnings; /* about those that clash with the queue */
    char *name;          /* from --job-name, or NULL */
    bool counts_tasks;   /* so that we need not guess their number */
};

struct sbatch_options sbatch_options_new(void);
void sbatch_options_clear(struct sbatch_options *options);

/* Adds those of LINE, which is quoted as for a shell. ORIGIN starts each warning. */
bool sbatch_options_read(struct sbatch_options *options, const char *line, const char *origin,
                         GError **error);
