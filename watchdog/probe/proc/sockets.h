/* The job's sockets, through sock_diag: how much they carry, and whose the other end is. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct sockets;

struct sockets *sockets_new(void);
void sockets_free(struct sockets *sockets);

/* A survey: sockets_begin, sockets_add for each socket that the job holds, then sockets_survey. That returns
 * false if the kernel does not answer. */
void sockets_begin(struct sockets *sockets);
void sockets_add(struct sockets *sockets, uint32_t inode);
bool sockets_survey(struct sockets *sockets, bool *retransmitting);

/* What the socket has carried between the last two surveys. Of several holders, the first to ask gets it. */
int64_t sockets_take_bytes(struct sockets *sockets, uint32_t inode);

/* The other end of a TCP connection, in words, or NULL. The caller frees it. */
char *sockets_peer_address(const struct sockets *sockets, uint32_t inode);

/* As of the last survey. A socket that we cannot place may lead outside too. */
bool sockets_may_lead_outside(struct sockets *sockets, uint32_t inode);
bool sockets_is_tcp_to_outside(const struct sockets *sockets, uint32_t inode);
