"""Measures yahistory on a cluster's folder of reports. The commands are taken from PATH.

yawatch writes one real report of each kind. Copies of them get the ranks and timelines of larger and longer jobs.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RANKS_SOURCE = Path(__file__).resolve().parents[1] / "programs" / "ranks.c"
MOST_SECONDS = 30
MOST_MB = 100
WEEK = 7 * 86400
CORES_A_NODE = 64
COLUMNS = 200
# Percent of the jobs.
KINDS = {"healthy": 97, "reaped": 1, "standing": 1.5, "recovered": 0.5}
SIZES = {1: 40, 4: 15, 16: 15, 64: 22, 128: 6, 512: 1.8, 2048: 0.2}
PROGRAMS = ["vasp_std", "pw.x", "lmp", "gmx_mpi", "cp2k.psmp", "python3", "wrf.exe", "simpleFoam"]


def real_report(kind):
    """What yawatch writes for two ranks, in the current folder."""
    Path("go").unlink(missing_ok=True)
    options = ["--deadlock", "2s"] + (["--dry-run"] if kind in ("standing", "recovered") else ["--retries", "0"])
    behaviour = {"healthy": "reductions", "recovered": "held"}.get(kind, "odd-one-out")
    command = ["yawatch", "--report", "real.json", *options, "--", "mpirun.openmpi", "--oversubscribe", "-np", "2"]
    with subprocess.Popen([*command, "./ranks", behaviour], stderr=subprocess.PIPE, text=True) as job:
        if kind == "healthy":
            time.sleep(4)
        elif kind != "reaped":
            next(line for line in job.stderr if "dry run: the job is left running" in line)
        if kind == "standing":
            job.send_signal(signal.SIGTERM)
        elif kind != "reaped":
            Path("go").touch()
        job.communicate()
    return json.loads(Path("real.json").read_text())["attempts"][0]


def template(real, size):
    """The text of a report on SIZE ranks, with a %(name)s for what differs between jobs."""
    attempt = json.loads(json.dumps(real).replace("%", "%%"))
    ranks = attempt["ranks"]
    attempt["ranks"] = [
        {**ranks[1 if rank == 1 else 0], "rank": rank, "host": f"%(node{rank // CORES_A_NODE})s"}
        for rank in range(size)
    ]
    strip = {**attempt["timeline"][0], "from": 0, "until": 1000, "step": 5, "quiet": "a" * COLUMNS}
    strip.update(cpu=["u" * COLUMNS] * min(size, 1024), output=list(range(0, 5000 * COLUMNS, 5000)))
    attempt.update(timeline=[strip, strip], program="%(program)s", host="%(node0)s")
    attempt.update(started="<started>", ended="<ended>", quiet="<quiet>")
    for spared in attempt["spared"]:
        spared.update(time="<found>", quiet=60, recovered=spared["recovered"] and "<recovered>")
    job = {key: f"%({key})s" for key in ("id", "name", "user", "account", "partition")}
    job.update(qos="normal", cluster="bench", cores=size, nodes=-(-size // CORES_A_NODE), restarts=0)
    text = json.dumps({"format": 1, "job": job, "attempts": [attempt]}, indent=1)
    for key in ("started", "ended", "quiet", "found", "recovered"):
        text = text.replace(f'"<{key}>"', f"%({key}).3f")
    return text


def fill(folder, count, reals):
    """Gives the bytes written, and how many jobs hung."""
    dice = random.Random(1)
    templates = {(kind, size): template(reals[kind], size) for kind in KINDS for size in SIZES}
    written = hung = 0
    for number in range(count):
        kind = dice.choices(list(KINDS), list(KINDS.values()))[0]
        size = dice.choices(list(SIZES), list(SIZES.values()))[0]
        user, first_node = int(dice.expovariate(1 / 80)), dice.randrange(1000)
        ended, seconds = time.time() - dice.uniform(0, WEEK), dice.uniform(1800, 8 * 3600)
        quiet = {"reaped": 60, "standing": seconds * dice.uniform(0.1, 0.9)}.get(kind, 0)
        found = ended - quiet + 60 if quiet else ended - seconds / 2
        values = {f"node{i}": f"node{(first_node + i) % 1000:03}" for i in range(max(SIZES) // CORES_A_NODE)}
        values.update(id=4000000 + number, name=f"relax-{dice.randrange(500)}", user=f"user{user}")
        values.update(account=f"project{user // 5}", partition=dice.choice(["cpu", "cpu", "gpu", "large"]))
        values.update(program=dice.choice(PROGRAMS) if user % 4 else f"solver{user}", quiet=quiet, found=found)
        values.update(started=ended - seconds, ended=ended, recovered=found + dice.uniform(10, 600))
        path = folder / f"{values['id']}.json"
        written += path.write_text(templates[kind, size] % values)
        if os.geteuid() == 0:
            os.chown(path, 20000 + user, -1)
        hung += quiet > 0
    return written, hung


def measure(*arguments):
    """Prints the cost of one run. Gives its output, and whether it kept the limits."""
    # A child of Python starts with Python's peak of memory, so GNU time measures it.
    command = ["time", "-o", "cost", "-f", "%e %U %S %M", "yahistory", *arguments]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    seconds, user, system, kib = map(float, Path("cost").read_text().split())
    megabytes = kib * 1024 / 1e6
    print(f"yahistory {' '.join(arguments[:-1]):<18} {seconds:5.1f} s, {user + system:5.1f} s of CPU, {megabytes:3.0f} MB")
    return output, seconds < MOST_SECONDS and megabytes < MOST_MB


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=100_000, help="how many; 100,000 take about 5 GB")
    parser.add_argument("--keep", type=lambda path: Path(path).resolve(), help="make them in this new folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(YAWATCH_STATE_DIR=scratch, OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
        subprocess.run(["mpicc.openmpi", "-g", "-pthread", "-o", "ranks", RANKS_SOURCE], check=True)
        reals = {kind: real_report(kind) for kind in KINDS}
        folder = options.keep or Path("reports")
        folder.mkdir()
        written, hung = fill(folder, options.reports, reals)
        os.sync()
        print(f"{options.reports} reports, {written / 1e9:.1f} GB; {hung} of their jobs hung")
        runs = [measure(*flags, str(folder)) for flags in (["--json"], [], ["--prometheus"], ["--html", "week.html"])]
    summary = json.loads(runs[0][0])["summary"]
    if (summary["jobs"], summary["hung_jobs"]) != (options.reports, hung):
        sys.exit(f"yahistory counted {summary['jobs']} jobs, of which {summary['hung_jobs']} hung")
    if not all(kept for _, kept in runs):
        sys.exit(f"a run took more than {MOST_SECONDS} s or {MOST_MB} MB")


main()
