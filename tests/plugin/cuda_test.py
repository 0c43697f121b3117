"""The plug-in with PETSc's CUDA types. It needs a GPU, and a PETSc that was built for CUDA.

usage: cuda_test.py PROGRAM PLUGIN MPIEXEC
"""

import math
import re
import sys
import unittest

from plugin_test import NAN_OR_INF, Checks, run, with_frond

CUDA = "-mat_type aijcusparse"
DIRECT = f"{CUDA} -ksp_type preonly -pc_type lu"


def copies_to_host(output, event):
    """From the line of -log_view, which ends in the count and size of those, and a percentage."""
    return float(re.search(rf"^{event} .*", output, re.MULTILINE)[0].split()[-3])


class Cuda(Checks):
    def test_direct_solves_stay_on_the_device(self):
        for options in ("", "-flow 3", "-mat_frond_check false", "-diagonal -0.7"):
            output = self.solves(f"{DIRECT} {options} -log_view", 1e-11)
            self.assertIn("device gpu", output)
            self.assertEqual(copies_to_host(output, "MatLUFactor"), 0, output)
            self.assertEqual(copies_to_host(output, "MatSolve"), 0, output)

    def test_factors_on_the_host_have_petsc_copy(self):
        output = self.solves(f"{DIRECT} -mat_frond_device cpu -log_view")
        self.assertGreater(copies_to_host(output, "MatLUFactor"), 0, output)
        self.assertGreater(copies_to_host(output, "MatSolve"), 0, output)

    def test_many_columns_and_transposes(self):
        many = "-flow 3 -columns 5 -columns_mat_type densecuda -log_view"
        self.assertEqual(copies_to_host(self.solves(f"{DIRECT} {many}"), "MatMatSolve"), 0)
        self.solves(f"{DIRECT} -flow 3 -transpose")

    def test_preconditioners_take_the_steps_of_the_host(self):
        for options in ("-pc_type ilu -flow 2 -pc_factor_levels 1", "-ksp_type cg -pc_type icc"):
            output = self.solves(f"{CUDA} {options} -log_view", 1e-7)
            self.assertEqual(copies_to_host(output, "MatSolve"), 0, output)
            steps = [[o.iterations for o in self.outcomes(text)] for text in (output, run(options))]
            self.assertEqual(*steps)

    # Under the type "nonblocking", PETSc 3.23's own solvers give wrong answers.
    def test_another_type_of_stream(self):
        stream = "-root_device_context_stream_type default_with_barrier"
        self.solves(f"{CUDA} -side 200 -pc_type ilu -flow 2 {stream}", 1e-7)

    def test_shifts_inertia_and_singular_matrices(self):
        amount = "-pc_factor_shift_type nonzero -pc_factor_shift_amount 0.01"
        self.assertIn("0.01 was added", self.solves(f"{CUDA} -neumann -pc_type lu {amount}", 1e-7))
        self.fails(f"{DIRECT} -neumann")
        options = "-ksp_type preonly -pc_type cholesky -diagonal -0.7 -inertia"
        inertia = re.search(r"inertia [1-9].*", run(options))
        self.assertIn(inertia[0], self.solves(f"{CUDA} {options}", 1e-12))

    def test_a_right_hand_side_that_is_not_finite(self):
        spoiled, sound = self.outcomes(run(with_frond(f"{CUDA} -pc_type lu -spoil nan")))
        self.assertEqual(spoiled.reason, NAN_OR_INF)
        self.assertLess(sound.residual, 1e-13)
        spoiled, _ = self.outcomes(run(with_frond(f"{DIRECT} -spoil nan")))
        self.assertTrue(math.isnan(spoiled.residual))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[4:])
