# The pool of ssh nodes. libtransfer.a has what the queue shares with its clients and the agent.

noinst_LIBRARIES += libtransfer.a

libtransfer_a_SOURCES = \
	src/queue/transfer/access.c src/queue/transfer/access.h \
	src/queue/transfer/channel.c src/queue/transfer/channel.h \
	src/queue/transfer/copy.c src/queue/transfer/copy.h \
	src/queue/transfer/files.c src/queue/transfer/files.h \
	src/queue/transfer/inputs.c src/queue/transfer/inputs.h \
	src/queue/transfer/link.c src/queue/transfer/link.h

libqueue_a_SOURCES += \
	src/queue/courier/courier.c src/queue/courier/courier.h \
	src/queue/courier/engine_upload.c src/queue/courier/engine_upload.h \
	src/queue/courier/outputs.c src/queue/courier/outputs.h \
	src/queue/courier/transfer.c src/queue/courier/transfer.h \
	src/queue/courier/streams.c src/queue/courier/streams.h \
	src/queue/courier/upload.c src/queue/courier/upload.h \
	src/queue/pool/allot.c src/queue/pool/allot.h \
	src/queue/pool/choice.c src/queue/pool/choice.h \
	src/queue/pool/contact.c src/queue/pool/contact.h \
	src/queue/pool/order.c src/queue/pool/order.h \
	src/queue/pool/pool.c src/queue/pool/pool.h \
	src/queue/pool/remote.c src/queue/pool/remote.h \
	src/queue/pool/stored_nodes.c src/queue/pool/stored_nodes.h

bin_PROGRAMS += bin/yanodes bin/yasetnode
bin_yanodes_SOURCES = src/cmd/yanodes.c
bin_yanodes_LDADD = $(CLIENT_LIBS)
bin_yasetnode_SOURCES = src/cmd/yasetnode.c src/queue/client/login.c src/queue/client/login.h
bin_yasetnode_LDADD = libyascheduler.a libcloud.a $(CLIENT_LIBS)

pkglibexec_PROGRAMS += libexec/yawatch/yaagent
libexec_yawatch_yaagent_SOURCES = \
	src/cmd/yaagent.c \
	src/queue/agent/agent.c src/queue/agent/agent.h \
	src/queue/agent/answers.c src/queue/agent/answers.h \
	src/queue/agent/deployment.c src/queue/agent/deployment.h \
	src/queue/agent/engine_progress.c src/queue/agent/engine_progress.h \
	src/queue/agent/output_list.c src/queue/agent/output_list.h \
	src/queue/agent/spawn.c src/queue/agent/spawn.h \
	src/queue/agent/node_attempt.c src/queue/agent/node_attempt.h
libexec_yawatch_yaagent_LDADD = $(QUEUE_LIBS)

# Where a node's copy has its libraries; see copy.h. An RPATH, unlike a RUNPATH, holds for the libraries' own
# needs too, and beats a job's LD_LIBRARY_PATH. The copy has the agent in bin/.
CARRIED_FROM_BIN = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib/yawatch/carried'
CARRIED_FROM_LIBEXEC = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../../lib/yawatch/carried'
bin_yawatch_LDFLAGS = $(AM_LDFLAGS) $(CARRIED_FROM_BIN)
libexec_yawatch_yaagent_LDFLAGS = $(AM_LDFLAGS) $(CARRIED_FROM_BIN)
libexec_yawatch_yakeeper_LDFLAGS = $(AM_LDFLAGS) $(CARRIED_FROM_LIBEXEC)
libexec_yawatch_yaunwind_LDFLAGS = $(AM_LDFLAGS) $(CARRIED_FROM_LIBEXEC)

TESTS += tests/cli/pool-faults.bats tests/cli/pool-jobs.bats tests/cli/pool-nodes.bats
EXTRA_DIST += tests/fixtures/queue-format-3.sql tests/bench/pool.py

.PHONY: bench-pool
bench-pool: all
	PATH='$(abs_builddir)/bin':"$$PATH" $(srcdir)/tests/testbed/cluster 32 python3 -u $(srcdir)/tests/bench/pool.py 32
