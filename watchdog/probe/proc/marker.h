/* The variables that mark a job's processes. */
#pragma once

/* Open MPI sends variables named OMPI_* to remote ranks by itself. */
#define FAMILY_MARKER "OMPI_YAWATCH_MARKER"
/* And srun those named SLURM_*, even under --export=NONE. */
#define FAMILY_SLURM_MARKER "SLURM_YAWATCH_MARKER"
/* Apptainer passes it on even under --cleanenv. */
#define FAMILY_APPTAINER_MARKER "APPTAINERENV_" FAMILY_MARKER
