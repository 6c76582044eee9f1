"""Measures the pool's figures in doc/maintainers/figures.md. It runs on the testbed's head, with the commands in PATH."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path


def shell(script: str) -> str:
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


def busy_seconds() -> float:
    """Of the whole machine: the head and every host, and whatever else runs."""
    user, nice, system, _, _, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: str, file: str, key: str) -> float:
    return int(Path(f"/proc/{pid}/{file}").read_text().split(f"\n{key}:")[1].split()[0]) / 1000


def drain(name: str, submit: str, first: int, jobs: int) -> None:
    began, busy = time.perf_counter(), busy_seconds()
    shell(f"{submit}; yastatus --wait")
    seconds, busy = time.perf_counter() - began, busy_seconds() - busy
    for job in range(first, first + jobs):
        assert Path(f"result.{job}").read_text() == f"input\n{job}\n", job
    print(f"{name}: {jobs} jobs in {seconds:.1f} s, {jobs / seconds:.0f} a second; {1000 * busy / jobs:.0f} ms of CPU each")


def measure(hosts: int, jobs: int) -> None:
    began = time.perf_counter()
    shell(f"for i in $(seq {hosts}); do yasetnode --folder $PWD/node$i node$i; done")
    shell("while yanodes -l | grep -qE 'connecting|unknown'; do sleep 0.1; done")
    print(f"adding a node: {(time.perf_counter() - began) / hosts:.1f} s; its copy: {shell('du -sm node1').split()[0]} MiB")
    Path("input").write_text("input\n")
    job = "--whole-node --input input --fetch result.%j -- sh -c '{ cat input; echo $YAWATCH_JOB_ID; } >result.$YAWATCH_JOB_ID'"
    drain("one by one", f"for i in $(seq {jobs}); do yasub {job}; done", 1, jobs)
    drain("as an array", f"yasub --array 1-{jobs} {job}", jobs + 1, jobs)
    print("hosts used:", shell("yastatus --json | jq '[.jobs[].attempts[].host] | unique | length'").strip())
    print(f"the queue's peak memory: {megabytes(Path('state/yaqueued.pid').read_text().strip(), 'status', 'VmHWM'):.1f} MB")
    for name in ("yacourier", "ssh"):
        pids = shell(f"pgrep -x {name}").split()
        print(f"{len(pids)} of {name}: {sum(megabytes(pid, 'smaps_rollup', 'Pss') for pid in pids):.1f} MB of PSS in all")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hosts", type=int)
    parser.add_argument("--jobs", type=int, default=500)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["YAWATCH_STATE_DIR"] = f"{folder}/state"
        try:
            measure(arguments.hosts, arguments.jobs)
        finally:
            shell("yaqueued --stop")


if __name__ == "__main__":
    main()
