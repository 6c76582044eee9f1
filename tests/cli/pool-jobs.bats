#!/usr/bin/env bats

load pool

@test "inputs are captured, outputs come home, and names stay text" { scene 1 staging; }
@test "outputs that cannot come home are named and kept, and hold no cores" { scene 1 stranded_outputs; }
@test "jobs share a node on separate cores, and can be watched and cancelled" { scene 1 sharing; }
@test "ssh fails at random" { scene 2 failing_ssh; }
@test "the queue is killed during a download" { scene 1 killed_in_download; }
@test "a full disk on a node loses nothing" { scene 2 full_disk; }
@test "a rerun prefers another node, and one that keeps stalling is quarantined" { scene 2 quarantine; }
