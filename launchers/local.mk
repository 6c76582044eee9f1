noinst_LIBRARIES += liblaunchers.a
liblaunchers_a_SOURCES = \
	launchers/launcher.c launchers/launcher.h

WATCHDOG_UNIT_TESTS += \
	tests/unit/launchers/launcher.c
