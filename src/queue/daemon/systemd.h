/* sd_notify(3), without the library. Each call does nothing unless systemd has started us. */
#pragma once

/* Also starts feeding systemd's watchdog from the main loop, so that a wedged queue starves it. */
void systemd_announce_ready(void);

void systemd_announce_stopping(void);
