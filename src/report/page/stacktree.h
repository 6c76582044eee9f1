/* The ranks' stacks, merged from main inwards, so that a fork shows where some ranks went another way. */
#pragma once

#include "src/record/json.h"

void stacktree_add(GString *page, const json_t *ranks);
