/* A provider's answer, checked. doc/maintainers/providers.md has the protocol. */
#pragma once

#include "src/cloud/fleet.h"

#define PROVIDER_FORMAT 1
#define PROVIDER_LABEL_KEY "yawatch-queue"
#define PROVIDER_LARGEST_REPLY (4 * 1024 * 1024)
#define PROVIDER_MOST_SERVERS 5000

enum reply_outcome {
    REPLY_UNKNOWN, /* it may or may not have happened */
    REPLY_DONE,
    REPLY_REFUSED, /* nothing happened */
    REPLY_FAILED,  /* a server may exist, but will never work */
};

struct reply_server {
    char id[FLEET_TEXT_SIZE];
    char name[FLEET_TEXT_SIZE];
    char label[FLEET_TEXT_SIZE];
    char address[FLEET_TEXT_SIZE];
};

struct reply {
    enum reply_outcome outcome;
    char message[FLEET_TEXT_SIZE]; /* unless done; printable */
    bool complete;
    int64_t retry_after_us;
    struct reply_server *servers; /* one for a create */
    size_t server_count;
    struct cloud_offer offer;
};

/* Reads the answer to OPERATION. Whatever is malformed has an unknown outcome. Messages lose every one of
 * SECRETS, which may be NULL. */
void reply_parse(struct reply *reply, const char *operation, const char *text, size_t length,
                 char *const *secrets);

/* An unknown outcome, for this reason. */
void reply_set_unknown(struct reply *reply, const char *message, char *const *secrets);
void reply_clear(struct reply *reply);
