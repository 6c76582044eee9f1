/* The fleet, which is the rented nodes and their clouds: plain data, with no clock and no I/O. Times are Unix
 * microseconds. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define FLEET_MOST_CLOUDS 32
#define FLEET_NAME_SIZE 64
#define FLEET_TEXT_SIZE 256

struct cloud_policy {
    int max_nodes;
    int priority;          /* the highest is asked first */
    int most_failed_boots; /* in a row, after which no more is rented; 0 for no limit */
    int cores;             /* of a new node; 0 leaves it to the provider */
    double price;          /* for an hour; 0 leaves it to the provider */
    bool unique_names;     /* the provider never makes two servers of one name, so a create may be repeated */
    int64_t idle_us;       /* how long an idle node stays at least */
    int64_t billing_us;    /* each started period is paid in full; 0 if there is none */
    int64_t boot_us;       /* from the order to the end of the set-up */
    int64_t call_us;       /* no call lives longer, even if the queue dies */
    int64_t lag_us;        /* from a call's end until every list shows its effect */
    int64_t poll_us;       /* between lists while nodes come or go; the unit of all back-off */
};

/* What the provider says of a new node; 0 and "" are unknown. */
struct cloud_offer {
    int cores;
    double price;
    char currency[8];
};

struct cloud {
    char name[FLEET_NAME_SIZE];
    int failures; /* of nodes to come up, in a row */
    int64_t failed_us;
    int64_t retry_us; /* no new node before this */
    int64_t pause_us; /* no call before this */
    char trouble[FLEET_TEXT_SIZE];
    double spent; /* on nodes that are gone */

    /* Not stored. */
    bool configured;
    struct cloud_policy policy;
    struct cloud_offer offer;
    int measured_cores;
    int failed_boots; /* orders in a row whose servers were paid for and never came up */
    bool listed;      /* completely, at least once since the start */
    bool listing;
    int list_failures;
    int64_t list_began_us, list_ended_us;
    char list_trouble[FLEET_TEXT_SIZE];
};

enum node_phase {
    NODE_ORDERED,  /* its name is committed; a server may or may not exist */
    NODE_BOOTING,  /* it exists, and is not set up yet */
    NODE_READY,    /* the only phase in which it may get jobs */
    NODE_DRAINING, /* to be deleted once idle */
    NODE_DELETING, /* counts against max_nodes until a list shows that it is gone */
    NODE_PHASE_COUNT,
};

struct rented_node {
    char name[FLEET_NAME_SIZE]; /* never used twice */
    int cloud;                  /* an index into the fleet's clouds */
    enum node_phase phase;
    char id[FLEET_TEXT_SIZE]; /* the provider's; "" until known */
    char address[FLEET_TEXT_SIZE];
    char note[FLEET_TEXT_SIZE]; /* why it is late, or why it goes */
    int cores;
    double price;
    int creates;        /* sent so far */
    int64_t ordered_us; /* its age and its bill count from here */
    int64_t doubt_us;   /* a list begun before this proves nothing by lacking it */
    int64_t idle_us;    /* since when, or 0 */
    int64_t missing_us; /* since when lists lack it, or 0 */
    int64_t deleted_us; /* when the provider confirmed that, or 0 */

    /* Not stored. */
    bool calling;
    int call_failures;
    int64_t next_call_us;
    int64_t wanted_us; /* since when it is idle although a job seems to fit, or 0 */
};

struct fleet {
    char owner[17]; /* tells this queue's servers from all others */
    int64_t serial;
    GArray *clouds; /* of struct cloud; indices never change */
    GArray *nodes;  /* of struct rented_node, oldest first */
};

/* IDENTITY is any text that this queue alone has. One that outlives the database, such as the machine's
 * id and the state folder, lets a new database find the old one's servers. */
struct fleet *fleet_new(const char *identity);
struct fleet *fleet_copy(const struct fleet *fleet);
void fleet_free(struct fleet *fleet);

/* All that must survive a crash. */
json_t *fleet_to_json(const struct fleet *fleet);
struct fleet *fleet_from_json(const json_t *stored, GError **error);

/* Call it for each configured cloud after a start. Gives its index, or -1 past FLEET_MOST_CLOUDS. The nodes
 * of a cloud that is no longer configured stay in the fleet. */
int fleet_configure(struct fleet *fleet, const char *name, const struct cloud_policy *policy);

/* NULL if there is none. The pointer holds until the fleet next changes. */
struct rented_node *fleet_find(const struct fleet *fleet, const char *name);

/* Adds an ordered node with a new name. */
struct rented_node *fleet_add(struct fleet *fleet, int cloud, int64_t now_us);

/* Does nothing to a node that is going already. */
void fleet_drain(struct rented_node *node, const char *why);

/* The value of the label on CLOUD's servers. The caller frees it. */
char *fleet_label(const struct fleet *fleet, int cloud);

/* What a new node will have, or 0 if nobody knows yet. */
int fleet_new_cores(const struct cloud *cloud);

const char *fleet_phase_name(enum node_phase phase);

/* So far, in the provider's currency; 0 where the price is unknown. */
double fleet_node_cost(const struct fleet *fleet, const struct rented_node *node, int64_t now_us);
double fleet_cloud_cost(const struct fleet *fleet, int cloud, int64_t now_us);

static inline struct cloud *fleet_cloud(const struct fleet *fleet, int index)
{
    return &g_array_index(fleet->clouds, struct cloud, index);
}

static inline struct rented_node *fleet_node(const struct fleet *fleet, unsigned index)
{
    return &g_array_index(fleet->nodes, struct rented_node, index);
}

/* Only a new queue, which has read the configuration again, tries it once more. */
static inline bool fleet_cloud_is_given_up(const struct cloud *cloud)
{
    return cloud->policy.most_failed_boots > 0 && cloud->failed_boots >= cloud->policy.most_failed_boots;
}

#define FLEET_SET_TEXT(field, text) g_strlcpy(field, text, sizeof(field))

typedef struct fleet Fleet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fleet, fleet_free)
