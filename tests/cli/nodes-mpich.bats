#!/usr/bin/env bats

load nodes

@test "MPICH: a deadlock is reaped, with nothing left on either host" { over_ssh mpich deadlock; }
@test "MPICH: a stopped remote rank is the suspect" { over_ssh mpich stopped_rank; }
@test "MPICH: a job whose only working rank is remote is spared" { over_ssh mpich remote_worker; }
@test "MPICH: a short partition is survived" { over_ssh mpich short_partition; }
@test "MPICH: a powered-off node is named" { over_ssh mpich power_off; }
@test "a broken link to a node is made again" { over_ssh mpich link_heals; }
@test "when the head is killed, nothing is left on any node" { over_ssh mpich head_dies; }
@test "ranks that cannot be found are out of sight, also after a launch that was seen" { over_ssh mpich unmarked_second_launch; }
