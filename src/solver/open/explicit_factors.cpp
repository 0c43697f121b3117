// L, D and U as sparse matrices, with the scalings folded in.
//
// An elimination may leave a dependent row out before it has expressed it by the others. So null
// pivots go last, and their rows of L and columns of U are solved for afresh.
#include <limits>

#include "core/message.hpp"
#include "core/scan.hpp"
#include "numeric/open/sparse_forward.hpp"
#include "solver/open/calls.hpp"
#include "solver/open/opened.hpp"

namespace frond::detail {
namespace {

// Moves the null pivots to the end, and drops all entries in their rows and columns.
template <class T>
void set_nulls_aside(Triangles<T>& triangles, std::span<const NullPivot> pivots) {
  const Index n = triangles.n();
  Array<char> null_row(n, 0);
  for (const NullPivot pivot : pivots) null_row[pivot.row] = 1;
  const auto is_null = [&](Index k) { return null_row[triangles.order[0][k]] != 0; };
  Array<Index> steps = tabulate<Index>(n, std::identity());
  std::stable_partition(steps.begin(), steps.end(), std::not_fn(is_null));
  const Array<Index> moved = inverse_permutation(steps);
  Triangles<T> result{triangles.method, {}, {}, {}};
  for (const Index k : steps) {
    for (const int side : {0, 1}) {
      result.order[side].push_back(triangles.order[side][k]);
      result.inverse_d.push_back(triangles.inverse_d[2 * Offset{k} + side]);
      if (side == host::side_count(triangles.method)) continue;
      const SparseLines<T>& lines = triangles.sides[side];
      for (Offset e = lines.offsets[k]; !is_null(k) && e < lines.offsets[k + 1]; ++e) {
        if (!is_null(lines.indices[e]))
          result.sides[side].add(moved[lines.indices[e]], lines.values[e]);
      }
      result.sides[side].close_line();
    }
  }
  triangles = std::move(result);
}

template <class T>
Matrix<T> as_matrix(const SparseLines<T>& rows) {
  if (rows.offsets.back() > std::numeric_limits<Index>::max()) {
    refuse(
        {"a factor has ", rows.offsets.back(), " entries, and a sparse matrix holds under 2^31"});
  }
  return {{rows.offsets.begin(), rows.offsets.end()},
          {rows.indices.begin(), rows.indices.end()},
          {rows.values.begin(), rows.values.end()}};
}

template <class T>
class Unscaler {
 public:
  Unscaler(const Opened<T>& opened, const Triangles<T>& triangles)
      : opened_(opened),
        triangles_(triangles),
        rank_(triangles.n() - static_cast<Index>(opened.system.summary.null_pivots.size())) {}

  // The rows of L (side 0), or of U^T.
  [[nodiscard]] SparseLines<T> triangle(int side) const {
    const SparseLines<T>& lines = triangles_.lines(side);
    SparseLines<T> columns;
    columns.reserve(rank_, std::ssize(lines.indices) + rank_);
    for (Index k = 0; k < rank_; ++k) {
      columns.add(k, T{1});
      for (Offset e = lines.offsets[k]; e < lines.offsets[k + 1]; ++e) {
        const Index i = lines.indices[e];
        if (lines.values[e] != T{})
          columns.add(i, triangles_.value(side, e) * scale(side, k) / scale(side, i));
      }
      columns.close_line();
    }
    SparseLines<T> rows = transposed(columns, rank_);
    if (rank_ < triangles_.n()) add_null_rows(side, rows);
    return rows;
  }

  [[nodiscard]] SparseLines<T> diagonal() const {
    SparseLines<T> rows;
    const auto add = [&](Index i, Index j, Wide<T> value) {
      if (value != Wide<T>{}) rows.add(j, T(value) / scale(0, i) / scale(1, j));
    };
    for (Index k = 0; k < triangles_.n(); ++k) {
      const T* d = &triangles_.inverse_d[2 * Offset{k}];
      if (k < rank_ && d[1] == T{}) {
        add(k, k, 1.0 / Wide<T>(d[0]));
      } else if (k < rank_) {
        const double size = std::abs(d[1]);
        const Wide<T> first = Wide<T>(d[0]) / size;
        const Wide<T> below = Wide<T>(d[1]) / size;
        const Wide<T> above = host::mirror(triangles_.method, below);
        const Wide<T> second = Wide<T>(d[2]) / size;
        const Wide<T> divisor = (first * second - below * above) * size;
        add(k, k, second / divisor);
        add(k, k + 1, -above / divisor);
        rows.close_line();
        add(k + 1, k, -below / divisor);
        add(k + 1, k + 1, first / divisor);
        ++k;
      }
      rows.close_line();
    }
    return rows;
  }

 private:
  [[nodiscard]] Real<T> scale(int side, Index step) const {
    return opened_.scales[side][triangles_.order[side][step]];
  }

  // A row of L is that row of the matrix times U^-1 D^-1.
  void add_null_rows(int side, SparseLines<T>& rows) const {
    Array<T> storage;
    const std::span<const T> values =
        opened_.solver.with_values("factors").matrix.host_values(storage);
    const TwoWayPattern& pattern = *opened_.solver.input().pattern;
    const Pattern& lines = side == 0 ? pattern.by_row : pattern.by_column();
    const Array<Index> step_of = inverse_permutation(triangles_.order[1 - side]);
    SparseForward<T> forward(triangles_, 1 - side);
    for (Index step = rank_; step < triangles_.n(); ++step) {
      const Index line = triangles_.order[side][step];
      for (Index e = lines.offsets[line]; e < lines.offsets[line + 1]; ++e) {
        const Index k = step_of[lines.columns[e]];
        if (k >= rank_) continue;
        forward.add(k, values[side == 0 ? e : pattern.row_entry[e]] * scale(1 - side, k));
      }
      for (const Index k : forward.solve()) {
        const T value = forward.divided(k) * scale(side, k);
        if (value != T{}) rows.add(k, value);
      }
      forward.clear();
      rows.add(step, T{1});
      rows.close_line();
    }
  }

  const Opened<T>& opened_;
  const Triangles<T>& triangles_;
  Index rank_;
};

}  // namespace

template <class T>
Status explicit_factors(const ExactSolver<T>& solver, ExplicitFactors<T>& factors) {
  Status status;
  const Opened<T>* opened = open(solver, "factors", status);
  if (opened == nullptr) return status;
  Triangles<T> triangles = opened->tree ? triangles_of(*opened->tree) : opened->triangles;
  const std::vector<NullPivot>& nulls = opened->system.summary.null_pivots;
  if (!nulls.empty()) set_nulls_aside<T>(triangles, nulls);
  const Unscaler<T> unscaler(*opened, triangles);
  factors.l = as_matrix(unscaler.triangle(0));
  factors.d = as_matrix(unscaler.diagonal());
  factors.u = as_matrix(transposed(unscaler.triangle(1), triangles.n()));
  factors.rows.assign(triangles.order[0].begin(), triangles.order[0].end());
  factors.columns.assign(triangles.order[1].begin(), triangles.order[1].end());
  for (const Matrix<T>* factor : {&factors.l, &factors.d, &factors.u}) {
    if (!all_finite(factor->values().data(), factor->nnz()))
      return Status(
          {StatusCode::not_finite, -1, "an entry of the factors overflows once unscaled"});
  }
  return opened->stability();
}

#define FROND_INSTANTIATE(T) \
  template Status explicit_factors(const ExactSolver<T>&, ExplicitFactors<T>&);
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond::detail
