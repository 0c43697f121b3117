// The calls of `Factorization` that open its factors, or use its interface.
#include <frond/factorization.hpp>

#include "api/exact.hpp"
#include "core/scan.hpp"
#include "solver/guard.hpp"
#include "solver/incomplete/solver.hpp"
#include "solver/open/calls.hpp"
#include "solver/open/opened.hpp"
#include "solver/rank/pseudo_determinant.hpp"
#include "solver/schur/schur_solver.hpp"
#include "solver/workspace.hpp"

namespace frond {
namespace detail {
namespace {

// Runs `body` with threads, as if its work were a pass over the factors and so many entries more.
template <class T, class Body>
auto with_team(const Solver<T>& solver, double entries, const Body& body) {
  decltype(body()) result;
  run_guarded(solver.context(), static_cast<double>(solver.factored().factor_nnz) + entries,
              [&] { result = body(); });
  return result;
}

template <class T>
void check_shape(DenseView<const T> block, std::string_view name, Offset rows, Offset columns) {
  const bool empty = (rows == 0 || columns == 0) && block.rows() * block.columns() == 0;
  if (empty) return;
  if (block.rows() != rows || block.columns() != columns) {
    refuse({name, " is ", block.rows(), " by ", block.columns(), ", but must be ", rows, " by ",
            columns});
  }
  if (block.stride() < rows)
    refuse({"the stride of ", name, " is ", block.stride(), ", less than its ", rows, " rows"});
  if (block.data() == nullptr) refuse({name, " is null"});
}

Offset element(IndexView view, Offset k) {
  return view.width() == 4 ? static_cast<const std::int32_t*>(view.data())[k]
                           : static_cast<const std::int64_t*>(view.data())[k];
}

Array<Index> checked_rows(IndexView rows, std::string_view name, const InputPattern& input) {
  if (rows.size() > 0 && rows.data() == nullptr) refuse({"the array of ", name, " is null"});
  if (rows.size() > std::numeric_limits<Index>::max())
    refuse({"there are 2^31 ", name, " or more"});
  Array<Index> result(rows.size());
  for (Offset k = 0; k < rows.size(); ++k) {
    const Offset row = element(rows, k);
    if (row < input.base || row - input.base >= input.n()) {
      refuse({"element ", k + input.base, " of ", name, " is ", row, ", outside ", input.base,
              " to ", input.n() - 1 + input.base});
    }
    result[k] = static_cast<Index>(row - input.base);
  }
  return result;
}

template <class T>
SparseLines<T> checked_columns(const SparseColumns<T>& b, const InputPattern& input) {
  const Offset count = b.offsets.size() - 1;
  if (count < 0 || count >= std::numeric_limits<Index>::max() || b.offsets.data() == nullptr)
    refuse({"b needs one more offset than it has columns, and fewer than 2^31"});
  if (std::ssize(b.values) != b.rows.size())
    refuse({"b has ", b.rows.size(), " rows of entries, but ", b.values.size(), " values"});
  if (!b.values.empty() && b.values.data() == nullptr) refuse({"the array of b's values is null"});
  if (element(b.offsets, 0) != input.base ||
      element(b.offsets, count) != b.rows.size() + input.base)
    refuse({"b's offsets must run from ", input.base, " to ", b.rows.size() + input.base});
  SparseLines<T> lines{Array<Offset>(1, 0), checked_rows(b.rows, "b's rows", input),
                       Array<T>(b.values.begin(), b.values.end())};
  for (Offset j = 0; j < count; ++j) {
    if (element(b.offsets, j + 1) < element(b.offsets, j))
      refuse({"b's offsets fall after column ", j + input.base});
    lines.offsets.push_back(element(b.offsets, j + 1) - input.base);
  }
  return lines;
}

// `rows()` gives the wanted rows.
template <class T, class Rows>
Status solve_sparse_in(const Solver<T>& any, const SparseColumns<T>& b, const Rows& rows,
                       DenseView<T> x, Operation operation) {
  const ExactSolver<T>& solver = to_open(any, "solve_sparse");
  return with_team(solver, 1.0 * x.rows() * x.columns(), [&] {
    SparseLines<T> columns = checked_columns(b, solver.input());
    Array<Index> wanted = rows();
    check_shape<T>(x, "x", std::ssize(wanted), columns.count());
    if (wanted.empty() || columns.count() == 0) return Status();
    return solve_sparse(solver, std::move(columns), std::move(wanted), x, operation);
  });
}

template <class T>
Status invert_into(const ExactSolver<T>& solver, const Pattern& wanted, DenseView<T> out) {
  const Index count = wanted.nnz();
  if (count == 0) return {};
  Array<T> values(count);
  Status status = selected_inverse(solver, wanted, values.data());
  if (!status) return status;
  return hand_over(solver.factored().target, dense(values.data(), count), out);
}

Pattern symmetrized(const TwoWayPattern& pattern) {
  if (pattern.symmetric) return pattern.by_row;
  Pattern result;
  for (Index i = 0; i < pattern.n(); ++i) {
    std::ranges::set_union(pattern.by_row.row(i), pattern.transposed.row(i),
                           std::back_inserter(result.columns));
    if (std::ssize(result.columns) > std::numeric_limits<Index>::max())
      refuse({"A + A^T has 2^31 entries or more"});
    result.offsets.push_back(static_cast<Index>(result.columns.size()));
  }
  return result;
}

template <class T>
const SchurSolver<T>& with_interface(const Solver<T>& solver, std::string_view call) {
  if (!solver.fixed_settings().schur)
    refuse({"`", call, "` needs an analysis that was given the indices of a Schur complement"});
  return static_cast<const SchurSolver<T>&>(solver);
}

}  // namespace
}  // namespace detail

using detail::Array;
using detail::Index;
using detail::invert_into;
using detail::solve_sparse_in;
using detail::with_interface;
using detail::with_team;

template <Scalar T>
Status Factorization<T>::factors(ExplicitFactors<T>& factors) const {
  if (const auto* own = dynamic_cast<const detail::IncompleteSolver<T>*>(&solver())) {
    factors = with_team(*own, 0, [&] {
      return own->input().n() > 0 ? own->explicit_factors() : ExplicitFactors<T>();
    });
    return {};
  }
  const auto& whole = detail::to_open(solver(), "factors");
  return with_team(whole, 0, [&] {
    if (whole.input().n() > 0) return detail::explicit_factors(whole, factors);
    factors = {};
    return Status();
  });
}

template <Scalar T>
Status Factorization<T>::half_solve(DenseView<const T> b, DenseView<T> x,
                                    Operation operation) const {
  const auto& whole = detail::to_open(solver(), "half_solve");
  if (!detail::check_blocks<T>(b, x, whole.factored().n())) return {};
  return with_team(whole, 0, [&] { return detail::half_solve(whole, b, x, operation); });
}

template <Scalar T>
Determinant<T> Factorization<T>::pseudo_determinant() const {
  const auto& whole = detail::exact(solver(), "pseudo_determinant");
  if (whole.factored().summary.null_pivots.empty()) return determinant();
  const detail::System<T>& system = whole.with_values("pseudo_determinant");
  if (!system.hermitian()) {
    detail::refuse({"a singular matrix has a pseudo-determinant only if it is Hermitian, and was ",
                    "not factored by LU"});
  }
  return with_team(whole, 0, [&] { return pseudo_determinant_of(system, whole.factors()); });
}

template <Scalar T>
Status Factorization<T>::inverse_diagonal(DenseView<T> diagonal) const {
  const auto& whole = detail::to_open(solver(), "inverse_diagonal");
  const Index n = whole.factored().n();
  detail::check_shape<T>(diagonal, "the diagonal", n, 1);
  return with_team(whole, 0, [&] {
    const detail::Pattern wanted{detail::tabulate<Index>(n + 1, std::identity()),
                                 detail::tabulate<Index>(n, std::identity())};
    return invert_into(whole, wanted, diagonal);
  });
}

template <Scalar T>
Status Factorization<T>::selected_inverse(Matrix<T>& inverse) const {
  const auto& whole = detail::to_open(solver(), "selected_inverse");
  return with_team(whole, 0, [&] {
    const detail::Pattern wanted = detail::symmetrized(*whole.input().pattern);
    std::vector<T> values(wanted.nnz());
    Status status = invert_into<T>(whole, wanted, values);
    if (status) {
      inverse = {{wanted.offsets.begin(), wanted.offsets.end()},
                 {wanted.columns.begin(), wanted.columns.end()},
                 std::move(values)};
    }
    return status;
  });
}

template <Scalar T>
Status Factorization<T>::selected_inverse(const PatternView& wanted, DenseView<T> values) const {
  const auto& whole = detail::to_open(solver(), "selected_inverse");
  if (wanted.n() != whole.factored().n()) {
    detail::refuse({"the wanted pattern has order ", wanted.n(), ", but the matrix has order ",
                    whole.input().n()});
  }
  return with_team(whole, static_cast<double>(wanted.nnz()), [&] {
    const detail::InputPattern input =
        detail::read_input(wanted.stored_as(Storage::full), {}, whole.context());
    detail::check_shape<T>(values, "the array of values", input.value_count, 1);
    if (input.nnz == 0) return Status();
    Array<T> found(input.nnz);
    Status status = detail::selected_inverse(whole, input.pattern->by_row, found.data());
    if (!status) return status;
    return detail::fill_on_host<T>(whole.factored().target, values, [&](DenseView<T> block) {
      const Array<Index>& offsets = input.source_offsets;
      T* out = block.data();
      detail::for_each_index(input.nnz, detail::item_grain, [&](Index e) {
        const auto items =
            offsets.empty() ? detail::Range{e, e + 1} : detail::Range{offsets[e], offsets[e + 1]};
        for (Index k = items.begin; k < items.end; ++k)
          out[input.in_order() ? k : (*input.sources)[k]] = found[e];
      });
    });
  });
}

template <Scalar T>
Status Factorization<T>::solve_sparse(const SparseColumns<T>& b, DenseView<T> x,
                                      Operation operation) const {
  const auto rows = [&] { return detail::tabulate<Index>(solver().input().n(), std::identity()); };
  return solve_sparse_in(solver(), b, rows, x, operation);
}

template <Scalar T>
Status Factorization<T>::solve_sparse(const SparseColumns<T>& b, IndexView rows, DenseView<T> x,
                                      Operation operation) const {
  const auto wanted = [&] {
    return detail::checked_rows(rows, "the wanted rows", solver().input());
  };
  return solve_sparse_in(solver(), b, wanted, x, operation);
}

template <Scalar T>
std::int64_t Factorization<T>::schur_size() const {
  return with_interface(solver(), "schur").interface_size();
}

template <Scalar T>
Status Factorization<T>::schur(DenseView<T> s) const {
  const auto& parts = with_interface(solver(), "schur");
  const Index m = parts.interface_size();
  detail::check_shape<T>(s, "the complement", m, m);
  return with_team(parts, 1.0 * m * m, [&] { return parts.complement(s); });
}

template <Scalar T>
Status Factorization<T>::condense(DenseView<const T> b, DenseView<T> g, Operation operation) const {
  const auto& parts = with_interface(solver(), "condense");
  detail::check_blocks<T>(b, b, parts.input().n());
  detail::check_shape<T>(g, "g", parts.interface_size(), b.columns());
  return parts.condense(b, g, operation);
}

template <Scalar T>
Status Factorization<T>::expand(DenseView<const T> b, DenseView<const T> on_interface,
                                DenseView<T> x, Operation operation) const {
  const auto& parts = with_interface(solver(), "expand");
  detail::check_blocks<T>(b, x, parts.input().n());
  detail::check_shape(on_interface, "the solution on the interface", parts.interface_size(),
                      b.columns());
  return parts.expand(b, on_interface, x, operation);
}

#define FROND_INSTANTIATE(T)                                                                       \
  template Status Factorization<T>::factors(ExplicitFactors<T>&) const;                            \
  template Status Factorization<T>::half_solve(DenseView<const T>, DenseView<T>, Operation) const; \
  template Determinant<T> Factorization<T>::pseudo_determinant() const;                            \
  template Status Factorization<T>::inverse_diagonal(DenseView<T>) const;                          \
  template Status Factorization<T>::selected_inverse(Matrix<T>&) const;                            \
  template Status Factorization<T>::selected_inverse(const PatternView&, DenseView<T>) const;      \
  template Status Factorization<T>::solve_sparse(const SparseColumns<T>&, DenseView<T>, Operation) \
      const;                                                                                       \
  template Status Factorization<T>::solve_sparse(const SparseColumns<T>&, IndexView, DenseView<T>, \
                                                 Operation) const;                                 \
  template std::int64_t Factorization<T>::schur_size() const;                                      \
  template Status Factorization<T>::schur(DenseView<T>) const;                                     \
  template Status Factorization<T>::condense(DenseView<const T>, DenseView<T>, Operation) const;   \
  template Status Factorization<T>::expand(DenseView<const T>, DenseView<const T>, DenseView<T>,   \
                                           Operation) const;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
