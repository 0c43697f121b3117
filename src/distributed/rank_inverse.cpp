#include "distributed/rank_inverse.hpp"

#include <algorithm>

#include "numeric/dense/front.hpp"
#include "numeric/determinant.hpp"
#include "numeric/summaries.hpp"

namespace frond::detail::mpi {
namespace {

using Outcome = FactorSummary::Outcome;

// A summary without its list of null pivots.
struct Tally {
  Outcome outcome;
  Index failed_column;
  double failed_pivot;
  Index negative_count;
  Index two_by_two_count;
  Index perturbed_count;
  Offset delayed_count;
  double smallest_pivot;
  double largest_pivot;
  Offset added_nnz;
  double added_flops;
  Index largest_front;
  Offset spilled_bytes;
  Index oversize_fronts;
  bool marginal;
};

}  // namespace

FactorSummary combine_summaries(Ranks& ranks, std::span<const FactorSummary> parts,
                                std::span<const Index> order) {
  std::vector<Tally> tallies;
  FactorSummary whole;
  ranks.together([&] {
    for (const FactorSummary& own : parts) {
      tallies.push_back({own.outcome, own.failed_column, own.failed_pivot, own.negative_count,
                         own.two_by_two_count, own.perturbed_count, own.delayed_count,
                         own.smallest_pivot, own.largest_pivot, own.added_nnz, own.added_flops,
                         own.largest_front, own.spilled_bytes, own.oversize_fronts, own.marginal});
      std::ranges::copy(own.null_pivots, std::back_inserter(whole.null_pivots));
    }
  });
  tallies = ranks.gather_lists<Tally>(tallies);
  whole.null_pivots = ranks.gather_lists<NullPivot>(whole.null_pivots);
  std::ranges::sort(whole.null_pivots, {}, &NullPivot::row);

  // Of several failures, a spent budget counts first, and then Cholesky's earliest column.
  const auto precedence = [&](const Tally& part) -> Offset {
    if (part.outcome == Outcome::too_costly) return -1;
    if (part.outcome == Outcome::not_positive)
      return std::ranges::find(order, part.failed_column) - order.begin();
    return std::ssize(order) + (part.outcome == Outcome::complete ? 1 : 0);
  };
  if (const auto worst = std::ranges::min_element(tallies, {}, precedence);
      worst != tallies.end() && worst->outcome != Outcome::complete) {
    FactorSummary failure;
    failure.outcome = worst->outcome;
    failure.failed_column = worst->failed_column;
    failure.failed_pivot = worst->failed_pivot;
    return failure;
  }
  for (const Tally& part : tallies) {
    whole.negative_count += part.negative_count;
    whole.two_by_two_count += part.two_by_two_count;
    add_costs(whole, part);
  }
  return whole;
}

ScaledDeterminant combine_pivots(Ranks& ranks, const OwnPivots& own, Method method) {
  ScaledDeterminant whole;
  for (const ScaledDeterminant& part : ranks.gather_lists<ScaledDeterminant>({&own.product, 1})) {
    whole.log_magnitude += part.log_magnitude;
    whole.phase *= part.phase;
  }
  if (host::is_hermitian(method)) whole.phase = whole.phase.real();
  whole.phase /= std::abs(whole.phase);
  const auto all = ranks.gather_lists<std::array<Index, 2>>(own.places);
  ranks.together([&] {
    Array<Index> column_of_row(all.size());
    for (const auto& [row, column] : all) column_of_row[row] = column;
    whole.phase *= permutation_sign(std::move(column_of_row));
  });
  return whole;
}

}  // namespace frond::detail::mpi
