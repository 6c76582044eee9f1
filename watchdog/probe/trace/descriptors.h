/* Messages on a Unix socket that may carry a file descriptor. -1 stands for none. */
#pragma once

#include <sys/types.h>

/* It never waits. */
void descriptors_send(int socket, const void *message, size_t size, int fd);

/* Returns what recv would. */
ssize_t descriptors_receive(int socket, void *message, size_t size, int *fd);
