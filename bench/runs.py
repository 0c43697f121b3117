"""One run of one solver on one problem: starting it, and what it measured."""

import json
import math
import os
import select
import subprocess
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

from problems import Problem

Settings = dict[str, str]
Results = tuple[dict[str, float], dict[str, str]]  # figures and texts

WANTED_ERROR = 1e-10
# A GPU's runner takes seconds to start and warm up. So one process takes all the problems that are
# no larger than the mesh of its warm-up (harness/trial.cpp), which leave no more behind than that.
LARGEST_SHARED = 44**3


@dataclass
class Run:
    problem: str
    n: int
    solver: str
    settings: Settings
    threads: int
    figures: dict[str, float] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)

    def error(self, name: str = "error") -> float:
        return self.figures.get(name, math.inf)


class Session:
    """A runner that takes one request after another, and ends when its input does."""

    def __init__(self, program: Path, environment: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            [program], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, env=environment, bufsize=0
        )

    def ask(self, request: str, timeout: float) -> tuple[bytes, str]:
        """What the runner printed, and why it has ended, if it has."""
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(request.encode() + b"\n")
        output, deadline = b"", time.monotonic() + timeout
        while not output.endswith(b"done\n"):
            left = max(deadline - time.monotonic(), 0)
            if not select.select([self.process.stdout], [], [], left)[0]:
                self.close()
                return output, f"stopped after {timeout:g} s"
            if not (more := self.process.stdout.read(1 << 16)):
                self.close()
                return output, last_words(output.rpartition(b"}}")[2], self.process.returncode)
            output += more
        return output, ""

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def last_words(printed: bytes, status: int) -> str:
    return " ".join(printed.decode(errors="replace").split())[-300:] or f"exit status {status}"


@dataclass(frozen=True)
class Launcher:
    runners: Path
    cache: Path
    threads: int
    repeats: int
    seconds: float
    timeout: float
    on_gpu: bool
    factoring_only: bool = False  # then one process takes problems of any size
    sessions: dict[str, Session] = field(default_factory=dict)

    def program(self, name: str) -> Path:
        return self.runners / f"bench_{name}"

    def run(self, solver: str, problem: Problem, settings: Settings) -> Run:
        """Keeps the phases that finished before a crash or a timeout."""
        shared = self.on_gpu and (problem.n <= LARGEST_SHARED or self.factoring_only)
        results, failure = (self.ask if shared else self.launch)(solver, problem, settings)
        run = Run(problem.name, problem.n, solver, settings, self.threads)
        if results:
            run.figures, run.texts = results[-1]
        if failure:
            run.texts.setdefault("failure", failure)
        return run

    def run_several(self, solver: str, problem: Problem, several: list[Settings]) -> list[Run]:
        """One process of a Krylov runner, or as many as the first setting's "ranks"."""
        results, failure = self.launch(solver, problem, several, int(several[0].get("ranks", 1)))
        results += [({}, {"failure": failure}) for _ in several[len(results) :]]
        return [
            Run(problem.name, problem.n, solver, settings, self.threads, *result)
            for settings, result in zip(several, results, strict=True)
        ]

    def launch(
        self, solver: str, problem: Problem, settings: Settings | list[Settings], ranks: int = 1
    ) -> tuple[list[Results], str]:
        """The results that the runner printed, and why it failed, if it did."""
        mpi = ["mpiexec", "-n", str(ranks)] if ranks > 1 else []
        failure = ""
        try:
            output = subprocess.run(
                [*mpi, self.program(solver), self.request(problem, settings)],
                env=self.environment(ranks),
                capture_output=True,
                timeout=self.timeout,
                check=True,
            ).stdout
        except subprocess.TimeoutExpired as error:
            output, failure = error.stdout or b"", f"stopped after {self.timeout:g} s"
        except subprocess.CalledProcessError as error:
            output, failure = error.stdout, last_words(error.stderr, error.returncode)
        return results_in(output), failure

    def ask(self, solver: str, problem: Problem, settings: Settings) -> tuple[list[Results], str]:
        """As `launch`, in the solver's session. A failure ends that, to spoil no other run."""
        if solver not in self.sessions:
            self.sessions[solver] = Session(self.program(solver), self.environment())
        output, failure = self.sessions[solver].ask(self.request(problem, settings), self.timeout)
        results = results_in(output)
        if failure:
            del self.sessions[solver]
        elif "failure" in results[-1][1]:
            self.sessions.pop(solver).close()
        return results, failure

    def request(self, problem: Problem, settings: Settings | list[Settings]) -> str:
        limits = {"repeats": self.repeats, "seconds": self.seconds}
        limits |= {"factoring_only": True} if self.factoring_only else {}
        return json.dumps({"problem": str(problem.path), "settings": settings, **limits})

    def environment(self, ranks: int = 1) -> dict[str, str]:
        threads = str(self.threads // ranks)
        counts = {f"{library}_NUM_THREADS": threads for library in ("OMP", "MKL", "OPENBLAS")}
        return {"CUDSS_JIT_CACHE_DIR": str(self.cache), **os.environ, **counts}


def results_in(output: bytes) -> list[Results]:
    lines = (line for line in output.splitlines() if line.startswith(b'{"figures"'))
    printed = [json.loads(line) for line in lines if line.endswith(b"}}")]
    return [(results["figures"], results["texts"]) for results in printed]


def latest(runs: list[Run], problem: Problem, solver: str, threads: int) -> list[Run]:
    """Of a saved file's runs of a solver on a problem, the last under each setting."""
    key = (problem.name, solver, threads)
    found = {str(r.settings): r for r in runs if (r.problem, r.solver, r.threads) == key}
    return list(found.values())


def read_runs(path: Path) -> list[Run]:
    return [Run(**json.loads(line)) for line in path.read_text().splitlines()]


def append_run(path: Path, run: Run) -> None:
    with path.open("a") as file:
        print(json.dumps(asdict(run)), file=file)
