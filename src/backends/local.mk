# The backends. They are in the queue's archive, since the queue calls their table and the ssh backend calls
# the queue.

libqueue_a_SOURCES += \
	src/backends/backend.c src/backends/backend.h \
	src/backends/local/local.c src/backends/local/local.h \
	src/backends/names.h \
	src/backends/slurm/slurm.c src/backends/slurm/slurm.h \
	src/backends/slurm/slurm_inquiry.c \
	src/backends/slurm/slurm_shared.c src/backends/slurm/slurm_shared.h \
	src/backends/slurm/slurm_submit.c \
	src/backends/ssh/node_requests.c \
	src/backends/ssh/ssh.c src/backends/ssh/ssh.h \
	src/backends/ssh/ssh_metrics.c \
	src/backends/ssh/ssh_state.h \
	src/backends/starter.c src/backends/starter.h \
	src/backends/table.c
