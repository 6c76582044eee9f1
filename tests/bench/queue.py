"""Measures the queue's figures in doc/maintainers/figures.md. The commands are taken from PATH; tsp is task-spooler."""

import argparse
import contextlib
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

DRAINED_JOBS = 900
STORED_JOBS = 100_000
WAITING_JOBS = 1000
IDLE_SECONDS = 10
ROUNDS = 3
MEASURED_JOBS = 200


def shell(script: str) -> float:
    """Seconds that SCRIPT takes."""
    start = time.perf_counter()
    subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def median_ms(*command: str) -> float:
    times = []
    for _ in range(51):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


@contextlib.contextmanager
def fresh_folder(stop: str) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(YAWATCH_STATE_DIR=f"{folder}/state", TS_SOCKET=f"{folder}/ts", TMPDIR=folder)
        try:
            yield
        finally:
            shell(stop)


def repeat(command: str) -> str:
    return f"for ((i = 0; i < {DRAINED_JOBS}; i++)); do {command}; done"


def drain() -> None:
    """Both queues use every core, and keep an output file for each job."""
    slots = len(os.sched_getaffinity(0))
    contenders = {
        "task-spooler": (f"tsp -S {slots}", repeat("tsp true") + "; tsp -w", "tsp -K"),
        "yasub, one by one": ("yaqueued", repeat("yasub true") + "; yastatus --wait", "yaqueued --stop"),
        "yasub, as an array": ("yaqueued", f"yasub -a 1-{DRAINED_JOBS} true; yastatus --wait", "yaqueued --stop"),
        "yasub --hold, none run": ("yaqueued", repeat("yasub --hold true"), "yaqueued --stop"),
        "yawatch, no queue": (":", f"seq {DRAINED_JOBS} | xargs -P {slots} -n 1 yawatch true", ":"),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, (start, work, stop) in contenders.items():
            with fresh_folder(stop):
                shell(start)
                times[name].append(shell(work))
    # The fastest round is the one that other work on the machine disturbed least.
    peer = min(times["task-spooler"])
    for name, taken in times.items():
        print(
            f"{DRAINED_JOBS} jobs, {name}: {min(taken):.2f} s, {min(taken) / peer:.1f} times task-spooler "
            f"(median {statistics.median(taken):.2f} s)"
        )


def multiply_first_job() -> None:
    """Copies all that one real, finished job has stored, instead of running so many."""
    with contextlib.closing(sqlite3.connect("state/queue.db")) as database, database:
        for table, ids in {"submissions": ["id"], "jobs": ["id", "submission"], "attempts": ["job"]}.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(":id" if column in ids else column for column in columns)
            database.executemany(
                f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {ids[0]} = 1",
                ({"id": copy} for copy in range(2, STORED_JOBS + 1)),
            )


def queue_file(name: str) -> str:
    with open("state/yaqueued.pid", encoding="ascii") as pid:
        with open(f"/proc/{int(pid.read())}/{name}", encoding="ascii") as file:
            return file.read()


def history() -> None:
    with fresh_folder("yaqueued --stop"):
        shell("yasub true; yastatus --wait; yaqueued --stop")
        multiply_first_job()
        print(f"With {STORED_JOBS} finished jobs, {os.path.getsize('state/queue.db') / 1e6:.0f} MB on disk:")
        print(f"  start, with its check of the database: {1000 * shell('yaqueued'):.0f} ms")
        print(f"  true, for comparison: {median_ms('true'):.1f} ms")
        print(f"  yastatus -j: {median_ms('yastatus', '-j', str(STORED_JOBS // 2)):.1f} ms")
        print(f"  yastatus: {median_ms('yastatus'):.1f} ms")
        print(f"  yasub: {median_ms('yasub', '--hold', 'true'):.1f} ms")
        shell(f"yasub --hold --array 1-{WAITING_JOBS} true")
        print(f"  yastatus, with {WAITING_JOBS} more waiting: {median_ms('yastatus'):.1f} ms")
        print(f"  yastatus -l: {shell('yastatus -l'):.1f} s; --json: {shell('yastatus --json'):.1f} s")
        peak = next(line for line in queue_file("status").splitlines() if line.startswith("VmHWM"))
        print(f"  the queue's peak memory: {int(peak.split()[1]) * 1024 / 1e6:.1f} MB")
        time.sleep(2)
        before = [int(field) for field in queue_file("schedstat").split()]
        time.sleep(IDLE_SECONDS)
        after = [int(field) for field in queue_file("schedstat").split()]
        print(f"  idle for {IDLE_SECONDS} s: {after[0] - before[0]} ns of CPU, {after[2] - before[2]} wake-ups")


def queue_cpu_ms() -> float:
    return int(queue_file("schedstat").split()[0]) / 1e6


def chain_jobs(count: int) -> None:
    """Copies the last job, which runs after the one before it, instead of calling yasub so often."""
    shell("yaqueued --stop")
    with contextlib.closing(sqlite3.connect("state/queue.db")) as database, database:
        (model,) = database.execute("SELECT max(id) FROM jobs").fetchone()
        for table, changes in {
            "submissions": {"id": ":id"},
            "jobs": {"id": ":id", "submission": ":id"},
            "dependencies": {"submission": ":id", "first": ":id - 1", "last": ":id - 1"},
            "blockers": {"submission": ":id", "job": ":id - 1"},
        }.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changes.get(column, column) for column in columns)
            database.executemany(
                f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {next(iter(changes))} = {model}",
                ({"id": model + 1 + copy} for copy in range(count)),
            )
    shell("HWLOC_SYNTHETIC='core:8 pu:1' yaqueued")


def fill_queue() -> None:
    """Five arrays whose one running job sleeps, two arrays behind a held job, and a chain behind that."""
    shell("for i in 1 2 3 4 5; do yasub -a 1-10000%1 -o /dev/null --stall off sleep 3600; done")
    shell("gate=$(yasub --hold true); for i in 1 2; do yasub -a 1-10000 --after $gate true; done")
    shell("yasub --after $(yasub --hold true) true")
    chain_jobs(STORED_JOBS - 70_003 - MEASURED_JOBS)


def cpu_of_a_job(program: str) -> float:
    before = queue_cpu_ms()
    shell(f"yastatus --wait -j $(yasub -a 1-{MEASURED_JOBS}%1 -o /dev/null {program}) 2>/dev/null || true")
    return (queue_cpu_ms() - before) / MEASURED_JOBS


def backlog() -> None:
    """Cores are left free, so that each round searches for a job to start."""
    costs: dict[tuple[bool, str], float] = {}
    for full in (False, True):
        with fresh_folder("yacancel --all; yastatus --wait 2>/dev/null || true; yaqueued --stop"):
            shell("HWLOC_SYNTHETIC='core:8 pu:1' yaqueued")
            if full:
                fill_queue()
            for program in ("true", "false"):
                costs[full, program] = min(cpu_of_a_job(program) for _ in range(ROUNDS))
    for program in ("true", "false"):
        empty, full = costs[False, program], costs[True, program]
        print(
            f"the queue's CPU for a job of {program}: {empty:.2f} ms when empty, "
            f"{full:.2f} ms with {STORED_JOBS} unfinished, {full / empty:.2f} times as much"
        )


def crash() -> None:
    subprocess.run([sys.executable, os.path.join(TESTS, "cli", "queue-crash.py")], check=True, cwd="/")
    subprocess.run([sys.executable, os.path.join(TESTS, "cli", "queue-storm.py")], check=True, cwd="/")


TESTS = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PARTS: dict[str, Callable[[], None]] = {"drain": drain, "history": history, "backlog": backlog, "crash": crash}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    # Fixed now, because the parts point TMPDIR at their own folders.
    folder = tempfile.gettempdir()
    for name in [only] if only else PARTS:
        print(f"== {name}: {os.cpu_count()} CPUs, load {os.getloadavg()[0]:.2f}, in {folder}", flush=True)
        PARTS[name]()
        os.environ["TMPDIR"] = folder


if __name__ == "__main__":
    main()
