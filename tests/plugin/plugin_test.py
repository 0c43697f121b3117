"""An unchanged PETSc program with the plug-in, against PETSc's own factorizations.

usage: plugin_test.py PROGRAM PLUGIN MPIEXEC
"""

import math
import os
import re
import subprocess
import sys
import unittest
from dataclasses import dataclass

PROGRAM, PLUGIN, MPIEXEC = sys.argv[1:4]
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
}
NAN_OR_INF = -9
PC_FAILED = -11


@dataclass
class Outcome:
    reason: int
    iterations: int
    residual: float


def run(options, ranks=1):
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, PROGRAM, "-dll_append", PLUGIN, "-ksp_view", "-ksp_rtol", "1e-9"]
    done = subprocess.run(
        command + options.split(), env=ENVIRONMENT, capture_output=True, text=True, timeout=120
    )
    return done.stdout + done.stderr


def with_frond(options, prefix=""):
    return f"{options} -{prefix}pc_factor_mat_solver_type frond"


class Checks(unittest.TestCase):
    def outcomes(self, output):
        found = re.findall(r"^outcome (\S+) (\S+) (\S+)$", output, re.MULTILINE)
        self.assertEqual(len(found), 2, output)
        return [Outcome(int(a), int(b), float(c.rstrip("."))) for a, b, c in found]

    def solves(self, options, residual=1e-13):
        output = run(with_frond(options))
        for outcome in self.outcomes(output):
            self.assertGreater(outcome.reason, 0, output)
            self.assertLess(outcome.residual, residual, output)
        return output

    def fails(self, options):
        output = run(with_frond(options))
        self.assertEqual([o.reason for o in self.outcomes(output)], [PC_FAILED] * 2, output)

    def agrees(self, options, prefix="", ranks=1, slack=0, own_options=""):
        own = run(f"{options} {own_options}", ranks)
        frond = run(with_frond(options, prefix), ranks)
        self.assertNotIn("Frond:", own)
        self.assertIn("Frond:", frond)
        for theirs, ours in zip(self.outcomes(own), self.outcomes(frond), strict=True):
            self.assertGreater(theirs.reason, 0, own)
            self.assertGreater(ours.reason, 0, frond)
            self.assertLessEqual(abs(ours.iterations - theirs.iterations), slack, options)
            self.assertLess(ours.residual, 1e-7, frond)
        return own, frond


class Plugin(Checks):
    def test_direct_solves(self):
        direct = "-ksp_type preonly -pc_type"
        self.assertIn("Frond: cholesky", self.solves(f"{direct} lu"))
        self.assertIn("Frond: cholesky", self.solves(f"{direct} lu -noise"))
        self.assertIn("Frond: lu", self.solves(f"{direct} lu -flow 3 -transpose"))
        self.solves(f"{direct} lu -flow 3 -columns 5 -mat_type baij")
        self.solves(f"{direct} cholesky -mat_type sbaij -mat_ignore_lower_triangular")
        self.assertIn("given", self.solves(f"{direct} lu -pc_factor_mat_ordering_type rcm"))

    def test_the_view_shows_attempts_and_errors(self):
        direct = "-ksp_type preonly -pc_type lu"
        output = self.solves(direct)
        self.assertIn("Attempts at the last factorization: 1", output)
        error = re.search(r"Backward error of the last solve: (.*)", output)
        self.assertLess(float(error[1]), 1e-13)
        self.assertNotIn("nan", output)
        self.assertNotIn("last solve", self.solves(f"{direct} -mat_frond_check false"))

    def test_inertia(self):
        options = "-ksp_type preonly -pc_type cholesky -diagonal -0.7 -inertia"
        inertia = re.search(r"inertia [1-9].*", run(options))
        self.assertIn(inertia[0], self.solves(options, 1e-12))

    def test_levels_and_orderings_give_petscs_fill_and_iterations(self):
        for options in (
            "-pc_type ilu -flow 2",
            "-pc_type ilu -flow 2 -pc_factor_levels 2 -pc_factor_mat_ordering_type nd -transpose",
            "-ksp_type cg -pc_type icc",
            "-ksp_type cg -pc_type icc -pc_factor_levels 3 -pc_factor_mat_ordering_type rcm",
        ):
            own, frond = self.agrees(options)
            fill = r"total: nonzeros=\d+"
            self.assertEqual(re.search(fill, own)[0], re.search(fill, frond)[0], options)

    def test_a_singular_matrix_needs_a_null_space_or_a_shift(self):
        singular = "-neumann -ksp_type preonly -pc_type lu"
        self.fails(singular)
        self.solves(f"{singular} -null_space")
        self.solves(f"{singular} -pc_factor_shift_type inblocks")
        fatal = run(with_frond(f"{singular} -ksp_error_if_not_converged"))
        self.assertIn("Frond: the matrix is singular, with rank 575 of 576", fatal)

    def test_a_failed_check_is_an_error(self):
        strict = "-ksp_type preonly -pc_type lu -mat_frond_backward_error_tolerance 1e-30"
        output = run(with_frond(strict))
        self.assertIn("Frond: the backward error is", output)
        self.assertNotIn("outcome", output)
        self.solves(f"{strict} -mat_frond_check false")

    def test_a_right_hand_side_that_is_not_finite_ends_as_with_petscs_own_solver(self):
        for options in ("-pc_type lu -spoil nan", "-ksp_type cg -pc_type cholesky -spoil inf"):
            spoiled, sound = self.outcomes(run(with_frond(options)))
            self.assertEqual(spoiled.reason, NAN_OR_INF)
            self.assertGreater(sound.reason, 0)
            self.assertLess(sound.residual, 1e-13)
        direct = "-ksp_type preonly -pc_type lu -spoil nan"
        own, frond = self.outcomes(run(direct)), self.outcomes(run(with_frond(direct)))
        self.assertEqual([o.reason for o in frond], [o.reason for o in own])
        self.assertTrue(math.isnan(frond[0].residual))
        self.solves(f"{direct} -columns 3")  # the other columns have their answers

    def test_shifts(self):
        amount = "-pc_factor_shift_type nonzero -pc_factor_shift_amount 0.01"
        self.assertIn("0.01 was added", self.solves(f"-neumann -pc_type lu {amount}", 1e-7))
        zero_pivot = "-side 5 -diagonal -2 -neumann -pc_type ilu -pc_factor_levels 16"
        self.fails(f"{zero_pivot} -pc_factor_shift_type none")
        self.assertIn("0.01 was added", self.solves(f"{zero_pivot} {amount}", 1e-6))
        definite = (
            "-side 5 -diagonal -0.7 -pc_type cholesky -pc_factor_shift_type positive_definite"
        )
        self.assertIn("inertia 0 0 25", self.solves(f"{definite} -inertia", 1e-7))

    def test_fronds_own_options(self):
        output = self.solves("-pc_type lu -mat_frond_ordering amd -mat_frond_threads 3")
        self.assertIn("ordering amd, device cpu, 3 threads", output)
        self.assertIn("takes one of", run(with_frond("-pc_type lu -mat_frond_scaling much")))
        self.assertIn("needs a symmetric", run(with_frond("-pc_type cholesky -flow 1")))

    def test_subdomains(self):
        for ranks in (2, 4):
            self.agrees("-pc_type bjacobi -sub_pc_type ilu -flow 1", "sub_", ranks)
            self.agrees("-ksp_type cg -pc_type bjacobi -sub_pc_type icc", "sub_", ranks)
            self.agrees("-pc_type asm -sub_pc_type lu -flow 1", "sub_", ranks)
            self.agrees("-pc_type asm -sub_pc_type cholesky", "sub_", ranks)

    def test_coarse_solver(self):
        gamg = "-side 60 -ksp_type cg -pc_type gamg -pc_gamg_coarse_eq_limit 200"
        for ranks in (2, 4):
            self.agrees(gamg, "mg_coarse_sub_", ranks)
            self.agrees(
                f"{gamg} -neumann -null_space",
                "mg_coarse_sub_",
                ranks,
                slack=1,
                own_options="-mg_coarse_sub_pc_type svd",
            )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[4:])
