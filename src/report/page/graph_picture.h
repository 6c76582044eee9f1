/* The core of a traced job's wait-for graph, as a picture. */
#pragma once

#include "src/record/json.h"

/* Adds nothing for a FINDING that is null. */
void graph_picture_add(GString *page, const json_t *finding);
