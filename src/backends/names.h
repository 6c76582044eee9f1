/* The backends' names, as they are stored and sent. Clients choose by them; the queue asks the table. */
#pragma once

#define BACKEND_LOCAL "local"
#define BACKEND_SLURM "slurm"
#define BACKEND_SSH "ssh"
