#!/usr/bin/env bats
# Whatever fails under Slurm's plugin, the job runs on and Slurm's log has the cause.

load site

@test "a missing program, a bad site file, and a full, open or hung folder" {
    build hang-files.so programs/hang-files.c cc -shared -fPIC
    HANG_FILES=$PROGRAMS/hang-files.so at_site 1 fails_open
}

@test "a crash of the supervisor, the keeper or both" { at_site 2 crashes; }
@test "a quiet trial's report is there after Slurm's time limit" { MORE_SLURM_CONF=KillWait=5 at_site 1 time_limit; }
