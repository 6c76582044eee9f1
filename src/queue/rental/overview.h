/* Rented nodes as clients see them. doc/maintainers/formats.md has the JSON. */
#pragma once

#include "src/queue/rental/rental.h"

/* The "rented" of NODE. */
json_t *overview_node(const struct fleet *fleet, const struct rented_node *node, int64_t now_us);

/* Adds "clouds" to REPLY, and a warning for each that has an alarm. RENTAL may be NULL. */
void overview_add_clouds(const struct rental *rental, json_t *reply, int64_t now_us);

/* Why CLOUD cannot be listed or rents nothing, or NULL. */
const char *overview_trouble(const struct cloud *cloud);

/* NULL unless the cloud at INDEX has nodes that nothing will return. The caller frees it. */
char *overview_alarm(const struct fleet *fleet, int index);
