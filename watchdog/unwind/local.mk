noinst_LIBRARIES += libunwinder.a
libunwinder_a_SOURCES = \
	watchdog/unwind/crowding.c watchdog/unwind/crowding.h \
	watchdog/unwind/describe.c watchdog/unwind/describe.h \
	watchdog/unwind/module.c watchdog/unwind/module.h \
	watchdog/unwind/place.c watchdog/unwind/place.h \
	watchdog/unwind/space.c watchdog/unwind/space.h \
	watchdog/unwind/symbols.c watchdog/unwind/symbols.h \
	watchdog/unwind/unwind.c watchdog/unwind/unwind.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/watchdog/unwind/crowding.c
