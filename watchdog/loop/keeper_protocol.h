/* Messages between the supervisor and yakeeper, which is the job's parent. */
#pragma once

/* yakeeper's descriptors. It copies 3 to 1 and 4 to 2, but only once the supervisor has died. */
#define KEEPER_SOCKET 0
#define KEEPER_FIRST_STREAM 3
#define KEEPER_STREAMS 2
/* See src/record/exit_note.h. /dev/null without a record; not there under Slurm's plugin. */
#define KEEPER_EXIT_NOTE 6

/* Under Slurm's plugin, the supervisor's descriptors. The keeper has the last one too. */
#define SITE_KEEPER_SOCKET 3
#define SITE_JOB_STDERR 4
#define SITE_TASK_SOCKET 5

/* The path of yawatch. Not an argument, lest `pkill -f yawatch` take the keeper for one. */
#define KEEPER_SWEEPER "YAKEEPER_SWEEPER"

/* What the nodes are told when the attempt is over, by the keeper if the supervisor has died. */
#define KEEPER_END_MESSAGE "{\"do\":\"end\"}"

enum keeper_subject {
    /* To the supervisor. */
    KEEPER_STARTED,      /* the command's pid */
    KEEPER_START_FAILED, /* errno */
    KEEPER_STOPPED,      /* the signal that stopped the command */
    KEEPER_ENDED,        /* its wait status */
    /* To the keeper. */
    KEEPER_FORWARD,     /* a signal that the supervisor got */
    KEEPER_ARMED,       /* a thread that is about to get debug registers */
    KEEPER_DISARMED,    /* one that is rid of them */
    KEEPER_LINK,        /* it comes with a descriptor that leads to other nodes */
    KEEPER_DROP_STREAM, /* 0 or 1: nobody reads it any more */
    /* To the plugin's task, which also hears of the start and the end. */
    KEEPER_REAPING, /* the exit status of a job that the supervisor is about to end */
};

struct keeper_message {
    enum keeper_subject subject;
    int value;
};
