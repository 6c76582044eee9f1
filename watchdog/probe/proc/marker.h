/* The variables that mark a job's processes. */
#pragma once

/* Open MPI sends variables named OMPI_* to remote ranks by itself. */
#define MARKER_VARIABLE "OMPI_YAWATCH_MARKER"
/* And srun those named SLURM_*, even under --export=NONE. */
#define MARKER_SLURM_VARIABLE "SLURM_YAWATCH_MARKER"
/* Apptainer passes it on even under --cleanenv. */
#define MARKER_APPTAINER_VARIABLE "APPTAINERENV_" MARKER_VARIABLE
