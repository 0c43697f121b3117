"""Runs clang-tidy on some files of a configured build: tidy.py BUILD FILE...

A header is checked through the smallest source that includes it, unless a source that is checked
anyway does. Files that the host compiler never sees are passed over.
"""

import json
import os
import re
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

INCLUDE = re.compile(r'^#include [<"](.+)[>"]', re.MULTILINE)
ROOT = Path(__file__).resolve().parent.parent
SEARCHED = [ROOT / folder for folder in ("src", "include", "tests", "bench", "cli")]


def host_commands(build: Path) -> dict[Path, dict[str, str]]:
    """The command of each C and C++ source, in a form that Clang accepts."""
    entries = json.loads((build / "compile_commands.json").read_text())
    # Only pip builds the extension module, so the build does not know of it.
    nanobind = subprocess.check_output(
        [sys.executable, "-m", "nanobind", "--include_dir"], text=True
    )
    module = ROOT / "python/core.cpp"
    flags = f"-I{ROOT}/include -isystem {nanobind.strip()} -isystem {sysconfig.get_path('include')}"
    command = f"c++ -std=c++20 -fopenmp {flags} -c {module}"
    entries.append({"directory": str(build), "file": str(module), "command": command})
    return {
        Path(entry["file"]): {
            **entry,
            "command": entry["command"].replace(" -fcx-fortran-rules", ""),
        }
        for entry in entries
        if entry["file"].endswith((".c", ".cpp"))
    }


@cache
def reached_from(file: Path) -> frozenset[Path]:
    """The file, and the project's headers that it includes, directly or not."""
    names = INCLUDE.findall(file.read_text())
    headers = [folder / name for name in names for folder in (file.parent, *SEARCHED)]
    return frozenset([file]).union(*(reached_from(h) for h in headers if h.is_file()))


def covering_sources(files: set[Path], sources: list[Path]) -> list[Path]:
    chosen = [source for source in sources if source in files]
    left = files.difference(*map(reached_from, chosen))
    for source in sorted(sources, key=lambda source: source.stat().st_size):
        if left & reached_from(source):
            chosen.append(source)
            left -= reached_from(source)
    return chosen


def passes(source: Path, database: Path) -> bool:
    command = ["clang-tidy-14", "--quiet", "-p", str(database), str(source)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, names: list[str]) -> int:
    commands = host_commands(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    chosen = covering_sources({ROOT / name for name in names}, list(commands))
    print(f"clang-tidy on {len(chosen)} of {len(commands)} sources", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda source: passes(source, database), chosen))) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
