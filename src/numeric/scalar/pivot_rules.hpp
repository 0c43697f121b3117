// What LU and LDL^T without fronts share: the limit on their work, and the test that old scales
// still suit.
#pragma once

#include <algorithm>
#include <limits>

#include "core/float_mode.hpp"
#include "numeric/factors.hpp"
#include "symbolic/blocks/block_plan.hpp"

namespace frond::detail::host {

// Scales suit the values while the largest entry of each row is within this factor of 1.
// Equilibration itself leaves up to 16. A column that has shrunk shows in its pivot.
inline constexpr double scale_drift = 64;

// The least and the largest of some sizes.
template <class R>
struct Extremes {
  R least = std::numeric_limits<R>::infinity();
  R most = 0;

  void note(R size) {
    least = std::min(least, size);
    most = std::max(most, size);
  }
  void note(const Extremes& part) {
    least = std::min(least, part.least);
    most = std::max(most, part.most);
  }
  [[nodiscard]] bool near_one() const { return least * scale_drift >= 1 && most <= scale_drift; }
};

// Counts the entries that a search reads and writes, against what the plan would take.
class SearchBudget {
 public:
  SearchBudget(const ScalarSize& planned, Index matrix_nnz, const Pivoting& pivoting,
               Progress& progress)
      : planned_(planned.flops / 2 + stored_weight * static_cast<double>(planned.nnz()) +
                 matrix_nnz + least_work),
        limit_(pivoting.allowance * planned_),
        progress_(progress) {}

  // Returns false once the allowance is spent.
  bool spend(Offset read, Offset stored) {
    unreported_ += read + stored_weight * stored;
    if (unreported_ < least_work) return true;
    spent_ += static_cast<double>(unreported_);
    const FloatModeScope scope(callers_mode_);
    progress_.advance(static_cast<double>(std::exchange(unreported_, 0)) / planned_);
    return spent_ <= limit_;
  }

 private:
  static constexpr Offset stored_weight = 8;   // an entry stored costs as much as so many read
  static constexpr Offset least_work = 50000;  // about the fixed cost of planning again

  double planned_;
  double limit_;
  Progress& progress_;
  FloatMode callers_mode_ = FloatMode::current();  // for its callback
  double spent_ = 0;
  Offset unreported_ = 0;
};

// Which column of a row of LU becomes its pivot.
template <class T>
class RowPivotRule {
  using R = Real<T>;

 public:
  explicit RowPivotRule(const Pivoting& pivoting)
      : pivoting_(pivoting),
        share_(static_cast<R>(pivoting.threshold < usual_threshold
                                  ? pivoting.threshold
                                  : std::max(planned_share, pivoting.threshold))) {}

  // The planned column if it is large enough, or else the large one whose step is due soonest, or
  // none. `largest` is the size of the row's largest entry in the `open` columns.
  [[nodiscard]] Index choose(const T* row, std::span<const Index> open, R largest, Index planned,
                             const Index* step_of) const {
    const auto passes = [&](Index j, R share) {
      const R size = size_of(row[j]);
      return size >= share * largest && size > pivoting_.null_tolerance &&
             size >= pivoting_.perturbation;
    };
    if (passes(planned, share_)) return planned;
    const R share = std::max(share_, R{stand_in_share});
    Index best = none;
    for (const Index j : open) {
      if (passes(j, share) && (best == none || step_of[j] < step_of[best])) best = j;
    }
    return best;
  }

 private:
  // The planned pivot is taken if it is this share of the largest entry of its row, and else any of
  // the second share. Higher ones cost fill, and lower ones steps of refinement.
  static constexpr double planned_share = 0.1;
  static constexpr double stand_in_share = 0.25;

  const Pivoting& pivoting_;
  R share_;
};

// A perturbed pivot: at least as large as `least`, with the phase that it had.
template <class T>
T raised(T pivot, Real<T> least) {
  const Real<T> size = std::abs(pivot);
  return size >= least ? pivot : (size > 0 ? pivot / size : T{1}) * least;
}

// Null and perturbed pivots are found only by a search.
inline bool can_be_reused(const FactorSummary& found) {
  return found.outcome == FactorSummary::Outcome::complete && found.null_pivots.empty() &&
         found.perturbed_count == 0;
}

inline FactorSummary ended_by(FactorSummary::Outcome outcome) {
  FactorSummary summary;
  summary.outcome = outcome;
  return summary;
}

}  // namespace frond::detail::host
