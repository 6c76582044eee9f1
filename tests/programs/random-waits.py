"""random-waits.py FIRST-SEED COUNT PROGRAM LAUNCHER...: random MPI programs with one planted fault or none.

PROGRAM is scripted.c. The truth comes from how far each rank says that it got, and from MPI's rules for matching.
"""
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter, namedtuple
from pathlib import Path

Call = namedtuple("Call", "name comm peer tag", defaults=(0, 0, 0))
ANY, NOBODY = -1, -2
COLLECTIVES = ["barrier", "allreduce", "bcast", "reduce", "ibarrier", "ibcast"]
ROOTED = ["bcast", "reduce", "ibcast"]
WAITS = ["wait", "waitall", "waitany", "waitsome", "testall"]
FAULTS = ["none", "tag", "communicator", "no-send", "no-collective", "root", "pause", "receive-first"]


def members(comm, rank, size):
    world = list(range(size))
    return [world, world, [other for other in reversed(world) if other % 2 == rank % 2], world[::-1]][comm]


def add_messages(scripts, rng, fresh_tags):
    """One blocking message, or a few that are all started before anybody waits."""
    size, blocking, involved = len(scripts), rng.random() < 0.5, set()
    for _ in range(1 if blocking else rng.randint(1, 3)):
        comm, sender = rng.randrange(4), rng.randrange(size)
        group = members(comm, sender, size)
        if len(group) == 1:
            continue
        receiver = rng.choice([rank for rank in group if rank != sender])
        wildcard = rng.choice(["", "", "source", "tag"])
        tag = next(fresh_tags) if wildcard == "source" else rng.choice([0, 1, 13, 14, 99])
        send = rng.choice(["send", "send-large", "ssend"] if blocking else ["isend", "isend-large", "issend", "isend-persistent"])
        receive = rng.choice(["recv", "recv-matched"] if blocking else ["irecv", "irecv-persistent"])
        if rng.random() < 0.1:
            scripts[sender].append(Call(send, comm, NOBODY, tag))
        scripts[sender].append(Call(send, comm, group.index(receiver), tag))
        scripts[receiver].append(Call(receive, comm, ANY if wildcard == "source" else group.index(sender), ANY if wildcard == "tag" else tag))
        involved |= {sender, receiver}
    for rank in sorted(involved) if not blocking else ():
        scripts[rank].append(Call(rng.choice(WAITS)))


def add_collective(scripts, rng):
    name, comm = rng.choice(COLLECTIVES), rng.randrange(4)
    group = members(comm, rng.randrange(len(scripts)), len(scripts))
    call = Call(name, comm, rng.randrange(len(group)) if name in ROOTED else 0)
    for rank in group:
        scripts[rank] += [call, Call(rng.choice(WAITS))] if name[0] == "i" else [call]


def plant(fault, scripts, rng):
    fits = {"tag": lambda call: "recv" in call.name and call.tag != ANY,
            "communicator": lambda call: "recv" in call.name and call.comm < 2,
            "no-send": lambda call: "send" in call.name and call.peer >= 0,
            "no-collective": lambda call: call.name in ("barrier", "allreduce"),
            "root": lambda call: call.name in ROOTED and call.comm != 2,
            "receive-first": lambda call: call.name in ("send", "ssend") and call.peer >= 0}.get(fault, lambda call: True)
    places = [(script, at) for script in scripts for at, call in enumerate(script) if fits(call)]
    if fault == "none" or not places:
        return "none"
    script, at = rng.choice(places)
    call = script[at]
    script[at:at + 1] = {"tag": [call._replace(tag=777)], "communicator": [call._replace(comm=1 - call.comm)],
                         "root": [call._replace(peer=(call.peer + 1) % len(scripts))], "pause": [Call("pause"), call],
                         "receive-first": [Call("recv", call.comm, call.peer, 555), call]}.get(fault, [])
    return fault


def unmatched(begun):
    """The sends and receives without a partner, as (rank, index)."""
    size = len(begun)
    sends = [(rank, at, call) for rank in range(size) for at, call in enumerate(begun[rank]) if "send" in call.name and call.peer >= 0]
    left = set()
    for rank in range(size):
        for at, receive in enumerate(begun[rank]):
            if "recv" not in receive.name:
                continue
            group = members(receive.comm, rank, size)
            partners = [(sender, k, send) for sender, k, send in sends
                        if send.comm == receive.comm and sender in group and group[send.peer] == rank
                        and receive.peer in (ANY, group.index(sender)) and receive.tag in (ANY, send.tag)]
            sends.remove(partners[0]) if partners else left.add((rank, at))
    return left | {(rank, at) for rank, at, _ in sends}


def true_edges(begun, rank, left):
    calls, edges = begun[rank], set()
    first = len(calls) - 1
    if calls[-1].name in WAITS:
        first = max(at + 1 for at in range(-1, first) if at < 0 or calls[at].name in WAITS)
    for at in range(first, len(calls)):
        call = calls[at]
        group = members(call.comm, rank, len(begun))
        if at < len(calls) - 1 and call.name[0] != "i":
            continue
        if (rank, at) in left:
            edges |= set(group) - {rank} if call.peer == ANY else {group[call.peer]}
        if call.name in COLLECTIVES:
            def order(script):
                return [other for other in script if other.name in COLLECTIVES and other.comm == call.comm]
            place = len(order(calls[:at]))
            edges |= {other for other in group if order(begun[other])[place:place + 1] != [call]}
    return edges


def trial(seed, program, launcher, tally):
    rng = random.Random(seed)
    scripts, fresh_tags = [[] for _ in range(rng.randint(2, 4))], iter(range(1000, 9999))
    for _ in range(rng.randint(15, 40)):
        add_collective(scripts, rng) if rng.random() < 0.3 else add_messages(scripts, rng, fresh_tags)
    fault = plant(FAULTS[seed % len(FAULTS)], scripts, rng)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rank, script in enumerate(scripts):
            (folder / str(rank)).write_text("".join(" ".join(map(str, call)) + "\n" for call in script))
        options = f"--trace on --deadlock 1s --stall 2s --slow 1m --grace 1s --report {folder}/report.json --".split()
        done = subprocess.run(["yawatch", *options, *launcher, "-np", str(len(scripts)), program, name],
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        attempt = json.loads((folder / "report.json").read_text())["attempts"][-1]
        begun = [(script + [Call("finalize")])[:(folder / f"{rank}.at").stat().st_size] for rank, script in enumerate(scripts)]
    kind = (attempt["finding"] or {}).get("kind")
    tally[f"{fault}: {kind or attempt['verdict']}"] += 1
    faults = ["a healthy program did not complete"] if fault == "none" and (done.returncode or kind) else []
    if attempt["verdict"] in ("deadlock", "stall"):
        left = unmatched(begun)
        for rank, entry in enumerate(attempt["ranks"]):
            found, true = set(entry["waits_for"] or []), true_edges(begun, rank, left)
            tally["edges found"] += len(found)
            tally["edges left out"] += len(true - found)
            if found - true:
                faults.append(f"rank {rank} at {begun[rank][-4:]} waits for {true}, and not for {found}")
        expected = {"tag": "tag-mismatch", "pause": "absent"}.get(fault)
        # A receive that is not reached, or a wildcard that takes the message, shows another finding.
        if fault == "pause" and kind not in (expected, None) or fault == "tag" and kind is None:
            faults.append(f"the finding is {kind}")
    for text in faults:
        print(f"seed {seed}, {fault}: {text}\n{done.stderr}")
    return not faults


def main():
    first, count, tally = int(sys.argv[1]), int(sys.argv[2]), Counter()
    right = [trial(seed, sys.argv[3], sys.argv[4:], tally) for seed in range(first, first + count)]
    print(*(f"{number:4} {what}" for what, number in sorted(tally.items())), sep="\n")
    return 0 if all(right) and tally["edges found"] > tally["edges left out"] else 1


sys.exit(main())
