// A matrix, its scalings and an operator that stands for its inverse, in one back end's memory.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "numeric/matrix/resident_matrix.hpp"
#include "numeric/matrix/scales.hpp"
#include "numeric/target.hpp"
#include "solver/open_target.hpp"
#include "solver/partition.hpp"

namespace frond::detail {

// The rows of op(A) that have a null pivot, which the inverse operator leaves unsolved.
struct NullRows {
  NullRows() = default;
  NullRows(const std::shared_ptr<Executor>& executor, std::vector<Index> rows)
      : list(std::move(rows)) {
    std::ranges::sort(list);
    if (!list.empty()) resident = {executor, std::span<const Index>(list)};
  }
  [[nodiscard]] Index count() const { return static_cast<Index>(list.size()); }

  std::vector<Index> list;  // ascending
  Buffer<Index> resident;
};

// A null pivot that is not exactly zero. A solve uses it if the solution without it fails.
template <class T>
struct KeptPivot {
  NullPivot place;
  Wide<T> value;          // of the unscaled matrix
  bool notable = false;   // above what random rounding errors add up to, and so perhaps meant
  bool separate = false;  // and coupled to no other null pivot, so that a solve always uses it
};

template <class T>
struct System {
  System(const Context& context, Device device, const Settings& settings, const InputPattern& input)
      : System(open_target<T>(context, device, settings), input) {}
  System(TargetParts<T> parts, const InputPattern& input)
      : target(std::move(parts)),
        matrix(target, input),
        scales(target, input.n()),
        partition(target.executor(), input) {}

  [[nodiscard]] Index n() const { return matrix.input().n(); }
  [[nodiscard]] bool complete() const {
    return summary.outcome == FactorSummary::Outcome::complete;
  }
  [[nodiscard]] bool hermitian() const {
    return method == Method::cholesky || method == Method::ldlh;
  }
  [[nodiscard]] Stream stream() const { return target.executor()->context().stream(); }

  // Takes the outcome of an elimination, and forgets what was found of the last.
  void adopt(FactorSummary outcome) {
    summary = std::move(outcome);
    for (const int side : {0, 1}) {
      std::vector<Index> rows;
      rows.reserve(summary.null_pivots.size());
      for (const NullPivot pivot : summary.null_pivots)
        rows.push_back(side == 0 ? pivot.row : pivot.column);
      null_rows[side] = {target.executor(), std::move(rows)};
    }
    kept_pivots.clear();
    doubt = 0;
  }

  Target<T> target;
  ResidentMatrix<T> matrix;
  Scales<T> scales;
  Partition partition;

  // The solver owns it. Its factors may be in any scalar, so long as it takes and gives T.
  const InverseOperator<T>* inverse = nullptr;
  bool exact = false;  // whether it is the inverse but for rounding, and so shows the condition
  Method method = Method::lu;
  Offset factor_nnz = 0;  // as planned

  FactorSummary summary;
  NullRows null_rows[2];  // of A, and of its transpose
  std::vector<KeptPivot<T>> kept_pivots;
  double doubt = 0;  // the relative error that a probe expects of a solution, if one was made
};

}  // namespace frond::detail
