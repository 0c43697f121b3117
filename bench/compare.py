#!/usr/bin/env python3
"""Builds Frond and the installed peers, runs them side by side, and prints Markdown tables."""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import peers
import problems
import tables
from problems import Problem
from runs import Launcher, Run, Settings, append_run, read_runs

ROOT = Path(__file__).resolve().parent.parent


def existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} does not exist")
    return Path(text).resolve()


def assignment(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("problems", nargs="*", help="NAME or NAME:SIZE, or names in --folder (default: all)")
    add("--device", choices=["cpu", "gpu", "hybrid"], default="cpu", help="Frond's device")
    add("--size", choices=["cpu", "gpu"], help="the suite's sizes (default: by the device)")
    add("--folder", type=existing, help="run the matrix files in this folder")
    add("--renumber", action="store_true", help="permute each matrix at random")
    add("--solvers", nargs="+", choices=["frond", *peers.CHOICES], help="(default: by the device)")
    add("--option", type=assignment, action="append", default=[], help="NAME=VALUE for Frond")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="(default: all cores)")
    add("--repeats", type=int, default=5, help="timings behind each median (default: 5)")
    add("--seconds", type=float, default=1, help="stop repeating a phase after this (default: 1)")
    add("--timeout", type=float, default=120, help="seconds allowed for a run (default: 120)")
    add("--all-settings", action="store_true", help="try every listed setting of each peer")
    add("--save", type=Path, help="append each run to this file")
    add("--reuse", type=existing, help="take the peers' results from a saved file")
    add("--settings-from", type=existing, help="run only the settings that won in a saved file")
    add("--runners", type=existing, help="a folder of built runners; nothing is built")
    add("--cache", type=Path, default=ROOT / ".cache/bench", help="where matrices are kept")
    return parser.parse_args()


def build() -> Path:
    command: list[str | Path] = [ROOT / "scripts/build", "bench_runners"]
    environment = os.environ | {"FROND_PRESET": "release"}
    if subprocess.run(command, stdout=sys.stderr, env=environment, check=False).returncode != 0:
        sys.exit("the build failed")
    return ROOT / "build/bin"


def winning_settings(earlier: list[Run]) -> list[Settings]:
    winners = [tables.best(earlier, column) for column in tables.TIMES]
    distinct = {str(run.settings): run.settings for run in winners if run}
    return list(distinct.values())


def peer_runs(
    launcher: Launcher, peer: str, problem: Problem, known: list[Settings], try_all: bool
) -> Iterator[Run]:
    """Runs the known settings, or else as many of the peer's choices as the problem calls for."""
    choices = peers.Choices(known) if known else peers.CHOICES[peer](problem)

    def attempt(candidates: list[Settings]) -> Iterator[Run]:
        runs = (launcher.run(peer, problem, settings) for settings in candidates)
        return (run for run in runs if "declined" not in run.texts)

    quick = []
    for run in attempt(choices.quick):
        quick.append(run)
        yield run
    settled = any(tables.accurate(run) and not run.figures["refinement_steps"] for run in quick)
    if quick and try_all:
        yield from attempt(choices.careful + choices.others)
    elif quick and not settled:
        yield from attempt(choices.careful)


def all_runs(args: argparse.Namespace, launcher: Launcher, chosen: list[Problem]) -> Iterator[Run]:
    solvers = args.solvers or [
        "frond",
        *(peers.CPU_PEERS if args.device == "cpu" else peers.GPU_PEERS),
    ]
    built = [solver for solver in solvers if launcher.program(solver).exists()]
    reused = read_runs(args.reuse) if args.reuse else []
    studied = read_runs(args.settings_from) if args.settings_from else []
    for solver in sorted(set(solvers) - set(built) - {run.solver for run in reused}):
        print(f"{solver} has no runner; bench/install-peers installs the peers", file=sys.stderr)

    def latest(runs: list[Run], problem: Problem, solver: str) -> list[Run]:
        key = (problem.name, solver, args.threads)
        found = {str(r.settings): r for r in runs if (r.problem, r.solver, r.threads) == key}
        return list(found.values())

    for problem in chosen:
        for solver in solvers:
            if solver != "frond" and args.reuse:
                yield from latest(reused, problem, solver)
            elif solver == "frond" and solver in built:
                yield launcher.run(solver, problem, {"device": args.device, **dict(args.option)})
            elif solver in built:
                known = winning_settings(latest(studied, problem, solver))
                yield from peer_runs(launcher, solver, problem, known, args.all_settings)


def describe(runs: list[Run], threads: int) -> str:
    processors = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    gpus, versions = ({run.texts.get(key, "") for run in runs} for key in ("gpu", "version"))
    parts = [*processors, f"{threads} threads", *sorted(gpus), *sorted(versions)]
    return ", ".join(filter(None, parts)) + "."


def main() -> int:
    args = parse_arguments()
    runners = args.runners or build()
    launcher = Launcher(runners, args.cache, args.threads, args.repeats, args.seconds, args.timeout)
    on_gpu = args.device != "cpu"
    generator = launcher.program("generate")
    if not generator.exists():
        sys.exit(f"{generator} does not exist")
    if args.folder:
        sources = problems.folder_sources(args.folder, args.problems)
    else:
        size = args.size or ("gpu" if on_gpu else "cpu")
        sources = problems.gallery_sources(generator, args.problems, size)
    chosen = problems.load_all(generator, sources, args.renumber, args.cache)

    print("Times in milliseconds.\n\n" + tables.runs_heading(on_gpu), flush=True)
    runs = []
    for run in all_runs(args, launcher, chosen):
        runs.append(run)
        print(tables.run_row(run, on_gpu), flush=True)
        if args.save:
            append_run(args.save, run)
    ours = [run for run in runs if run.solver == "frond"]
    if 0 < len(ours) < len(runs):
        print("\nThe best peer's figure over Frond's. *: no peer was accurate.\n")
        print(tables.ratio_table(runs, on_gpu))
    print("\n" + describe(runs, args.threads))

    failed = any("failure" in run.texts or not tables.accurate(run) for run in ours)
    return int(failed or not runs or len(chosen) < len(sources))


if __name__ == "__main__":
    sys.exit(main())
