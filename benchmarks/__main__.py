"""Times Set 16 against stock nbgrader, checks that their marks agree, and prints a table."""

import argparse
import os
import platform
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from autograder.engine.pool import cores
from autograder.errors import Refusal
from benchmarks import measure
from benchmarks.rows import INSTANT, LITTLE_MORE, Bench, Sizes

ROWS = ("light", "core", "computing", "native", "regrade", "scale", "selfcheck", "help", "commands")
FULL = Sizes(students=200, light_sample=8, core_sample=4, computing=200)
QUICK = Sizes(students=6, light_sample=2, core_sample=2, computing=2, assignments=["perceptron"])
METHOD = """
Each command starts cold, with compiled bytecode, on submissions that all differ. Set 16 grades
every one, confined, and writes every output. Stock is timed on {0.light_sample} light submissions
and {0.core_sample} of each core assignment, and scaled. Its start-up, timed by a second run with
nothing left to grade, is counted once. Two stock processes each have a course of their own.
Wherever both sides graded a submission, their marks agreed, cell by cell, except that Set 16 does
not charge a slip again in the core exercises built on it. Memory is the summed PSS of all
processes, the fork server too, sampled ten times a second.
"Little more than start-up" is taken as {1} times a class of one, and "instant" as {2} s."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}. Default: all"
    )
    parser.add_argument(
        "--quick", action="store_true", help="small sizes, which show only that it runs"
    )
    options = parser.parse_args()
    for name in set(options.rows) - set(ROWS):
        parser.error(f"there is no row called {name}. The rows are {', '.join(ROWS)}.")
    sizes = QUICK if options.quick else FULL
    machine = f"{cores()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f} at the start"
    print(
        f"{machine}; Python {platform.python_version()}, nbgrader {metadata.version('nbgrader')}."
    )
    if options.quick:
        print("With --quick, start-up outweighs the work, so the ratios say nothing.")
    print(
        "\n| Work | Set 16 | Against | Ratio | Target | Result |\n|---|--:|--:|--:|---|---|",
        flush=True,
    )
    with tempfile.TemporaryDirectory(prefix="set16-bench-") as folder:
        measure.prepare(Path(folder))
        bench = Bench(Path(folder), sizes)
        for name in dict.fromkeys(options.rows or ROWS):
            for row in getattr(bench, name)():
                result = {True: "met", False: "**missed**", None: ""}[row.met]
                print(
                    f"| {row.work} | {row.ours} | {row.against} | {row.ratio} | "
                    f"{row.target} | {result} |",
                    flush=True,
                )
    print(METHOD.format(sizes, LITTLE_MORE, INSTANT))


if __name__ == "__main__":
    try:
        main()
    except Refusal as error:
        sys.exit(f"benchmarks: {error}")
