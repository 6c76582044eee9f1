noinst_LIBRARIES += libloop.a
libloop_a_SOURCES = \
	watchdog/loop/events.c watchdog/loop/events.h \
	watchdog/loop/keeper.c watchdog/loop/keeper.h \
	watchdog/loop/keeper_protocol.h \
	watchdog/loop/queued_file.c watchdog/loop/queued_file.h \
	watchdog/loop/session.c watchdog/loop/session.h \
	watchdog/loop/signal_setup.c watchdog/loop/signal_setup.h \
	watchdog/loop/stderr_writer.c watchdog/loop/stderr_writer.h
