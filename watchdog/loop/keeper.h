/* Our side of yakeeper: starts the command below it, and hears how the command fares. */
#pragma once

#include <glib.h>

#include "watchdog/loop/keeper_protocol.h"
#include "watchdog/loop/signal_setup.h"

struct keeper {
    pid_t pid;       /* 0 once it is collected */
    bool killed;     /* so its children have become ours */
    bool under_site; /* Slurm's plugin has started it, and passes on the signals */
    int socket;
    pid_t command;
    int start_errno; /* why the command could not be executed, or 0 */
    bool ended;
    int wait_status;
    int stopped_by; /* the signal that has just stopped the command; the reader clears it */
};

struct keeper_job {
    char *const *command;
    char **environment;
    int job_ends[KEEPER_STREAMS]; /* its standard output and error */
    int our_ends[KEEPER_STREAMS]; /* the second is -1 when both are one */
    int exit_note;                /* or -1 */
};

/* With a JOB of NULL, the keeper only guards debug registers. */
bool keeper_start(struct keeper *keeper, const struct keeper_job *job,
                  const struct signal_setup *signal_setup, GError **error);

/* Takes on the one that Slurm's plugin has started, with the job below it. */
bool keeper_adopt(struct keeper *keeper, pid_t pid, GError **error);

/* Under the plugin, STATUS becomes the job's exit status. */
void keeper_note_reaping(const struct keeper *keeper, int status);

/* Reads the messages that have come. The socket is -1 once the keeper has gone. */
void keeper_read(struct keeper *keeper);

/* Takes what waitpid gave: should the keeper die, the command becomes our own child. */
void keeper_on_status(struct keeper *keeper, pid_t pid, int status);

/* The process that the whole job is below, or 0 when nothing of it is left. */
pid_t keeper_ancestor(const struct keeper *keeper);

bool keeper_tell(const struct keeper *keeper, enum keeper_subject subject, int value);
void keeper_hand_link(const struct keeper *keeper, int fd);
void keeper_forward(const struct keeper *keeper, int signal);

void keeper_dismiss(struct keeper *keeper);
