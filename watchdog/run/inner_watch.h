/* A site's supervisor stands aside while its job runs a yawatch of its own. */
#pragma once

#include "watchdog/watch/watch.h"

/* Call it after a round. If it returns true, the round's ruling must not be used. */
bool inner_watch_has_begun(struct watch *watch);

/* Call it in place of a round. Once it returns false, the windows have started anew. */
bool inner_watch_goes_on(struct watch *watch);
