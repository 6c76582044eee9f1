#!/usr/bin/env python3
"""watch.py [BENCHMARK...]: measures the supervisor's figures, each beside its baseline.

The programs under test come from PATH. "soak" takes 30 minutes and runs only when named.
"""
import json
import os
import random
import re
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
MPIRUN = "mpirun.openmpi --oversubscribe"
LIQUID = f"lmp -in {shlex.quote(str(TESTS / 'scenarios/inputs/liquid.lammps'))}"


def shell(command, check=True):
    start = time.perf_counter()
    subprocess.run(command, shell=True, check=check, stdin=subprocess.DEVNULL)
    return time.perf_counter() - start


def build():
    programs = shlex.quote(str(TESTS / "scenarios/programs"))
    shell(f"mpicc.openmpi -O2 -g -pthread {programs}/scenarios.c {programs}/hung.c {programs}/healthy.c -o scenarios")
    shell(f"mpicc.openmpi -O2 -g -pthread {shlex.quote(str(TESTS))}/programs/ranks.c -o ranks")


def children(pid):
    return [int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()]


def name_of(pid):
    return Path(f"/proc/{pid}/comm").read_text().strip()


def cpu_seconds(pids):
    return sum(int(file.read_text().split()[0]) for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0]
    except OSError:
        return "Z"


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def start_up():
    """yawatch -- true, beside timeout 1 true."""
    for command in ("yawatch -- true", "timeout 1 true"):
        times = []
        for _ in range(300):
            start = time.perf_counter()
            subprocess.run(command.split(), check=True)
            times.append(time.perf_counter() - start)
        print(f"{command:18} median {statistics.median(times) * 1000:.1f} ms")


def throughput():
    """400 MB of log with every signature on, beside cat | cat | cat; then memory at 4 GB."""
    rng = random.Random(1)
    shapes = ["{n:10d} {a:14.7f} {b:14.7f} {a:14.6e} {b:14.6e}\n", "     iteration #{n:3d}     ecut= {a:8.2f} Ry     beta= {b:4.2f}\n",
              "     total energy              = {a:15.8f} Ry\n", "     estimated scf accuracy    < {b:15.8f} Ry\n",
              "[INFO] step {n}: residual error {a:.3e}, writing checkpoint to file state_{n}.dat\n",
              "Time step {n} completed on process {n} in {b:.3f} seconds, memory in use {n} MB\n"]
    block = "".join(rng.choice(shapes).format(n=n, a=rng.gauss(0, 99), b=rng.random()) for n in range(160000))[:10**7 - 1] + "\n"
    Path("log").write_text(block * 40)
    pairs = [(shell("cat log | cat | cat >/dev/null"), shell("yawatch -- cat log | cat >/dev/null")) for _ in range(7)]
    cats, ours = (statistics.median(column) for column in zip(*pairs))
    print(f"cat | cat | cat {cats:.2f} s, through yawatch {ours:.2f} s: {ours / cats:.1f} times")
    for copies in (1, 10):
        peak = 'grep VmHWM /proc/$(cut -d" " -f4 /proc/$PPID/stat)/status >peak'
        shell(f"yawatch -- sh -c 'cat {'log ' * copies}; sleep 0.2; {peak}' | cat >/dev/null")
        print(f"peak memory after {copies * 0.4:.1f} GB: {int(Path('peak').read_text().split()[1]) / 1000:.1f} MB")
    Path("log").unlink()


def cost():
    """Watching busy ranks for a minute after their first 90 s, beside top -b -d 1. The deadlock is not yet due."""
    # Hundreds of ranks would take minutes to get through MPI_Init on few cores, so those only spin.
    Path("spin.c").write_text("int main(void) { for (volatile int i = 0;; i = !i) {} }")
    shell("cc spin.c -o spin")
    cases = [(64, "scenarios silent-compute 9999"), (64, "scenarios compute-and-print 9999"), (64, "scenarios recv-deadlock"), (640, "spin")]
    for count, program in cases:
        job = f"{MPIRUN} -np {count} nice -n 19 ./{program}"
        watcher = subprocess.Popen(["yawatch", "--deadlock", "10m", "--", *job.split()], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True)
        top = subprocess.Popen("top -b -d 1".split(), stdout=subprocess.DEVNULL)
        time.sleep(90)
        ours = [watcher.pid, *children(watcher.pid)]
        before = cpu_seconds(ours), cpu_seconds([top.pid])
        time.sleep(60)
        used = cpu_seconds(ours) - before[0], cpu_seconds([top.pid]) - before[1]
        memory = ", ".join(f"{name_of(pid)} {peak_megabytes(pid):.1f} MB" for pid in ours)
        print(f"{count} ranks of {program.removesuffix(' 9999')}: {used[0] / 0.6:.3f}% of a core; top {used[1] / 0.6:.3f}%; {memory}")
        for process in (top, watcher):
            process.terminate()
            process.wait()


def python_stacks():
    """Describing 64 ranks of mpi4py that wait ten calls deep. The first time also loads the libraries."""
    Path("deep.py").write_text("import os, time\nfrom mpi4py import MPI\ndef call(depth):\n"
                               "    call(depth - 1) if depth else (open(f'pid.{os.getpid()}', 'w'), time.sleep(600))\ncall(10)\n")
    job = subprocess.Popen(f"{MPIRUN} -np 64 /usr/bin/python3 deep.py".split(), stdin=subprocess.DEVNULL)
    wait_for(lambda: len(list(Path().glob("pid.*"))) == 64)
    subprocess.run(["thread-stacks", "--time", *(file.suffix[1:] for file in Path().glob("pid.*"))], check=True)
    job.terminate()
    job.wait()
    shell("rm pid.*")


def python_cost():
    """As cost, for 64 silent ranks of Python and 64 of C, side by side."""
    Path("busy.py").write_text("from mpi4py import MPI\nwhile True:\n    sum(i * i for i in range(1000))\n")
    programs = ["/usr/bin/python3 busy.py", "./scenarios silent-compute 9999"]
    watchers = [subprocess.Popen(["yawatch", "--", *f"{MPIRUN} -np 64 nice -n 19 {program}".split()], stdin=subprocess.DEVNULL,
                                 env=os.environ | {"TMPDIR": tempfile.mkdtemp(dir=Path.cwd())}) for program in programs]
    time.sleep(150)
    ours = [[watcher.pid, *children(watcher.pid)] for watcher in watchers]
    before = [cpu_seconds(pids) for pids in ours]
    time.sleep(120)
    for program, pids, start, watcher in zip(programs, ours, before, watchers):
        print(f"64 ranks of {program}: {(cpu_seconds(pids) - start) / 1.2:.3f}% of a core")
        watcher.terminate()
        watcher.wait()


def recorder():
    """Nanoseconds for a send or a receive, and what tracing adds: medians of 1,001 pairs of batches."""
    for mpi, threads in (("openmpi", ""), ("mpich", ""), ("openmpi", "threads")):
        shell(f"mpicc.{mpi} -O2 -w {shlex.quote(str(TESTS))}/bench/watchdog/recorder.c -o recorder")
        print(mpi, threads, flush=True)
        shell(f"yawatch --trace on -- mpirun.{mpi} -np 2 ./recorder {threads}")


def slow_rank():
    """Whom --attach names in ten jobs whose rank 1 does three times the work, and in ten even ones. See WORK_BY_CLOCK in waits.c."""
    shell(f"mpicc.openmpi -O2 -pthread {shlex.quote(str(TESTS))}/programs/waits.c -o waits")
    for shape, ranks in ((shape, ranks) for ranks in (2, 4) for shape in ("one_works_more", "all_work_alike")):
        for _ in range(10):
            job = subprocess.Popen(f"{MPIRUN} -np {ranks} ./waits {shape}".split(), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
            wait_for(lambda: len(list(Path().glob("pid.*"))) == ranks)
            seen = json.loads(subprocess.check_output(f"yawatch --attach {job.pid} --json".split()))["attempts"][0]
            Path("stop").touch()
            own = [int(line.split()[1]) for line in sorted(job.communicate()[0].splitlines())]
            shell("rm stop pid.*")
            print(f"{ranks} ranks, {shape}: named {seen['slow_ranks']}, in MPI {[rank['in_mpi'] for rank in seen['ranks']]}, by their own clocks {own}", flush=True)


def slowdown(pairs=30):
    """Silent LAMMPS with and without yawatch, in pairs of alternating order, by its own loop time."""
    def loop_time(prefix):
        shell(f"{prefix} {MPIRUN} -np 2 {LIQUID} -var steps 30000 -var seconds 999 -screen none -log lammps.log")
        return float(re.search(r"Loop time of (\S+)", Path("lammps.log").read_text())[1])

    changes = []
    for pair in range(pairs):
        times = {prefix: loop_time(prefix) for prefix in (("", "yawatch --") if pair % 2 else ("yawatch --", ""))}
        changes.append((times["yawatch --"] / times[""] - 1) * 100)
        print(f"{changes[-1]:+.2f}%", end=" ", flush=True)
    print(f"\n{pairs} pairs of {times['']:.0f} s: mean {statistics.mean(changes):+.2f}%, median {statistics.median(changes):+.2f}%, "
          f"standard deviation {statistics.stdev(changes):.2f}%, standard error {statistics.stdev(changes) / pairs ** 0.5:.2f}%")


def results():
    """LAMMPS's final state, bit for bit, with and without stack samples."""
    states = []
    for prefix in ("", "yawatch --deadlock 0.3s --dry-run --capture rounds --", "yawatch --deadlock 0.3s --dry-run --breakpoints ptrace --"):
        shell(f"{prefix} {MPIRUN} -np 2 {LIQUID} -var steps 10000 -var seconds 999 -var checkpoint 10000 -screen none -log none")
        states.append(Path("liquid.restart").read_bytes())
        Path("liquid.restart").unlink()
    samples = sum(len(json.loads(line)["looks"]) for line in Path("rounds").read_text().splitlines())
    print(f"{samples} stack samples; the restart files are {'identical' if len(set(states)) == 1 else 'DIFFERENT'}")


def lateness():
    """How long after its window a verdict comes, for jobs that hang after 3 s of silent work."""
    def measure(case):
        verdict, window = case
        Path(f"{verdict}{window}").mkdir()
        hang = f"{MPIRUN} -np 2 ../ranks deadlock" if verdict == "deadlock" else "sh -c 'echo >pid.1; exec sleep 999'"
        job = shlex.quote(f"timeout 3 sh -c 'while :; do :; done'; exec nice -n 5 {hang}")
        shell(f"cd {verdict}{window} && yawatch --{verdict} {window} --on-stall 'touch ruled' -- sh -c {job} 2>/dev/null", check=False)
        ruled, hung = (Path(f"{verdict}{window}", name).stat().st_mtime for name in ("ruled", "pid.1"))
        return f"--{verdict} {window}s: {ruled - hung - window:+.1f} s (allowed: {max(3, window / 10):.0f} s)"

    with ThreadPoolExecutor(2) as pool:
        print("\n".join(pool.map(measure, [("deadlock", 60), ("stall", 2), ("deadlock", 2), ("stall", 30), ("deadlock", 10)])))


def kill_once(method, behaviour, rng):
    """SIGKILLs one of our processes at a random moment. Returns how many ranks died and how many are stopped."""
    for file in (*Path().glob("pid.*"), Path("go")):
        file.unlink(missing_ok=True)
    job = f"yawatch --deadlock 0.3s --dry-run --breakpoints {method} -- mpirun.mpich -np 2 ./ranks-mpich {behaviour}"
    watcher = subprocess.Popen(job.split(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    files = [Path("pid.0"), Path("pid.1")]
    assert wait_for(lambda: all(file.exists() and file.read_text() for file in files) and len(children(watcher.pid)) > 1)
    ranks = [int(file.read_text()) for file in files]
    time.sleep(rng.uniform(0.1, 0.4))
    ours = [watcher.pid] * 2 + [pid for pid in children(watcher.pid) if state_of(pid) != "Z"]
    try:
        os.kill(rng.choice(ours), signal.SIGKILL)
    except ProcessLookupError:
        watcher.kill()
    time.sleep(0.1)
    died = sum(state_of(rank) == "Z" for rank in ranks)
    stopped = sum(not wait_for(lambda rank=rank: state_of(rank) not in "tT", 2) for rank in ranks)
    Path("go").touch()
    if not wait_for(lambda: all(state_of(rank) == "Z" for rank in ranks), 10):
        stopped += 1
    watcher.wait()
    return died > 0 or len(list(Path().glob("finished.*"))) < 2, stopped


def kills(count=200):
    """SIGKILLs of yawatch or a helper while it samples stacks 50 times a second, at deadlocked and at healthy ranks."""
    shell(f"mpicc.mpich -O2 -g -pthread {shlex.quote(str(TESTS))}/programs/ranks.c -o ranks-mpich")
    rng = random.Random(2)
    for method in ("perf", "ptrace"):
        outcomes = []
        for number in range(count):
            outcomes.append(kill_once(method, "held" if number % 2 else "broadcasts", rng))
            for file in Path().glob("finished.*"):
                file.unlink()
        print(f"{method}: {count} kills, {sum(o[0] for o in outcomes)} jobs died, {sum(o[1] for o in outcomes)} ranks left stopped")


def soak(minutes=30):
    """Silent, healthy jobs, two at a time, with every window at 2 s."""
    names = ["silent-compute", "tight-allreduce", "big-broadcast", "one-rank-works", "child-works", "thread-works",
             "slow-reduction", "overlap", "test-loops", "one-sided"]
    deadline = time.monotonic() + minutes * 60

    def lane(method):
        outcomes = []
        while time.monotonic() < deadline:
            name = names[(len(outcomes) + 5 * (method == "perf")) % len(names)]
            job = f"yawatch --deadlock 2s --after-error 2s --stall 2s --slow 2s --breakpoints {method} -- {MPIRUN} -np 2 ./scenarios {name} 60"
            done = subprocess.run(job.split(), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
            outcomes.append((done.returncode, "will be ended" in done.stderr))
            if done.returncode:
                print(f"{name}, {method}: status {done.returncode}\n{done.stderr}")
        return outcomes

    with ThreadPoolExecutor(2) as pool:
        outcomes = sum(pool.map(lane, ["perf", "ptrace"]), [])
    print(f"{len(outcomes)} jobs in {minutes} minutes: {sum(o[0] != 0 for o in outcomes)} killed, {sum(o[1] for o in outcomes)} warned")


def main():
    usual = [start_up, throughput, cost, python_stacks, python_cost, recorder, slow_rank, slowdown, results, lateness, kills]
    known = {benchmark.__name__: benchmark for benchmark in [*usual, soak]}
    if unknown := set(sys.argv[1:]) - known.keys():
        sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(known)}")
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMP_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["YAWATCH_STATE_DIR"] = f"{scratch}/state"
        build()
        for benchmark in [known[name] for name in sys.argv[1:]] or usual:
            print(f"== {benchmark.__name__}: {benchmark.__doc__} (load {os.getloadavg()[0]:.1f})", flush=True)
            benchmark()


if __name__ == "__main__":
    main()
