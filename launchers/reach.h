/* How a command is started on every node of the allocation that we run in. The scheduler is asked a question,
 * and a plan is made from its answer. Nothing here runs a program or waits. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define REACH_MOST_NODES 20000

enum reach_way {
    REACH_HERE,         /* the node is this host */
    REACH_SSH,          /* `ssh HOST` */
    REACH_REMOTE_SHELL, /* `WORDS HOST`, and a shell there reads the command */
    REACH_ALL_AT_ONCE,  /* WORDS run the command on NODES nodes, and give each a copy of their input */
};

struct reach_part {
    enum reach_way way;
    char *host;
    int nodes;
    char **words;
    char **environment; /* or NULL for ours */
};

struct reach {
    const char *question; /* for sh -c */
    /* Adds to PARTS from the lines of the ANSWER, of which there is at least one. ENVIRONMENT is ours. */
    bool (*plan)(const struct reach *reach, char *const *answer, char **environment, GPtrArray *parts,
                 GError **error);
    const char *const *words;
};

/* An array that frees its struct reach_part. */
GPtrArray *reach_new_parts(void);
void reach_add(GPtrArray *parts, struct reach_part part);

/* Each line of the answer is a host, which WORDS reach; without them, ssh. */
bool reach_listed_hosts(const struct reach *reach, char *const *answer, char **environment, GPtrArray *parts,
                        GError **error);

/* The answer is the number of nodes, which WORDS reach all at once. */
bool reach_counted_nodes(const struct reach *reach, char *const *answer, char **environment, GPtrArray *parts,
                         GError **error);

/* TEXT as a number of nodes, or 0. */
int reach_parse_count(const char *text);

/* Whether NAME is safe to hand to ssh and to print. */
bool reach_is_host_name(const char *name);
