/* The memory that the supervisor shares with yaunwind. A byte on the socket hands it to the other side.
 * Where Python's frames are wanted, a descriptor of the process's memory comes with the byte. */
#pragma once

#include "watchdog/probe/trace/tracer.h"

#define EXCHANGE_SOCKET 0
#define EXCHANGE_MEMORY 1

#define EXCHANGE_STACK (512 * 1024)
#define EXCHANGE_FRAMES 128
#define EXCHANGE_ENTRIES 256
#define EXCHANGE_THREADS 4096

enum question {
    QUESTION_PYTHON,   /* pid, tid and image give python.chain and python_problem */
    QUESTION_PLACE,    /* pid, image, snapshot, stack and python give stack_sample and needs_more */
    QUESTION_DESCRIBE, /* the same give stack_sample, count, frames, own_frame and python_problem */
    QUESTION_ENTRIES,  /* pid and image give count and entries: the MPI calls that would show progress */
    QUESTION_POLLS,    /* the same for the calls that poll */
    QUESTION_CROWDING, /* pid, count and threads give idle_cores, crowded_cpus and each thread's crowded */
};

struct frame_description {
    char function[200];
    char file[300];
    char module[100];
    int line;
    uint64_t offset; /* as addr2line takes it */
    bool is_python;
    bool is_installed; /* it comes with Python, or with one of its packages */
};

struct busy_thread {
    int tid;
    int rank;
    bool waits_for_core;
    bool crowded;
};

struct exchange {
    enum question question;
    int pid;
    int tid;
    uint64_t image;
    struct snapshot snapshot;
    struct stack_sample stack_sample;
    bool needs_more;          /* of the stack, or of the registers */
    bool links_mpi;           /* the program itself holds an MPI */
    char python_problem[120]; /* why a Python shows no frames, or "" */
    size_t count;
    size_t own_frame;
    int idle_cores;
    char crowded_cpus[64];
    uint64_t entries[EXCHANGE_ENTRIES];
    struct python_copy python;
    unsigned char stack[EXCHANGE_STACK];
    struct frame_description frames[EXCHANGE_FRAMES];
    struct busy_thread threads[EXCHANGE_THREADS];
};
