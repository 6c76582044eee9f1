"""Kills the queue, supervisors and keepers at random while jobs run, then checks that no job ran to its end twice
unless its keeper was killed too.

The commands are taken from PATH, and the queue's state folder is a new one.
"""

import argparse
import collections
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time

CORES = 6
KILLS_FOR_EACH_JOB = 1.5
# It names its keeper, which is its parent.
JOB = """me=$YAWATCH_JOB_ID.$YAWATCH_ATTEMPT
echo "$me $PPID" >>starts; sleep 0.$((YAWATCH_JOB_ID % 4 + 1)); echo "$me" >>ends"""


def lines_of(path: str) -> list[str]:
    with contextlib.suppress(FileNotFoundError), open(path, encoding="ascii") as file:
        return file.read().split("\n")[:-1]
    return []


def list_jobs() -> list[dict]:
    """This also starts the queue again."""
    listing = subprocess.run(["yastatus", "--json"], check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(listing.stdout)["jobs"]


def kill_own(pid: int, name: str) -> bool:
    """Only a process of that name and of this state folder, since the pid may be another's by now."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        process = os.open(f"/proc/{pid}", os.O_RDONLY)
        stack.callback(os.close, process)
        with open(f"/proc/{pid}/environ", "rb") as environment:
            ours = os.environ["YAWATCH_STATE_DIR"].encode() in environment.read()
        if ours and lines_of(f"/proc/{pid}/comm") == [name]:
            signal.pidfd_send_signal(process, signal.SIGKILL)
            return True
    return False


def storm(most_kills: int, chance: random.Random) -> tuple[collections.Counter, set[str]]:
    """Gives the kills by kind, and the attempts whose keepers were killed."""
    kills: collections.Counter = collections.Counter()
    keeperless = set()
    while kills.total() < most_kills:
        jobs = list_jobs()
        if all(job["state"] == "DONE" for job in jobs):
            break
        time.sleep(chance.uniform(0, 0.05))
        victims = [(int(pid), "yaqueued", "") for pid in lines_of("state/yaqueued.pid") if chance.random() < 0.5]
        keepers = dict(line.split() for line in lines_of("starts"))
        for job in jobs:
            attempt = f"{job['id']}.{job['attempt']}"
            if job["status"] and chance.random() < 0.7:
                victims.append((job["status"]["pid"], "yawatch", attempt))
            if job["status"] and attempt in keepers and chance.random() < 0.15:
                victims.append((int(keepers[attempt]), "yakeeper", attempt))
        chance.shuffle(victims)
        for pid, name, attempt in victims:
            if kill_own(pid, name):
                kills[name] += 1
                if name == "yakeeper":
                    keeperless.add(attempt)
    return kills, keeperless


def check(keeperless: set[str]) -> bool:
    subprocess.run(["yastatus", "--wait"], check=False)
    jobs = list_jobs()
    ends = collections.defaultdict(list)
    for attempt in lines_of("ends"):
        ends[int(attempt.split(".")[0])].append(attempt)
    repeated = [attempt for attempts in ends.values() for attempt in attempts[:-1]]
    faults = {
        "not completed": [job["id"] for job in jobs if job["outcome"] != "completed" or not ends[job["id"]]],
        "run to the end again with a living keeper": [attempt for attempt in repeated if attempt not in keeperless],
    }
    print(", ".join(f"{len(found)} {fault} {found or ''}".strip() for fault, found in faults.items()), end="")
    print(f", {len(keeperless.intersection(repeated))} after the keeper's death")
    return not any(faults.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(YAWATCH_STATE_DIR=os.path.join(folder, "state"), HWLOC_SYNTHETIC=f"core:{CORES} pu:1")
        submit = ["yasub", f"--array=1-{options.jobs}", "--retries=1000", "--output=/dev/null", "sh", "-c", JOB]
        try:
            subprocess.run(submit, check=True, stdout=subprocess.DEVNULL)
            kills, keeperless = storm(int(KILLS_FOR_EACH_JOB * options.jobs), random.Random(options.seed))
            print(f"{options.jobs} jobs, kills {dict(kills)}: ", end="")
            return 0 if check(keeperless) else 1
        finally:
            subprocess.run(["yaqueued", "--stop"], check=True)


if __name__ == "__main__":
    sys.exit(main())
