#!/usr/bin/env bats

load pool

@test "nodes are added, listed, drained and removed" { scene 2 membership; }
@test "a node that cannot be used is named, and not added" { scene 1 refusals; }
@test "the copy needs none of our files on the node, and an upgrade leaves jobs alone" { scene 1 bare_node; }
@test "after a node's restart, results count only if they were on its disk" { scene 1 restart; }

@test "a stalled Open MPI job is diagnosed on its node, and rerun" {
    need_program mpicc.openmpi
    scene 1 mpi
}

@test "slips in a node's address and a pool job's options are refused" {
    run -2 yasetnode -- -oProxyCommand=x
    run -2 yasetnode 'a;b'
    [[ $output == *"is not a host's name"* ]]
    run -2 yasetnode host:0
    run -2 yasetnode host~many
    run -2 yasetnode --drain --release host
    run -2 yasub --fetch ../above true
    run -2 yasub --fetch /etc/passwd true
    run -2 yasub --env NO_SUCH_VARIABLE true
    run -2 yasub --input x --local true
    run -2 yasub --local --input x true
    run -2 yasub --slurm --fetch x true
    run -2 yasetnode host --skip-setup True
    [[ $output == *"a switch takes no value; leave out 'True'" ]]
    run -1 yasub --input absent true
    [[ $output == *"absent: No such file"* ]]
    mkdir a b
    touch a/x b/x
    run -1 yasub --input "$PWD/a/x" --input "$PWD/b/x" true
    [[ $output == *"would both be x"* && ! -e $YAWATCH_STATE_DIR/queue.db ]]
}

@test "a glob that the shell spreads is not run as the job, and a file that stays here is named" {
    echo data | tee a.in b.in dump.1 dump.2
    echo true >a.sh
    run -2 yasub --input ./*.in -- cat a.in
    [[ $output == *'--input takes one name, so ./b.in would be run as the job'* ]]
    run -2 yasub --input ./*.in a.sh
    run -2 yasub --fetch dump.* cat
    run -2 yasub --fetch dump.1 log -- cat
    run -0 yasub --input a.in a.sh 300
    run -0 yasub --input a.in cat -- a.in
    run -0 yasub --input a.in --fetch 'dump.*' -- cp ./a.in dump.1
    [[ $output == 3 ]]
    run -0 yasub --input a.in -- cat a.in b.in
    [[ $output == $'yasub: b.in stays here; if the job reads it, add --input b.in\n4' ]]
}
