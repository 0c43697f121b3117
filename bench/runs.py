"""One run of one solver on one problem: starting it, and what it measured."""

import json
import math
import os
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path

from problems import Problem

Settings = dict[str, str]

WANTED_ERROR = 1e-10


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


@dataclass(frozen=True)
class Launcher:
    runners: Path
    cache: Path
    threads: int
    repeats: int
    seconds: float
    timeout: float

    def program(self, name: str) -> Path:
        return self.runners / f"bench_{name}"

    def run(self, solver: str, problem: Problem, settings: Settings) -> Run:
        """Keeps the phases that finished before a crash or a timeout."""
        request = {
            "problem": str(problem.path),
            "settings": settings,
            "repeats": self.repeats,
            "seconds": self.seconds,
        }
        environment = os.environ | {
            f"{library}_NUM_THREADS": str(self.threads) for library in ("OMP", "MKL", "OPENBLAS")
        }
        environment.setdefault("CUDSS_JIT_CACHE_DIR", str(self.cache))
        failure = ""
        try:
            output = subprocess.run(
                [self.program(solver), json.dumps(request)],
                env=environment,
                capture_output=True,
                timeout=self.timeout,
                check=True,
            ).stdout
        except subprocess.TimeoutExpired as error:
            output, failure = error.stdout or b"", f"stopped after {self.timeout:g} s"
        except subprocess.CalledProcessError as error:
            message = " ".join(error.stderr.decode(errors="replace").split())[-300:]
            output, failure = error.stdout, message or f"exit status {error.returncode}"

        run = Run(problem.name, problem.n, solver, settings, self.threads)
        for line in output.splitlines():
            if line.startswith(b'{"figures"') and line.endswith(b"}}"):
                results = json.loads(line)
                run.figures, run.texts = results["figures"], results["texts"]
        if failure:
            run.texts.setdefault("failure", failure)
        return run


def read_runs(path: Path) -> list[Run]:
    return [Run(**json.loads(line)) for line in path.read_text().splitlines()]


def append_run(path: Path, run: Run) -> None:
    with path.open("a") as file:
        print(json.dumps(asdict(run)), file=file)
