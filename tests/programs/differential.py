#!/usr/bin/env python3
"""Runs blocking-calls bare and under each kind of breakpoint, and compares every call's outcome.

It fails on any difference but those that doc/reference/side-effects.md names as incurable, and if those are not rare.
"""
import argparse
import collections
import concurrent.futures
import glob
import os
import subprocess
import sys
import time

WINDOWS = "--dry-run --deadlock 1s --after-error 1s --stall 1s".split()


def children_of(pid):
    return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()


def shows_breakpoint(watcher, kind, ranks):
    """Whether yawatch holds a perf descriptor, or traces its sleeping rank, at this moment."""
    try:
        if kind == "perf":
            return any("perf_event" in os.readlink(link) for link in glob.glob(f"/proc/{watcher}/fd/*"))
        if not ranks:
            ranks += [rank for child in children_of(watcher) for rank in children_of(child)]
        with open(f"/proc/{ranks[0]}/status") as file:
            status = file.read()
        return f"TracerPid:\t{watcher}\n" in status and "State:\tS" in status
    except (OSError, IndexError):
        return False


def run(options, kind, seed):
    watch = [] if kind == "bare" else ["yawatch", "--breakpoints", kind, "--report", "/dev/null", *WINDOWS, "--"]
    with subprocess.Popen([*watch, options.program, str(seed), str(options.steps)], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        armed, ranks = False, []
        # The first seed leaves SIGTRAP unblocked, so its breakpoints are certain to come.
        deadline = time.monotonic() + (120 if seed == 1 else 2)
        while watch and not armed and time.monotonic() < deadline:
            armed = shows_breakpoint(job.pid, kind, ranks)
            time.sleep(0.05)
        job.stdin.close()
        lines = [line for line in job.stdout.read().splitlines() if not line.startswith("[")]
    if job.returncode != 0 or len(lines) != options.steps:
        sys.exit(f"seed {seed}, {kind}: exit status {job.returncode} after {len(lines)} calls")
    return lines, armed


def explain(kind, line):
    """Which of the incurable differences this is, or None."""
    outcome = line.split(": ")[1]
    if outcome not in ("short", "restarted"):
        return None
    if kind == "ptrace" and " ignored-signal:" in line:
        return "a first ignored signal"
    return "a stack sample of a running thread"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=15)
    parser.add_argument("--jobs", type=int, default=9)
    parser.add_argument("--kinds", nargs="+", default=["perf", "ptrace"])
    options = parser.parse_args()
    # Open MPI would otherwise start a daemon as the rank's child.
    os.environ["OMPI_MCA_ess_singleton_isolated"] = "1"
    seeds = range(1, options.seeds + 1)
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        runs = {(kind, seed): pool.submit(run, options, kind, seed)
                for seed in seeds for kind in ["bare", *options.kinds]}
    calls = options.seeds * options.steps
    good = True
    for kind in options.kinds:
        found = collections.Counter()
        for seed in seeds:
            for number, (bare, watched) in enumerate(zip(runs["bare", seed].result()[0], runs[kind, seed].result()[0])):
                # A page fault can wake a bare thread too.
                if bare != watched and not bare.endswith("restarted"):
                    found[explain(kind, watched)] += 1
                    print(f"seed {seed}, call {number}, {kind}: '{watched}' in place of '{bare}'")
        armed = sum(runs[kind, seed].result()[1] for seed in seeds)
        print(f"{kind}: {calls} calls, {armed} of {options.seeds} runs armed before the first, {found[None]} unexplained",
              *(f"; {count} by {cause}" for cause, count in found.items() if cause), sep="")
        good &= armed > 0 and not found[None] and found["a stack sample of a running thread"] <= 4 + calls // 200
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
