"""Solves in one call: direct and triangular, as SciPy's, and iterative."""

from contextlib import nullcontext

import scipy.sparse

from . import _core
from ._analysis import analyse
from ._arrays import Array, DType, scalar_for, with_precision_of
from ._factorization import Factorization
from ._factors import BATCH_COLUMNS, ILU, Factors, check_factored, solve_in_batches
from ._operands import Half, Matrix, SparseMatrix, Triangle, Vectors
from ._results import KrylovResult, NumericalError, krylov_result, numerical_error
from ._settings import (
    FACTORS_OF,
    Device,
    Site,
    device_for,
    exact_options,
    interruptible,
    make_options,
)

# SuperLU's orderings. Frond chooses its own in place of those that reduce fill.
_PERMC_SPECS = ("NATURAL", "MMD_ATA", "MMD_AT_PLUS_A", "COLAMD")


def keeps_order(permc_spec: object) -> bool:
    """Whether SuperLU's name of an ordering, or None, asks for the natural one."""
    name = "COLAMD" if permc_spec is None else str(permc_spec).upper()
    if name not in _PERMC_SPECS:
        raise ValueError(f"permc_spec must be one of {_PERMC_SPECS}, not {permc_spec!r}")
    return name == "NATURAL"


class _DirectSolver:
    """Factors that are made stricter for as long as an answer cannot be trusted."""

    def __init__(
        self, a: Matrix, half: Half, dtype: DType, site: Site, options: dict[str, object]
    ) -> None:
        self._a, self._dtype, self._site = a, dtype, site
        a.convert(dtype)
        analysis = analyse(a, half, exact_options(options), site)
        self._factors = FACTORS_OF[dtype](analysis, site.context)
        check_factored(self._factors.factor(a.value_block(), interruptible()), exact=True)

    def solve(self, b: Vectors) -> Array:
        return solve_in_batches(b, self._dtype, self._site, self._solve_batch)

    def _solve_batch(self, b: _core.Block, x: _core.Block) -> _core.Status:
        return self._factors.solve_or_refactor(self._a.value_block(), b, x, interruptible())


def spsolve(
    A: SparseMatrix,
    b: Array,
    permc_spec: str | None = None,
    use_umfpack: bool = True,
    *,
    triangle: Triangle | None = None,
    hermitian: bool | None = None,
    device: Device | None = None,
    threads: int = 0,
    **options: object,
) -> Array:
    """Solves A x = b, or raises `NumericalError` if the answer cannot be trusted.

    As in SciPy, one column gives a vector, and several sparse columns give a sparse matrix.
    `permc_spec="NATURAL"` keeps the order of A; its other values, and `use_umfpack`, change
    nothing. The other keywords are as in `Factorization`.
    """
    if keeps_order(permc_spec):
        options.setdefault("ordering", "natural")
    a, half = Matrix(A), Half.named(triangle, hermitian)
    device = device_for(device, a.stream, "auto")
    if scipy.sparse.issparse(b):
        if b.ndim == 2 and b.shape[1] != 1:
            x = _solve_sparse(a, half, b, Site(device, threads, a.stream), options)
            return scipy.sparse.csc_matrix(x) if scipy.sparse.isspmatrix(b) else x
        b = b.toarray()
    given = Vectors(b, a.n)
    site = Site(device, threads, a.stream or given.stream)
    x = _DirectSolver(a, half, with_precision_of(a.dtype, given.dtype), site, options).solve(given)
    return x[:, 0] if given.shape[1:] == (1,) else x


def _solve_sparse(
    a: Matrix, half: Half, b: SparseMatrix, site: Site, options: dict[str, object]
) -> Array:
    if b.shape[0] != a.n:
        raise ValueError(f"b must have {a.n} rows, not {b.shape[0]}")
    solver = _DirectSolver(
        a, half, with_precision_of(a.dtype, scalar_for(b.dtype, "b")), site, options
    )
    b = b.tocsc()
    parts = []
    for first in range(0, max(b.shape[1], 1), BATCH_COLUMNS):
        try:
            x = solver.solve(Vectors(b[:, first : first + BATCH_COLUMNS].toarray(), a.n))
        except NumericalError as error:
            error.args, error.x = (f"counting from column {first}: {error}",), None
            raise
        parts.append(scipy.sparse.csc_array(x))
    return scipy.sparse.hstack(parts, format="csc")


def spsolve_triangular(
    A: SparseMatrix,
    b: Array,
    lower: bool = True,
    overwrite_A: bool = False,
    overwrite_b: bool = False,
    unit_diagonal: bool = False,
    *,
    device: Device | None = None,
    threads: int = 0,
    **options: object,
) -> Array:
    """Solves with the lower or the upper triangle of `A`, and ignores its other entries.

    Under `unit_diagonal` it takes the diagonal for ones. Nothing is ever overwritten. It raises
    `NumericalError` for a zero on the diagonal, or an answer that cannot be trusted.
    """
    a = Matrix(A)
    given = Vectors(b, a.n)
    dtype = with_precision_of(a.dtype, given.dtype)
    site = Site(device_for(device, a.stream, "cpu"), threads, a.stream or given.stream)
    a.convert(dtype)
    rows, block = given.rows(dtype), given.library.block
    answer = given.library.module.empty_like(rows)
    site.wait_for(given.stream)
    status = FACTORS_OF[dtype].substitute(
        a.view(),
        bool(lower),
        bool(unit_diagonal),
        block(rows),
        block(answer),
        exact_options(options),
        site.context,
    )
    if status.code != "success":
        raise numerical_error(status)
    return given.shaped(answer)


def krylov_solve(
    A: SparseMatrix,
    b: Array,
    *,
    M: Factorization | ILU | None = None,
    x0: Array = None,
    triangle: Triangle | None = None,
    hermitian: bool | None = None,
    device: Device | None = None,
    threads: int = 0,
    **options: object,
) -> KrylovResult:
    """Solves A x = b by CG, GMRES, BiCGStab or Chebyshev iteration, with the whole loop in Frond.

    It runs where the preconditioner `M` lies, or else where `A` does, and starts from `x0` or from
    zero. It raises `NumericalError` unless the true residual meets the tolerance, and is within
    ten times the tolerance when each row is divided by its largest entry. The iteration is in the
    precision of `A` and `b`; `M` may be in single precision where that is double.
    """
    a, half = Matrix(A), Half.named(triangle, hermitian)
    given = Vectors(b, a.n)
    dtype = with_precision_of(a.dtype, given.dtype)
    if M is not None:
        _check_preconditioner(M, a.n, dtype)
    if "initial_guess" in options:
        raise TypeError("give x0 in place of the option initial_guess")
    settings = make_options({**options, "initial_guess": x0 is not None})
    stream = a.stream or given.stream
    if M is not None:
        M._site.check(stream)
        stream = stream or M._site.stream
    site = Site("auto" if device is None else device, threads, stream)
    library = given.library
    a.convert(dtype)
    rows = given.rows(dtype)
    answer = given.guess_rows(x0, rows)
    site.wait_for(given.stream)
    with nullcontext() if M is None else M._lock:
        status = FACTORS_OF[dtype].iterate(
            half.view(a),
            None if M is None else M._factors,
            library.block(rows),
            library.block(answer),
            settings,
            site.context,
            interruptible(),
        )
    return krylov_result(status, given.shaped(answer), given.numbering(dtype))


def _check_preconditioner(m: object, n: int, dtype: DType) -> None:
    if not isinstance(m, Factors):
        raise TypeError(f"M must be a frond.Factorization or a frond.ILU, not {type(m).__name__}")
    if m.shape != (n, n):
        raise ValueError(f"M must have the shape {(n, n)}, not {m.shape}")
    if m.dtype.kind != dtype.kind or m.dtype.itemsize > dtype.itemsize:
        raise TypeError(f"M is in {m.dtype}, but A and b need {dtype}")
