#!/usr/bin/env python3
"""Factors on a GPU in less memory: in single precision, and spilled beside cuDSS's hybrid mode."""

import statistics
import sys
from dataclasses import replace

import driver
import peers
import tables
from problems import Problem
from runs import WANTED_ERROR, Launcher, Run, append_run, latest, read_runs

# A problem gets the first of these shares of its memory in which its matrix and vectors fit.
SHARES = [1 / 3, 1 / 2, 2 / 3, 5 / 6]
IN_DOUBLE = {"device": "gpu", "factor_precision": "double"}
IN_SINGLE = {"device": "gpu", "factor_precision": "single"}
# Single precision is for problems with much fill: so many entries of the factors for each row.
LEAST_FILL = 300


def succeeded(run: Run) -> bool:
    return "failure" not in run.texts and run.error() <= WANTED_ERROR


def limited_runs(launcher: Launcher, problem: Problem, whole: Run) -> list[Run]:
    for share in SHARES:
        limit = {"device_memory_limit": str(int(share * whole.figures["device_bytes"]))}
        ours = launcher.run("frond", problem, IN_DOUBLE | limit)
        if succeeded(ours):
            return [ours, launcher.run("cudss", problem, peers.cudss(problem).quick[-1] | limit)]
    return []


def ratio(top: Run | None, bottom: Run | None, figure: str) -> float | None:
    if not top or not bottom or figure not in top.figures or figure not in bottom.figures:
        return None
    return top.figures[figure] / bottom.figures[figure]


def ratios(whole: Run, single: Run | None, limited: list[Run]) -> list[float | None]:
    ours, theirs = limited or (None, None)
    return [
        ratio(single, whole, "device_bytes"),
        ratio(whole, single, "factor_ms"),
        ratio(ours, whole, "device_bytes"),
        ratio(ours, whole, "factor_ms"),
        ratio(theirs, ours, "device_bytes"),
        ratio(theirs, ours, "factor_ms"),
    ]


def main() -> int:
    parser = driver.parser(__doc__)
    parser.set_defaults(device="gpu", repeats=3)
    args = parser.parse_args()
    launcher, chosen, complete = driver.prepare(args, [])
    launcher = replace(launcher, factoring_only=True)
    reused = read_runs(args.reuse) if args.reuse else []
    titles = ["single: memory", "speed", "limited: memory", "time", "cuDSS: memory", "time"]
    print(tables.heading(["problem"], titles, []), flush=True)
    rows = []
    for problem in chosen:
        known = latest(reused, problem, "frond", args.threads)
        whole = known[0] if known else launcher.run("frond", problem, IN_DOUBLE)
        fills = whole.figures["factor_nnz"] >= LEAST_FILL * problem.n
        single = launcher.run("frond", problem, IN_SINGLE) if fills else None
        limited = limited_runs(launcher, problem, whole)
        complete = complete and (not single or succeeded(single))
        rows.append(ratios(whole, single, limited))
        print(tables.row([problem.name, *map(tables.number, rows[-1])]), flush=True)
        for run in filter(None, [single, *limited] if args.save else []):
            append_run(args.save, run)
    columns = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
    means = (statistics.geometric_mean(column) if column else None for column in columns)
    print(tables.row(["geometric mean", *map(tables.number, means)]))
    return int(not complete)


if __name__ == "__main__":
    sys.exit(main())
