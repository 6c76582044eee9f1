/* The job's sockets, through sock_diag: how much they carry, and whose the other end is. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct sockets;

struct socket_traffic {
    int64_t bytes; /* since the last survey */
    bool retransmitting;
};

struct sockets *sockets_new(void);
void sockets_free(struct sockets *sockets);

/* A survey: sockets_begin, sockets_add for each socket that the job holds, then sockets_survey. COUNTS is
 * false for a launcher's, whose traffic is not the job's progress. */
void sockets_begin(struct sockets *sockets);
void sockets_add(struct sockets *sockets, uint32_t inode, bool counts);
bool sockets_survey(struct sockets *sockets, struct socket_traffic *traffic);

/* As of the last survey. A socket that we cannot place may lead outside too. */
bool sockets_may_lead_outside(struct sockets *sockets, uint32_t inode);
bool sockets_is_tcp_to_outside(const struct sockets *sockets, uint32_t inode);
