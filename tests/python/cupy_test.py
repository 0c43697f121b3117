"""CuPy's dense arrays, sparse matrices and Krylov methods."""

import unittest

import frond
import libraries
import numpy as np
import scipy.sparse as sp
from common import assert_solves, laplacian, need, vectors

LATE_COPY = """
extern "C" __global__ void late_copy(const double* from, double* to) {
  for (const long long start = clock64(); clock64() - start < 200000000;) {}
  to[threadIdx.x] = from[threadIdx.x];
}
"""


class OnGpu(unittest.TestCase):
    device = "gpu"

    def setUp(self):
        self.cupy = need("cupy", gpu=True)
        self.cupyx = need("cupyx.scipy.sparse", gpu=True)

    def dense(self, array):
        return self.cupy.asarray(array)

    def sparse(self, a, change=lambda values: values):
        matrix = getattr(self.cupyx, f"{a.format}_matrix")(a)
        matrix.data = change(matrix.data)
        return matrix

    def fetch(self, x):
        self.assertIsInstance(x, self.cupy.ndarray)
        return x.get()

    def new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def late(self, x):
        copy = self.dense(np.zeros(len(x)))
        self.cupy.RawKernel(LATE_COPY, "late_copy")((1,), (len(x),), (x, copy))
        return copy


class Solves(libraries.Solves, OnGpu):
    pass


class Conversions(libraries.Conversions, OnGpu):
    pass


class Streams(libraries.Streams, OnGpu):
    def test_the_default_stream_of_each_thread(self):
        a, b = laplacian(6), vectors(36)
        with self.cupy.cuda.Stream.ptds:
            factors = frond.Factorization(self.sparse(a))
            assert_solves(a, self.fetch(factors.matvec(self.late(self.dense(b)))), b)


class ScipysNames(OnGpu):
    def test_each_solves_on_the_device(self):
        a, b = laplacian(6), vectors(36)
        given, load = self.sparse(a), self.dense(b)
        solves = frond.splu(given).solve, frond.factorized(given), frond.spilu(given, 0).solve
        for solve in solves:
            assert_solves(a, self.fetch(solve(load)), b)
        lower = sp.tril(a, format="csr")
        assert_solves(lower, self.fetch(frond.spsolve_triangular(self.sparse(lower), load)), b)

    def test_the_factors_come_to_the_host(self):
        a = sp.csr_matrix(laplacian(6) + sp.eye(36, k=2))
        lu = frond.splu(self.sparse(a))
        product = (lu.L @ lu.U)[lu.perm_r][:, lu.perm_c]
        np.testing.assert_allclose(product.toarray(), a.toarray(), atol=1e-13)


class Krylov(OnGpu):
    def test_cg_takes_incomplete_factors(self):
        a, b = laplacian(6), vectors(36)
        cg, given = need("cupyx.scipy.sparse.linalg", gpu=True).cg, self.sparse(a)
        x, info = cg(given, self.dense(b), M=frond.ILU(given, 36), maxiter=2)
        self.assertEqual(info, 0)
        assert_solves(a, self.fetch(x), b, 1e-10)
