"""The rules that turn runs into ratios."""

import unittest

import tables
from runs import Run


def run(problem: str, solver: str, milliseconds: float, error: float = 1e-16) -> Run:
    return Run(problem, 1, solver, {}, 1, {"analyse_ms": milliseconds, "error": error})


def analysis_column(*runs: Run) -> list[str]:
    lines = tables.ratio_table(list(runs), on_gpu=False).splitlines()[2:]
    return [line.split("|")[2].strip() for line in lines]


class RatioTest(unittest.TestCase):
    def test_mean_is_geometric_and_worst_is_least(self) -> None:
        column = analysis_column(
            run("a", "frond", 1), run("a", "klu", 8), run("b", "frond", 2), run("b", "klu", 1)
        )
        self.assertEqual(column, ["8.00", "0.50", "**2.00**", "0.50"])

    def test_bar_is_the_fastest_accurate_peer(self) -> None:
        column = analysis_column(
            run("a", "frond", 1),
            run("a", "klu", 2, 1e-9),
            run("a", "mumps", 3, 1e-11),
            run("a", "pardiso", 4),
        )
        self.assertEqual(column[0], "3.00 mumps")

    def test_most_accurate_peer_stands_in_and_is_marked(self) -> None:
        column = analysis_column(
            run("a", "frond", 1), run("a", "klu", 2, 1e-3), run("a", "klu", 5, 1e-8)
        )
        self.assertEqual(column[0], "5.00*")

    def test_wrong_answer_from_frond_earns_no_ratio(self) -> None:
        column = analysis_column(
            run("a", "frond", 1, 1e-3), run("a", "klu", 8), run("b", "frond", 1), run("b", "klu", 3)
        )
        self.assertEqual(column, ["failed", "3.00", "**3.00** (1 of 2)", "3.00"])
