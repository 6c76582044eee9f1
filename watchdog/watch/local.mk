noinst_LIBRARIES += libwatch.a
libwatch_a_SOURCES = \
	watchdog/watch/binding.c watchdog/watch/binding.h \
	watchdog/watch/notices.c watchdog/watch/notices.h \
	watchdog/watch/tracing.c watchdog/watch/tracing.h \
	watchdog/watch/watch.c watchdog/watch/watch.h \
	watchdog/watch/watch_json.c watchdog/watch/watch_json.h
