# The queue's side of rented nodes.

libqueue_a_SOURCES += \
	src/queue/rental/backlog.c src/queue/rental/backlog.h \
	src/queue/rental/stored_fleet.c src/queue/rental/stored_fleet.h \
	src/queue/rental/operations.c src/queue/rental/operations.h \
	src/queue/rental/keys.c src/queue/rental/keys.h \
	src/queue/rental/overview.c src/queue/rental/overview.h \
	src/queue/rental/rental.c src/queue/rental/rental.h \
	src/queue/rental/secrets.c src/queue/rental/secrets.h \
	src/queue/rental/setup.c src/queue/rental/setup.h \
	src/queue/rental/rental_requests.c src/queue/rental/rental_requests.h

TESTS += tests/cli/cloud.bats
EXTRA_DIST += tests/fixtures/queue-format-4.sql
